"""Ability models from TOML, profile tables, and pgmpy's files and objects."""

import math
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from assembler import limits
from assembler.errors import InputError, suggestion
from assembler.files.structured import Document
from assembler.files.tables import read_table, split_sheet, write_table
from assembler.files.text import decode, read_bytes
from assembler.items.abilities import AbilityModel, Node, normalised, parents_first
from assembler.items.table import Table

_READERS = {".bif": "BIFReader", ".xml": "XMLBIFReader", ".xmlbif": "XMLBIFReader", ".net": "NETReader"}
_READERS |= {".xdsl": "XDSLReader"}
_PROBABILITY_NAMES = ("probability", "prob", "class.prob")
_RANKS = {
    0: "no false wrong incorrect fail absent low poor nonmaster nonmastery non_master not_mastered unmastered",
    1: "medium middle partial",
    2: "yes true right correct pass present high good master mastery mastered",
}
_RANK_OF = {word: rank for rank, words in _RANKS.items() for word in words.split()}


class AbilitySpec(msgspec.Struct, forbid_unknown_fields=True):
    probs: list[float | list[float]] | None = None
    parents: list[str] = []
    states: list[str | int] = []


class _ModelSpec(msgspec.Struct, forbid_unknown_fields=True):
    abilities: dict[str, Any]


def read_model(source: Any, encoding: str | None = None, outline: bool = False) -> AbilityModel:
    """An ability model from a file, a table of profiles, a dict laid out as the TOML is, or a pgmpy network.

    An `outline` is about to be fitted, so its abilities may lack `probs`.
    """
    if isinstance(source, AbilityModel):
        return source
    if isinstance(source, Mapping):
        return _from_specs(dict(source), Document("the ability model"), outline)
    if hasattr(source, "get_cpds"):
        return _from_pgmpy(source, "the pgmpy network")
    suffix = "" if hasattr(source, "columns") else split_sheet(source)[0].suffix.lower()
    if suffix == ".toml":
        document = Document.read(Path(source))
        return _from_specs(document.parse(), document, outline)
    if suffix in _READERS:
        return _from_pgmpy(_load_network(Path(source), encoding), str(source))
    return _from_profiles(read_table(source, _PROBABILITY_NAMES, encoding, (limits.PROFILES, "profiles")))


def _ability_specs(data: dict[str, Any], document: Document) -> dict[str, AbilitySpec]:
    """The `[abilities.NAME]` tables, checked to form a graph without cycles."""
    tables = document.convert(data, _ModelSpec).abilities
    limits.require(len(tables), limits.ITEMS, "nodes", "Use fewer.", document.source)
    specs = {name: document.convert(table, AbilitySpec, ("abilities", name)) for name, table in tables.items()}
    for name, spec in specs.items():
        for parent in spec.parents:
            if parent not in specs or spec.parents.count(parent) > 1:
                place = f"{document.place(('abilities', name, 'parents'))} (ability '{name}')"
                if parent in specs:
                    raise InputError(f"the parent '{parent}' is listed twice", "List it once.", place)
                raise InputError(f"the parent '{parent}' is not an ability", suggestion(parent, specs), place)
    edges = [(parent, name) for name, spec in specs.items() for parent in spec.parents]
    parents_first(list(specs), edges, document.source)
    return specs


def _from_specs(data: dict[str, Any], document: Document, outline: bool) -> AbilityModel:
    specs = _ability_specs(data, document)
    nodes = []
    for name, spec in specs.items():
        try:
            nodes.append(_node(name, spec, [len(specs[parent].states) or 2 for parent in spec.parents], outline))
        except InputError as error:
            raise error.within(f"{document.place(('abilities', name, 'probs'))} (ability '{name}')") from None
    return AbilityModel.from_nodes(nodes, document.source)


def _node(name: str, spec: AbilitySpec, parent_levels: list[int], outline: bool) -> Node:
    patterns, levels = math.prod(parent_levels), len(spec.states) or 2
    limits.require(levels, limits.CATEGORIES, "states", "Merge some of them.")
    if levels < 2:
        raise InputError("the ability has one state", "List at least two, lowest first.")
    limits.require(patterns, limits.ITEM_PATTERNS, "parent patterns", "Give the ability fewer parents.")
    probs: list[Any] = spec.probs or [[1 / levels] * levels] * patterns * outline
    if spec.states and not parent_levels and len(probs) == levels and not isinstance(probs[0], list):
        probs = [probs]
    rows = [row if isinstance(row, list) else [1 - row, row] for row in probs]
    if len(rows) != patterns or any(len(row) != levels for row in rows):
        entry = "P(mastered)" if levels == 2 else f"a list of {levels} probabilities"
        problem = f"probs does not fit {patterns} parent pattern(s) and {levels} states"
        raise InputError(problem, f"Give {entry} for each pattern, with the last parent fastest.")
    table = normalised(np.array(rows, float)[:, ::-1], "")[:, ::-1]
    return Node(name, tuple(spec.parents), table.reshape(*parent_levels, levels), tuple(map(str, spec.states)))


def _from_profiles(table: Table) -> AbilityModel:
    weight = table.first_of(*_PROBABILITY_NAMES)
    columns = [column for column in table if column is not weight and column.name and not column.is_remark]
    if weight is None or not columns:
        remedy = "Give a column per ability and one named 'probability', or use a TOML, BIF, XMLBIF, NET or XDSL file."
        raise InputError("this is not a table of profiles", remedy, table.source)
    for column in columns:
        whole = np.isin(column.numbers, np.arange(limits.CATEGORIES))
        column.refuse(~whole, "'{}' is not a level", "Write 0, 1, .. for the ability's level.")
    inside = (weight.numbers >= 0) & (weight.numbers <= 1)
    weight.refuse(~inside, "the probability '{}' is outside 0..1", "Give a number from 0 to 1.")
    profiles = np.column_stack([column.numbers for column in columns]).astype(np.int16)
    repeated = np.ones(len(profiles), bool)
    repeated[np.unique(profiles, axis=0, return_index=True)[1]] = False
    weight.refuse(repeated, "the profile is listed twice", "Add its probabilities into one row.")
    return AbilityModel.from_profiles([column.name for column in columns], profiles, weight.numbers, table.source)


def _load_network(path: Path, encoding: str | None) -> Any:
    data = read_bytes(path, limits.NETWORK_BYTES)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pgmpy warns about its own modules
        from pgmpy import readwrite

        try:
            return getattr(readwrite, _READERS[path.suffix.lower()])(
                string=decode(data, str(path), encoding)
            ).get_model()
        except Exception as error:  # pgmpy's parsers raise whatever they meet
            remedy = "Check that it has no cycle and no spaces in names, or save it as XMLBIF."
            raise InputError(f"pgmpy cannot read the network ({error!r})", remedy, str(path)) from None


def _lowest_first(states: list[Any]) -> list[int]:
    """Network editors often list `yes` before `no`. States that say their rank are put in order."""
    words = [str(state).casefold() for state in states]
    if all(word.isdecimal() for word in words):
        return sorted(range(len(words)), key=lambda index: int(words[index]))
    if all(word in _RANK_OF for word in words):
        return sorted(range(len(words)), key=lambda index: _RANK_OF[words[index]])
    return list(range(len(words)))


def _from_pgmpy(network: Any, source: str) -> AbilityModel:
    cpds = {cpd.variable: cpd for cpd in network.get_cpds()}
    states = {name: cpd.state_names[name] for name, cpd in cpds.items()}
    ordered = {name: [listed[index] for index in _lowest_first(listed)] for name, listed in states.items()}
    for name in network.nodes:
        if name not in cpds or set(cpds[name].variables[1:]) != set(network.get_parents(name)):
            raise InputError("no table fits the node's parents", "Give it one.", f"{source}, node '{name}'")
    nodes = []
    for name in network.nodes:
        cpd = cpds[name]
        table = np.asarray(cpd.values, float)
        for axis, variable in enumerate(cpd.variables):
            listed = cpd.state_names[variable]
            if len(listed) != len(ordered[variable]):
                raise InputError(
                    f"the table has other states than '{variable}'", "Correct it.", f"{source}, node '{name}'"
                )
            wanted = ordered[variable] if set(listed) == set(ordered[variable]) else None
            order = [listed.index(state) for state in wanted] if wanted else _lowest_first(states[variable])
            table = table.take(order, axis)
        parents = tuple(map(str, cpd.variables[1:]))
        nodes.append(Node(str(name), parents, np.moveaxis(table, 0, -1), tuple(map(str, ordered[name]))))
    return AbilityModel.from_nodes(nodes, source)


def to_pgmpy(model: AbilityModel) -> Any:
    """The model as a `pgmpy.models.DiscreteBayesianNetwork`, whose `save` writes BIF, XMLBIF, NET and XDSL."""
    if not model.nodes:
        raise InputError("a table of profiles is not a network", "Give the model as a network.", model.source)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.models import DiscreteBayesianNetwork
    states = {node.name: list(node.states or map(str, range(node.table.shape[-1]))) for node in model.nodes}
    network = DiscreteBayesianNetwork()
    network.add_nodes_from(model.names)
    network.add_edges_from(model.edges)
    for node in model.nodes:
        *parent_levels, levels = node.table.shape
        names = {name: states[name] for name in (node.name, *node.parents)}
        values = node.table.reshape(-1, levels).T
        network.add_cpds(TabularCPD(node.name, levels, values, list(node.parents), parent_levels, names))
    return network


def write_model(model: AbilityModel, folder: Path) -> str:
    """Write profiles.csv or model.toml, and give its name."""
    import tomlkit

    if model.profiles is not None:
        rows = ([*levels, chance] for levels, chance in zip(model.profiles.tolist(), model.probabilities, strict=True))
        write_table(folder / "profiles.csv", [*model.names, "probability"], rows)
        return "profiles.csv"
    tables = {}
    for node in model.nodes:
        table = node.table.reshape(-1, node.table.shape[-1])
        spec = {"parents": list(node.parents), "states": list(node.states)}
        tables[node.name] = {key: names for key, names in spec.items() if names}
        tables[node.name]["probs"] = (table if node.states else table[:, 1]).tolist()
    (folder / "model.toml").write_text(tomlkit.dumps({"abilities": tables}), encoding="utf-8")
    return "model.toml"
