"""`check`: DETECT on assembled forms."""

from typing import Any

import msgspec
import numpy as np

from assembler.arrays import Array
from assembler.blueprint.changes import Ids, Settings, split_ids
from assembler.blueprint.spec import Structure
from assembler.budget import Progress
from assembler.dimensionality.prepared import prepare
from assembler.dimensionality.verdict import LEVEL
from assembler.errors import listing
from assembler.files.forms import FormsLike
from assembler.files.responses import read_responses
from assembler.files.tables import TableLike
from assembler.files.text import PathLike
from assembler.items.table import split_tags
from assembler.results import Check
from assembler.workflows.analysis import Analysis, Options
from assembler.workflows.case import Case
from assembler.workflows.detection import DETECTION_FILES, class_labels, write_detection
from assembler.workflows.evaluation import given_items
from assembler.workflows.loading import BlueprintLike, Changes, PoolLike, load
from assembler.workflows.running import Run, running
from assembler.workflows.simulating import is_diagnostic, simulated_responses


class Checker:
    def __init__(
        self, case: Case, settings: Structure, run: Run, responses: TableLike | None = None, missing: Ids = ()
    ) -> None:
        self.case, self.settings, self.run = case, settings, run
        if responses is None and settings.responses is not None:
            responses = case.folder / settings.responses
        usable = case.pool.names(np.flatnonzero(case.material.eligible))
        self.real = (
            None
            if responses is None
            else read_responses(responses, usable, split_ids(missing) or list(map(str, settings.missing)))
        )
        if settings.by is not None:
            case.pool.attributes[settings.by]  # refuses an unknown column before any work

    def __call__(self, form: Array, number: int, strict: bool = False) -> Check:
        """With `strict`, any clusters that are clearer than chance count, however small their effect."""
        case, by, tolerance = self.case, self.settings.by, self.settings.tolerance
        items = np.sort(form[case.material.scored[form]])
        if self.real is None:
            responses = simulated_responses(case, items, self.settings.examinees, self.run.seed)
            responses = responses.noting(
                "The responses are simulated, so they reflect the assumed model and nothing else."
            )
        else:
            responses = self.real.of_items(np.isin(self.real.items, case.pool.names(items)))
            if absent := [item for item in case.pool.names(items) if item not in responses.items]:
                responses = responses.noting(f"Not checked, for want of responses: {listing(absent, 20)}.")
        analysis = Analysis(prepare(responses), Options(tolerance=tolerance), self.run.budget, self.run.seed)
        classes, labels = (
            ([], None) if by is None else class_labels(case.pool.attributes, by, case.pool.indices(analysis.items))
        )
        found = Check(**msgspec.structs.asdict(analysis.detection({} if labels is None else {str(by): labels})))
        found.form, found.simulated, found.by = number, self.real is None, by
        verdict = analysis.calibrated
        if labels is not None:
            tags = [set(split_tags(name)) for name in classes]
            rivals = np.array([[not (own & other) for other in tags] for own in tags])[labels]
            drawn = verdict.drawn_elsewhere(labels, labels, rivals, tolerance)
            found.belongs_with = {
                item: classes[rival] for item, rival in zip(analysis.items, drawn, strict=True) if rival >= 0
            }
            found.misplaced, found.passed = list(found.belongs_with), not found.belongs_with
            return found
        found.passed = verdict.p_value > LEVEL or verdict.effect <= tolerance
        if verdict.p_value <= LEVEL and (strict or not found.passed):
            apart = verdict.apart_from_the_main_cluster(tolerance)
            found.misplaced = np.array(analysis.items)[
                apart if apart.any() or found.passed else verdict.labels > 0
            ].tolist()
        if is_diagnostic(case) and any(case.material.tapped):
            found.notes.append(
                "A diagnostic form is meant to have several dimensions. Give --by, or `by` under [structure]."
            )
        return found


def check(
    blueprint: BlueprintLike,
    form: FormsLike | None = None,
    responses: TableLike | None = None,
    *,
    items: Ids | None = None,
    by: str | None = None,
    tolerance: float | None = None,
    missing: Ids = (),
    pool: PoolLike | None = None,
    model: Any = None,
    settings: Settings = (),
    seed: int = 0,
    out: PathLike | None = None,
    progress: Progress | None = None,
) -> Check:
    """Check each form's structure. The answer is the first form that fails, or else the first; it holds the others."""
    changes = Changes.of(settings)
    changes.settings.update(
        {f"structure.{key}": value for key, value in (("by", by), ("tolerance", tolerance)) if value is not None}
    )
    with running(seed, None, progress) as run:
        case = load(blueprint, pool, model, changes)
        forms = given_items(case, items, form)
        case.material.eligible[:] = np.isin(np.arange(len(case.pool)), np.concatenate(list(forms.values())))
        checker = Checker(case, case.blueprint.structure or Structure(), run, responses, missing)
        run.check_output(out, DETECTION_FILES)
        first, *others = sorted((checker(held, number) for number, held in forms.items()), key=lambda each: each.passed)
        first.other_forms = others
        if out is not None:
            write_detection(first, out, run.inputs)
    return first
