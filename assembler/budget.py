"""Time limits, Ctrl-C and progress for long work."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import ClassVar, TypeVar

from threadpoolctl import ThreadpoolController

from assembler import clock
from assembler.errors import InputError

Progress = Callable[[str], None]
Job = TypeVar("Job")
Answer = TypeVar("Answer")


class CutShort(KeyboardInterrupt):
    """The clock or Ctrl-C ended work that has no answer until it is complete."""


class Budget:
    """Tells a search when to stop, and remembers whether the clock or the user cut in."""

    compiling_seconds: ClassVar[float] = 0.0
    """Time that this process has spent compiling kernels, which no limit is charged for."""

    def __init__(
        self, seconds: float | None = None, progress: Progress | None = None, parent: "Budget | None" = None
    ) -> None:
        if seconds is not None and not 0 < seconds < math.inf:
            raise InputError(f"the time limit is {seconds}", "Give a number of seconds above 0.")
        self.seconds = seconds
        self.reserved = 0.0
        self.time_limited = False
        self._interrupted, self._parent = False, parent
        self._progress = progress
        self._started = (clock.take_start() or time.monotonic()) - Budget.compiling_seconds

    @property
    def interrupted(self) -> bool:
        return self._interrupted or self._parent is not None and self._parent.interrupted

    @property
    def elapsed(self) -> float:
        return time.monotonic() - Budget.compiling_seconds - self._started

    @property
    def remaining(self) -> float:
        """Seconds left for searching, after those reserved for final scoring."""
        if self.interrupted:
            return 0.0
        return math.inf if self.seconds is None else max(0.0, self.seconds - self.reserved - self.elapsed)

    def spent(self, needed: float = 0.0) -> bool:
        """Whether to stop rather than start a step of about `needed` seconds."""
        stop = self.remaining <= needed
        self.time_limited |= stop and not self.interrupted
        return stop

    @contextmanager
    def holding_back(self, share: float, seconds: float = 0.0) -> Iterator[None]:
        """Keep a share of the time that is left for later steps, and `seconds` more up to 30% of it."""
        before, left = self.reserved, self.remaining
        self.reserved += share * left + min(seconds, 0.3 * left) if math.isfinite(left) else 0.0
        try:
            yield
        finally:
            self.reserved = before

    def say(self, message: str) -> None:
        if self._progress:
            self._progress(message)

    @contextmanager
    def catching_interrupt(self) -> Iterator[None]:
        """Let the first Ctrl-C end the search in good order. A second one raises as usual."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return

        def stop(*_: object) -> None:
            if self.interrupted:
                raise KeyboardInterrupt
            self._interrupted = True

        previous = signal.signal(signal.SIGINT, stop)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_blas: list[ThreadpoolController] = []


def one_blas_thread() -> AbstractContextManager[object]:
    """BLAS threads would compete with ours for the same cores, and on small matrices they only wait for each other."""
    if not _blas:
        _blas.append(ThreadpoolController())
    return _blas[0].limit(limits=1, user_api="blas")


def in_threads(work: Callable[[Job], Answer], jobs: Iterable[Job]) -> list[Answer]:
    """Map over all cores, in order. For work that releases the GIL."""
    queue = list(jobs)
    if len(queue) < 2:
        return [work(job) for job in queue]
    with one_blas_thread():
        threads = ThreadPoolExecutor(min(max(cores(), 2), 8))
        try:
            return list(threads.map(work, queue))
        finally:
            threads.shutdown(cancel_futures=True)
