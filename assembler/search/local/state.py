"""The forms that the local search holds, with every total kept up to date as units come and go."""

from typing import NamedTuple

import numpy as np

from assembler.arrays import Array
from assembler.compiled import inlined, inner, lean, random_state
from assembler.search.local.landscape import ENTROPY, MAXIMIN, SUM, Aim, Rules

_SCALARS = (
    "penalty broken violation owed overlap "
    "owed_price overlap_price violation_price violation_goal "
    "temperature goal enough best_cost best_violation mending"
)
SCALARS = np.dtype([(name, float) for name in _SCALARS.split()])
_RECENT = 256


class State(NamedTuple):
    now: Array
    """One record of `SCALARS`. `owed` counts uses still due, and `overlap` items shared beyond the limits.

    While `mending` is set, valid forms are left alone as long as any other is broken.
    """
    rng: Array
    members: Array
    size: Array
    slot: Array
    uses: Array
    owner: Array
    in_passage: Array
    shared: Array
    numerator: Array
    divisor: Array
    distance: Array
    """Form x measure, with one more row for the differences between forms. So too `price`."""
    price: Array
    totals: Array
    cost: Array
    trial: Array
    trial_cost: Array
    touched: Array
    move: Array
    """Rows of form, unit and +1 or -1."""
    recent: Array
    """Units that were dropped lately. They were good enough to be held, so they are tried more often."""
    broken_in: Array
    without: Array
    cost_of_one: Array
    """Room for a scan: each measure without the leaving unit, and what adding 1 to that would cost."""
    best_members: Array
    best_size: Array


def new_state(rules: Rules, aim: Aim, rng: np.random.Generator) -> State:
    (forms, units), measures = rules.allowed.shape, len(rules.lower)
    now = np.zeros(1, SCALARS)
    now["best_cost"] = now["best_violation"] = np.inf
    now["owed_price"] = now["overlap_price"] = 3.0
    return State(
        now=now,
        rng=random_state(rng),
        members=np.zeros((forms, units), np.int32),
        size=np.zeros(forms, np.int32),
        slot=np.full((forms, units), -1, np.int32),
        uses=np.zeros(units, np.int32),
        owner=np.zeros(units, np.int32),
        in_passage=np.zeros((forms, len(rules.units_of_passage.start) - 1), np.int32),
        shared=np.zeros((len(rules.shared_lower), forms, forms)),
        numerator=np.zeros((forms, measures)),
        divisor=np.zeros((forms, measures)),
        distance=np.zeros((forms + 1, measures)),
        price=np.full((forms + 1, measures), 3.0),
        totals=aim.empty.copy(),
        cost=np.zeros(forms),
        trial=aim.empty.copy(),
        trial_cost=np.zeros(forms),
        touched=np.zeros(forms, np.int32),
        move=np.zeros((4 * forms + 400, 3), np.int32),
        recent=rng.integers(units, size=_RECENT).astype(np.int32),
        broken_in=np.zeros(forms + 1, np.int32),
        without=np.zeros(measures),
        cost_of_one=np.zeros(measures),
        best_members=np.zeros((forms, units), np.int32),
        best_size=np.zeros(forms, np.int32),
    )


@inlined
def outside(value: float, lower: float, upper: float) -> float:
    return max(lower - value, value - upper, 0.0)


@inlined
def _value(rules: Rules, state: State, form: int, row: int) -> float:
    if rules.gate[row] >= 0 and state.in_passage[form, rules.gate[row]] == 0:
        return np.nan
    if not rules.divided[row]:
        return state.numerator[form, row]
    return state.numerator[form, row] / state.divisor[form, row] if state.divisor[form, row] > 0 else np.nan


@inlined
def _remeasure(rules: Rules, state: State, form: int, row: int) -> None:
    items = max(state.divisor[form, row], 1.0)
    if rules.spread[row]:
        least, most = np.inf, -np.inf
        for other in range(len(state.size)):
            value = _value(rules, state, other, row)
            if rules.applies[other, row] and not np.isnan(value):
                least, most = min(least, value), max(most, value)
        form, distance = len(state.size), max(most - least - rules.upper[row], 0.0)
        items = 10.0 if rules.divided[row] else 1.0
    else:
        value = _value(rules, state, form, row)
        distance = 0.0 if np.isnan(value) else outside(value, rules.lower[row], rules.upper[row])
        if rules.all_or_none[row] and distance > 0:
            distance = min(distance, value)
    before = state.distance[form, row]
    if distance > 0 or before > 0:
        now = state.now[0]
        if rules.soft_weight[row] > 0:
            now["violation"] += rules.soft_weight[row] * (distance - before)
        else:
            # In items' worth, plus a little for being broken at all, so that near misses get mended.
            distance = distance * items / rules.step_size[row] + 0.1 if distance > 0 else 0.0
            now["penalty"] += state.price[form, row] * (distance - before)
            now["broken"] += (distance > 0) - (before > 0)
            state.broken_in[form] += (distance > 0) - (before > 0)
        state.distance[form, row] = distance


@inlined
def _add_column(rules: Rules, state: State, form: int, column: int, sign: int) -> None:
    for entry in range(rules.rows_of.start[column], rules.rows_of.start[column + 1]):
        row = rules.rows_of.values[entry]
        if rules.applies[form, row]:
            state.numerator[form, row] += sign * rules.numerator[entry]
            state.divisor[form, row] += sign * rules.divisor[entry]
            _remeasure(rules, state, form, row)


@inner
def change(rules: Rules, state: State, form: int, unit: int, sign: int) -> None:
    """Put a unit into a form (+1) or take it out (-1). The objective is left to `try_totals`."""
    now = state.now[0]
    if sign > 0:
        state.slot[form, unit], state.members[form, state.size[form]] = state.size[form], unit
        state.owner[unit] = form
    else:
        last = state.members[form, state.size[form] - 1]
        state.members[form, state.slot[form, unit]], state.slot[form, last] = last, state.slot[form, unit]
        state.slot[form, unit] = -1
    state.size[form] += sign
    due = rules.least_uses[unit] - state.uses[unit]
    now["owed"] += max(due - sign, 0) - max(due, 0)
    state.uses[unit] += sign
    for entry in range(rules.passages_of.start[unit], rules.passages_of.start[unit + 1]):
        passage = rules.passages_of.values[entry]
        state.in_passage[form, passage] += sign
        if state.in_passage[form, passage] == max(sign, 0):
            _add_column(rules, state, form, len(state.uses) + passage, sign)
    _add_column(rules, state, form, unit, sign)
    for limit in range(len(rules.shared_lower) if state.uses[unit] > max(sign, 0) else 0):
        lower, upper = rules.shared_lower[limit], rules.shared_upper[limit]
        for other in range(len(state.size)):
            if other != form and state.slot[other, unit] >= 0:
                pair = (limit, min(form, other), max(form, other))
                now["overlap"] -= outside(state.shared[pair], lower, upper)
                state.shared[pair] += sign * rules.shared_items[limit, unit]
                now["overlap"] += outside(state.shared[pair], lower, upper)


@inlined
def play(rules: Rules, state: State, steps: int) -> None:
    for step in range(steps):
        change(rules, state, state.move[step, 0], state.move[step, 1], state.move[step, 2])


@inlined
def take_back(rules: Rules, state: State, steps: int) -> None:
    for step in range(steps - 1, -1, -1):
        change(rules, state, state.move[step, 0], state.move[step, 1], -state.move[step, 2])


@inlined
def penalty(state: State) -> float:
    now = state.now[0]
    reuse = now["owed_price"] * now["owed"] + now["overlap_price"] * now["overlap"]
    return now["penalty"] + reuse + now["violation_price"] * max(now["violation"] - now["violation_goal"], 0.0)


@inlined
def is_valid(state: State) -> bool:
    now = state.now[0]
    return now["broken"] + now["owed"] + now["overlap"] < 0.5


@inlined
def _shift(aim: Aim, totals: Array, form: int, unit: int, sign: int) -> None:
    effects = aim.adding if sign > 0 else aim.removing
    if aim.mode == ENTROPY:
        for total in range(totals.shape[1]):
            totals[form, total] *= effects[form, unit, total]
    else:
        for total in range(totals.shape[1]):
            totals[form, total] += effects[0, unit, total]


@inlined
def judge(aim: Aim, totals: Array, form: int, goal: float) -> tuple[float, float]:
    """A form's cost, and its energy: the squares of all beyond the goal, which guide better than the worst."""
    cost = energy = 0.0
    if aim.mode == ENTROPY:
        for total in range(totals.shape[1]):
            cost += totals[form, total]
        return cost, max(cost - goal, 0.0) ** 2
    if aim.mode == SUM:
        for total in range(totals.shape[1]):
            cost -= totals[form, total] * aim.counted[form, total]
        return cost, cost
    cost = -np.inf
    for total in range(totals.shape[1]):
        if aim.counted[form, total]:
            gap = -totals[form, total] if aim.mode == MAXIMIN else abs(totals[form, total])
            cost, energy = max(cost, gap), energy + max(gap - goal, 0.0) ** 2
    return cost, energy


@inlined
def try_totals(aim: Aim, state: State, steps: int) -> tuple[float, int]:
    """The rise in energy that the pending move would bring, and how many forms it touches."""
    touched = 0
    for step in range(steps):
        form, seen = state.move[step, 0], False
        for index in range(touched):
            seen |= state.touched[index] == form
        if not seen:
            state.touched[touched] = form
            touched += 1
            for total in range(state.totals.shape[1]):
                state.trial[form, total] = state.totals[form, total]
        _shift(aim, state.trial, form, state.move[step, 1], state.move[step, 2])
    rise, size, goal = 0.0, 0.0, state.now[0]["goal"]
    for index in range(touched):
        form = state.touched[index]
        state.trial_cost[form], energy = judge(aim, state.trial, form, goal)
        rise, size = rise + energy - judge(aim, state.totals, form, goal)[1], size + abs(energy)
    # An exchange between forms leaves their sum as it was. Its rounding error must not steer the temperature.
    return rise if abs(rise) > 1e-12 * size else 0.0, touched


@inlined
def keep_totals(state: State, touched: int) -> None:
    for index in range(touched):
        form = state.touched[index]
        state.cost[form] = state.trial_cost[form]
        for total in range(state.totals.shape[1]):
            state.totals[form, total] = state.trial[form, total]


@inlined
def whole_cost(aim: Aim, state: State) -> float:
    cost = state.cost[0]
    for form in range(1, len(state.cost)):
        cost = cost + state.cost[form] if aim.mode == SUM else max(cost, state.cost[form])
    return cost


@inner
def record(aim: Aim, state: State) -> None:
    """Remember the forms if they are the best yet: least violation first, then least cost."""
    now = state.now[0]
    tolerance = 1e-8 * (1 + now["violation"])
    if not is_valid(state) or now["violation"] > now["best_violation"] + tolerance:
        return
    cost = whole_cost(aim, state)
    if cost < now["best_cost"] - 1e-12 * abs(cost) or now["violation"] < now["best_violation"] - tolerance:
        now["best_cost"], now["best_violation"] = cost, now["violation"]
        for form in range(len(state.size)):
            state.best_size[form] = state.size[form]
            for slot in range(state.size[form]):
                state.best_members[form, slot] = state.members[form, slot]


@lean
def refresh(rules: Rules, aim: Aim, state: State) -> None:
    """Work every total out again from `members`, which also clears the rounding errors of many small changes."""
    now, forms = state.now[0], len(state.size)
    now["penalty"] = now["broken"] = now["violation"] = now["owed"] = now["overlap"] = 0.0
    for unit in range(len(state.uses)):
        state.uses[unit] = 0
        now["owed"] += rules.least_uses[unit]
    for limit in range(len(rules.shared_lower)):
        now["overlap"] += max(rules.shared_lower[limit], 0.0) * (forms * (forms - 1) // 2)
    for table in (state.numerator, state.divisor, state.distance):
        table.fill(0.0)
    state.shared.fill(0.0)
    state.in_passage.fill(0)
    state.broken_in.fill(0)
    state.slot.fill(-1)
    for form in range(forms):
        for row in range(len(rules.lower)):
            if rules.applies[form, row]:
                _remeasure(rules, state, form, row)
        for total in range(state.totals.shape[1]):
            state.totals[form, total] = aim.empty[form, total]
        size, state.size[form] = state.size[form], 0
        for slot in range(size):
            change(rules, state, form, state.members[form, slot], 1)
            _shift(aim, state.totals, form, state.members[form, slot], 1)
        state.cost[form] = judge(aim, state.totals, form, 0.0)[0]
    record(aim, state)
