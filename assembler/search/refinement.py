"""Improves diagnostic forms. OR-Tools, annealing and swaps propose; only the true entropy accepts."""

from collections.abc import Callable, Collection

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.rows import Rows
from assembler.budget import Budget, in_threads
from assembler.objectives.entropy import ExpectedEntropy
from assembler.objectives.surrogate import Neighbourhood, neighbourhood
from assembler.search.feasible import Start, exceeds
from assembler.search.formulation import Formulation
from assembler.search.surrogate_program import best_by_solver

STEPS = ("solver", "annealing", "swaps")

_JUDGE_WORK, _GAIN_WORK = 5e7, 1.2e7
_SHORTLIST = 120
_FEW_CHANGES = 6
_FORM_SECONDS = 2.5
"""With less time than this for each form, fewer examinees leave time for more rounds."""


class Refinement:
    def __init__(self, rows: Rows, start: Start, objectives: list[ExpectedEntropy], budget: Budget, seed: int) -> None:
        assert start.forms is not None
        self.rows, self.start, self.objectives, self.budget = rows, start, objectives, budget
        self.rng = np.random.default_rng([seed, 4])
        self.best = list(start.forms)
        thrift = rows.forms**-0.5 * float(np.clip((budget.seconds or np.inf) / (_FORM_SECONDS * rows.forms), 0.1, 1))
        self._rough = rows.forms > 2 and len(set(objectives)) == 1
        """While the forms are far from good, what is learnt about the worst serves for all."""
        self._judges = objectives[0].affordable(self.best[0].tolist(), _JUDGE_WORK * thrift, 2**17)
        self._examinees = objectives[0].affordable(self.best[0].tolist(), _GAIN_WORK * thrift, 2**15)
        self._values: dict[tuple[object, ...], float] = {}
        for objective in objectives:
            objective.sample(self._judges)

    def run(self, steps: Collection[str] = STEPS, patience: int = 30) -> list[Array]:
        """Descends from form to form. At a dead end it goes back to the best, and is pushed off it another way."""
        rounds, patience = (7 + self.rows.forms.bit_length(), 3) if self.budget.seconds is None else (10**6, patience)
        centre, idle, slowest, stuck = self.best, 0, 0.0, False
        for number in range(rounds):
            started, before = self.budget.elapsed, self._standing(self.best)[0]
            self.budget.say(f"Refining, round {number + 1}: {before:.4f} nats left")
            if idle >= patience or before <= 1e-12 or self.budget.spent(0.5 * slowest):
                break
            proposals = self._proposals(centre, steps, stuck) if {"solver", "annealing"} & set(steps) else []
            judged = [forms for forms in proposals if not self.budget.spent() and self._consider(forms)]
            if "swaps" in steps and (not proposals or idle == 1) and not self._rough:
                self._swap_pass()
            idle = idle + 1 if self._standing(self.best)[0] > before * 0.999 else 0
            if self._rough and self._standing(self.best)[0] > before * 0.98:
                self._rough, centre, idle = False, self.best, 0
                continue
            onward = [forms for forms in judged if stuck or self._standing(forms) < self._standing(centre)]
            centre, stuck = min(onward, key=self._standing, default=self.best), not onward
            slowest = self.budget.elapsed - started
        return self.best

    def _value(self, form: int, items: Array) -> float:
        key = (self.objectives[form], *items.tolist())
        if key not in self._values:
            self._values[key] = self.objectives[form].value(items.tolist(), self._judges)
        return self._values[key]

    def _standing(self, forms: list[Array]) -> list[float]:
        """The entropies from worst to best, which compare as lists do."""
        return sorted((self._value(form, items) for form, items in enumerate(forms)), reverse=True)

    def _consider(self, forms: list[Array]) -> bool:
        """Keep the forms if they are the best yet. Returns whether they are valid and differ from the best."""
        if all(map(np.array_equal, forms, self.best)) or not self.start.admits(self.rows, forms):
            return False
        for form, (new, old) in enumerate(zip(forms, self.best, strict=True)):
            objective, changed = self.objectives[form], len(np.setxor1d(new, old))
            if (objective, *new.tolist()) not in self._values and changed <= _FEW_CHANGES:
                rise = objective.difference(old.tolist(), new.tolist(), self._examinees)
                self._values[objective, *new.tolist()] = self._value(form, old) + rise
        if self._standing(forms) < self._standing(self.best):
            self.best = forms
        return True

    def _worst(self, forms: list[Array]) -> int:
        return int(np.argmax([self._value(number, items) for number, items in enumerate(forms)]))

    def _studied(self, forms: list[Array]) -> dict[int, Array]:
        return {(worst := self._worst(forms)): forms[worst]} if self._rough else dict(enumerate(forms))

    def _shortlist(self, forms: list[Array]) -> Array:
        """The items worth a precise look: those that gain most, before and after the rules' prices."""
        from assembler.search.local.landscape import all_or_none_sets

        rows, listed = self.rows, list(forms)
        count = _SHORTLIST + 2 * sum(map(len, forms))
        for form, items in self._studied(forms).items():
            allowed = np.flatnonzero(rows.allowed(form))
            if len(allowed) <= 1.5 * count:
                listed.append(allowed)
                continue
            model = Formulation(rows.alone(form).hard(), rows.allowed(form))
            count_all = self.objectives[form].affordable(items.tolist(), _GAIN_WORK / 2, 4096, allowed.tolist())
            gains = self.objectives[form].gains(items.tolist(), allowed.tolist(), count_all)
            model.program.costs[model.chosen[0]] = -gains
            prices = model.program.relaxation(self.budget, 0.2).reduced_costs
            listed.append(allowed[np.argsort(-gains)[: count if prices is None or rows.uses_passages else count // 3]])
            if prices is not None:
                listed.append(allowed[np.argsort(prices[model.chosen[0]], kind="stable")[:count]])
        labels = all_or_none_sets(rows)[0]
        kept = np.isin(labels, labels[np.concatenate(listed)])
        if rows.uses_passages:
            passages = rows.passage_of[np.concatenate(listed[: len(forms) + 1])]
            kept |= np.isin(rows.passage_of, passages[passages >= 0])
        return np.flatnonzero(kept)

    def _proposals(self, forms: list[Array], steps: Collection[str], push: bool) -> list[list[Array]]:
        items, around = self._shortlist(forms), []
        for form, held in self._studied(forms).items():
            if self.budget.spent():
                return []
            entropy = self._value(form, held)
            around.append(neighbourhood(self.objectives[form], held, items, entropy, self._examinees, self.rng))
        methods: list[Callable[..., list[Array] | None]] = [self._by_solver] * ("solver" in steps and not self._rough)
        methods += [self._by_annealing] * (2 if "annealing" in steps else 0)
        views = [[each.belittling(self.rng) if push else each for each in around] for _ in methods]
        jobs = zip(methods, views, self.rng.spawn(len(methods)), strict=True)
        return list(filter(None, in_threads(lambda job: job[0](forms, *job[1:]), jobs)))

    def _by_solver(
        self, forms: list[Array], around: list[Neighbourhood], rng: np.random.Generator
    ) -> list[Array] | None:
        worst = int(np.argmax([each.entropy for each in around]))
        rows = self.rows.given(worst, forms)
        surrogate = around[worst].surrogate(40, rng, rows.allowed(0)[around[worst].items])
        violation = float(rows.screen([forms[worst]])[1][0])
        form = best_by_solver(rows, surrogate, violation, forms[worst], self.budget, 150)
        return None if form is None else [*forms[:worst], form, *forms[worst + 1 :]]

    def _by_annealing(
        self, forms: list[Array], around: list[Neighbourhood], rng: np.random.Generator
    ) -> list[Array] | None:
        from assembler.search.local.annealing import Annealer
        from assembler.search.local.landscape import Landscape

        landscape = Landscape(self.rows, np.isin(np.arange(self.rows.items), around[0].items))
        aim = landscape.entropy([each.surrogate(96, rng) for each in around] * (len(forms) // len(around)))
        annealer = Annealer(landscape, aim, rng, 0.0, self.start.violation)
        annealer.place(forms)
        moves = int(min(20_000 * sum(map(len, forms)), 100 * landscape.count**2 + 20_000, 2e6 if self._rough else 4e6))
        before = annealer.cost
        annealer.cool(self.budget, moves, share=0.3)
        annealer.settle(self.budget, moves, 0.99 * min(before, annealer.cost))
        return annealer.best()

    def _swap_pass(self) -> None:
        """For each item of the worst form in turn, the best single replacement on the true gains."""
        form = self._worst(self.best)
        objective, rows, candidates = (
            self.objectives[form],
            self.rows.given(form, self.best),
            self._shortlist(self.best),
        )
        for leaving in self.rng.permutation(self.best[form]).tolist():
            if self.budget.spent():
                return
            rest = self.best[form][self.best[form] != leaving]
            coming = np.append(leaving, np.setdiff1d(candidates, self.best[form]))
            valid, violation = rows.screen([np.append(rest, item) for item in coming])
            coming = coming[valid & ~np.asarray(exceeds(violation, violation[0]))]
            if len(coming) > 1:
                best = coming[np.argmax(objective.gains(rest.tolist(), coming.tolist(), self._examinees // 2))]
                self._consider([*self.best[:form], np.sort(np.append(rest, best)), *self.best[form + 1 :]])
