"""Independent jobs through joblib: on this machine, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from assembler.budget import cores
from assembler.errors import InputError


def spread(work: Callable[..., Any], jobs: Sequence[tuple[Any, ...]], scheduler: str | None = None) -> Iterator[Any]:
    """The answers in order. Locally the jobs share threads, since their kernels and solvers release the GIL."""
    import joblib

    with ExitStack() as stack:
        if scheduler is None:
            stack.enter_context(joblib.parallel_config(backend="threading", n_jobs=cores()))
        else:
            stack.enter_context(_client(scheduler))
            stack.enter_context(joblib.parallel_config(backend="dask", n_jobs=-1))
        yield from joblib.Parallel(return_as="generator", batch_size=1)(joblib.delayed(work)(*job) for job in jobs)


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask", "Install form-assembler with its extra [cluster].") from None
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address} ({error})", "Start one, or correct the address."
        ) from None
