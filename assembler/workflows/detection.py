"""`detect`, `conditional_covariances` and `best_partition`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from assembler import limits
from assembler.arrays import Array
from assembler.blueprint.changes import Ids, split_ids
from assembler.blueprint.rules import matching
from assembler.budget import Budget, Progress
from assembler.dimensionality.genetic import Partition, genetic_search
from assembler.dimensionality.indices import by_size
from assembler.dimensionality.prepared import Omissions, prepare
from assembler.dimensionality.relaxation import relaxation_search
from assembler.errors import InputError, listing
from assembler.files.responses import read_responses
from assembler.files.tables import TableLike, read_table, write_table
from assembler.files.text import PathLike, staged
from assembler.items.responses import Responses
from assembler.items.roles import ID_NAMES
from assembler.items.table import Table, text_column
from assembler.results import Detection
from assembler.workflows.analysis import Analysis, Options
from assembler.workflows.running import running

if TYPE_CHECKING:
    import pandas as pd

DETECTION_FILES = ("detect.json", "partition.csv", "covariances.csv", "report.html")


def conditional_covariances(
    responses: TableLike,
    min_group: int = 20,
    *,
    correlations: bool = False,
    weighted: bool = False,
    score: str | None = None,
    missing: Ids = (),
) -> "pd.DataFrame":
    """Item x item, not multiplied by 100. NaN marks the diagonal, constant items and pairs that never met."""
    import pandas as pd

    read = read_responses(responses, None, split_ids(missing), [] if score is None else [score])
    analysis = Analysis(
        prepare(read, least_examinees=2), Options(min_group, correlations, weighted, score), Budget(), 0
    )
    return pd.DataFrame(analysis.matrix, analysis.items, analysis.items).reindex(index=read.items, columns=read.items)


def best_partition(weights: Any, method: str = "ga", seed: int = 0, time_limit: float | None = None) -> Partition:
    """Maximise the summed weight of the pairs i < j within clusters. NaN counts as 0."""
    try:
        matrix = np.asarray(weights, float)
    except (TypeError, ValueError):
        raise InputError("the weights are not all numbers", "Give a square matrix.") from None
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size or np.isinf(np.triu(matrix, 1)).any():
        raise InputError("the weights are not a square matrix of finite numbers", "Give a row and a column per item.")
    if method not in ("ga", "relaxation", "both"):
        raise InputError(f"unknown method '{method}'", "Use ga, relaxation or both.")
    limits.require(len(matrix), limits.PARTITION_NODES, "nodes", "Partition fewer.")
    upper = np.triu(np.nan_to_num(matrix), 1)
    symmetric = np.ascontiguousarray(upper + upper.T)
    with running(seed, time_limit) as run:
        rng = np.random.default_rng(seed)
        found = None if method == "relaxation" else genetic_search(symmetric, rng, run.budget)
        if method != "ga" or found is None:
            found = relaxation_search(symmetric, rng, run.budget, found)
    return replace(found, labels=by_size(found.labels))


def _item_table(responses: Responses, table: Table | None) -> Table:
    """The items' attributes, a row for each column of the responses."""
    ids = text_column("id", responses.items, responses.source if table is None else table.source)
    if table is None:
        return Table([ids], ids.source)
    key = table.key(*ID_NAMES)
    row_of = {item: row for row, item in enumerate(key.cells)}
    rows = np.array([row_of[item] for item in responses.items])
    return Table(
        [ids, *(column.take(rows) for column in table.labelled(key.cells) if column.name != key.name)], table.source
    )


def _omissions(table: Table) -> Omissions:
    if "block" not in table:
        remedy = (
            "Give --items a column 'block' (one value if all saw one test), and 'alternatives' for multiple choice."
        )
        raise InputError("omitted items are told from those not presented by their block", remedy, table.source)
    ids, counts = table["id"].cells, np.full(len(table), np.nan)
    if (column := table.first_of("alternatives")) is not None:
        counts = column.numbers
        column.refuse(counts < 2, "{} is too few alternatives", "Give 2 or more, or leave the cell empty.")
    chosen = {item: count for item, count in zip(ids, counts, strict=True) if count > 0}
    return Omissions(dict(zip(ids, table["block"].cells, strict=True)), chosen)


def class_labels(table: Table, name: str, rows: Array) -> tuple[list[str], Array]:
    """The classes of a column among some rows, and each row's class."""
    column = table[name].take(rows)
    column.refuse(column.cells == "", "the item has no class", "Fill the column in, or leave the item out.")
    return column.distinct


def detect(
    responses: TableLike,
    items: TableLike | None = None,
    by: Ids = (),
    *,
    score: str | None = None,
    min_group: int = 20,
    rule: str = "calibrated",
    search: str | None = None,
    correlations: bool = False,
    weighted: bool = False,
    only: str | None = None,
    missing: Ids = (),
    omitted: bool = False,
    tolerance: float = 0.2,
    seed: int = 0,
    scheduler: str | None = None,
    out: PathLike | None = None,
    progress: Progress | None = None,
) -> Detection:
    """Find the dimensional structure of responses. `only` may name the items' columns, and `cluster`."""
    options = Options(min_group, correlations, weighted, score, rule, search, tolerance, scheduler)
    if split_ids(by) and items is None:
        raise InputError("--by names a column of the items, but no items are given", "Add --items FILE.")
    with running(seed, None, progress) as run:
        listed = None if items is None else read_table(items, ID_NAMES)
        wanted = None if listed is None else list(dict.fromkeys(listed.key(*ID_NAMES).cells))
        read = read_responses(responses, wanted, split_ids(missing), [] if score is None else [score])
        if absent := sorted(set(wanted or ()) - set(read.items)):
            read = read.noting(f"These items have no column in the responses: {listing(absent, 20)}.")
        table, kept = _item_table(read, listed), None
        omissions = _omissions(table) if omitted else None
        run.check_output(out, DETECTION_FILES)
        if only is not None:
            named = table
            if "cluster" in only.casefold() and "cluster" not in table:
                partition = Analysis(prepare(read, omissions), options, run.budget, seed).detection({}).partition
                named = Table(
                    [*table, text_column("cluster", (partition.get(item, "") for item in read.items), "")], table.source
                )
            kept = matching(only, named)
        analysis = Analysis(prepare(read, omissions, only=kept), options, run.budget, seed)
        rows = np.array([read.items.index(item) for item in analysis.items])
        found = analysis.detection({name: class_labels(table, name, rows)[1] for name in split_ids(by)})
        if out is not None:
            write_detection(found, out, run.inputs)
    return found


def write_detection(found: Detection, out: PathLike, inputs: Mapping[str, str]) -> None:
    from assembler.report.html import page

    items = list(found.partition)
    with staged(Path(out), inputs) as folder:
        (folder / "detect.json").write_text(found.to_json(), encoding="utf-8")
        clusters = ([item, found.partition[item], found.best_partition[item]] for item in items)
        write_table(folder / "partition.csv", ["id", "cluster", "best_cluster"], clusters)
        write_table(
            folder / "covariances.csv",
            ["id", *items],
            ([item, *row] for item, row in zip(items, found.covariances, strict=True)),
        )
        (folder / "report.html").write_text(page(found), encoding="utf-8")
