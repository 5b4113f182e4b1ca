"""`simulate` and `theoretical_covariances`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from assembler import limits
from assembler.arrays import Array
from assembler.blueprint.changes import Ids, Settings, split_ids
from assembler.blueprint.spec import Blueprint
from assembler.calibration.simulation import diagnostic_scores, population_scores
from assembler.dimensionality import theory
from assembler.errors import InputError
from assembler.files.forms import FormsLike
from assembler.files.tables import write_table
from assembler.files.text import PathLike, staged
from assembler.items.irt import IrtItems
from assembler.items.responses import Responses
from assembler.workflows.case import Case
from assembler.workflows.evaluation import given_items
from assembler.workflows.loading import BlueprintLike, Changes, PoolLike, load
from assembler.workflows.running import running

if TYPE_CHECKING:
    import pandas as pd


def load_bank(source: BlueprintLike | PoolLike, model: Any, abilities: Ids | None, settings: Settings = ()) -> Case:
    """A blueprint, or a pool with none."""
    changes = Changes.of(settings)
    if names := split_ids(abilities):
        changes.settings["columns.abilities"] = names
    if (
        isinstance(source, Blueprint | Mapping)
        or isinstance(source, str | Path)
        and str(source).lower().endswith(".toml")
    ):
        return load(source, None, model, changes)
    return load({}, source, model, changes)


def is_diagnostic(case: Case) -> bool:
    """A pool with both kinds of parameter follows the blueprint's objective."""
    return case.irt is None or case.diagnostic is not None and case.blueprint.objective.kind in (None, "entropy")


def scored_items(case: Case, items: Ids | None = None, form: FormsLike | None = None) -> Array:
    """The scored items of the given forms, or of the whole pool. No other item then needs parameters."""
    if items is not None or form is not None:
        held = np.concatenate(list(given_items(case, items, form).values()))
        case.material.eligible[:] = np.isin(np.arange(len(case.pool)), held)
        chosen = held[np.sort(np.unique(held, return_index=True)[1])]
    else:
        chosen = np.flatnonzero(case.material.eligible)
    if not case.material.scored[chosen].any():
        raise InputError("no item is scored", "Narrow `unscored`.", case.locate(("unscored",)))
    return chosen[case.material.scored[chosen]]


def irt_of(case: Case, items: Array) -> IrtItems:
    if case.irt is None:
        raise InputError(
            "the pool has no IRT parameters", "Give columns a and b, or a1, a2, .. and d.", case.pool.table.source
        )
    case.material.require_parameters(case.irt.categories > 1)
    return case.irt[items]


def simulated_responses(case: Case, items: Array, count: int, seed: int) -> Responses:
    """`extra` holds the true abilities."""
    if count < 1:
        raise InputError(f"{count} examinees cannot be simulated", "Ask for 1 or more.")
    limits.require(count * (len(items) + 10), limits.TABLE_CELLS, "cells", "Simulate fewer examinees or items.")
    rng = np.random.default_rng([seed, 9])
    if is_diagnostic(case):
        (scores, truth), names = (
            diagnostic_scores(case.tables, items.tolist(), count, rng),
            list(case.tables.model.names),
        )
    else:
        scores, truth = population_scores(irt_of(case, items), case.population, count, rng)
        names = ["theta"] if truth.shape[1] == 1 else [f"theta{axis + 1}" for axis in range(truth.shape[1])]
    examinees = np.char.add("sim", np.arange(1, count + 1).astype(str))
    return Responses(
        case.pool.names(items), examinees, scores, "the simulated responses", dict(zip(names, truth.T, strict=True))
    )


def save_frame(frame: "pd.DataFrame", path: PathLike, inputs: Mapping[str, str]) -> None:
    rows = ([name, *("" if cell != cell else cell for cell in row)] for name, *row in frame.itertuples(name=None))
    with staged(Path(path).parent, inputs) as folder:
        write_table(folder / Path(path).name, ["id", *map(str, frame.columns)], rows)


def simulate(
    source: BlueprintLike | PoolLike,
    examinees: int = 1000,
    *,
    model: Any = None,
    abilities: Ids | None = None,
    items: Ids | None = None,
    form: FormsLike | None = None,
    settings: Settings = (),
    seed: int = 0,
    out: PathLike | None = None,
    truth: PathLike | None = None,
) -> "pd.DataFrame":
    """Simulated scores, examinee x item. `truth` names a file for the examinees' true abilities."""
    import pandas as pd

    with running(seed) as run:
        case = load_bank(source, model, abilities, settings)
        made = simulated_responses(case, scored_items(case, items, form), examinees, seed)
        index = pd.Index(made.examinees, name="id")
        frame = pd.DataFrame(made.scores, index, made.items)
        for table, path in ((frame, out), (pd.DataFrame(made.extra, index), truth)):
            if path is not None:
                save_frame(table, path, run.inputs)
    return frame


def theoretical_covariances(
    source: BlueprintLike | PoolLike,
    composite: Any = None,
    *,
    items: Ids | None = None,
    form: FormsLike | None = None,
    settings: Settings = (),
    out: PathLike | None = None,
) -> "pd.DataFrame":
    """The conditional covariances that IRT items imply, given a composite's weights or else the test's own."""
    import pandas as pd

    with running() as run:
        case = load_bank(source, None, None, settings)
        chosen = scored_items(case, items, form)
        limits.require(len(chosen), limits.PARTITION_NODES, "items", "Pick some with --items or --form.")
        try:
            weights = None if composite is None else np.array(split_ids(composite), float)
        except ValueError:
            raise InputError("the composite's weights are not numbers", "Write them as in 1,1,2.") from None
        names = case.pool.names(chosen)
        frame = pd.DataFrame(
            theory.theoretical_covariances(irt_of(case, chosen), case.population, weights), names, names
        )
        if out is not None:
            save_frame(frame, out, run.inputs)
    return frame
