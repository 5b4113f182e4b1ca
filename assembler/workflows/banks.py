"""What `calibrate` and `convert` share: a Q-matrix comes in, and a pool, a model and a blueprint go out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.changes import Ids, split_ids
from assembler.errors import InputError, listing
from assembler.files.networks import write_model
from assembler.files.tables import TableLike, read_table, write_table
from assembler.files.text import PathLike
from assembler.items.abilities import AbilityModel
from assembler.items.pool import Pool
from assembler.items.roles import ID_NAMES
from assembler.items.table import Table, folded, split_tags
from assembler.workflows.loading import load
from assembler.workflows.starting import starter_blueprint

BANK_FILES = ("pool.csv", "model.toml", "profiles.csv")
_REPLACED = ("id", "abilities", "ability", "guess", "slip", "gate", "probs")
_ESTIMATES = ("guess", "slip", "gate", "probs", "guess_se", "slip_se", "probs_se", "responses", "rmsd")


def read_q_matrix(items: TableLike | Pool, abilities: Ids | None, model: AbilityModel | None) -> Pool:
    """Where nothing names the ability columns, a table of nothing but ids, 0 and 1 is a Q-matrix."""
    pool = items
    if not isinstance(pool, Pool):
        table, named = read_table(pool, [*ID_NAMES, "abilities"]), split_ids(abilities)
        table = _with_present_enemies(table)
        others = [column for column in table if column is not table.first_of(*ID_NAMES)]
        if (
            not named
            and model is None
            and all(column.is_numeric and {*column.groups} <= {"0", "1"} for column in others)
        ):
            named = [column.name for column in others]
        pool = Pool(
            table, {"abilities": named} if named and "abilities" not in table else {}, model.names if model else ()
        )
    remedy = "List them in a column 'abilities', or name the Q-matrix columns with --abilities."
    if not any(pool.abilities):
        raise InputError("the items tap no abilities", remedy, pool.table.source)
    untapped = np.array([not own for own in pool.abilities])
    pool.roles["id"].refuse(untapped, "the item taps no ability", "Give it one, or remove its row.")
    return pool


def _with_present_enemies(table: Table) -> Table:
    """The items may be part of a larger pool, and a pool cannot name enemies that it lacks."""
    if (enemies := table.first_of("enemies")) is None:
        return table
    present = set(table.key(*ID_NAMES).cells)
    named = [split_tags(cell, ";" if cell in present else ";,") for cell in enemies.cells]
    kept = replace(
        enemies, cells=np.array([";".join(each for each in own if each in present) for own in named], object)
    )
    absent = sorted({each for own in named for each in own} - present)
    notes = [f"Enemies that are not among these items are left out: {listing(absent)}."] * bool(absent)
    return Table([kept if column is enemies else column for column in table], table.source, table.notes + notes)


def refuse_replacing_a_bank(out: PathLike, may_hold_a_calibration: bool = False) -> None:
    if not (may_hold_a_calibration and (Path(out) / "calibration.json").exists()):
        for path in (Path(out) / name for name in BANK_FILES if (Path(out) / name).exists()):
            raise InputError("the file exists, and would be lost", "Choose another --out, or move it.", str(path))


def listed(table: Array) -> str:
    """A pattern x score table as a `probs` cell."""
    return ";".join("|".join(map(repr, row[1:] if len(row) == 2 else row)) for row in table.tolist())


def write_bank(
    pool: Pool, estimates: Sequence[Mapping[str, object]], model: AbilityModel | None, folder: Path, out: Path
) -> tuple[list[str], list[str]]:
    """Write into `folder` what will stand in `out`. Gives the names of the files, and notes."""
    kept = [
        column
        for column in pool.table
        if pool.roles.of(column) not in _REPLACED and folded(column.name) not in (*_REPLACED, *_ESTIMATES)
    ]
    added = [name for name in _ESTIMATES if any(name in own for own in estimates)]
    rows = (
        [item, ";".join(pool.abilities[at]), *(own.get(name, "") for name in added), *(each.cells[at] for each in kept)]
        for at, (item, own) in enumerate(zip(pool.ids, estimates, strict=True))
    )
    write_table(folder / "pool.csv", ["id", "abilities", *added, *(column.name for column in kept)], rows)
    name = None if model is None else write_model(model, folder)
    files = ["pool.csv", *filter(None, [name])]
    if (out / "blueprint.toml").exists():
        return files, [
            f"{out / 'blueprint.toml'} was there, and is left as it was. It should name {' and '.join(files)}."
        ]
    case = load({}, read_table(folder / "pool.csv", ID_NAMES), model)
    (folder / "blueprint.toml").write_text(starter_blueprint(case, "pool.csv", name, [], _ESTIMATES), encoding="utf-8")
    return [*files, "blueprint.toml"], [f"Next: assembler assemble {out / 'blueprint.toml'}"]
