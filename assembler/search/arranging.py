"""Puts a form's items in an order that meets `[sequence]`, by annealing. Passages stay whole."""

import math
from typing import NamedTuple

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.sequence import Placement
from assembler.budget import Budget
from assembler.compiled import below, inner, lean, random_state, uniform

_ROUNDS = 5


class _Wishes(NamedTuple):
    """Each array has an entry per item, by its place in the starting order."""

    run_values: Array
    longest_runs: Array
    spread: Array
    least_gap: int
    even_gap: float
    places: Array
    within: int
    block: Array
    """A passage, or an item outside any."""
    rank: Array
    block_rank: Array
    """Ranks under `order`. Only equals may change places."""
    inertia: float


@inner
def _cost(wishes: _Wishes, order: Array) -> tuple[float, float]:
    """How far the order is from meeting the rules, and how far from the even spacing that is preferred."""
    broken = uneven = 0.0
    for column in range(len(wishes.longest_runs)):
        run, previous = 0, -1
        for item in order:
            value = wishes.run_values[column, item]
            run, previous = run + 1 if value == previous and value >= 0 else 1, value
            broken += run > wishes.longest_runs[column]
    last = -1
    for place in range(len(order)):
        item = order[place]
        moved = abs(wishes.places[item] - place - 1)
        if moved > wishes.within:
            broken += 1 + 0.2 * (moved - wishes.within)
        uneven += wishes.inertia * (item != place)
        if wishes.spread[item]:
            if last < 0:
                uneven += max(wishes.even_gap / 2 - place - 1, 0.0) ** 2 / wishes.even_gap**2
            elif wishes.block[order[last]] != wishes.block[item]:
                broken += place - last < wishes.least_gap
                uneven += max(wishes.even_gap - (place - last), 0.0) ** 2 / wishes.even_gap**2
            last = place
    return broken, uneven


@inner
def _extent(wishes: _Wishes, order: Array, place: int) -> tuple[int, int]:
    first, end = place, place + 1
    while first > 0 and wishes.block[order[first - 1]] == wishes.block[order[place]]:
        first -= 1
    while end < len(order) and wishes.block[order[end]] == wishes.block[order[place]]:
        end += 1
    return first, end


@inner
def _copy(source: Array, first: int, end: int, target: Array, at: int) -> int:
    for place in range(first, end):
        target[at + place - first] = source[place]
    return at + end - first


@inner
def _propose(wishes: _Wishes, order: Array, trial: Array, rng: Array) -> bool:
    one = below(rng, len(order))
    other = below(rng, len(order)) if uniform(rng) < 0.6 else min(one + 1 + below(rng, 4), len(order) - 1)
    one, other = min(one, other), max(one, other)
    _copy(order, 0, len(order), trial, 0)
    if wishes.block[order[one]] == wishes.block[order[other]]:
        trial[one], trial[other] = order[other], order[one]
        return one != other and wishes.rank[order[one]] == wishes.rank[order[other]]
    (start, one_end), (other_start, end) = _extent(wishes, order, one), _extent(wishes, order, other)
    choice = uniform(rng)
    if choice < 0.3:  # the first block goes behind the second, or the second before the first, or they swap
        other_start = one_end
    elif choice < 0.6:
        one_end = other_start
    at = _copy(order, one_end, other_start, trial, _copy(order, other_start, end, trial, start))
    _copy(order, start, one_end, trial, at)
    return wishes.block_rank[order[one]] == wishes.block_rank[order[other]]


@lean
def _anneal(wishes: _Wishes, order: Array, trial: Array, best: Array, moves: int, rng: Array) -> float:
    broken, uneven = least = _cost(wishes, order)
    for move in range(moves):
        if least[0] + least[1] == 0:
            break
        if _propose(wishes, order, trial, rng):
            found, temperature = _cost(wishes, trial), 0.8 * 0.001 ** (move / moves)
            if 2 * (found[0] - broken) + found[1] - uneven < -temperature * math.log(1 - uniform(rng)):
                broken, uneven = found
                _copy(trial, 0, len(trial), order, 0)
                if found < least:
                    least = found
                    _copy(trial, 0, len(trial), best, 0)
    return least[0]


def arrange(
    placement: Placement, items: Array, ranks: Array, budget: Budget, rng: np.random.Generator, settled: bool = False
) -> Array:
    """`items` are sorted by `ranks`, with passages whole. A `settled` order, once reviewed, changes little."""
    if settled and not any(len(each.culprits) for each in placement.standings(items)):
        return items
    passages, count = placement.passage_of[items], len(items)
    block = np.cumsum((np.diff(passages, prepend=-2) != 0) | (passages < 0))
    wishes = _Wishes(
        run_values=np.ascontiguousarray(placement.run_values[:, items]),
        longest_runs=placement.longest_runs,
        spread=placement.spread[items],
        least_gap=placement.least_gap(items),
        even_gap=1.0 if settled else count / max(1, int(placement.spread[items].sum())),
        places=np.array(placement.places[items]),
        within=placement.within,
        block=block,
        rank=ranks,
        block_rank=ranks[np.searchsorted(block, block)],
        inertia=0.05 * settled,
    )
    best = np.arange(count)
    for number in range(_ROUNDS):
        moves = min(1000 * count * 3**number, 10**9 // count)
        if not _anneal(wishes, best.copy(), best.copy(), best, moves, random_state(rng)) or budget.spent():
            break
    return items[best]
