"""The linear program of one averaged form. It is small however many forms there are, and bounds them all."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.constraints import Constraint, Measure, ReuseLimit
from assembler.blueprint.rows import Rows
from assembler.budget import Budget
from assembler.objectives.additive import Additive
from assembler.program import Block
from assembler.search.formulation import Formulation

_MOST_TANGENT_ROWS = 60_000
_DEGENERATE = 2000


def passage_supply(rows: Rows) -> Iterator[tuple[Measure, int, int]]:
    """Each least count within a passage, the forms that the passage can serve, and the items it lacks for one more.

    A passage of five items serves one form that needs three of them, not one and two thirds.
    """
    for index in np.flatnonzero(rows.applies[0] & (rows.gate >= 0) & ~rows.all_or_none & (rows.lower >= 1)):
        if (each := rows.measures[index]).is_count and (each.terms.columns < rows.items).all():
            least = math.ceil(each.lower - each.slack)
            served, left = divmod(int(rows.uses[1][each.terms.columns].sum()), least)
            yield each, served, least - left


class Averaged:
    """Forms with the same rules and targets are replaced by their mean, which meets every linear rule that they do."""

    def __init__(self, rows: Rows, objective: Additive, elastic: bool = False) -> None:
        rows = rows.hard()
        if rows.alike and objective.alike:
            self.examples, self.copies = np.zeros(1, int), np.array([rows.forms])
        else:
            settings = np.hstack([rows.applies, np.nan_to_num(objective.targets, nan=np.inf)])
            _, self.examples, self.copies = np.unique(settings, axis=0, return_index=True, return_counts=True)
        originals: dict[Constraint, Constraint] = {
            replace(each, forms=frozenset(np.flatnonzero(rows.applies[self.examples, index]).tolist())): each
            for index, each in enumerate(rows.measures)
            if not each.spread
        }
        self.objective = objective.only(self.examples.tolist())
        self.model = Formulation(rows.keeping(originals, len(self.examples)), elastic=elastic)
        self.gives = {originals[each]: slack for each, slack in self.model.gives.items()}
        self._uses = [(float(copies), chosen) for copies, chosen in zip(self.copies, self.model.chosen, strict=True)]
        if elastic:
            self._let_uses_give(rows)
            return
        if len(self.examples) == 1:
            chosen, program = self.model.chosen[0], self.model.program
            program.lower[chosen], program.upper[chosen] = (uses / rows.forms for uses in rows.uses)
            self._limit_passages(rows)
        else:
            self.model.program.rows(self._uses, *rows.uses)
        for limit in rows.reuse:
            if limit.kind == "shared":
                self._limit_pairs(limit, rows.forms, int(rows.uses[1].max()))

    def _limit_passages(self, rows: Rows) -> None:
        upper, passages = self.model.program.upper, self.model.indicators[0]
        for each, served, _ in passage_supply(rows):
            upper[passages[each.gate]] = min(upper[passages[each.gate]], served / rows.forms)

    def _let_uses_give(self, rows: Rows) -> None:
        program = self.model.program
        for limit in (limit for limit in rows.reuse if limit.kind == "uses"):
            under, over = program.variables(2, 0, [max(limit.lower, 0), rows.forms], True).tolist()
            self.gives[limit] = under, over
            uses: list[Block] = [(copies, chosen[limit.items]) for copies, chosen in self._uses]
            if limit.lower > 0:
                program.rows([*uses, (1, np.full(len(limit.items), under))], lower=limit.lower)
            program.rows([*uses, (-1, np.full(len(limit.items), over))], upper=limit.upper)

    def _limit_pairs(self, limit: ReuseLimit, forms: int, most_uses: int) -> None:
        """An item in u forms is shared by u (u - 1) / 2 pairs of them: a convex count, so chords bound it."""
        program, pairs_of_forms = self.model.program, forms * (forms - 1) / 2
        corners = np.unique(np.geomspace(1, max(most_uses - 1, 1), 8).round())
        if len(limit.items) * len(corners) > _MOST_TANGENT_ROWS or forms > 200:
            return
        pairs = program.variables(len(limit.items))

        def against_uses(slope: float, lower: float, upper: float) -> None:
            uses = [(-slope * copies, chosen[limit.items]) for copies, chosen in self._uses]
            program.rows([(1, pairs), *uses], lower, upper)

        for corner in corners:
            against_uses(corner, -corner * (corner + 1) / 2, math.inf)
        against_uses(max(most_uses - 1, 0) / 2, -math.inf, 0)
        program.rows([(np.ones((1, len(pairs))), pairs)], limit.lower * pairs_of_forms, limit.upper * pairs_of_forms)

    def impossible(self, budget: Budget) -> bool:
        program = self.model.program
        if len(program.costs) > _DEGENERATE:  # with no costs to tell so many columns apart, the simplex method stalls
            program.costs[self.model.chosen] = np.random.default_rng(0).random(self.model.chosen.shape)
        return bool((program.lower > program.upper).any()) or program.relaxation(budget, 0.3).status == "infeasible"

    def bound(self, budget: Budget) -> tuple[float, Array | None]:
        """A cost that no forms can beat, and how much bringing in each item would raise it."""
        self.model.minimise(self.objective)
        if self.objective.kind == "information":
            self.model.program.costs[self.model.chosen] *= self.copies[:, None]
        answer = self.model.program.relaxation(budget, 0.3)
        if answer.reduced_costs is None:
            return (0.0 if self.objective.kind == "target" else -math.inf), None
        return answer.cost, answer.reduced_costs[self.model.chosen].min(0)
