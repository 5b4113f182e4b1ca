"""Diagnostic items: from a pool's DINA, DINO and table columns to `ItemTables`."""

from collections.abc import Mapping

import numpy as np

from assembler import limits
from assembler.arrays import Array, all_patterns
from assembler.errors import InputError
from assembler.items.abilities import AbilityModel, Node, normalised
from assembler.items.pool import Pool
from assembler.items.table import Column, to_number
from assembler.items.tables import NO_TABLE, ItemTables

_GATES = {"": "and", "and": "and", "dina": "and", "or": "or", "dino": "or"}


def gate_open(levels: list[int], gate: str) -> Array:
    """For each pattern, whether all (`and`) or any (`or`) of the abilities are at their top level."""
    at_top = all_patterns(levels) == np.array(levels) - 1
    return at_top.all(1) if gate == "and" else at_top.any(1)


def item_gates(pool: Pool) -> list[str]:
    return ["and"] * len(pool) if "gate" not in pool.roles else gates_in(pool.roles["gate"])


def gates_in(column: Column) -> list[str]:
    unknown = np.array([cell.casefold() not in _GATES for cell in column.cells])
    column.refuse(unknown, "unknown gate '{}'", "Write 'and' (DINA) or 'or' (DINO).")
    return [_GATES[cell.casefold()] for cell in column.cells]


def item_scopes(pool: Pool, model: AbilityModel) -> list[tuple[int, ...]]:
    scopes = []
    for item, names in enumerate(pool.abilities):
        try:
            scope = tuple(model.index(name) for name in names)
            limits.require(model.patterns(scope), limits.ITEM_PATTERNS, "patterns in one item", "Tap fewer abilities.")
        except InputError as error:
            column = pool.roles.get("abilities") or pool.roles["id"]
            raise column.error(item, error.problem, error.remedy) from None
        scopes.append(scope)
    return scopes


def diagnostic_tables(pool: Pool, model: AbilityModel, nodes: Mapping[str, Node]) -> ItemTables:
    """Each item's table, or `NO_TABLE` where it has no parameters. `nodes` are the item nodes of a network file."""
    scopes = item_scopes(pool, model)
    guess, slip = (_probabilities(pool, role) for role in ("guess", "slip"))
    probs, gates = pool.roles.get("probs"), item_gates(pool)
    gate_patterns: dict[tuple[object, ...], Array] = {}
    tables = []
    for item, name in enumerate(pool.ids):
        levels = [model.levels[ability] for ability in scopes[item]]
        listed = probs is not None and probs.cells[item] not in ("", "NA")
        gated = not (np.isnan(guess[item]) and np.isnan(slip[item]))
        if listed + gated + (name in nodes) > 1:
            remedy = "Keep one of: guess and slip, probs, or its node in the network file."
            raise pool.roles["id"].error(item, "the item has two sets of parameters", remedy)
        if (listed or gated) and not levels:
            remedy = "List them in a column 'abilities', or name the Q-matrix columns under [columns] abilities."
            raise pool.roles["id"].error(item, "the item taps no ability", remedy)
        if name in nodes:
            scopes[item] = _node_scope(pool, item, nodes[name], model)
            tables.append(nodes[name].table.reshape(-1, nodes[name].table.shape[-1]))
        elif probs is not None and listed:
            tables.append(_listed_table(probs, item, model.patterns(scopes[item])))
        elif gated:
            if np.isnan(guess[item] + slip[item]):
                raise pool.roles["id"].error(item, "the item has only one of guess and slip", "Give both.")
            gate = gates[item]
            if (gate, *levels) not in gate_patterns:
                gate_patterns[gate, *levels] = gate_open(levels, gate).astype(int)
            outcomes = np.array([[1 - guess[item], guess[item]], [slip[item], 1 - slip[item]]])
            tables.append(outcomes[gate_patterns[gate, *levels]])
        else:
            scopes[item] = ()
            tables.append(NO_TABLE)
    return ItemTables(model, scopes, tables)


def _probabilities(pool: Pool, role: str) -> Array:
    column = pool.roles.get(role)
    if column is None:
        return np.full(len(pool), np.nan)
    outside = (column.numbers < 0) | (column.numbers > 1)
    column.refuse(outside, "the probability {} is outside 0..1", "Give a number from 0 to 1.")
    return column.numbers


def _node_scope(pool: Pool, item: int, node: Node, model: AbilityModel) -> tuple[int, ...]:
    if pool.abilities[item] and set(pool.abilities[item]) != set(node.parents):
        problem = f"the item's parents in {model.source} are {', '.join(node.parents)}, unlike its abilities here"
        raise pool.roles["id"].error(item, problem, "Make the two agree.")
    return tuple(model.index(parent) for parent in node.parents)


def _listed_table(column: Column, item: int, patterns: int) -> Array:
    rows = [[to_number(part.strip()) for part in row.split("|")] for row in column.cells[item].strip("; ").split(";")]
    if any(value is None or np.isnan(value) for row in rows for value in row):
        raise column.error(item, "the cell is not a list of numbers", "Write them as in 0.1;0.3;0.3;0.9.")
    if len(rows) != patterns:
        problem = f"the item's abilities have {patterns} patterns, but the cell gives {len(rows)}"
        raise column.error(item, problem, "Give one entry per pattern, split by ';', with the last ability fastest.")
    if len({len(row) for row in rows}) > 1:
        raise column.error(item, "the patterns have different numbers of categories", "Give each the same number.")
    table = np.array(rows, float)
    try:
        limits.require(table.shape[1], limits.CATEGORIES, "score categories", "Merge some of them.")
        if table.shape[1] == 1:
            return normalised(np.hstack([table, 1 - table]), "")[:, ::-1].copy()
        return normalised(table, "")
    except InputError as error:
        raise column.error(item, error.problem, error.remedy) from None
