"""DETECT: `python benchmarks/detect.py [partitions] [sirt] [naep] [alarms] [power]`.

`sirt` needs Rscript with that package on the PATH (conda-forge: r-sirt).
"""

import subprocess
import tempfile

import numpy as np
import pandas as pd
from common import SHARED, header, measured_command, need_shared, row, run_parts, timed
from irt_data import responses

import assembler

SIRT = """
X <- read.csv(commandArgs(TRUE)[1]); total <- rowSums(X); invisible(loadNamespace("sirt"))
one <- system.time(sirt::ccov.np(X, score=total, use_sum_score=TRUE, scale_score=FALSE, bias_corr=TRUE, progress=FALSE))
two <- system.time(capture.output(sirt::expl.detect(X, score=total, nclusters=10, N.est=nrow(X), use_sum_score=TRUE)))
cat(one[3], two[3])
"""


def partitions():
    need_shared()
    assembler.best_partition(np.ones((3, 3)) - 2 * np.eye(3)[::-1], "both")
    header("instance", "nodes", "best known", "GA", "s", "shuffled", "s", "relaxation", "bound", "s")
    for case in pd.read_csv(SHARED / "partition" / "optima.csv").itertuples():
        weights = np.zeros((case.nodes, case.nodes))
        weights[np.triu_indices(case.nodes, 1)] = (
            (SHARED / "partition" / f"{case.instance}.txt").read_text().split()[1:]
        )
        order = np.random.default_rng(1).permutation(case.nodes)
        plain, first = timed(lambda: assembler.best_partition(weights))  # noqa: B023
        mixed, second = timed(lambda: assembler.best_partition((weights + weights.T)[np.ix_(order, order)], seed=1))  # noqa: B023
        relaxed, third = timed(lambda: assembler.best_partition(weights, "relaxation"))  # noqa: B023
        row(
            case.instance,
            case.nodes,
            case.value,
            int(plain.value),
            first,
            int(mixed.value),
            second,
            int(relaxed.value),
            int(relaxed.bound),
            third,
        )


def sirt():
    data = responses(0, 60, 2, 0.8, 10_000).clip(upper=1).astype(int)
    ours = [timed(lambda work=work: work(data), 4)[1] for work in (assembler.conditional_covariances, assembler.detect)]
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(f"{folder}/x.csv", index=False)
        printed = subprocess.run(
            ["Rscript", "-e", SIRT, f"{folder}/x.csv"], capture_output=True, text=True, check=True, cwd=folder
        )
    header("60 items x 10,000", "ours, s", "sirt, s", "ratio")
    for name, fast, slow in zip(("covariances", "verdict"), ours, map(float, printed.stdout.split()[-2:]), strict=True):
        row(name, fast, slow, round(slow / fast, 1))


def naep():
    with tempfile.TemporaryDirectory() as folder:
        responses(0, 82, 2, 0.85, 139_383, blocks=8).astype("Int8").to_csv(f"{folder}/x.csv", index_label="id")
        found, seconds, megabytes = measured_command("detect", f"{folder}/x.csv")
    header("139,383 x 82 in booklets: dimensions", "whole process, s", "MB")
    row(found["dimensions"], seconds, megabytes)


def counts(seeds, items, dimensions, *design, **options):
    """How often each rule finds the right number of dimensions, and the exact partition."""
    right = np.zeros((2, 2), int)
    for seed in seeds:
        data = responses(seed, items, dimensions, *design, **options)
        for at, rule in enumerate(("calibrated", "paper")):
            found = assembler.detect(data, rule=rule, seed=seed)
            pairs = {(cluster, int(item[1:]) % dimensions) for item, cluster in found.partition.items()}
            right[at] += [found.dimensions == dimensions, found.dimensions == len(pairs) == dimensions]
    return right


def alarms():
    header("one dimension: items", "examinees", "design", "false alarms in 100: calibrated", "paper's rule", "printed")
    cells = [
        (20, 1000, {}, 0),
        (20, 4000, {}, 5),
        (20, 10_000, {}, 59),
        (40, 1000, {}, 0),
        (40, 2000, {}, 0),
        (60, 2000, {}, 0),
    ]
    cells += [(20, 4000, {"skewed": True}, ""), (40, 2000, {"skewed": True}, "")]
    cells += [(40, 2000, {"blocks": 4}, ""), (60, 4000, {"blocks": 6}, "")]
    for items, examinees, options, printed in cells:
        row(
            items,
            examinees,
            ", ".join(options),
            *(100 - counts(range(100), items, 1, 1, examinees, **options)[:, 0]),
            printed,
        )


def power():
    header(
        "items",
        "dimensions",
        "correlation",
        "examinees",
        "right in 100 (exact partition): calibrated",
        "paper's rule",
        "printed",
    )
    cells = [(40, 2, 0.9, 1000, "11 (3)"), (45, 3, 0.9, 1000, "0 (0)"), (20, 2, 0.8, 2000, "100 (94)")]
    cells += [(40, 2, 0.8, 2000, "100 (84)"), (45, 3, 0.8, 2000, "100 (51)"), (40, 2, 0.3, 2000, "100 (100)")]
    cells += [(45, 3, 0.6, 2000, "100 (97)"), (45, 3, 0.0, 2000, "100 (100)")]
    seeds = range(1000, 1100)  # the thresholds for counting clusters were chosen on lower ones
    for *design, printed in cells:
        row(*design, *(f"{number} ({exact})" for number, exact in counts(seeds, *design)), printed)


if __name__ == "__main__":
    run_parts(partitions=partitions, sirt=sirt, naep=naep, alarms=alarms, power=power)
