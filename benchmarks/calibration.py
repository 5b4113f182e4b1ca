"""Calibration: `python benchmarks/calibration.py [fits] [cdm] [coverage] [large] [prediction]`.

`cdm` needs Rscript with that package on the PATH (conda-forge: r-cdm and r-mass).
"""

import json
import subprocess
import tempfile

import numpy as np
import pandas as pd
from banks import diagnostic_bank
from common import SHARED, header, measured_command, need_shared, row, run_parts, timed

import assembler

FOLDER = SHARED / "diagnostic"
LINEAR = {
    "abilities": {
        "lexical": {},
        "cohesive": {"parents": ["lexical"], "probs": [0, 0.5]},
        "morphosyntactic": {"parents": ["cohesive"], "probs": [0, 0.5]},
    }
}
CDM = """
folder <- commandArgs(TRUE)[1]; names <- strsplit(commandArgs(TRUE)[2], ",")[[1]]; suppressMessages(library(CDM))
X <- read.csv(file.path(folder, "responses.csv"))[, -1]
Q <- t(sapply(strsplit(read.csv(file.path(folder, "items.csv"))$abilities, ";"), function(own) 1 * (names %in% own)))
if (ncol(Q) > 12) {
  grid <- as.matrix(expand.grid(rep(list(0:1), ncol(Q))))
  ideal <- apply(1 * (t(t(grid %*% t(Q)) == rowSums(Q))), 1, paste, collapse = "")
  representatives <- grid[!duplicated(ideal), ]; share <- as.numeric(table(ideal)[unique(ideal)]) / nrow(grid)
}
seconds <- system.time(capture.output(fit <- eval(parse(text = commandArgs(TRUE)[3]))))[3]
cat(fit$loglike, seconds)
"""


def references():
    for path in sorted(FOLDER.glob("*/reference.json")):
        listed = json.loads(path.read_text())
        for name, fit in listed["models"].items():
            yield path.parent, listed["abilities"], name, fit


def fitted(folder, name, **options):
    kind, _, linear = name.partition("_")
    return assembler.calibrate(
        folder / "responses.csv", folder / "items.csv", kind, LINEAR if linear else None, **options
    )


def fits():
    need_shared()
    header("data", "model", "log-likelihood", "above the reference", "starts", "steps", "s", "with priors, s")
    for folder, _, name, fit in references():
        ours, seconds = timed(lambda: fitted(folder, name, priors=False))  # noqa: B023
        gain, default = ours.log_likelihood - fit["log_likelihood"], timed(lambda: fitted(folder, name))[1]  # noqa: B023
        row(
            folder.name,
            name,
            f"{ours.log_likelihood:.2f}",
            f"{gain:.2f}",
            len(ours.starts),
            ours.steps,
            seconds,
            default,
        )


def cdm():
    need_shared()
    fitted(FOLDER / "ecpe", "GDINA")
    header("data", "model", "log-likelihood above CDM's", "CDM, s", "ours, s", "ratio", "with priors, s", "ratio")
    for folder, abilities, name, fit in references():
        line = ["Rscript", "-e", CDM, folder, ",".join(abilities), fit["call"]]
        theirs, slow = map(float, subprocess.run(line, capture_output=True, text=True, check=True).stdout.split()[-2:])
        ours, fast = timed(lambda: fitted(folder, name, priors=False), 2)  # noqa: B023
        default = timed(lambda: fitted(folder, name), 2)[1]  # noqa: B023
        gain = f"{ours.log_likelihood - theirs:.2f}"
        row(folder.name, name, gain, slow, fast, round(slow / fast, 1), default, round(slow / default, 1))


def recovery(seed, kind, examinees=2000):
    """Each estimate's error, and its standard error."""
    _, pool, model = diagnostic_bank(seed, 4, 30, 12, graded=kind != "dina")
    if kind == "acdm":
        ends = (np.array(cell.split(";"), float) for cell in pool["probs"])
        steps = ((own, np.bitwise_count(np.arange(len(own))) / np.log2(len(own))) for own in ends)
        pool["probs"] = [";".join(map(str, own[0] + share * (own[-1] - own[0]))) for own, share in steps]
    found = assembler.calibrate(
        assembler.simulate(pool, examinees, model=model, seed=seed), pool[["id", "abilities"]], kind
    )
    pairs = []
    for item, (_, true) in zip(found.items, pool.iterrows(), strict=True):
        chances, errors = np.array(item.probs)[:, 1], np.array(item.standard_errors)[:, 1]
        if kind == "dina":
            pairs += [(item.guess - true["guess"], errors[0]), (item.slip - true["slip"], errors[-1])]
        else:
            pairs += zip(chances - np.array(true["probs"].split(";"), float), errors, strict=True)
    return np.array(pairs)


def coverage():
    header("simulated, 30 items x 2,000", "estimates", "bias", "RMSE", "95% intervals that cover")
    for kind in ("dina", "acdm", "gdina"):
        misses, errors = np.vstack([recovery(seed, kind) for seed in range(40)]).T
        row(
            kind, len(misses), misses.mean(), np.sqrt((misses**2).mean()), f"{(abs(misses) < 1.96 * errors).mean():.1%}"
        )


def large():
    _, pool, model = diagnostic_bank(0, 10, 200, 12)
    with tempfile.TemporaryDirectory() as folder:
        assembler.simulate(pool, 100_000, model=model, out=f"{folder}/x.csv")
        pool[["id", "abilities"]].to_csv(f"{folder}/items.csv", index=False)
        found, seconds, megabytes = measured_command("calibrate", f"{folder}/x.csv", "--items", f"{folder}/items.csv")
    header("100,000 x 200 x 10 abilities: converged", "whole process, s", "MB")
    row(found["converged"], seconds, megabytes)


def prediction():
    """Real answers, ten random splits: fit on one half, and predict a quarter of the items for the other half."""
    need_shared()
    header("data", "items", "log loss: entropy", "CDI", "random", "no test")
    for name, lengths in (("ecpe", (6, 10)), ("fraction", (5, 8))):
        data = pd.read_csv(FOLDER / name / "responses.csv", index_col="id")
        losses = np.array([[_losses(name, data, split, length) for length in lengths] for split in range(10)])
        for length, own in zip(lengths, losses.mean(0), strict=True):
            row(name, length, *own.tolist())


def _losses(name, data, split, length):
    rng = np.random.default_rng(split)
    first = rng.permutation(len(data)) < len(data) // 2
    with tempfile.TemporaryDirectory() as folder:
        assembler.calibrate(data[first], FOLDER / name / "items.csv", "dina", out=folder)
        pool, profiles = pd.read_csv(f"{folder}/pool.csv"), pd.read_csv(f"{folder}/profiles.csv")
        # Every form is judged on the same items, which none may hold.
        held_out = np.sort(rng.choice(len(pool), len(pool) // 4, replace=False))
        result = assembler.assemble(f"{folder}/blueprint.toml", settings={"length": length}, ban=pool["id"][held_out])
    mastered = np.array([profiles[own.split(";")].all(axis=1) for own in pool["abilities"]])
    right = np.where(mastered, 1 - pool[["slip"]].to_numpy(), pool[["guess"]].to_numpy())
    answers, others = data[~first][pool["id"]].to_numpy(), np.setdiff1d(np.arange(len(pool)), held_out)

    def loss(form):
        logs = answers[:, form] @ np.log(right[form]) + (1 - answers[:, form]) @ np.log1p(-right[form])
        joint = np.exp(logs) * profiles["probability"].to_numpy()
        chances = joint @ right[held_out].T / joint.sum(1, keepdims=True)
        return -np.log(np.where(answers[:, held_out], chances, 1 - chances)).mean()

    levels = profiles.drop(columns="probability").to_numpy()
    apart = (levels[:, None] != levels).sum(2)
    nearness = np.where(apart > 0, 1 / np.maximum(apart, 1), 0)
    cdi = [
        ((p[:, None] * np.log(p[:, None] / p) + (1 - p[:, None]) * np.log((1 - p[:, None]) / (1 - p))) * nearness).sum()
        for p in right[others]
    ]
    chosen = np.flatnonzero(pool["id"].isin(result.forms[0].items))
    random = np.mean([loss(rng.choice(others, length, replace=False)) for _ in range(50)])
    return loss(chosen), loss(others[np.argsort(cdi)[-length:]]), random, loss(others[:0])


if __name__ == "__main__":
    run_parts(fits=fits, cdm=cdm, coverage=coverage, large=large, prediction=prediction)
