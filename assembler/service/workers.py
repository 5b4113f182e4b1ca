"""Warm worker processes, and the threads that feed them from the queue."""

import logging
import multiprocessing
import os
import shutil
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from importlib import import_module
from typing import Any

import pebble
import psutil

from assembler.service.settings import Settings
from assembler.service.store import Store

_OUT_OF_MEMORY = 77
_log = logging.getLogger("uvicorn.error")


class WorkerFailed(Exception):
    """The worker was stopped, or died. The message says why."""


def _watch(megabytes: int) -> None:
    """Ends a worker that outgrows its limit or outlives the server."""
    process, server = psutil.Process(), multiprocessing.parent_process()
    while server is not None and server.is_alive() and process.memory_info().rss < megabytes * 2**20:
        time.sleep(0.1)
    os._exit(_OUT_OF_MEMORY)


def _warm(megabytes: int, niceness: int, modules: list[str]) -> None:
    threading.Thread(target=_watch, args=(megabytes,), daemon=True).start()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a handler in Python would wait for the interpreter
    if hasattr(os, "nice"):
        os.nice(niceness)  # so that the server answers at once while every core solves
    for module in modules:
        import_module(module)


def _call(name: str, *arguments: Any) -> Any:
    """By name, so that the server imports no solver. Off the main thread, so that its Ctrl-C cuts no run short."""
    module, _, function = name.partition(".")
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(getattr(import_module(f"assembler.service.{module}"), function), *arguments).result()


class Worker:
    """One process. Each has a pool of its own, since pebble gives up on a whole pool when an idle member dies."""

    def __init__(self, settings: Settings, niceness: int, modules: list[str]) -> None:
        self._settings, self._start = settings, (settings.max_memory_mb, niceness, modules)
        self._lock, self._closed = threading.Lock(), False
        self._pool = self._new_pool()

    def _new_pool(self) -> Any:
        pool = pebble.ProcessPool(
            1, initializer=_warm, initargs=self._start, context=multiprocessing.get_context("spawn")
        )
        pool.schedule(os.getpid)  # starts the process now
        return pool

    def _stop(self) -> None:
        self._pool.stop()
        self._pool.join()

    def _renew(self) -> None:
        self._stop()
        self._pool = self._new_pool()

    def call(self, name: str, *arguments: Any, started: Callable[[Future[Any]], None] = lambda _: None) -> Any:
        limits = self._settings
        for _ in range(2):
            with self._lock:
                if self._closed:
                    break
                if not self._pool.active:
                    self._renew()
                future = self._pool.schedule(_call, (name, *arguments), timeout=limits.max_seconds)
            started(future)
            try:
                return future.result()
            except BrokenProcessPool:  # it had died before it took the job
                continue
            except CancelledError:
                # pebble ends the process some time later, when its files may be gone or it may hold the next job.
                with self._lock:
                    if not self._closed:
                        self._renew()
                raise
            except TimeoutError:
                raise WorkerFailed(
                    f"It passed the service's limit of {limits.max_seconds:g} s. Give a time_limit."
                ) from None
            except (pebble.ProcessExpired, MemoryError) as error:
                if getattr(error, "exitcode", _OUT_OF_MEMORY) == _OUT_OF_MEMORY:
                    raise WorkerFailed(
                        f"It needed more than the service's limit of {limits.max_memory_mb} MB."
                    ) from None
                break
        raise WorkerFailed("The worker process died. Try again.")

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._stop()


class Runner:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store, self._stopping = store, False
        shutil.rmtree(store.folder / "scratch", ignore_errors=True)
        (store.folder / "scratch").mkdir(0o700, exist_ok=True)
        self.desk = Worker(settings, 0, ["assembler.service.editing"])
        """For short jobs, which must not wait behind the runs."""
        self.press = Worker(settings, 3, [])
        """For reports, which may take seconds to draw."""
        warm = ["assembler.service.tasks", "assembler.workflows.assembly", "assembler.search.local.annealing"]
        self._workers = [Worker(settings, 3, warm) for _ in range(settings.workers)]
        self._wake, self._running = threading.Semaphore(0), dict[str, Future[Any]]()
        self.ended = 0
        """Goes up whenever a run ends, for those who wait on one."""
        for worker in self._workers:
            threading.Thread(target=self._feed, args=(worker,), daemon=True).start()

    def wake(self) -> None:
        self._wake.release()

    def _feed(self, worker: Worker) -> None:
        while not self._stopping:
            try:
                if (run := self.store.claim()) is None:
                    self._wake.acquire()
                else:
                    self._execute(worker, run)
            except Exception:  # such as a full disk: the queue must outlive it
                _log.exception("The queue could not be read or written")
                time.sleep(1)

    def _execute(self, worker: Worker, run: str) -> None:
        def started(future: Future[Any]) -> None:
            self._running[run] = future
            if (self.store.run(run) or {}).get("state") != "running":  # cancelled just now
                future.cancel()

        try:
            worker.call("tasks.execute", self.store, run, started=started)
        except CancelledError:
            pass
        except Exception as error:
            if not isinstance(error, WorkerFailed):
                _log.exception("Run %s failed", run)
            if not self._stopping:
                self.store.end(
                    run,
                    "failed",
                    str(error) if isinstance(error, WorkerFailed) else "An internal error; the server's log has it.",
                )
        finally:
            self._running.pop(run, None)
            self.ended += 1
            for folder in (self.store.folder / "scratch").glob(f"{run}-*"):
                shutil.rmtree(folder, ignore_errors=True)

    def cancel(self, run: str) -> None:
        self.store.end(run, "cancelled")
        self.ended += 1
        if (future := self._running.get(run)) is not None:
            future.cancel()

    def close(self) -> None:
        """Runs in progress stay as they are, and start again with the next service."""
        self._stopping = True
        for worker in (*self._workers, self.desk, self.press):
            worker.close()
