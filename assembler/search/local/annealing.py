"""Simulated annealing with penalties for broken rules.

No constant here has a unit. The temperature is steered so that a set share of uphill moves passes, and each rule's
price rises while it is broken and falls while the forms are valid.
"""

import math

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.rows import Forms
from assembler.budget import Budget
from assembler.compiled import below, inner, lean, uniform
from assembler.search.local import state as forms_state
from assembler.search.local.landscape import ENTROPY, SUM, Aim, Landscape, Rules
from assembler.search.local.moves import propose
from assembler.search.local.state import (
    State,
    is_valid,
    keep_totals,
    penalty,
    play,
    record,
    refresh,
    take_back,
    try_totals,
    whole_cost,
)

_CHUNK = 500
_MENDING_CHUNK = 100
"""Moves for each form between changes of price. With fewer, prices soar before a form can answer them."""
_DEAR = 1e6
_FEW_FORMS = 16
_EPOCH = 200_000
HOT, WARM, COLD = 0.08, 0.01, 0.0005
"""Shares of uphill moves that pass the objective's test."""


@inner
def _reprice(rules: Rules, state: State, was_valid: bool) -> None:
    now = state.now[0]
    fall = 0.97 if was_valid else 0.999
    now["penalty"] = 0.0
    for form in range(state.price.shape[0]):
        lowest = np.inf
        for row in range(state.price.shape[1]):
            if state.distance[form, row] > 0 and rules.soft_weight[row] == 0:
                lowest = min(lowest, state.price[form, row])
        # Prices that met at the cap would guide nothing, so they shrink alike once every broken rule is dear.
        shrink = _DEAR / lowest if _DEAR < lowest < np.inf else 1.0
        for row in range(state.price.shape[1]):
            distance = state.distance[form, row] if rules.soft_weight[row] == 0 else 0.0
            price = state.price[form, row] * shrink * (1.15 if distance > 0 else fall)
            state.price[form, row] = min(max(price, 2.0), 1000 * _DEAR)
            now["penalty"] += state.price[form, row] * distance
    now["owed_price"] = min(max(now["owed_price"] * (1.15 if now["owed"] > 0.5 else fall), 2.0), _DEAR)
    now["overlap_price"] = min(max(now["overlap_price"] * (1.15 if now["overlap"] > 0.5 else fall), 2.0), _DEAR)


@inner
def walk(rules: Rules, aim: Aim, state: State, moves: int) -> tuple[int, int, float, bool]:
    """Try moves at the present temperature. Gives those uphill, those that passed, their rise, and any valid stop."""
    now = state.now[0]
    uphill, passed, risen, was_valid = 0, 0, 0.0, is_valid(state)
    for _ in range(moves):
        form = below(state.rng, len(state.size))
        while now["mending"] and now["broken"] > state.broken_in[-1] and not state.broken_in[form]:
            form = form + 1 if form + 1 < len(state.size) else 0
        steps = propose(rules, state, form)
        if steps == 0:
            continue
        rise, touched = try_totals(aim, state, steps)
        heat = rise / now["temperature"]
        before = penalty(state)
        allowance = -math.log(1 - uniform(state.rng)) if heat < before + 25 else 0.0
        if rise > 0:
            uphill, passed, risen = uphill + 1, passed + (heat < allowance), risen + rise
        if heat - before >= allowance:  # too steep even if it mended every rule
            continue
        play(rules, state, steps)
        if heat + penalty(state) - before >= allowance:
            take_back(rules, state, steps)
            continue
        keep_totals(state, touched)
        if state.move[0, 2] < 0:
            state.recent[below(state.rng, len(state.recent))] = state.move[0, 1]
        if is_valid(state):
            was_valid = True
            record(aim, state)
    return uphill, passed, risen, was_valid


@lean
def anneal(
    rules: Rules, aim: Aim, state: State, moves: int, first: float, last: float, floor: float, pull: float
) -> None:
    now = state.now[0]
    refresh(rules, aim, state)
    chunk = max(_CHUNK, state.price.size // 8, _MENDING_CHUNK * len(state.size) if now["mending"] else 0)
    chunks = max(1, moves // chunk)
    for index in range(chunks):
        if aim.mode != SUM:
            reached = min(whole_cost(aim, state), now["best_cost"])
            now["goal"] = reached - pull * (reached - floor if floor > -np.inf else 0.1 * abs(reached))
        starting = now["temperature"] == 0
        now["temperature"] = max(now["temperature"], 1e-200)
        uphill, passed, risen, was_valid = walk(rules, aim, state, chunk if not starting else 100)
        if starting:
            now["temperature"] = 0.05 * risen / uphill if uphill else 1.0
        share = first * (last / first) ** (index / chunks)
        now["temperature"] *= math.exp(min(max(0.02 * (share * uphill - passed), -0.7), 0.7))
        _reprice(rules, state, was_valid)
        if now["violation_goal"] >= 0 and now["violation_price"] > 0:
            over = now["violation"] > now["violation_goal"]
            now["violation_price"] = min(max(now["violation_price"] * (1.05 if over else 0.98), 1e-9), 1e15)
        if now["best_cost"] <= now["enough"] and now["best_violation"] <= max(now["violation_goal"], 0.0) + 1e-9:
            return


class Annealer:
    """One chain. `floor` is a cost that cannot be beaten, and `violation` the most that soft rules may be broken by."""

    def __init__(
        self, landscape: Landscape, aim: Aim, rng: np.random.Generator, floor: float = -math.inf, violation: float = 0.0
    ) -> None:
        self.landscape, self.aim, self.floor = landscape, aim, floor
        self.state = forms_state.new_state(landscape.rules, aim, rng)
        self.pull = 0.1 if aim.mode == ENTROPY else 0.6
        """How far towards the floor the goal lies from the best cost."""
        self.state.now["enough"] = floor
        # With many rules or forms, those that are valid would otherwise break before the rest are mended.
        self.state.now["mending"] = landscape.rules.scanning > 0 or landscape.rows.forms > _FEW_FORMS
        soft = landscape.rules.soft_weight * landscape.rules.step_size
        self._soft_unit = float(soft[soft > 0].min()) if soft.any() else math.inf
        self.state.now["violation_goal"] = violation + 1e-9 * (1 + violation)
        self.state.now["violation_price"] = 3 / self._soft_unit

    @classmethod
    def for_any_valid(cls, landscape: Landscape, rng: np.random.Generator, violation: float = 0.0) -> "Annealer":
        annealer = cls(landscape, landscape.any_valid(), rng, 0.0, violation)
        annealer.pull, annealer.state.now["enough"] = 1.0, np.finfo(float).max
        annealer.state.now["mending"] = True
        return annealer

    @property
    def cost(self) -> float:
        return float(self.state.now["best_cost"][0])

    @property
    def violation(self) -> float:
        return float(self.state.now["best_violation"][0])

    @property
    def finished(self) -> bool:
        return (
            self.cost <= self.state.now["enough"][0]
            and self.violation <= max(self.state.now["violation_goal"][0], 0) + 1e-9
        )

    def place(self, forms: Forms) -> None:
        for form, items in enumerate(forms):
            units = np.unique(self.landscape.unit_of[items])
            units = units[units >= 0]
            self.state.members[form, : len(units)], self.state.size[form] = units, len(units)
        refresh(self.landscape.rules, self.aim, self.state)

    def forget(self) -> None:
        self.state.now["best_cost"] = self.state.now["best_violation"] = math.inf

    def best(self) -> list[Array] | None:
        """The best valid forms met, after the check in the rules' own units."""
        if self.cost == math.inf:
            return None
        held = zip(self.state.best_members, self.state.best_size, strict=True)
        forms = [self.landscape.items_of(members[:size]) for members, size in held]
        return forms if self.landscape.rows.assess(forms).valid else None

    def cool(self, budget: Budget, moves: int, first: float = HOT, last: float = COLD, share: float = 1.0) -> None:
        """Cool over so many moves, or faster if that would take more than a share of the time left."""
        seconds, done, step = share * budget.remaining, 0.0, 0.0
        slowness = 5 if self.landscape.rules.scanning else 1
        moves = max(moves // slowness, _CHUNK)
        epoch, ends = min(_EPOCH // slowness, moves), budget.elapsed + seconds
        while done < 1 and not self.finished and not budget.spent():
            started, step = budget.elapsed, max(step, epoch / moves)
            budget.time_limited |= step > epoch / moves
            shares = [first * (last / first) ** min(at, 1.0) for at in (done, done + step)]
            anneal(self.landscape.rules, self.aim, self.state, epoch, *shares, self.floor, self.pull)
            done += step
            step = (1 - done) * (budget.elapsed - started) / max(ends - budget.elapsed, 1e-9)

    def settle(self, budget: Budget, moves: int, worth: float) -> None:
        """If cooling ended on broken forms that cost under `worth`, let the objective fade until they are valid."""
        present = self.state.cost.sum() if self.aim.mode == SUM else self.state.cost.max()
        if present < worth < self.cost:
            self.state.now["enough"], self.state.now["mending"] = worth, True
            self.cool(budget, moves, WARM, 0.99, 0.6)

    def lessen_violation(self, budget: Budget, moves: int) -> None:
        """Treat the violation itself as the objective, by raising its price step by step."""
        self.state.now["violation_goal"] = -1.0
        for price in np.geomspace(0.2, 30, 20) / self._soft_unit:
            self.state.now["violation_price"] = price
            self.cool(budget, max(_CHUNK, moves // 20))
