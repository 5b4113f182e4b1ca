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
_RESOLVE_WORK = 80_000
_WORTHWHILE = 0.005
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
        made = start if start and objective.kind == "none" else in_mass(rows, objective, budget, seed)
        start = made if made.forms or start is None else start
        method = "as made"
    start = start or first_forms(rows, budget, seed)
    if start.forms is None or objective.kind == "none":
        return Outcome(start.status, start.forms, made=len(start.partial))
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
    """For targets, how much nearer each item brings the form to its share of what is wanted."""

    def gains(form: int, chosen: list[int], candidates: list[int]) -> Array:
        totals = objective.features[chosen].sum(0) + objective.features[candidates]
        if objective.kind == "information":
            return np.nansum(objective.features[candidates] - objective.targets[form], 1)
        if objective.kind == "maximin":  # the lowest totals count most
            reached = objective.features[chosen].sum(0) - objective.targets[form]
            ahead = (reached - np.nanmin(reached)) / (np.abs(objective.features).max() or 1)
            return objective.features[candidates] @ np.nan_to_num(np.exp(-3 * ahead))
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
        self._slowest = 0.05
        self._reachable = objective.kind == "target" and self.floor.relaxed < 1e-7 * self._scale
        """Whether the relaxation meets the targets. If not, they work like a maximin."""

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
        moves = int(np.clip(6000 * sum(map(len, self.best)), 200_000, 3_000_000))
        for number in range(1000 if self.budget.seconds else 3 if moves < 1_000_000 else 2):
            if self._settled:
                return
            self.budget.say(f"Searching, round {number + 1}: {self.objective.sign * self.cost:.4f}")
            annealed = self._anneal(moves * min(3**number, 12), number)
            if self._reachable:
                self._exchange(annealed, number)
            elif self.rows.forms > 1:
                self._solve_each()
            if number % 4 == 1 and not self._settled:
                self._solve_jointly(200 * number)

    def _standing(self, forms: list[Array], objective: Additive | None = None) -> list[float]:
        objective = objective or self.objective
        costs = objective.form_costs(objective.totals(forms))
        return [float(objective.combine(costs)), *sorted(costs.tolist(), reverse=True)]

    def _consider(self, forms: list[Array] | None) -> None:
        if forms and self._standing(forms) < self._standing(self.best) and self.start.admits(self.rows, forms):
            self.best = forms

    def _shortlist(self, margin: float, held: list[Array]) -> Array:
        """The items that the relaxation uses, and a margin of the next best. Annealing does far better on few."""
        from assembler.search.local.landscape import with_companions

        most = 4 * sum(map(len, self.best)) + 3000
        free = int((self.floor.prices <= 1e-9 * self._scale).sum())
        usable = self.floor.cheapest(min(int((1 + margin) * free + 50 * margin), most), self.rng)
        return with_companions(self.rows, usable, np.concatenate([np.zeros(0, np.int64), *held]))

    def _anneal(self, moves: int, number: int) -> list[Array]:
        """Two chains. The first has fewer items to choose from, and so may find no valid forms."""
        from assembler.search.local.annealing import COLD, HOT, Annealer
        from assembler.search.local.landscape import Landscape

        budget = self.budget
        guide = self.objective.balanced() if self._reachable else self.objective
        margins = self.rng.uniform([0.03, 0.1], [0.2, 0.6]) if number else [0.1, 1.0]
        lists = [
            self._shortlist(margins[0], self.best if number % 3 == 2 else []),
            self._shortlist(margins[1], self.best),
        ]

        # Exchanges need room. Where there may be none, one chain goes for the targets as they are.
        aims = [guide, self.objective if self.rows.forms == 1 or number % 2 else guide]

        def chain(job: tuple[Array, Additive, np.random.Generator]) -> list[Array] | None:
            usable, aim, rng = job
            landscape, floor = Landscape(self.rows, usable), self.bound if aim is self.objective else 0.0
            annealer = Annealer(
                landscape, landscape.additive(aim), rng, floor + 1e-9 * self._scale, self.start.violation
            )
            annealer.pull = 1.0 if self._reachable else annealer.pull
            annealer.place(self.best)
            annealer.forget()
            first, last = (HOT / 2, COLD / 4) if aim is self.objective else (0.2, 0.005)
            annealer.cool(budget, moves, first, last, 0.4 if self._reachable else 0.75)
            cost = min(annealer.cost, aim.cost(self.best))
            annealer.settle(budget, moves, cost - _WORTHWHILE * max(abs(cost), np.abs(aim.totals(self.best)).max()))
            return annealer.best()

        found = list(filter(None, in_threads(chain, zip(lists, aims, self.rng.spawn(2), strict=True))))
        for forms in found:
            self._consider(forms)
        admitted = [forms for forms in found if self.start.admits(self.rows, forms)]
        return min([self.best, *admitted], key=lambda forms: self._standing(forms, guide))

    def _exchange(self, forms: list[Array], number: int) -> None:
        """The two worst forms at a time. One that is stuck takes a slightly worse exchange, to have new ones to try."""
        objective, stuck = self.objective, 0

        def attempt(job: tuple[int, np.random.Generator]) -> list[Array]:
            form, rng = job
            levels = 2 if stuck % 3 == 1 or len(forms[form]) < 16 else 3
            levels = 1 if stuck % 6 == 4 or len(forms[form]) < 6 else levels
            breadth = 8000 if number == 0 and stuck < 2 else 30_000
            return exchanges(self.rows.given(form, forms), objective.only([form]), forms[form], levels, breadth, rng)

        for step in range((2 + self.rows.forms // 2) * min(1 + number, 8)):
            if self._settled or stuck > 5 + 3 * number or self.budget.spent(1.5 * self._slowest):
                return
            started, before, costs = self.budget.elapsed, self.cost, objective.form_costs(objective.totals(forms))
            worst = (2 * np.argsort(-costs, kind="stable").tolist())[:2]
            for form, own in zip(worst, in_threads(attempt, zip(worst, self.rng.spawn(2), strict=True)), strict=True):
                reach = (
                    1.5 * costs.max()
                    if stuck and form == worst[0] and len(forms) > 1
                    else objective.only([form]).cost([forms[form]])
                )
                trials = (_with(forms, form, items) for items in own if objective.only([form]).cost([items]) < reach)
                forms = next((trial for trial in trials if self.start.admits(self.rows, trial)), forms)
                self._consider(forms)
            stuck = 0 if objective.cost(forms) < min(costs.max(), 1.5 * before) else stuck + 1
            self._slowest = max(self._slowest, self.budget.elapsed - started)
            self.budget.say(f"Exchanging items, step {step + 1}: {self.cost:.5f}")

    def _solve_each(self) -> None:
        """Each form again with the others fixed, worst first, until two in a row gain next to nothing."""
        usable, idle = self._shortlist(1.0, self.best), 0
        costs = self.objective.form_costs(self.objective.totals(self.best))
        rules = sum(not each.quiet and each.gate < 0 for each in self.rows.measures)
        most = max(2, _RESOLVE_WORK // (1 + rules) ** 2)  # a solve's time grows about as the square of the rules
        for form in np.argsort(-costs, kind="stable")[:most].tolist():
            if self._settled or idle == 2:
                return
            rows = self.rows.given(form, self.best)
            model = Formulation(rows, usable & rows.allowed(0))
            model.cap_violation(float(rows.screen([self.best[form]])[1][0]))
            model.minimise(self.objective.only([form]))
            found = model.solve(self.budget, 30, 0.3, quick=True, hint=[self.best[form]])[1]
            self._consider(found and _with(self.best, form, found[0]))
            gain = costs[form] - self.objective.only([form]).cost([self.best[form]])
            idle = 0 if gain > _WORTHWHILE * abs(costs[form]) else idle + 1

    def _solve_jointly(self, nodes: int, among: Array | None = None) -> None:
        """One program for all forms. Over every item that could improve on the best, its bound holds for all."""
        usable = self.floor.could_beat(self.cost) if among is None else among
        usable[np.concatenate(self.best)] = True
        size = joint_size(self.rows) * usable.mean()
        if self.proven or size > (SOLVER_ITEMS if self.rows.forms == 1 else _PROVABLE_JOINT):
            return
        if self._reachable and size > SMALL_JOINT:
            return  # the relaxation meets the targets, so branching would prove nothing
        model = Formulation(self.rows, usable)
        model.cap_violation(self.start.violation)
        model.minimise(self.objective)
        limit = node_limit(self.budget, nodes) if size <= SMALL_JOINT // 4 or self.rows.forms == 1 else nodes
        quick = self.rows.forms > 1 and size > SMALL_JOINT  # strong branching would take seconds for each node
        answer, forms = model.solve(self.budget, limit, 0.3, quick=quick, hint=self.best)
        self._consider(forms)
        if forms is not None and among is None:
            reached = self.objective.cost(forms) if answer.status == "optimal" else answer.bound
            self.bound = max(self.bound, min(reached, self.cost))


def _with(forms: list[Array], form: int, items: Array) -> list[Array]:
    return [*forms[:form], items, *forms[form + 1 :]]
