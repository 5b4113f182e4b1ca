"""Random changes to the forms. Each function writes to `state.move` and returns the number of steps, or 0."""

import numpy as np

from assembler.compiled import below, inlined, inner, uniform
from assembler.search.local.landscape import Lists, Rules
from assembler.search.local.state import State, outside

_ROOM = 8
_SCANNED = 400


@inlined
def write(state: State, steps: int, form: int, unit: int, sign: int) -> int:
    state.move[steps, 0], state.move[steps, 1], state.move[steps, 2] = form, unit, sign
    return steps + 1


@inlined
def _any_of(lists: Lists, which: int, state: State) -> int:
    return lists.values[lists.start[which] + below(state.rng, lists.start[which + 1] - lists.start[which])]


@inlined
def like(rules: Rules, state: State, unit: int, level: int) -> int:
    return _any_of(rules.units_of_kind, rules.kind_of[level, unit], state)


@inlined
def passage_of(rules: Rules, unit: int) -> int:
    start = rules.passages_of.start
    return rules.passages_of.values[start[unit]] if start[unit + 1] > start[unit] else -1


@inlined
def member(state: State, form: int) -> int:
    return state.members[form, below(state.rng, state.size[form])]


@inlined
def fits(rules: Rules, state: State, form: int, unit: int) -> bool:
    return state.slot[form, unit] < 0 and rules.allowed[form, unit]


@inlined
def _holder(state: State, unit: int) -> int:
    form = state.owner[unit] if state.uses[unit] == 1 else below(state.rng, len(state.size))
    while state.slot[form, unit] < 0:
        form = (form + 1) % len(state.size)
    return form


@inlined
def _cost_of_adding(rules: Rules, state: State, form: int, row: int, amount: float) -> float:
    if rules.divided[row] or rules.spread[row] or rules.gate[row] >= 0 or not rules.applies[form, row]:
        return 0.0
    lower, upper = rules.lower[row] - state.without[row], rules.upper[row] - state.without[row]
    return state.price[form, row] * (outside(amount, lower, upper) - outside(0.0, lower, upper)) / rules.step_size[row]


@inner
def _best_fit(rules: Rules, state: State, form: int, leaving: int) -> int:
    """Of a stretch of units, the one that would break the plain rules least in the place of `leaving`."""
    start, rows, wanted = rules.rows_of.start, rules.rows_of.values, state.without
    for row in range(len(wanted)):
        wanted[row] = state.numerator[form, row]
    for entry in range(start[leaving], start[leaving + 1]):
        wanted[rows[entry]] -= rules.numerator[entry]
    for row in range(len(wanted)):
        state.cost_of_one[row] = _cost_of_adding(rules, state, form, row, 1.0)
    best, least, first = leaving, np.inf, below(state.rng, max(1, len(state.uses) - _SCANNED + 1))
    for unit in range(first, min(first + _SCANNED, len(state.uses))):
        cost = 0.0
        for entry in range(start[unit], start[unit + 1]):
            at, amount = np.uint32(rows[np.uint64(entry)]), rules.numerator[np.uint64(entry)]  # unsigned: no wrapping
            cost += state.cost_of_one[at] if amount == 1 else _cost_of_adding(rules, state, form, at, amount)
        if cost < least and state.uses[unit] < rules.most_uses[unit] and fits(rules, state, form, unit):
            best, least = unit, cost
    return best


@inlined
def _substitute(rules: Rules, state: State, form: int, leaving: int) -> int:
    """A unit that might take the place of `leaving`."""
    if rules.scanning and uniform(state.rng) < rules.scanning:
        return _best_fit(rules, state, form, leaving)
    choice = uniform(state.rng)
    if choice < 0.6 and passage_of(rules, leaving) >= 0:
        passage = passage_of(rules, leaving if choice < 0.35 else member(state, form))
        return _any_of(rules.units_of_passage, passage, state) if passage >= 0 else leaving
    choice = uniform(state.rng)
    if choice < 0.5:
        return like(rules, state, leaving, 1 + (choice < 0.25))
    if choice < 0.7:
        return state.recent[below(state.rng, len(state.recent))]
    other = below(state.rng, len(state.size))
    if choice < 0.88 and other != form and state.size[other] > 0:
        return member(state, other)
    return like(rules, state, leaving, 0)


@inlined
def _swap(rules: Rules, state: State, form: int, steps: int) -> int:
    """Swap with the pool; or with another form, which gets the leaving unit or a free one like its own."""
    leaving = member(state, form)
    coming = _substitute(rules, state, form, leaving)
    if not fits(rules, state, form, coming):
        return 0
    steps = write(state, write(state, steps, form, leaving, -1), form, coming, 1)
    full = state.uses[coming] >= rules.most_uses[coming]
    if not full and (state.uses[coming] == 0 or uniform(state.rng) < 0.5):
        return steps
    if state.uses[coming] == 0:
        return 0
    other, given = _holder(state, coming), leaving
    if uniform(state.rng) < 0.2:
        free = _substitute(rules, state, other, coming)
        given = free if state.uses[free] < rules.most_uses[free] else leaving
    return (
        write(state, write(state, steps, other, coming, -1), other, given, 1) if fits(rules, state, other, given) else 0
    )


@inlined
def _resize(rules: Rules, state: State, form: int, steps: int) -> int:
    if state.size[form] > 0 and uniform(state.rng) < 0.4:
        return write(state, steps, form, member(state, form), -1)
    coming = (
        _substitute(rules, state, form, member(state, form)) if state.size[form] else below(state.rng, len(state.uses))
    )
    if not fits(rules, state, form, coming) or rules.most_uses[coming] == 0:
        return 0
    if state.uses[coming] >= rules.most_uses[coming]:
        steps = write(state, steps, _holder(state, coming), coming, -1)
    return write(state, steps, form, coming, 1)


@inlined
def _swap_everywhere(rules: Rules, state: State, form: int) -> int:
    """Replace a shared unit in all the forms that hold it, which keeps their overlap."""
    leaving = member(state, form)
    coming, steps = _substitute(rules, state, form, leaving), 0
    if state.uses[coming] + state.uses[leaving] > rules.most_uses[coming]:
        return 0
    for other in range(len(state.size)):
        if state.slot[other, leaving] >= 0:
            if not fits(rules, state, other, coming):
                return 0
            steps = write(state, write(state, steps, other, leaving, -1), other, coming, 1)
    return steps


@inner
def _hand_over(rules: Rules, state: State, passage: int, giver: int, taker: int, steps: int) -> int:
    """Take a passage's units out of one form and, unless `taker` is -1, put them into another."""
    previous = -1
    for entry in range(rules.units_of_passage.start[passage], rules.units_of_passage.start[passage + 1]):
        unit = rules.units_of_passage.values[entry]
        if unit != previous and state.slot[giver, unit] >= 0:
            if steps + _ROOM > len(state.move) // 2 or taker >= 0 and not fits(rules, state, taker, unit):
                return 0
            steps = write(state, steps, giver, unit, -1)
            steps = write(state, steps, taker, unit, 1) if taker >= 0 else steps
        previous = unit
    return steps


@inlined
def _swap_passage(rules: Rules, state: State, form: int) -> int:
    """Passages move whole: out, between two forms, or for as many items of an unused one."""
    leaving, sample = passage_of(rules, member(state, form)), below(state.rng, len(state.uses))
    coming = passage_of(rules, sample)
    if leaving >= 0 and uniform(state.rng) < 0.1:  # item by item, a form with a passage too many would gain nothing
        return _hand_over(rules, state, leaving, form, -1, 0)
    if leaving < 0 or coming < 0 or state.in_passage[form, coming] > 0:
        return 0
    if state.uses[sample] > 0:
        other = _holder(state, sample)
        steps = _hand_over(rules, state, leaving, form, other, 0)
        return _hand_over(rules, state, coming, other, form, steps) if steps else 0
    steps = wanted = _hand_over(rules, state, leaving, form, -1, 0)
    first, last = rules.units_of_passage.start[coming], rules.units_of_passage.start[coming + 1]
    for entry in range(first, last):
        unit = rules.units_of_passage.values[entry]
        free = fits(rules, state, form, unit) and state.uses[unit] < rules.most_uses[unit]
        if free and below(state.rng, last - entry) < wanted and unit != state.move[steps - 1, 1]:
            steps, wanted = write(state, steps, form, unit, 1), wanted - 1
    return steps


@inlined
def _independent(state: State, steps: int, first_part: int) -> bool:
    """Whether the steps, each chosen against the present forms, can all be taken."""
    for step in range(steps):
        for earlier in range(step):
            same_unit = state.move[step, 1] == state.move[earlier, 1]
            same_form = state.move[step, 0] == state.move[earlier, 0]
            if same_unit and (
                same_form or earlier < first_part <= step or state.move[step, 2] == state.move[earlier, 2]
            ):
                return False
    return True


@inlined
def propose(rules: Rules, state: State, form: int) -> int:
    choice = uniform(state.rng)
    if state.size[form] == 0 or choice < rules.resizing:
        first = steps = _resize(rules, state, form, 0)
        if steps and state.size[form] > 0 and uniform(state.rng) < 0.5:
            steps = _swap(rules, state, form, steps)
    elif choice > 0.95 and len(rules.shared_lower) > 0:
        return _swap_everywhere(rules, state, form)
    elif 0.85 < choice <= 0.95 and len(rules.passages_of.values) > 0:
        first = steps = _swap_passage(rules, state, form)
    else:
        first = steps = _swap(rules, state, form, 0)
        if steps and uniform(state.rng) < 0.15:
            steps = _swap(rules, state, form, steps)
        else:
            return steps
    return steps if _independent(state, steps, first) else 0
