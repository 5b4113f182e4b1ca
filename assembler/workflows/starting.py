"""`init` and `examples`: something to start from."""

import json
import os
from collections.abc import Collection
from pathlib import Path

import numpy as np

from assembler.blueprint.changes import Ids, split_ids
from assembler.blueprint.conditions import quoted
from assembler.errors import InputError
from assembler.files.tables import split_sheet
from assembler.files.text import PathLike, recording_inputs, staged
from assembler.items.table import Column
from assembler.items.tables import NO_TABLE
from assembler.results import Written
from assembler.samples.catalogue import write_examples
from assembler.workflows.case import Case
from assembler.workflows.loading import load

_USUAL_MODELS = ("model.toml", "profiles.csv")


def _text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def starter_blueprint(
    case: Case, pool: str, model: str | None, abilities: list[str], ignored: Collection[str] = ()
) -> str:
    """A blueprint that runs as it is, with rules on the pool's own columns ready to be switched on."""
    items = case.pool
    lines = ["# Run it with `assembler assemble`. Paths are relative to this file.", f"pool = {_text(pool)}"]
    if model is not None:
        lines.append(f"model = {_text(model)}")
    elif case.diagnostic is not None:
        lines.append('# model = "model.toml"    # without one, abilities are independent and mastered by half')
    kind, usable = 'kind = "none"    # any forms that meet the rules', np.ones(len(items), bool)
    if case.diagnostic is not None:
        kind = 'kind = "entropy"    # leave the least uncertainty about the abilities'
        usable = np.array([table is not NO_TABLE for table in case.diagnostic.tables])
    elif case.irt is not None:
        kind, usable = (
            'kind = "information"    # or "maximin", or "target"\ntheta = [-1, 0, 1]',
            case.irt.categories > 1,
        )
    length = max(1, min(20, int(usable.sum()) // (4 if items.enemies else 2)))
    lines += [f"length = {length}    # or a range, as in [{length}, {length + 2}]", "# forms = 2"]
    lines += ["# scaling = 1.7    # the IRT constant D; 1 unless given"] if case.irt is not None else []
    lines += ["", "[columns]", f"abilities = {_text(abilities)}"] if abilities else []
    lines += ["", "[objective]", kind]
    if not usable.all():
        condition = f"id in [{', '.join(map(quoted, items.names(np.flatnonzero(~usable))))}]"
        lines += ["", "[[rule]]", 'name = "no parameters"', f"exclude = {_text(condition)}"]
    own = (column for column in items.table if items.roles.of(column) == "attribute" and column.name not in ignored)
    examples = [_example_rule(column, length) for column in own]
    if any(items.abilities):
        examples.insert(0, ['name = "each ability"', "count = true", 'per = "abilities"', "min = 1"])
    if items.passages:
        examples.insert(0, ['name = "items per passage"', "count = true", 'per = "stimulus"', "min = 2"])
    lines += ["", "# Remove the # signs before a rule to use it."]
    for rule in [rule for rule in examples if rule][:8]:
        lines += ["", *(f"# {line}" for line in ["[[rule]]", *rule])]
    return "\n".join(lines) + "\n"


def _example_rule(column: Column, length: int) -> list[str]:
    name = f"name = {_text(column.name)}"
    if 1 < len(column.groups) <= 12:
        return [
            name,
            "count = true",
            f"per = {_text(column.name)}    # each of {_text(list(column.groups))}",
            "min = 1",
        ]
    if column.is_numeric and not column.blank.any():
        return [name, f"sum = {_text(column.name)}", f"max = {float(f'{length * column.numbers.mean():.3g}')}"]
    return []


def init(
    pool: PathLike,
    out: PathLike = "blueprint.toml",
    model: PathLike | None = None,
    abilities: Ids | None = None,
    force: bool = False,
) -> Written:
    """Write a commented starter blueprint. A `model.toml` or `profiles.csv` beside a diagnostic pool is its model."""
    target = Path(out) if Path(out).suffix and not Path(out).is_dir() else Path(out) / "blueprint.toml"
    if target.exists() and not force:
        raise InputError("the file exists", "Choose another --out, or replace it with --force.", str(target))
    names = split_ids(abilities)
    blueprint = {"pool": str(pool), "columns": {"abilities": names} if names else {}}
    with recording_inputs() as inputs:
        beside = (split_sheet(pool)[0].parent / name for name in _USUAL_MODELS)
        if model is None and any(load(blueprint).material.tapped):
            model = next((path for path in beside if path.is_file()), None)
        case = load(blueprint, model=model)

    def relative(path: PathLike) -> str:
        return Path(os.path.relpath(Path(path).resolve(), target.parent.resolve())).as_posix()

    with staged(target.parent, inputs) as folder:
        text = starter_blueprint(case, relative(pool), None if model is None else relative(model), names)
        (folder / target.name).write_text(text, encoding="utf-8")
    notes = [] if model is None else [f"It uses the ability model {model}."]
    return Written(files=[str(target)], notes=[*notes, f"Next: assembler assemble {target}"])


def examples(out: PathLike = "examples") -> Written:
    """Write the simulated examples: `item_pools/` with a blueprint in each folder, and `models/`."""
    for name in ("item_pools", "models"):
        if (Path(out) / name).exists():
            raise InputError("the folder exists", "Choose another, so that no edits are lost.", str(Path(out) / name))
    with staged(Path(out)) as folder:
        write_examples(folder)
    blueprints = sorted(map(str, Path(out).glob("item_pools/*/blueprint.toml")))
    return Written(files=blueprints, notes=["All of it is simulated.", f"Next: assembler assemble {blueprints[-1]}"])
