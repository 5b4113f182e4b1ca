"""Kim, Jeong and Kim's selection: always the item that gains most, among those that leave a valid completion.

A full valid set of forms, the shadow, is kept in hand as the proof of that completion. Under a rule on a sum or a
mean, such as testing time, the best items would spend the allowance early and leave room for poor ones alone. There the
choice is among the items of the completion with the most summed gain, as in shadow testing.
"""

from collections.abc import Callable

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.rows import Rows
from assembler.budget import Budget
from assembler.search.feasible import Start, exceeds
from assembler.search.formulation import Formulation

Gains = Callable[[int, list[int], list[int]], Array]
"""From a form's number, the items that it holds so far and some candidates, to what each candidate would gain."""

_SWAP_TRIES = 12


class Greedy:
    def __init__(self, rows: Rows, start: Start, gains: Gains, budget: Budget) -> None:
        assert start.forms is not None
        self.rows, self.start, self.gains, self.budget = rows, start, gains, budget
        self.shadow = list(start.forms)
        self.chosen: list[list[int]] = [[] for _ in self.shadow]
        self.open = [rows.allowed(form) for form in range(rows.forms)]
        self._candidates = [np.flatnonzero(allowed).tolist() for allowed in self.open]
        self._uses_left = rows.uses[1].copy()
        counts = np.array([each.is_count and not each.all_or_none for each in rows.measures], bool)
        self._capped = counts & (rows.weight == 0) & ~rows.spread & np.isfinite(rows.upper)
        self._budgeted = any(not each.weight and (each.terms.weight != 1).any() for each in rows.measures)
        self._alone = [rows.alone(form).hard() for form in range(rows.forms if self._budgeted else 0)]

    def run(self) -> list[Array]:
        """Forms take turns, so that none gets all the best items. Out of time, the shadow completes them."""
        growing = list(range(self.rows.forms))
        while growing and not self.budget.spent():
            self.budget.say(f"Choosing item {len(self.chosen[growing[0]]) + 1}")
            growing = [form for form in growing if not self.budget.spent() and self._step(form)][::-1]
        return self.shadow

    def _step(self, form: int) -> bool:
        self._close_full_rules(form)
        if not self.open[form].any():
            return False
        gains = np.full(self.rows.items, -np.inf)
        gains[self._candidates[form]] = self.gains(form, self.chosen[form], self._candidates[form])
        ranked = np.flatnonzero(self.open[form])
        ranked = ranked[np.argsort(-gains[ranked].round(13), kind="stable")]
        if gains[ranked[0]] <= 0 and len(self.chosen[form]) == len(self.shadow[form]):
            return False
        if self._budgeted:
            ranked = ranked[np.argsort(~self._affordable(form, gains)[ranked], kind="stable")]
        rank = self._best_completable(form, ranked)
        if rank is None:
            return False
        self.open[form][ranked[: rank + 1]] = False  # an item without a completion never regains one
        self.chosen[form].append(int(ranked[rank]))
        self._uses_left[ranked[rank]] -= 1
        return True

    def _affordable(self, form: int, gains: Array) -> Array:
        """The items of the relaxed completion with the most summed gain."""
        usable = self.open[form].copy()
        usable[self.chosen[form]] = True
        model = Formulation(self._alone[form], usable)
        model.fix(0, np.array(self.chosen[form], np.int64))
        model.program.costs[model.chosen[0]] = -gains[usable]
        values = model.program.relaxation(self.budget, 0.1).values
        if values is not None:
            usable[model.items] = values[model.chosen[0]] > 1e-6
        return usable

    def _close_full_rules(self, form: int) -> None:
        rows = self.rows
        held = rows.indicators([np.array(self.chosen[form], np.int64)])
        counts = (rows.numerators @ held.T).toarray()[:, 0]
        full = rows.numerators[self._capped & rows.applies[form] & (counts + 1 > rows.upper + rows.slack)]
        blocked = np.append((np.asarray(full.sum(0))[0] > 0) & (held.toarray()[0] == 0), False)
        by_passage = blocked[np.where(rows.passage_of >= 0, rows.items + rows.passage_of, -1)]
        self.open[form] &= ~blocked[: rows.items] & ~by_passage & (self._uses_left >= 1)

    def _best_completable(self, form: int, ranked: Array) -> int | None:
        """The first rank whose item fits a valid set of forms. The shadow becomes that set."""
        held = np.flatnonzero(np.isin(ranked, self.shadow[form]))
        known = int(held[0]) if len(held) else len(ranked)
        if known and (swapped := self._by_one_swap(form, ranked[: min(known, _SWAP_TRIES)])):
            known, self.shadow[form] = swapped
        if known and (solved := self._by_solver(form, ranked[:known])):
            known, self.shadow = solved
        return known if known < len(ranked) else None

    def _by_one_swap(self, form: int, items: Array) -> tuple[int, Array] | None:
        shadow = self.shadow[form]
        rests = [*(shadow[shadow != item] for item in np.setdiff1d(shadow, self.chosen[form])), shadow]
        trials = [np.append(rest, item) for item in items for rest in rests]
        alone = self.rows.given(form, self.shadow) if self.rows.forms > 1 or self.rows.reuse else self.rows
        valid, violation = alone.screen([shadow, *trials])
        fitting = np.flatnonzero(valid[1:] & ~np.asarray(exceeds(violation[1:], violation[0])))
        return (int(fitting[0]) // len(rests), np.sort(trials[fitting[0]])) if len(fitting) else None

    def _by_solver(self, form: int, items: Array) -> tuple[int, list[Array]] | None:
        """One program picks the best of these items that has a completion, or shows that none has."""
        usable = np.any(self.open, 0)
        usable[np.concatenate(self.shadow)] = True
        model = Formulation(self.rows, usable)
        model.cap_violation(self.start.violation)
        for number, chosen in enumerate(self.chosen):
            model.fix(number, np.array(chosen, np.int64))
        picked = model.program.variables(len(items), 0, 1, True)
        model.program.rows([(1, picked), (-1, model.chosen[form, np.searchsorted(model.items, items)])], upper=0)
        model.program.rows([(np.ones((1, len(items))), picked)], 1, 1)
        model.program.costs[picked] = np.arange(len(items))
        forms = model.solve(self.budget, 2000, 0.5)[1]
        if forms is None or not self.start.admits(self.rows, forms):
            return None
        return int(np.argmax(np.isin(items, forms[form]))), forms
