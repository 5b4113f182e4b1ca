"""`convert`: a fit from CDM or GDINA as a pool and a model."""

from pathlib import Path

import numpy as np

from assembler.blueprint.changes import Ids, split_ids
from assembler.errors import InputError, listing
from assembler.files.r_fits import read_estimates, read_profiles
from assembler.files.tables import TableLike
from assembler.files.text import PathLike, recording_inputs, staged
from assembler.results import Written
from assembler.workflows.banks import listed, read_q_matrix, refuse_replacing_a_bank, write_bank


def convert(
    estimates: TableLike,
    items: TableLike,
    out: PathLike,
    profiles: TableLike | None = None,
    *,
    abilities: Ids | None = None,
    kind: str | None = None,
) -> Written:
    """Write pool.csv, profiles.csv and a starter blueprint from exported item estimates and the fit's Q-matrix."""
    refuse_replacing_a_bank(out)
    with recording_inputs() as inputs:
        pool = read_q_matrix(items, abilities, None)
        order = split_ids(abilities) or list(pool.roles.q_matrix)
        if len(set(order)) < len(order) or set(pool.ability_names) - set(order):
            remedy = f"List {listing(pool.ability_names, 16)} with --abilities, in the order of the fit's Q-matrix."
            raise InputError("the order of the digits in a label is not known", remedy, pool.table.source)
        read = read_estimates(estimates, pool, order, kind and kind.casefold())
        model = None if profiles is None else read_profiles(profiles, order)
    cells = [own if isinstance(own, dict) else {"probs": listed(np.column_stack([1 - own, own]))} for own in read]
    with staged(Path(out), inputs) as folder:
        names, notes = write_bank(pool, cells, model, folder, Path(out))
    return Written(files=[str(Path(out) / name) for name in names], notes=notes)
