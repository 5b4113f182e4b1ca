"""`score`."""

from pathlib import Path
from typing import Any

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.changes import Ids, Settings, split_ids
from assembler.calibration.scoring import scored
from assembler.errors import InputError, listing
from assembler.files.forms import FormsLike
from assembler.files.responses import read_responses
from assembler.files.tables import TableLike, write_table
from assembler.files.text import PathLike, staged
from assembler.items.responses import MISSING, Responses
from assembler.items.tables import ItemTables
from assembler.results import Examinee, Scores
from assembler.workflows.case import Case
from assembler.workflows.describing import EVEN_MODEL
from assembler.workflows.loading import BlueprintLike, PoolLike
from assembler.workflows.running import running
from assembler.workflows.simulating import irt_of, is_diagnostic, load_bank, scored_items


def score(
    source: BlueprintLike | PoolLike,
    responses: TableLike,
    *,
    model: Any = None,
    abilities: Ids | None = None,
    form: FormsLike | None = None,
    missing: Ids = (),
    settings: Settings = (),
    out: PathLike | None = None,
) -> Scores:
    """Each examinee's mastery probabilities, likeliest profile and entropy left, or theta and its error."""
    with running() as run:
        case = load_bank(source, model, abilities, settings)
        wanted = np.flatnonzero(case.material.scored) if form is None else scored_items(case, None, form)
        read = read_responses(responses, case.pool.names(wanted), split_ids(missing))
        if absent := sorted({*case.pool.names(wanted)} - {*read.items}):
            read = read.noting(f"{len(read.items)} items are scored. These have no column: {listing(absent)}.")
        items = scored_items(case, read.items)
        found = (_profiles if is_diagnostic(case) else _thetas)(case, items, read)
        found.notes += case.notes + read.notes
        if empty := sum(not each.answered for each in found.examinees):
            found.notes.append(f"{empty} examinee(s) answered nothing, and have the population's values.")
        if out is not None:
            with staged(Path(out).parent, run.inputs) as folder:
                rows = (each.cells().values() for each in found.examinees)
                write_table(folder / Path(out).name, list(found.examinees[0].cells()), rows)
            found.files = [str(out)]
    return found


def _people(tables: ItemTables, items: list[int], read: Responses) -> list[Examinee]:
    """Refuses a score that an item does not have."""
    for column, (item, top) in enumerate(zip(items, read.scores.max(0), strict=True)):
        if top >= tables.categories(item):
            who = read.examinees[read.scores[:, column].argmax()]
            place = f"{read.source}, examinee {who}, column '{read.items[column]}'"
            problem = f"the score is {top}, but the item's scores run from 0 to {tables.categories(item) - 1}"
            raise InputError(problem, "Correct it, or name it with --missing.", place)
    return list(map(Examinee, map(str, read.examinees), (read.scores != MISSING).sum(1).tolist()))


def _profiles(case: Case, items: Array, read: Responses) -> Scores:
    tables, names = case.tables, case.tables.model.names
    people = _people(tables, items.tolist(), read)
    found = scored(tables, items.tolist(), read.scores, [np.eye(levels)[-1] for levels in tables.model.levels])
    columns = (part.tolist() for part in (found.means.clip(0, 1), found.profiles, found.certainty, found.entropy))
    for person, mastery, profile, certainty, entropy in zip(people, *columns, strict=True):
        person.mastery, person.profile = dict(zip(names, mastery, strict=True)), dict(zip(names, profile, strict=True))
        person.profile_probability, person.entropy = certainty, entropy
    notes = [EVEN_MODEL] * case.assumed_model
    if found.impossible.any():
        who = listing(read.examinees[found.impossible])
        notes.append(f"The model gives the answers of {who} no chance: they get the profiles that break it least.")
    return Scores(examinees=people, notes=notes)


def _thetas(case: Case, items: Array, read: Responses) -> Scores:
    tables, theta = irt_of(case, items).on_grid(case.population, fine=True)
    people, axes = _people(tables, list(range(len(items))), read), [np.unique(axis) for axis in theta.T]
    found = scored(tables, list(range(len(items))), read.scores, axes)
    columns = ((part[:, 0] if len(axes) == 1 else part).tolist() for part in (found.means, found.deviations))
    for person, mean, deviation in zip(people, *columns, strict=True):
        person.theta, person.standard_error = mean, deviation
    notes = ["Theta is the posterior mean in the blueprint's population, and its error the posterior's deviation."]
    if coarse := int((found.deviations < [0.6 * (axis[1] - axis[0]) for axis in axes]).any(1).sum()):
        notes.append(f"{coarse} examinee(s) are measured more finely than the theta grid, so their errors are rough.")
    return Scores(examinees=people, scaling=case.blueprint.scaling, notes=notes)
