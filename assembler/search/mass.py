"""Forms in mass: one after another, each a short annealing from a random start, held against all before it."""

import math

import numpy as np

from assembler import limits
from assembler.arrays import Array
from assembler.blueprint.overlap import enter, first_sharing_more, new_counters, new_index
from assembler.blueprint.rows import Rows
from assembler.budget import Budget
from assembler.compiled import below, inner, lean
from assembler.objectives.additive import Additive
from assembler.search.local.annealing import HOT, WARM, Annealer, anneal
from assembler.search.local.landscape import Aim, Landscape, Lists, Rules
from assembler.search.local.moves import like
from assembler.search.local.state import State

_BATCH = 256
_TRIES = 60
_MOVES = 20_000


@inner
def _scatter(rules: Rules, state: State) -> None:
    """Drop the units that are not allowed, and replace the rest at random by their like."""
    size = 0
    for slot in range(state.size[0]):
        state.slot[0, state.members[0, slot]] = -1
    for slot in range(state.size[0]):
        unit = like(rules, state, state.members[0, slot], 1)
        if state.slot[0, unit] < 0 and rules.allowed[0, unit]:
            state.members[0, size], state.slot[0, unit] = unit, size
            size += 1
    state.size[0] = size
    for slot in range(len(state.recent)):
        state.recent[slot] = below(state.rng, len(state.uses))


@inner
def _drop_banned(rules: Rules, state: State) -> None:
    size = 0
    for slot in range(state.best_size[0]):
        if rules.allowed[0, state.best_members[0, slot]]:
            state.members[0, size] = state.best_members[0, slot]
            size += 1
    state.size[0] = size


@inner
def _items(state: State, items_of: Lists, covered: Array, items: Array) -> int:
    count = 0
    for unit in state.best_members[0, : state.best_size[0]]:
        for item in items_of.values[items_of.start[unit] : items_of.start[unit + 1]]:
            items[count] = item
            count += covered[item]
    return count


@lean
def _next_form(
    rules: Rules,
    aim: Aim,
    state: State,
    floor: float,
    uses_left: Array,
    items_of: Lists,
    unit_of: Array,
    covered: Array,
    most_shared: Array,
    index: Array,
    made: int,
    counters: Array,
    items: Array,
) -> int:
    """Writes the form to `items` and gives its length, or 0. Row 0 of `covered` is all items; the others are limits."""
    for attempt in range(_TRIES):
        if attempt % (_TRIES // 3) == 0:
            for unit in range(len(uses_left)):
                rules.allowed[0, unit] = uses_left[unit] > 0
            _scatter(rules, state)
        now = state.now[0]
        now["best_cost"] = now["best_violation"] = np.inf
        if attempt == 0:
            state.price.fill(2.0)
        anneal(rules, aim, state, _MOVES, HOT, WARM, floor, 1.0 if floor == 0 else 0.6)
        if now["best_cost"] == np.inf:
            continue
        clash = -1
        for limit in range(1, len(covered)):
            count = _items(state, items_of, covered[limit], items)
            clash = first_sharing_more(index, items[:count], made, most_shared[limit], counters)
            if clash >= 0:  # keep as many of the common items as are allowed, at random, and ban the rest
                common = 0
                for item in items[:count]:
                    if index[item, clash >> 6] >> np.uint64(clash & 63) & np.uint64(1):
                        items[common] = item
                        common += 1
                for left in range(common, most_shared[limit], -1):
                    pick = below(state.rng, left)
                    rules.allowed[0, unit_of[items[pick]]] = False
                    items[pick] = items[left - 1]
                _drop_banned(rules, state)
                break
        if clash < 0:
            for unit in state.best_members[0, : state.best_size[0]]:
                uses_left[unit] -= 1
            count = _items(state, items_of, covered[0], items)
            enter(index, items[:count], made)
            return count
    return 0


def forms_in_mass(rows: Rows, objective: Additive, budget: Budget, seed: int, violation: float = 0.0) -> list[Array]:
    """As many of the forms as could be made. `violation` is the least that one form can have."""
    shared = [limit for limit in rows.reuse if limit.kind == "shared"]
    limits.require(
        bool(shared) * rows.items * rows.forms, limits.OVERLAP_BITS, "items times forms", "Use fewer of either."
    )
    landscape = Landscape(rows.alone(0))
    rng = np.random.default_rng([seed, 6])
    if objective.kind == "none":
        annealer = Annealer.for_any_valid(landscape, rng, violation)
    else:
        floor = 0.0 if objective.kind == "target" else -math.inf
        annealer = Annealer(
            landscape,
            landscape.additive(objective.only([0]).balanced() if floor == 0 else objective.only([0])),
            rng,
            floor,
            violation,
        )
    members, placed = landscape.membership, landscape.unit_of >= 0
    uses_left = np.where(landscape.rules.allowed[0], rows.forms, 0)
    np.minimum.at(uses_left, landscape.unit_of[placed], rows.uses[1][placed].astype(np.int64))
    covered = np.array([np.ones(rows.items, bool), *(np.isin(np.arange(rows.items), limit.items) for limit in shared)])
    most_shared = np.array([0, *(min(limit.upper, rows.items) for limit in shared)], np.int64)
    index = new_index(rows.items, rows.forms if shared else 64)
    items, items_of = np.zeros(rows.items + 1, np.int32), Lists(members.indptr.astype(np.int64), members.indices)
    rules = landscape.rules._replace(allowed=landscape.rules.allowed.copy())
    counters = new_counters(rows.items)
    forms: list[Array] = []
    failures = 0
    while len(forms) < rows.forms and failures < 5 and not budget.spent():
        if len(forms) % _BATCH == 0:
            budget.say(f"Form {len(forms) + 1:,} of {rows.forms:,}")
        archive = (covered, most_shared, index, len(forms) if shared else 0, counters)
        count = _next_form(
            rules, annealer.aim, annealer.state, annealer.floor, uses_left, items_of, landscape.unit_of, *archive, items
        )
        failures = 0 if count else failures + 1
        forms += [np.sort(items[:count]).astype(np.int64)] if count else []
    return forms
