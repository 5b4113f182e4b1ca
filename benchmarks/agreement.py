"""Random small blueprints against brute force: `python benchmarks/agreement.py [COUNT] [FIRST SEED]`."""

import faulthandler
import sys
from collections import Counter

from common import ROOT, header, row

import assembler

if __name__ == "__main__":
    sys.path.insert(0, str(ROOT / "tests"))
    from oracle import MODEL, Problem, disagreement

    count, first = (int(word) for word in [*sys.argv[1:], *["10000", "0"][len(sys.argv) - 1 :]])
    statuses, faults = Counter(), 0
    for seed in range(first, first + count):
        faulthandler.dump_traceback_later(300, exit=True)  # a hang is a fault too
        problem, method = Problem(seed), "greedy" if seed % 5 == 0 else "refined"
        result = assembler.assemble(problem.blueprint, problem.pool, MODEL, method=method)
        statuses[result.status] += 1
        if fault := disagreement(problem, result):
            faults += 1
            print(f"seed {seed}: {fault}", flush=True)
    header("blueprints", *statuses, "disagreements")
    row(count, *statuses.values(), faults)
    sys.exit(bool(faults))
