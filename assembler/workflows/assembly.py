"""`assemble`."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from assembler.blueprint.changes import Ids, Settings
from assembler.budget import Progress
from assembler.errors import InputError
from assembler.files.text import PathLike
from assembler.results import Result
from assembler.search.diagnostic import least_entropy
from assembler.workflows.describing import bare_result, describe
from assembler.workflows.loading import BlueprintLike, Changes, PoolLike, load
from assembler.workflows.ordering import in_order, sort_keys
from assembler.workflows.running import running, write_result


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
    out: PathLike | None = None,
    progress: Progress | None = None,
) -> Result:
    if method not in ("greedy", "refined"):
        raise InputError(f"unknown method '{method}'", "Use greedy or refined.")
    changes = Changes.of(settings, lock, ban, without)
    with running(seed, time_limit, progress) as run:
        case = load(blueprint, pool, model, changes)
        run.check_output(out)
        rows, objective, keys = case.rows(), case.objective(case.forms, seed), sort_keys(case)
        run.budget.reserved = min(0.3 * (time_limit or 0), 1.2 * rows.forms)
        assert isinstance(objective, list)
        outcome = least_entropy(rows, objective, method, run.budget, seed)
        run.budget.reserved = 0
        if outcome.forms is None:
            result = bare_result(case, outcome.status)
        else:
            forms = [in_order(np.array(form), keys, case.pool.passage_of) for form in outcome.orders or outcome.forms]
            result = describe(case, rows, objective, forms, run.budget, outcome.orders)
            result.status, result.bound = outcome.status, outcome.bound
        run.sign(result, method=method, time_limit=time_limit, **asdict(changes))
        if out is not None:
            write_result(result, out)
    return result
