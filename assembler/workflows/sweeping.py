"""`sweep`: one blueprint under many settings."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import msgspec

from assembler import limits
from assembler.blueprint.changes import Ids, Settings, parse_value, split_setting
from assembler.budget import Budget, Progress, cores
from assembler.errors import InputError
from assembler.files.forms import write_forms
from assembler.files.text import PathLike, recording_inputs, staged
from assembler.parallel import spread
from assembler.results import Result, Sweep, SweepRun
from assembler.workflows.case import Case
from assembler.workflows.loading import BlueprintLike, Changes, PoolLike, load
from assembler.workflows.running import Run, running, write_reports
from assembler.workflows.solving import Solver

SWEEP_FILES = ("sweep.json", "report.html", "report.xlsx")
Vary = Mapping[str, Iterable[Any]] | Iterable[str]
Runner = Callable[[Sequence[dict[str, Any]], int], list[SweepRun]]

_GOALS: dict[str, tuple[int, Callable[[Result], Iterable[float]]]] = {
    "entropy": (
        -1,
        lambda result: (form.residual_entropy for form in result.forms if form.residual_entropy is not None),
    ),
    "accuracy": (1, lambda result: (each.accuracy for form in result.forms for each in form.abilities)),
    "information": (1, lambda result: (total for form in result.forms for total in form.totals.values())),
}


def sweep(
    blueprint: BlueprintLike,
    vary: Vary = (),
    *,
    shortest: str | Mapping[str, float] | None = None,
    pool: PoolLike | None = None,
    model: Any = None,
    method: str = "refined",
    settings: Settings = (),
    lock: Ids = (),
    ban: Ids = (),
    without: str | Iterable[str] = (),
    seed: int = 0,
    time_limit: float | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """Assemble for every combination of the values in `vary`, or find the `shortest` form that reaches a goal."""
    values, common = _values(vary), Changes.of(settings, lock, ban, without)
    if bool(values) == bool(shortest):
        raise InputError(
            "there is nothing to sweep, or two things", "Give either --vary KEY=V1,V2 or --shortest GOAL=VALUE."
        )
    limits.require(math.prod(map(len, values.values())), limits.SWEEP_RUNS, "runs", "Vary fewer values.")
    with running(seed, time_limit, progress) as run:

        def solved(points: Sequence[dict[str, Any]], turns: int) -> list[SweepRun]:
            changes = [replace(common, settings=common.settings | point) for point in points]
            run.budget.say(f"Starting {len(points)} run(s)")
            cases = [load(blueprint, pool, model, each) for each in changes]
            run.check_output(out, SWEEP_FILES)
            seconds = None if time_limit is None else max(0.9 * run.budget.remaining / turns, 1e-3)
            parent = None if scheduler else run.budget
            jobs = [
                (case, each, method, seed, run.inputs, seconds, parent)
                for case, each in zip(cases, changes, strict=True)
            ]
            runs = []
            for point, result in zip(points, spread(_solve, jobs, scheduler), strict=True):
                runs.append(SweepRun(**msgspec.structs.asdict(result), settings=_plain(point)))
                run.budget.say(f"Run {len(runs)} of {len(points)} is done")
            return runs

        if shortest:
            found = _shortest(load(blueprint, pool, model, common), shortest, solved, run.budget)
        else:
            points = [dict(zip(values, chosen, strict=True)) for chosen in itertools.product(*values.values())]
            found = Sweep(runs=solved(points, math.ceil(len(points) / cores())))
        if any(each.time_limited or each.interrupted for each in found.runs):
            found.notes.append("Some runs were cut short, so another sweep may give other answers.")
        if out is not None:
            _write(found, Path(out), run.inputs)
    return found


def _solve(
    case: Case,
    changes: Changes,
    method: str,
    seed: int,
    inputs: dict[str, str],
    seconds: float | None,
    parent: Budget | None,
) -> Result:
    with recording_inputs() as read:  # such as the responses of [structure], in a thread or on another machine
        run = Run(Budget(seconds, parent=parent), seed, inputs)
        result = Solver(case, run, method).solve()
    inputs.update(read)
    return run.sign(result, method=method, time_limit=seconds, **asdict(changes))


def _plain(point: dict[str, Any]) -> dict[str, Any]:
    return {key: value.tolist() if hasattr(value, "tolist") else value for key, value in point.items()}


def _values(vary: Vary) -> dict[str, list[Any]]:
    if isinstance(vary, Mapping):
        values = {
            key: list(each) if isinstance(each, Iterable) and not isinstance(each, str) else [each]
            for key, each in vary.items()
        }
    else:
        values = {key: _listed(text) for key, text in map(split_setting, [vary] if isinstance(vary, str) else vary)}
    if empty := [key for key, listed in values.items() if not listed]:
        raise InputError(f"'{empty[0]}' has no values", "List them, as in length=20,25,30 or length=20..30.")
    return values


def _listed(text: str) -> list[Any]:
    if span := re.fullmatch(r"\s*(-?\d{1,9})\.\.(-?\d{1,9})\s*", text):
        limits.require(int(span[2]) - int(span[1]) + 1, limits.SWEEP_RUNS, "runs", "Vary fewer values.")
        return list(range(int(span[1]), int(span[2]) + 1))
    parsed = parse_value(f"[{text}]")
    return parsed if isinstance(parsed, list) else [parse_value(part) for part in text.split(",") if part.strip()]


def _goal(shortest: str | Mapping[str, float], kind: str) -> tuple[str, float]:
    name, value = split_setting(shortest) if isinstance(shortest, str) else next(iter(shortest.items()))
    wanted = parse_value(value) if isinstance(value, str) else value
    if name not in _GOALS or not isinstance(wanted, int | float) or not math.isfinite(wanted):
        raise InputError("the goal cannot be read", "Write entropy=1.5, accuracy=0.9 or information=10.", "--shortest")
    if kind not in (("information", "maximin") if name == "information" else ("entropy",)):
        raise InputError(
            f"'{name}' does not go with the objective '{kind}'", "Change the goal or the objective.", "--shortest"
        )
    return name, wanted


def _shortest(case: Case, shortest: str | Mapping[str, float], solved: Runner, budget: Budget) -> Sweep:
    """Each run allows up to so many items, which makes more never worse. So doubling and halving find the edge."""
    name, wanted = _goal(shortest, case.kind)
    side, measured = _GOALS[name]
    blueprint = case.blueprint
    if blueprint.forms == "max" or any(own.length for own in blueprint.form.values()):
        remedy = "Give `forms` a number, and remove the lengths of single forms."
        raise InputError("the forms have no one length to shorten", remedy, "--shortest")
    if name == "information":
        name = blueprint.objective.column or (blueprint.objective.curve or name).replace("_", " ")
    # TestDesign's tables give the length as a rule.
    plain = [rule for rule in case.blueprint.rule if rule.count is True and rule.unit == "item"]
    lifted = {
        f"rule.{rule.name}.{end}": "unset" for rule in plain if not (rule.per or rule.where) for end in ("min", "max")
    }
    # The goal is the least total, so that is what the runs should raise.
    lifted |= {"objective.kind": "maximin"} if case.kind == "information" else {}
    runs: dict[int, SweepRun] = {}

    def reaches(length: int) -> bool:
        runs[length] = run = solved([lifted | {"length": [1, length]}], max(1, 7 - len(runs)))[0]
        run.settings = {"length": length}
        return run.valid and all(side * (value - wanted) >= 0 for value in measured(run))

    def longest(run: SweepRun) -> int:
        return min(max((len(form.items) for form in run.forms), default=0), run.settings["length"])

    short, long = 0, min(16, len(case.pool))
    while not (reached := reaches(long)) and long < len(case.pool) and not budget.spent():
        if 0 < longest(runs[long]) <= long // 2:  # the rules allow no more
            break
        short, long = long, min(2 * long, len(case.pool))
    while reached and short + 1 < longest(runs[long]) and not budget.spent():
        middle = (short + longest(runs[long])) // 2
        short, long = (short, middle) if reaches(middle) else (middle, long)
    goal = f"{name} of at {'most' if side < 0 else 'least'} {wanted:g}"
    return Sweep(
        runs=[runs[length] for length in sorted(runs)], goal=goal, shortest=longest(runs[long]) if reached else None
    )


def _write(found: Sweep, out: Path, inputs: Mapping[str, str]) -> None:
    with staged(out, inputs) as folder:
        (folder / "sweep.json").write_text(found.to_json(), encoding="utf-8")
        write_reports(found, folder)
    for number, run in enumerate(found.runs, 1):
        with staged(out / f"run{number}", inputs) as folder:
            write_forms(run, folder)
