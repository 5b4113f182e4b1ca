"""Lets a command's time limit cover the start of its process too."""

import time

_starts: list[float] = []


def count_from_process_start() -> None:
    # So far the process has only been computing, so its CPU time is its age.
    _starts.append(time.monotonic() - time.process_time())


def take_start() -> float | None:
    """When the process started, for the first budget that asks."""
    return _starts.pop() if _starts else None
