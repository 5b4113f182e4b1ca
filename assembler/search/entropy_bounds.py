"""Bounds and proofs for entropy, from exact gains alone.

Scores are independent given all the abilities, so information about them is submodular: for any sets P and S,
I(S) <= I(P) + the sum over j in S of j's gain after P. A subset of the abilities gains no more than all of them do.
"""

import math

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.rows import Rows
from assembler.budget import Budget
from assembler.objectives.additive import Additive
from assembler.objectives.entropy import ExpectedEntropy
from assembler.search.averaged import Averaged
from assembler.search.feasible import Start, exceeds

_MOST_SUBSETS = 3e7
_MOST_NODES = 8000
_PREFIX_PATTERNS = 256


def entropy_floor(rows: Rows, objectives: list[ExpectedEntropy], orders: list[list[int]], budget: Budget) -> float:
    """An entropy that the worst form cannot go below."""
    if len(set(objectives)) > 1:
        alone = zip(objectives, orders, strict=True)
        return max(entropy_floor(rows.alone(form), [each], [order], budget) for form, (each, order) in enumerate(alone))
    objective, items = objectives[0], list(range(rows.items))
    if not objective.listable([]):
        return 0.0
    columns, left = [], []
    for length in range(len(orders[0]) + 1):
        prefix = orders[0][:length]
        if 2**length > _PREFIX_PATTERNS or length and budget.spent() or not objective.listable(prefix):
            break
        gains = objective.exact_gains(prefix, items, of_all=True)
        if gains is None and length:
            break
        gains = _capacities(objective) if gains is None else np.maximum(gains, 0)
        gains[prefix] = 0
        columns.append(gains)
        left.append(objective.exact(prefix))
    # Each prefix says: entropy >= left - gains . x. The largest of these is a maximin objective with targets.
    inequalities = Additive("maximin", np.column_stack(columns), np.tile(left, (rows.forms, 1)))
    return max(0.0, Averaged(rows, inequalities).bound(budget)[0] - 1e-7)


def _capacities(objective: ExpectedEntropy) -> Array:
    """No item tells more than its largest divergence from any one distribution of its scores."""
    tables = objective.tables.tables[: objective.items]
    return np.array(
        [(table * np.log(np.maximum(table, 1e-300) / table.mean(0).clip(1e-300))).sum(1).max() for table in tables]
    )


class Proof:
    """Branch and bound over the subsets of a small pool, for one form."""

    def __init__(self, rows: Rows, start: Start, objective: ExpectedEntropy, form: Array, budget: Budget) -> None:
        self.rows, self.start, self.objective, self.budget = rows.given(0, [form]), start, objective, budget
        self.form, self.entropy, self.nodes = form, math.inf, 0
        self.items = np.flatnonzero(self.rows.allowed(0))
        hard = self.rows.weight == 0
        self._counts = np.array([each.is_count and not each.all_or_none for each in self.rows.measures], bool) & hard
        whole = np.array([len(each.terms.columns) == rows.items for each in self.rows.measures], bool)
        lengths = (
            self._counts & whole & np.array([(each.terms.columns < rows.items).all() for each in self.rows.measures])
        )
        self.longest = int(min(self.rows.upper[lengths].min(initial=math.inf), len(self.items)))
        self._counted = self.rows.numerators[self._counts][:, : rows.items].toarray() if self.within_reach else None

    @property
    def within_reach(self) -> bool:
        subsets = math.comb(len(self.items), min(self.longest, len(self.items) // 2))
        return subsets <= _MOST_SUBSETS and self.longest <= 14 and self.objective.listable(self.form.tolist())

    def run(self) -> bool:
        """Whether `form`, which may have changed, is proven best."""
        if not self.within_reach:
            return False
        self.budget.say("Proving the form best")
        self.entropy = self.objective.exact(self.form.tolist())
        return self._branch([], self.items, self.objective.exact([]))

    def _branch(self, chosen: list[int], rest: Array, entropy: float) -> bool:
        self.nodes += 1
        if self.budget.spent() or self.budget.seconds is None and self.nodes > _MOST_NODES:
            return False
        rest = self._fitting(chosen, rest)
        if not len(rest):
            return True
        everything = self.items.tolist()
        gains = self.objective.exact_gains(chosen, everything)
        ceilings = self.objective.exact_gains(chosen, everything, of_all=True) if self.objective.partial else gains
        if gains is None or ceilings is None:
            return False
        at = np.searchsorted(self.items, rest)
        order = np.argsort(-ceilings[at], kind="stable")
        rest, gains, ceilings = rest[order], gains[at][order], np.maximum(ceilings[at][order], 0)
        self._try_ending(chosen, rest, entropy - gains)
        room = self.longest - len(chosen)
        for index, item in enumerate(rest.tolist() if room > 1 else []):
            if entropy - ceilings[index : index + room].sum() >= self.entropy - 1e-12:
                break
            if not self._branch([*chosen, item], rest[index + 1 :], entropy - gains[index]):
                return False
        return True

    def _fitting(self, chosen: list[int], rest: Array) -> Array:
        """The remaining items that overfill no count; none if some count cannot be reached."""
        assert self._counted is not None
        have = self._counted[:, chosen].sum(1)
        rest = rest[(have[:, None] + self._counted[:, rest] <= self.rows.upper[self._counts, None] + 1e-9).all(0)]
        reach = have + np.minimum(self._counted[:, rest].sum(1), self.longest - len(chosen))
        on_items = self._counted.any(1) & (self.rows.gate[self._counts] < 0)
        return rest[:0] if (on_items & (reach < self.rows.lower[self._counts] - 1e-9)).any() else rest

    def _try_ending(self, chosen: list[int], rest: Array, entropies: Array) -> None:
        better = np.flatnonzero(entropies < self.entropy - 1e-12)
        if len(better):
            forms = [np.sort([*chosen, item]) for item in rest[better]]
            valid, violation = self.rows.screen(forms)
            valid &= ~np.asarray(exceeds(violation, self.start.violation))
            if valid.any():
                best = int(np.argmin(np.where(valid, entropies[better], np.inf)))
                self.form, self.entropy = forms[best], float(entropies[better[best]])
