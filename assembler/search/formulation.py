"""`Rows` as a mixed-integer program with a 0/1 variable for each form and item."""

import math
from itertools import combinations

import numpy as np
from scipy import sparse

from assembler.arrays import Array
from assembler.blueprint.constraints import Constraint, Measure, ReuseLimit, Terms
from assembler.blueprint.rows import Forms, Rows
from assembler.budget import Budget
from assembler.objectives.additive import Additive
from assembler.program import Answer, Block, Program

Slack = tuple[int, int]
"""The variables by which a value may fall below its lower bound, and rise above its upper one."""


class Formulation:
    """`usable` keeps items out of the program. With `elastic`, every hard rule may give way, alike in all forms."""

    def __init__(self, rows: Rows, usable: Array | None = None, elastic: bool = False) -> None:
        self.rows = rows = rows.binding()
        self.program = Program()
        self.elastic = elastic
        self.gives: dict[Constraint, Slack] = {}
        self._violation: dict[int, float] = {}
        self._binary_digits: dict[tuple[int, bytes], Array] = {}
        self.items = np.arange(rows.items) if usable is None else np.flatnonzero(usable)
        passages = rows.items + np.arange(rows.passages if rows.uses_passages else 0)
        self._columns = np.concatenate([self.items, passages])
        self._column_of = np.full(rows.width, -1)
        self._column_of[self._columns] = np.arange(len(self._columns))
        self.indicators = np.array([self.program.variables(len(self._columns), 0, 1, True) for _ in range(rows.forms)])
        self.chosen = self.indicators[:, : len(self.items)]
        """Form x usable item."""
        special = rows.divided | (rows.gate >= 0) | rows.all_or_none | rows.spread | (rows.weight > 0) | elastic
        for form in range(rows.forms):
            if len(passages):
                self._link_passages(form)
            plain = rows.applies[form] & ~special
            block = (rows.numerators[plain][:, self._columns], self.indicators[form])
            self.program.rows([block], rows.lower[plain], rows.upper[plain])
        for index in np.flatnonzero(special):
            self._add_measure(rows.measures[index], np.flatnonzero(rows.applies[:, index]).tolist())
        for limit in rows.reuse:
            self._add_reuse(limit)

    def _link_passages(self, form: int) -> None:
        owner = self.rows.passage_of[self.items]
        member = np.flatnonzero(owner >= 0)
        passages = self.indicators[form, len(self.items) :]
        self.program.rows([(1, self.chosen[form, member]), (-1, passages[owner[member]])], upper=0)
        holds = sparse.coo_matrix((np.ones(len(member)), (owner[member], member)), shape=(len(passages), len(owner)))
        self.program.rows([(holds, self.chosen[form]), (-1, passages)], lower=0)

    def _block(self, terms: Terms, form: int, factor: float = 1.0) -> Block:
        columns = self._column_of[terms.columns]
        return factor * terms.weight[None, columns >= 0], self.indicators[form, columns[columns >= 0]]

    def _slack(self, constraint: Constraint, whole: bool) -> Slack | None:
        if not constraint.weight and not self.elastic:
            return None
        if constraint in self.gives:
            return self.gives[constraint]
        reach = [math.inf if math.isfinite(bound) else 0 for bound in (constraint.lower, constraint.upper)]
        under, over = self.program.variables(2, 0, reach, whole and self.elastic).tolist()
        if self.elastic:
            self.gives[constraint] = under, over
        else:
            self._violation |= {under: constraint.weight, over: constraint.weight}
        return under, over

    def _add_measure(self, measure: Measure, forms: list[int]) -> None:
        whole = measure.is_count and all(
            bound % 1 == 0 for bound in (measure.lower, measure.upper) if math.isfinite(bound)
        )
        if measure.spread:
            least, most = _value_range(measure)
            low, high = self.program.variables(2, least, most).tolist()
            slack = self._slack(measure, whole)
            self.program.rows(
                [_one(high), _one(low, -1), *([_one(slack[1], -1)] if slack else [])], upper=measure.upper
            )
            for form in forms:
                self._compare(measure, form, 1, 0.0, (low, 1, least, most))
                self._compare(measure, form, -1, 0.0, (high, 1, least, most))
            return
        for form in forms:
            slack = self._slack(measure, whole)
            if measure.all_or_none:
                self._all_or_none(measure, form, slack)
                continue
            least, most = _value_range(measure)
            for side, bound, reach in (
                (1, measure.lower, measure.lower - least),
                (-1, measure.upper, most - measure.upper),
            ):
                if math.isfinite(bound):
                    self._compare(measure, form, side, bound, slack and (slack[side < 0], -side, 0.0, max(reach, 0.0)))

    def _compare(
        self, measure: Measure, form: int, side: int, bound: float, moving: tuple[int, int, float, float] | None
    ) -> None:
        """side * (value - bound - sign * variable) >= 0, with `moving` = (variable, sign, its least, its most)."""
        blocks, floor = [self._block(measure.terms, form, side)], 0.0
        if measure.divisor is None:
            floor = side * bound
            blocks += [_one(moving[0], -side * moving[1])] if moving else []
        else:
            blocks.append(self._block(measure.divisor, form, -side * bound))
            if moving:
                weights, variables = self._times_count(moving[0], *moving[2:], measure.divisor, form)
                blocks.append((-side * moving[1] * weights, variables))
        if measure.gate >= 0:
            # Without its passage the numerator is 0, so this much more on the left frees the row.
            worst = side * bound + (max(side * moving[1] * end for end in moving[2:]) if moving else 0.0)
            room = max(worst, 0.0) * (len(measure.divisor.columns) if measure.divisor else 1)
            if measure.divisor is None and not moving:
                room = worst  # half a passage then has half its most items, which tightens the relaxation
            blocks.append(_one(self.indicators[form, self._column_of[measure.gate]], -room))
            floor -= room
        self.program.rows(blocks, lower=floor)

    def _times_count(self, variable: int, least: float, most: float, count: Terms, form: int) -> Block:
        """A continuous variable times a count, made linear through the count's binary digits."""
        key = (form, count.columns.tobytes())
        if key not in self._binary_digits:
            digits = self.program.variables(max(1, len(count.columns).bit_length()), 0, 1, True)
            self.program.rows([self._block(count, form), (-(2.0 ** np.arange(len(digits)))[None], digits)], 0, 0)
            self._binary_digits[key] = digits
        digits = self._binary_digits[key]
        products = self.program.variables(len(digits), min(least, 0), max(most, 0))
        repeated = np.full(len(digits), variable)
        self.program.rows([(1, products), (-least, digits)], lower=0)
        self.program.rows([(1, products), (-most, digits)], upper=0)
        self.program.rows([(1, products), (-1, repeated), (-most, digits)], lower=-most)
        self.program.rows([(1, products), (-1, repeated), (-least, digits)], upper=-least)
        return (2.0 ** np.arange(len(digits)))[None], products

    def _all_or_none(self, measure: Measure, form: int, slack: Slack | None) -> None:
        size = len(measure.terms.columns)
        members = self._block(measure.terms, form)[1]
        taken = int(self.program.variables(1, 0, 1, True)[0])
        if slack is None:
            self.program.upper[taken] = len(members) == size
            self.program.rows([(1, members), (-1, np.full(len(members), taken))], 0, 0)
            return
        # A soft group pays for each item out of step; an elastic one pays once, to be dropped.
        step = size if self.elastic else 1
        blocks = [self._block(measure.terms, form), _one(taken, -size)]
        self.program.rows([*blocks, _one(slack[0], step)], lower=0)
        self.program.rows([*blocks, _one(slack[not self.elastic], -step)], upper=0)

    def _add_reuse(self, limit: ReuseLimit) -> None:
        columns = self._column_of[limit.items]
        held = self.chosen[:, columns[columns >= 0]]
        slack = self._slack(limit, True)

        def within(blocks: list[Block], count: int) -> None:
            for side, bound in ((1, limit.lower), (-1, limit.upper)) if slack else ():
                give = (side, np.full(count, slack[side < 0] if slack else 0))
                if math.isfinite(bound):
                    self.program.rows([*blocks, give], *((bound, math.inf) if side > 0 else (-math.inf, bound)))
            if not slack:
                self.program.rows(blocks, limit.lower, limit.upper)

        if limit.kind == "uses":
            within([(1, form) for form in held], held.shape[1])
            if (columns < 0).any() and limit.lower > 0:
                within([(np.zeros((1, 0)), np.zeros(0, int))], 1)
            return
        for first, second in combinations(held, 2):
            both = self.program.variables(len(first), 0, 1)
            self.program.rows([(1, both), (-1, first), (-1, second)], lower=-1)
            for form in (first, second) if limit.lower > 0 else ():
                self.program.rows([(1, both), (-1, form)], upper=0)
            within([(np.ones((1, len(both))), both)], 1)

    def minimise_violation(self) -> None:
        self.program.costs[list(self._violation)] = list(self._violation.values())

    def cap_violation(self, most: float) -> None:
        if self._violation:
            weights = np.array([list(self._violation.values())])
            self.program.rows(
                [(weights, np.array(list(self._violation)))], upper=most * (1 + 1e-9) + 1e-9 * weights.min()
            )

    def minimise(self, objective: Additive) -> None:
        features = objective.features[self.items]
        if objective.kind in ("information", "none"):
            self.program.costs[self.chosen] = -(~np.isnan(objective.targets) @ features.T)
            return
        # In the features' own unit, so that scaling the rows leaves this variable's weight near 1.
        unit = float(np.abs(features).max(initial=0)) or 1.0
        worst = self.program.variables(1, 0 if objective.kind == "target" else -math.inf)
        self.program.costs[worst] = unit
        for chosen, targets in zip(self.chosen, objective.targets, strict=True):
            counted = ~np.isnan(targets)
            totals, room = (features[:, counted].T, chosen), np.full((counted.sum(), 1), unit)
            self.program.rows([totals, (room, worst)], lower=targets[counted])
            if objective.kind == "target":
                self.program.rows([totals, (-room, worst)], upper=targets[counted])

    def fix(self, form: int, items: Array) -> None:
        self.program.lower[self.chosen[form, self._column_of[items]]] = 1

    def _hint(self, forms: Forms) -> tuple[Array, Array]:
        return self.indicators.ravel(), self.rows.indicators(forms)[:, self._columns].toarray().ravel()

    def solve(
        self,
        budget: Budget,
        nodes: int | None = None,
        share: float = 1.0,
        gap: float = 0.0,
        quick: bool = False,
        hint: Forms | None = None,
    ) -> tuple[Answer, list[Array] | None]:
        """The solver's answer and its forms, which have passed the check in the rules' own units."""
        for _ in range(20):
            answer = self.program.solve(budget, nodes, share, None if hint is None else self._hint(hint), gap, quick)
            if answer.values is None:
                return answer, None
            taken = answer.values[self.chosen] > 0.5
            forms = [self.items[row] for row in taken]
            if self.elastic or self.rows.assess(forms).valid:
                return answer, forms
            # Within the solver's tolerance but outside the rule: forbid exactly this choice.
            self.program.rows([(np.where(taken, 1.0, -1.0).reshape(1, -1), self.chosen.ravel())], upper=taken.sum() - 1)
        return Answer("unknown"), None


def _one(variable: int, weight: float = 1.0) -> Block:
    return np.array([[weight]], float), np.array([variable])


def _value_range(measure: Measure) -> tuple[float, float]:
    weights = measure.terms.weight
    if measure.divisor is not None:
        return float(weights.min(initial=0)), float(weights.max(initial=0))
    return float(weights[weights < 0].sum()), float(weights[weights > 0].sum())
