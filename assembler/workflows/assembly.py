"""`assemble`."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from assembler.blueprint.changes import Ids, Settings
from assembler.budget import Progress
from assembler.errors import InputError
from assembler.files.forms import FormsLike, read_forms
from assembler.files.text import PathLike
from assembler.results import Result
from assembler.workflows.loading import BlueprintLike, Changes, PoolLike, load
from assembler.workflows.repairing import Repair
from assembler.workflows.running import running, write_result
from assembler.workflows.solving import Solver


def assemble(
    blueprint: BlueprintLike,
    pool: PoolLike | None = None,
    model: Any = None,
    *,
    method: str = "refined",
    seed: int = 0,
    time_limit: float | None = None,
    settings: Settings = (),
    lock: Ids = (),
    ban: Ids = (),
    without: str | Iterable[str] = (),
    start_from: FormsLike | None = None,
    max_changes: int | None = None,
    out: PathLike | None = None,
    progress: Progress | None = None,
) -> Result:
    """Pick the best forms that meet the blueprint. With `start_from`, repair those forms instead."""
    if max_changes is not None and start_from is None:
        raise InputError("--max-changes has nothing to count from", "Give the earlier result with --from.")
    changes = Changes.of(settings, lock, ban, without)
    with running(seed, time_limit, progress) as run:
        case = load(blueprint, pool, model, changes)
        earlier = None if start_from is None else read_forms(start_from)
        run.check_output(out)
        repair = None if earlier is None else Repair(earlier, case.pool, max_changes)
        drawing = 0.8 + (0.16 if case.kind == "entropy" else 0.02) * min(case.forms, 50)  # the report's seconds
        with run.budget.holding_back(0.0, 0.0 if out is None else drawing):
            result = Solver(case, run, method, repair).solve()
        options = {
            "start_from": earlier and [earlier[number] for number in sorted(earlier)],
            "max_changes": max_changes,
        }
        run.sign(result, method=method, time_limit=time_limit, **asdict(changes), **options)
        if out is not None:
            write_result(result, out)
    return result
