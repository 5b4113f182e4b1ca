"""The search for the best forms under an additive objective: information, maximin or target."""

import math

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.rows import Rows
from assembler.budget import Budget, in_threads
from assembler.objectives.additive import Additive
from assembler.search.exchange import exchanges
from assembler.search.feasible import (
    SMALL_JOINT,
    SOLVER_ITEMS,
    Start,
    first_forms,
    in_mass,
    is_mass,
    joint_size,
    node_limit,
)
from assembler.search.formulation import Formulation
from assembler.search.greedy import Gains, Greedy
from assembler.search.outcome import Outcome
from assembler.search.totals_bound import Floor, totals_floor

_NODES = 5000
_PROVABLE_JOINT = 3000
_NEAR_ENOUGH = 1e-6
"""As a share of a target: nearer than this, a search stops."""


def best_totals(
    rows: Rows, objective: Additive, method: str, budget: Budget, seed: int, start: Start | None = None
) -> Outcome:
    rows, linear = rows.binding(), objective.kind in ("information", "maximin")
    if start is None and method == "refined" and linear and rows.forms == 1 and not rows.soft:
        if rows.items <= SOLVER_ITEMS and (solved := _in_one_program(rows, objective, budget)):
            return solved
    if is_mass(rows):
        start = start if start and objective.kind == "none" else in_mass(rows, objective, budget, seed)
        method = "as made"
    start = start or first_forms(rows, budget, seed)
    if start.forms is None or objective.kind == "none":
        return Outcome(start.status, start.forms, made=start.made)
    search = Search(start.binding(rows), objective, start, budget, seed)
    if method == "greedy":
        search.best = Greedy(search.rows, start, _gains(search.rows, objective, start.forms), budget).run()
    elif method == "refined":
        search.run()
    bound = (
        None if start.violation or not math.isfinite(search.bound) else objective.sign * min(search.bound, search.cost)
    )
    return Outcome("optimal" if search.proven and start.status == "optimal" else "feasible", search.best, bound)


def _in_one_program(rows: Rows, objective: Additive, budget: Budget) -> Outcome | None:
    """The usual single form needs nothing else, and so is spared the loading of compiled code."""
    budget.say("Solving")
    model = Formulation(rows, rows.allowed(0))
    model.minimise(objective)
    answer, forms = model.solve(budget, _NODES, 0.7)
    if forms is None:
        return Outcome("infeasible") if answer.status == "infeasible" else None
    cost = objective.cost(forms)
    proven = answer.status == "optimal"
    if not proven and budget.remaining > 1 and budget.seconds is not None:
        return None
    return Outcome(answer.status, forms, objective.sign * (cost if proven else min(cost, answer.bound)))


def _gains(rows: Rows, objective: Additive, shadow: list[Array]) -> Gains:
    """For targets and maximin, how much nearer each item brings the form to its share of what is wanted."""

    def gains(form: int, chosen: list[int], candidates: list[int]) -> Array:
        totals = objective.features[chosen].sum(0) + objective.features[candidates]
        if objective.kind == "information":
            return np.nansum(objective.features[candidates] - objective.targets[form], 1)
        done = (len(chosen) + 1) / max(len(shadow[form]), len(chosen) + 1)
        return objective.form_costs(objective.features[chosen].sum(0), form) - objective.form_costs(totals / done, form)

    return gains


class Search:
    """Rounds of annealing on both cores, each finished by exchanges or by the solver."""

    def __init__(self, rows: Rows, objective: Additive, start: Start, budget: Budget, seed: int) -> None:
        assert start.forms is not None
        self.rows, self.objective, self.start, self.budget = rows, objective, start, budget
        self.rng = np.random.default_rng([seed, 5])
        self.best = list(start.forms)
        self.floor: Floor = totals_floor(rows, objective, budget)
        self.bound = self.floor.cost
        self._scale = float(np.abs(objective.totals(self.best)).max())
        self._pace = 0.0

    @property
    def cost(self) -> float:
        return self.objective.cost(self.best)

    @property
    def proven(self) -> bool:
        return self.cost <= self.bound + 1e-9 * self._scale

    @property
    def _settled(self) -> bool:
        near = self.objective.kind == "target" and self.cost <= self.bound + _NEAR_ENOUGH * self._scale
        return self.proven or near or self.budget.spent()

    def run(self) -> None:
        if joint_size(self.rows) <= SMALL_JOINT // (4 if self.objective.kind == "target" else 1):
            self._solve_jointly(_NODES)
        if self.rows.forms == 1 and self.objective.kind != "target" and not self._settled:
            self._solve_jointly(_NODES, self.floor.cheapest(500 + 10 * len(self.best[0]), self.rng))
            self._solve_jointly(_NODES)
        held = sum(map(len, self.best))
        moves = int(np.clip(3000 * held, 200_000, 2_000_000))
        for number in range(2 if self.budget.seconds is None else 100):
            if self._settled:
                return
            self.budget.say(f"Searching, round {number + 1}: {self.objective.sign * self.cost:.4f}")
            self._anneal(moves * 6**number)
            if self.objective.kind == "target":
                self._exchange(number)
            elif self.rows.forms > 1:
                self._solve_each()
            if number != 0 and not self._settled:
                self._solve_jointly(200 * number)

    def _standing(self, forms: list[Array]) -> list[float]:
        costs = self.objective.form_costs(self.objective.totals(forms))
        return [float(self.objective.combine(costs)), *sorted(costs.tolist(), reverse=True)]

    def _consider(self, forms: list[Array] | None) -> bool:
        better = forms is not None and self._standing(forms) < self._standing(self.best)
        if better := better and self.start.admits(self.rows, forms or []):
            self.best = forms or []
        return better

    def _with(self, form: int, items: Array) -> list[Array]:
        return [*self.best[:form], items, *self.best[form + 1 :]]

    def _worst_first(self) -> list[int]:
        return np.argsort(-self.objective.form_costs(self.objective.totals(self.best)), kind="stable").tolist()

    def _shortlist(self) -> Array:
        """The items that the relaxation favours. Passages stay whole, as their rules need."""
        from assembler.search.local.landscape import with_companions

        held = sum(map(len, self.best))
        free = int((self.floor.prices <= 1e-9 * self._scale).sum())
        usable = self.floor.cheapest(max(int(1.7 * held) + 60, min(free, 4 * held + 3000)), self.rng)
        return with_companions(self.rows, usable, np.concatenate(self.best))

    def _anneal(self, moves: int) -> None:
        from assembler.search.local.annealing import Annealer
        from assembler.search.local.landscape import Landscape

        budget = self.budget
        landscape = Landscape(self.rows, self._shortlist())
        aim, seconds = landscape.additive(self.objective), None
        share = 0.4 if self.objective.kind == "target" else 0.9
        if 3 * moves * self._pace > share * budget.remaining:  # the last round: cool by the clock
            seconds, budget.time_limited = max(share * budget.remaining, 0.01), True
        floor = self.bound + 1e-9 * self._scale

        def chain(rng: np.random.Generator) -> list[Array] | None:
            annealer = Annealer(landscape, aim, rng, floor, self.start.violation)
            annealer.place(self.best)
            annealer.forget()
            annealer.cool(budget, moves, seconds=seconds)
            return annealer.best()

        started = budget.elapsed
        for forms in in_threads(chain, self.rng.spawn(2)):
            self._consider(forms)
        self._pace = self._pace if seconds else (budget.elapsed - started) / moves

    def _exchange(self, round_number: int) -> None:
        """The two worst forms at a time, until several tries in a row fail or the round's work is done."""
        breadth, failures = 6000 * 4 ** min(round_number, 2), 0

        def attempt(job: tuple[int, int, np.random.Generator]) -> list[Array]:
            form, levels, rng = job
            return exchanges(
                self.rows.given(form, self.best), self.objective.only([form]), self.best[form], levels, breadth, rng
            )

        for step in range(3 + self.rows.forms * (1 + min(round_number, 3))):
            if self._settled or failures >= 3:
                return
            worst = (2 * self._worst_first())[:2]
            levels = [1 + (failures + 1 + at * (self.rows.forms == 1)) % 3 for at in range(2)]
            found = in_threads(attempt, zip(worst, levels, self.rng.spawn(2), strict=True))
            gained = [
                any(self._consider(self._with(form, items)) for items in own)
                for form, own in zip(worst, found, strict=True)
            ]
            failures = 0 if gained[0] or self.rows.forms == 1 and gained[1] else failures + 1
            self.budget.say(f"Exchanging items, step {step + 1}: {self.cost:.5f}")

    def _solve_each(self) -> None:
        """Each of the worst forms again, with the others fixed."""
        usable = self._shortlist()
        for form in self._worst_first()[:3]:
            if self._settled:
                return
            rows = self.rows.given(form, self.best)
            model = Formulation(rows, usable & rows.allowed(0))
            model.cap_violation(float(rows.screen([self.best[form]])[1][0]))
            model.minimise(self.objective.only([form]))
            found = model.solve(self.budget, 30, 0.3, quick=True, hint=[self.best[form]])[1]
            self._consider(found and self._with(form, found[0]))

    def _solve_jointly(self, nodes: int, among: Array | None = None) -> None:
        """One program for all forms. Over every item that could improve on the best, its bound holds for all."""
        usable = self.floor.could_beat(self.cost) if among is None else among
        usable[np.concatenate(self.best)] = True
        size = joint_size(self.rows) * usable.mean()
        if self.proven or size > (SOLVER_ITEMS if self.rows.forms == 1 else _PROVABLE_JOINT):
            return
        if self.objective.kind == "target" and self.bound < 1e-9 * self._scale and size > SMALL_JOINT:
            return  # the relaxation meets the targets, so branching would prove nothing
        model = Formulation(self.rows, usable)
        model.cap_violation(self.start.violation)
        model.minimise(self.objective)
        limit = node_limit(self.budget, nodes) if size <= SMALL_JOINT // 4 or self.rows.forms == 1 else nodes
        answer, forms = model.solve(self.budget, limit, 0.3, hint=self.best)
        self._consider(forms)
        if forms is not None and among is None:
            reached = self.objective.cost(forms) if answer.status == "optimal" else answer.bound
            self.bound = max(self.bound, min(reached, self.cost))
