"""From a blueprint, its files and any what-if changes to a `Case`."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from assembler import limits
from assembler.blueprint.changes import (
    Ids,
    Settings,
    apply_setting,
    as_settings,
    item_rules,
    name_rules,
    remove_rule,
    split_ids,
)
from assembler.blueprint.compile import located
from assembler.blueprint.spec import FILE_KEYS, Blueprint
from assembler.errors import InputError
from assembler.files import testdesign
from assembler.files.forms import read_positions
from assembler.files.networks import read_model
from assembler.files.structured import Document
from assembler.files.tables import TableLike, read_table
from assembler.files.text import PathLike
from assembler.items.abilities import AbilityModel, Node
from assembler.items.pool import Pool, item_key, joined
from assembler.items.roles import ID_NAMES, STIMULUS_NAMES
from assembler.items.table import Table, text_column
from assembler.workflows.case import Case

BlueprintLike = PathLike | Blueprint | Mapping[str, Any]
PoolLike = Pool | TableLike


@dataclass(frozen=True)
class Changes:
    """What differs from the blueprint as written."""

    settings: dict[str, Any] = field(default_factory=dict)
    lock: list[str] = field(default_factory=list)
    ban: list[str] = field(default_factory=list)
    without: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, settings: Settings = (), lock: Ids = (), ban: Ids = (), without: str | Iterable[str] = ()) -> "Changes":
        rules = [without] if isinstance(without, str) else list(without)
        return cls(as_settings(settings), split_ids(lock), split_ids(ban), rules)


def read_pool(
    source: PoolLike,
    columns: Mapping[str, Any] | None = None,
    model: Any = None,
    attributes: TableLike | None = None,
    stimuli: TableLike | None = None,
    encoding: str | None = None,
) -> Pool:
    """A pool from a file or a data frame. `columns` is a blueprint's `[columns]`; `model` may name Q-matrix columns."""
    table, columns, passages = _pool_table(source, dict(columns or {}), attributes, stimuli, encoding)
    return Pool(table, columns, () if model is None else read_model(model).names, passages)


def _pool_table(
    source: PoolLike,
    columns: dict[str, Any],
    attributes: TableLike | None,
    stimuli: TableLike | None,
    encoding: str | None,
) -> tuple[Table, dict[str, Any], Table | None]:
    passages = None
    if isinstance(source, Pool):
        columns, passages = source.given_columns | columns, source.stimuli
        source = source.table
    known = [*ID_NAMES, str(columns.get("id", ""))]
    table = read_table(source, known, encoding, (limits.ITEMS, "items"))
    if attributes is not None:
        table = joined(table, read_table(attributes, known, encoding), columns)
    if stimuli is not None:
        passages = read_table(stimuli, [*STIMULUS_NAMES, "id", str(columns.get("stimulus", ""))], encoding)
    return table, columns, passages


def read_blueprint(path: PathLike) -> Blueprint:
    """A blueprint file as an object, with its paths made absolute."""
    document = Document.read(Path(path))
    blueprint = document.convert(as_data(document.parse()), Blueprint)
    folder = Path(path).absolute().parent
    for key in FILE_KEYS:
        setattr(blueprint, key, getattr(blueprint, key) and str(folder / getattr(blueprint, key)))
    blueprint.history = {label: str(folder / file) for label, file in blueprint.history.items()}
    if blueprint.structure and blueprint.structure.responses:
        blueprint.structure.responses = str(folder / blueprint.structure.responses)
    return blueprint


def _builtin(value: object) -> object:
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    remedy = "Pass a data frame or a model as the `pool` or `model` argument."
    raise InputError(f"a blueprint cannot hold a {type(value).__name__}", remedy)


def as_data(data: Any) -> dict[str, Any]:
    data = msgspec.to_builtins(data, enc_hook=_builtin, str_keys=True)
    for key in ("reuse", "rule", "relax"):
        if isinstance(data.get(key), dict | tuple):
            data[key] = [data[key]] if isinstance(data[key], dict) else list(data[key])
    return data


def load(
    blueprint: BlueprintLike, pool: PoolLike | None = None, model: Any = None, changes: Changes | None = None
) -> Case:
    changes = changes or Changes()
    if isinstance(blueprint, Blueprint | Mapping):
        document, folder, data = Document("the blueprint"), Path(), as_data(copy.copy(blueprint))
    elif isinstance(blueprint, str | Path):
        document, folder = Document.read(Path(blueprint)), Path(blueprint).parent
        data = as_data(document.parse())
    else:
        raise InputError(
            f"a {type(blueprint).__name__} is not a blueprint", "Pass the blueprint first, then pool and model."
        )
    document.convert(data, Blueprint)
    name_rules(data)
    places: dict[int, Sequence[str | int] | str] = {
        id(rule): ("rule", at) for at, rule in enumerate(data.get("rule", []))
    }
    settings = as_data(changes.settings)
    spec = apply_settings(data, {key: value for key, value in settings.items() if not key.startswith("rule.")})

    def file(name: str | None) -> Path | None:
        return None if name is None else folder / name.replace("\\", "/")

    source = pool if pool is not None else file(spec.pool)
    if source is None:
        raise InputError("no pool is named", 'Add a line such as pool = "pool.csv" at the top.', document.source)
    with located(document.place, "columns") if spec.columns else located(lambda _: ""):
        table, columns, stimuli = _pool_table(
            source, spec.columns, file(spec.attributes), file(spec.stimuli), spec.encoding
        )
    ids = item_key(table, columns).cells
    abilities: AbilityModel | None = None
    nodes: dict[str, Node] = {}
    if model is not None or spec.model is not None:
        abilities, nodes = read_model(file(spec.model) if model is None else model, spec.encoding).without(set(ids))
    if spec.history:
        table = _with_history(
            table, ids, {label: read_positions(folder / name) for label, name in spec.history.items()}
        )
    with located(document.place, "columns") if spec.columns else located(lambda _: ""):
        items = Pool(table, columns, abilities.names if abilities else (), stimuli)
    if spec.constraints is not None:
        found = testdesign.constraints_from(
            read_table(folder / spec.constraints, testdesign.COLUMNS, spec.encoding), stimuli
        )
        data["rule"] = found.rules + data.get("rule", [])
        data["order"] = spec.order or sorted(found.order, key=lambda key: not key.startswith("stimulus."))
        places |= {id(rule): place for rule, place in zip(found.rules, found.places, strict=True)}
    held = list(data.get("rule", []))  # keeps the ids in `places` from being reused
    apply_settings(data, {key: value for key, value in settings.items() if key.startswith("rule.")})
    for name in changes.without:
        remove_rule(data, name)
    added = item_rules("lock", changes.lock, items.position) + item_rules("ban", changes.ban, items.position)
    data["rule"] = data.get("rule", []) + added
    origins = [places.get(id(rule), "the options") for rule in data["rule"]]
    del held
    locate = _Places(document, origins, len(spec.relax))
    return Case(Document("the options").convert(data, Blueprint), items, abilities, nodes, folder, locate)


@dataclass(frozen=True)
class _Places:
    """Where each part of the changed blueprint came from."""

    document: Document
    rules: list[Sequence[str | int] | str]
    relaxations: int

    def __call__(self, path: Sequence[str | int]) -> str:
        if len(path) == 2 and isinstance(path[1], int) and path[0] == "rule":
            origin = self.rules[path[1]] if path[1] < len(self.rules) else "the options"
            return origin if isinstance(origin, str) else self.document.place(origin)
        if len(path) == 2 and isinstance(path[1], int) and path[0] == "relax" and path[1] >= self.relaxations:
            return "the options"
        return self.document.place(path)


def apply_settings(data: dict[str, Any], settings: Mapping[str, Any]) -> Blueprint:
    for key, value in settings.items():
        apply_setting(data, key, value)
        if key in ("reuse", "rule", "relax") and key in data:
            data[key] = as_data({key: data[key]})[key]
        Document(f"the setting '{key}'").convert(data, Blueprint)
        name_rules(data)
    return msgspec.convert(data, Blueprint)


def _with_history(table: Table, ids: Iterable[str], history: Mapping[str, Mapping[int, Mapping[str, float]]]) -> Table:
    """Adds used_on, times_used and last_position. Items that have left the pool are passed over."""
    labels: dict[str, list[str]] = {item: [] for item in ids}
    last: dict[str, str] = {}
    for label, forms in history.items():
        for items in forms.values():
            for item, position in items.items():
                if item in labels:
                    labels[item].append(label)
                    last[item] = f"{position:g}"
    added: dict[str, list[Any]] = {
        "used_on": [";".join(dict.fromkeys(each)) for each in labels.values()],
        "times_used": [len(each) for each in labels.values()],
        "last_position": [last.get(item, "") for item in labels],
    }
    if clash := [name for name in added if name in table]:
        remedy = "Rename the column, or remove `history`."
        raise InputError(f"`history` adds a column '{clash[0]}', which the pool has already", remedy, table.source)
    return Table(
        [*table, *(text_column(name, cells, "the history") for name, cells in added.items())], table.source, table.notes
    )
