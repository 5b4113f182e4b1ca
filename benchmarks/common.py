"""What the benchmarks share."""

import resource
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"


def need_shared():
    if not SHARED.is_dir():
        print("Skipped: the shared reference data is not beside this checkout.")
        sys.exit(0)


def timed(work, repeats=1):
    """The answer, and the least seconds over the repeats."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - started)
    return answer, min(times)


def command(*words):
    return subprocess.run([sys.executable, ROOT / "cli.py", *map(str, words)], capture_output=True, text=True)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def run_parts(**parts):
    """Run the parts that the command line names, or all."""
    for name in sys.argv[1:] or parts:
        parts[name]()
