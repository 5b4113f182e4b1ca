"""What the benchmarks share."""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
_GO_BETWEEN = """
import resource, subprocess, sys, time
started = time.perf_counter()
if cap := int(sys.argv[1]):
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
subprocess.run(sys.argv[2:])
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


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


def measured_command(*words, cap=0):
    """A command's JSON, and the seconds and peak megabytes of its whole process. `cap` limits its address space."""
    # Started from a small go-between, since a child's peak counts the memory of the process that forked it.
    line = [sys.executable, "-c", _GO_BETWEEN, str(cap), sys.executable, ROOT / "cli.py", *map(str, words), "--json"]
    done = subprocess.run(line, capture_output=True, text=True)
    seconds, kilobytes = done.stderr.split()[-2:]
    return json.loads(done.stdout), float(seconds), int(kilobytes) // 1024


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
