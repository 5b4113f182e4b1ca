"""The settings that every numba kernel shares. Importing this module imports numba."""

import inspect
import os
import time
import zlib
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.extending import is_jitted

from assembler.arrays import Array
from assembler.budget import Budget

# Sums may be reordered so that they vectorise; infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {
    "no_cfunc_wrapper": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp"},
}


def _compile(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    # numba notices edits to a kernel's own file alone, so the files of those that it calls go into its cache name.
    called: Any = (function.__globals__.get(name) for name in function.__code__.co_names)
    stamps = [
        (each.py_func.__qualname__, os.path.getmtime(inspect.getfile(each.py_func)))
        for each in called
        if is_jitted(each)
    ]
    function.__qualname__ += f"_{zlib.crc32(repr(stamps).encode()):x}"
    try:
        return numba.njit(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # numba found no folder to keep its cache in
        return numba.njit(**_OPTIONS, **options)(function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that may allocate arrays."""
    return _compile(function)


def lean(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that allocates nothing. Without reference counts, passing arrays is free."""
    return _compile(function, _nrt=False)


def inner(function: Callable[..., Any]) -> Callable[..., Any]:
    """As `lean`, for a function that only kernels call. Leaving out the wrapper for Python saves compile time."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a step of an inner loop into its callers. Python cannot call it."""
    return _compile(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)


def random_state(rng: np.random.Generator) -> Array:
    return rng.integers(1, 2**63, 1).astype(np.uint64)


@inlined
def uniform(state: Array) -> float:
    """The next number in [0, 1) from SplitMix64, whose state a thread can own."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inlined
def below(state: Array, count: int) -> int:
    return int(uniform(state) * count)


class _CompileClock(event.Listener):
    """Credits compilation to `Budget`. numba's global lock keeps the events nested."""

    depth = 0
    started = 0.0

    def on_start(self, _: event.Event) -> None:
        if self.depth == 0:
            self.started = time.monotonic()
        self.depth += 1

    def on_end(self, _: event.Event) -> None:
        self.depth -= 1
        if self.depth == 0:
            Budget.compiling_seconds += time.monotonic() - self.started


event.register("numba:compile", _CompileClock())
