"""`evaluate`, and the forms that a user hands in."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from assembler.arrays import Array
from assembler.blueprint.changes import Ids, Settings, split_ids
from assembler.blueprint.rows import Rows
from assembler.budget import Progress
from assembler.errors import InputError
from assembler.files.forms import FormsLike, read_forms
from assembler.files.text import PathLike
from assembler.objectives.additive import Additive
from assembler.results import Result
from assembler.workflows.case import Case, Objective
from assembler.workflows.describing import describe
from assembler.workflows.loading import BlueprintLike, Changes, PoolLike, load
from assembler.workflows.running import Run, running, write_result


@dataclass(frozen=True)
class Given:
    """Forms that a user named, with the rules and objective that apply to them."""

    numbers: list[int]
    forms: list[Array]
    rows: Rows
    objective: Objective


def given_items(case: Case, items: Ids | None, form: FormsLike | None) -> dict[int, Array]:
    if (items is None) == (form is None):
        raise InputError("the form is not given, or is given twice", "Use either --items IDS or --form FILE.")
    listed = {1: split_ids(items)} if form is None else read_forms(form)
    place = (
        "--items" if form is None else str(form) if isinstance(form, str) or hasattr(form, "parent") else "the forms"
    )
    try:
        for ids in listed.values():
            if twice := [item for at, item in enumerate(ids) if item in ids[:at]] if len(set(ids)) < len(ids) else None:
                raise InputError(f"'{twice[0]}' is listed twice", "List each item once.")
            if not ids:
                raise InputError("the form has no items", "List their ids, split by commas.")
        return {number: case.pool.indices(ids) for number, ids in listed.items()}
    except InputError as error:
        raise error.within(place) from None


def given_forms(case: Case, items: Ids | None, form: FormsLike | None, seed: int) -> Given:
    listed = given_items(case, items, form)
    for held in listed.values():
        case.material.eligible[held] = True  # an excluded item may lack values, but not in a form that is scored
    count, chosen = max(case.forms, *listed), [number - 1 for number in listed]
    objective = case.objective(count, seed)
    own = objective.only(chosen) if isinstance(objective, Additive) else [objective[at] for at in chosen]
    return Given(list(listed), list(listed.values()), case.rows(count).of_forms(chosen), own)


def evaluated(case: Case, items: Ids | None, form: FormsLike | None, run: Run) -> Result:
    given = given_forms(case, items, form, run.seed)
    result = describe(case, given.rows, given.objective, given.forms, run.budget)
    for described, number in zip(result.forms, given.numbers, strict=True):
        described.number = number
    if len(given.numbers) < case.forms:
        result.notes.append(f"Only {len(given.numbers)} of the blueprint's {case.forms} forms were given and checked.")
    result.status = "valid" if result.valid else "invalid"
    return result


def evaluate(
    blueprint: BlueprintLike,
    items: Ids | None = None,
    form: FormsLike | None = None,
    *,
    pool: PoolLike | None = None,
    model: Any = None,
    seed: int = 0,
    time_limit: float | None = None,
    settings: Settings = (),
    without: str | Iterable[str] = (),
    out: PathLike | None = None,
    progress: Progress | None = None,
) -> Result:
    """Score given forms and check them against the blueprint. The status is `valid` or `invalid`."""
    changes = Changes.of(settings, without=without)
    with running(seed, time_limit, progress) as run:
        case = load(blueprint, pool, model, changes)
        result = evaluated(case, items, form, run)
        run.sign(result, time_limit=time_limit, **asdict(changes))
        if out is not None:
            write_result(result, out)
    return result
