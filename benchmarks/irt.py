"""IRT assembly: `python benchmarks/irt.py [single] [parallel] [mass] [large] [many] [what_if]`.

The baseline is the textbook program, with a 0/1 variable for each form and item, on HiGHS through SciPy.
"""

import multiprocessing
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import irt_problems as problems
import numpy as np
import tomlkit
from banks import large_irt_bank
from common import header, measured_command, need_shared, row, run_parts, timed
from scipy.optimize import Bounds, LinearConstraint, milp

import assembler
from assembler.search.formulation import Formulation
from assembler.workflows.loading import load


def highs(model, seconds, gap=0):
    program = model.program
    matrix, bounds = program.arrays()
    found = milp(
        program.costs,
        constraints=LinearConstraint(matrix, *bounds.T),
        integrality=program.integer,
        bounds=Bounds(program.lower, program.upper),
        options={"time_limit": seconds, "mip_rel_gap": gap},
    )
    return None if found.x is None else [model.items[held] for held in found.x[model.chosen] > 0.5]


def textbook(blueprint, seconds):
    case = load(blueprint)
    model, objective = Formulation(case.rows()), case.objective(case.forms, 0)
    model.minimise(objective)
    forms = highs(model, seconds)
    return "none" if forms is None else objective.sign * objective.cost(forms)


def saved(blueprint, folder):
    (Path(folder) / "blueprint.toml").write_text(tomlkit.dumps(blueprint))
    return Path(folder) / "blueprint.toml"


def compared(listed, ours, theirs):
    assembler.assemble(problems.SINGLE["fatigue_tif"])
    header("problem", "ours", "bound", "status", "s", "HiGHS", "s")
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:  # HiGHS uses one core
        baselines = list(pool.map(timed, [partial(textbook, blueprint, theirs) for blueprint in listed.values()]))
    for (name, blueprint), baseline in zip(listed.items(), baselines, strict=True):
        result, seconds = timed(lambda: assembler.assemble(blueprint, time_limit=ours))  # noqa: B023
        row(name, result.objective, result.bound, result.status, seconds, *baseline)


def single():
    need_shared()
    compared(problems.SINGLE, 5, 5)
    imports = [sys.executable, "-c", "import pandas, ortools.linear_solver.python.model_builder"]
    header("whole process", "s", "importing pandas and the solver, s", "ratio")
    for name in ("science_maxinfo", "reading_maxinfo"):
        with tempfile.TemporaryDirectory() as folder:
            seconds = min(measured_command("assemble", saved(problems.SINGLE[name], folder))[1] for _ in range(7))
        floor = timed(lambda: subprocess.run(imports, check=True), 7)[1]
        row(name, seconds, floor, seconds / floor)


def parallel():
    need_shared()
    compared(problems.PARALLEL | problems.VARIED, 10, 30)


def one_program_each(count):
    """With random costs, and no check of overlap, which only flatters it."""
    rows, rng = load(problems.science_in_mass(1)).rows(), np.random.default_rng(0)
    for _ in range(count):
        model = Formulation(rows)
        model.program.costs[model.chosen] = rng.random(rows.items)
        assert highs(model, 30, gap=1)


def mass():
    need_shared()
    assembler.assemble(problems.science_in_mass(2100))
    with tempfile.TemporaryDirectory() as folder:
        found, seconds, megabytes = measured_command("assemble", saved(problems.science_in_mass(100_000), folder))
    ours, theirs = len(found["forms"]) / seconds, 30 / timed(lambda: one_program_each(30))[1]
    header("forms", "rechecked as valid", "whole process, s", "MB", "forms a second", "one HiGHS program each", "ratio")
    row(len(found["forms"]), found["valid"], seconds, megabytes, ours, theirs, ours / theirs)


def large():
    blueprint, pool = large_irt_bank(1)
    with tempfile.TemporaryDirectory() as folder:
        pool.to_csv(f"{folder}/pool.csv", index=False)
        found, seconds, megabytes = measured_command("assemble", saved(blueprint | {"pool": "pool.csv"}, folder))
    header("50,000 items, 200 rules: forms", "valid", "objective", "bound", "whole process, s", "MB")
    row(len(found["forms"]), found["valid"], found["objective"], found["bound"], seconds, megabytes)


def many():
    """With no time limit. The baseline is the bound."""
    assembler.assemble(*large_irt_bank(0, 500, 21, 3))
    header("items", "rules", "forms", "objective", "below the bound, %", "s")
    for *shape, kind in [(2000, 41, 8, "information"), (8000, 61, 30, "information"), (8000, 41, 30, "maximin")]:
        blueprint, pool = large_irt_bank(11, *shape)
        result, seconds = timed(partial(assembler.assemble, blueprint, pool, settings={"objective.kind": kind}))
        row(*shape, kind, 100 * (1 - result.objective / result.bound), seconds)


def what_if():
    need_shared()
    with tempfile.TemporaryDirectory() as folder:
        path = saved(problems.SINGLE["science_maxinfo"], folder)
        items = measured_command("assemble", path)[0]["forms"][0]["items"]
        header("science pool, whole process", "s")
        row("a conflict, explained", measured_command("assemble", path, "--ban", "SC00421")[1])
        row("swap", measured_command("swap", path, "--items", ",".join(items), "--replace", items[-1])[1])
        row("bank", measured_command("bank", path, "--without", "C34")[1])
        points = [f"[{theta}]" for theta in np.linspace(-2, 2.5, 10)]
        swept, together, _ = measured_command("sweep", path, "--vary", f"objective.theta={','.join(points)}")
        apart = [measured_command("assemble", path, "--set", f"objective.theta={point}") for point in points]
        same = [run["objective"] for run in swept["runs"]] == [found["objective"] for found, *_ in apart]
        row("a sweep of ten points", together)
        row(f"ten commands ({'the same' if same else 'OTHER'} objectives)", sum(seconds for _, seconds, _ in apart))


if __name__ == "__main__":
    run_parts(single=single, parallel=parallel, mass=mass, large=large, many=many, what_if=what_if)
