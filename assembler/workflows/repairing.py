"""`--from`: earlier forms, changed as little as asked."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.constraints import Measure, Terms
from assembler.blueprint.rows import Rows
from assembler.budget import Budget
from assembler.errors import InputError
from assembler.items.pool import Pool
from assembler.search.feasible import Start, first_forms

CHANGES = "max changes"


class Repair:
    """An item that has left the pool counts as changed."""

    def __init__(self, earlier: Mapping[int, list[str]], pool: Pool, most: int | None) -> None:
        if most is not None and most < 0:
            raise InputError(f"--max-changes is {most}", "Give 0 or more.")
        if sorted(earlier) != list(range(1, len(earlier) + 1)):
            raise InputError("the earlier forms are not numbered 1, 2, ..", "Give the whole result.", "--from")
        self.most, self.items = most, len(pool)
        self.places = [
            np.array([pool.position.get(item, -1) for item in earlier[number]]) for number in sorted(earlier)
        ]
        self.forms = [places[places >= 0] for places in self.places]
        if not all(map(len, self.forms)):
            raise InputError("an earlier form has no item of this pool", "Give a result from the same pool.", "--from")

    def _limits(self, form: int, most: int) -> Iterator[Measure]:
        own, length = frozenset({form}), len(self.places[form])
        kept, new = Terms.ones(self.forms[form]), Terms.ones(np.setdiff1d(np.arange(self.items), self.forms[form]))
        yield Measure(
            name=CHANGES, group=f"kept in form {form + 1}", terms=kept, lower=max(length - most, 0), forms=own
        )
        yield Measure(name=CHANGES, group=f"new in form {form + 1}", terms=new, upper=most, forms=own)

    def _within(self, rows: Rows, allowed: list[int]) -> Rows:
        added = (measure for form, most in enumerate(allowed) for measure in self._limits(form, most))
        return rows.keeping([*rows.constraints, *added])

    def restrict(self, rows: Rows, budget: Budget, seed: int) -> tuple[Rows, Start | None]:
        """The rows with limits on change. Forms that are still valid stay as they are, if the others can be mended."""
        if rows.forms != len(self.forms):
            remedy = f"Add --set forms={len(self.forms)}, or give the result of this blueprint."
            raise InputError(f"there are {len(self.forms)} earlier form(s), not {rows.forms}", remedy, "--from")
        hard = rows.hard()
        broken = np.logical_or(hard.assess(self.forms).distances.any(1), [(places < 0).any() for places in self.places])
        if broken.any() and (mended := self._one_at_a_time(hard, np.flatnonzero(broken).tolist(), budget, seed)):
            needed = self._changes(mended)
            if self.most is None or max(needed) <= self.most:
                allowed = needed if self.most is None else (self.most * broken).tolist()
                restricted = self._within(rows, allowed)
                return restricted, None if rows.soft else Start("optimal", mended)
        if self.most is not None:
            return self._within(rows, [self.most] * rows.forms), None
        start = self._fewest(hard, range(rows.forms), budget, seed)
        return (rows, None) if start is None else (self._within(rows, self._changes(start)), None)

    def _changes(self, forms: list[Array]) -> list[int]:
        pairs = zip(forms, self.places, strict=True)
        return [max(len(np.setdiff1d(new, old)), len(old) - int(np.isin(old, new).sum())) for new, old in pairs]

    def _fewest(self, rows: Rows, numbers: range | list[int], budget: Budget, seed: int) -> list[Array] | None:
        """Valid forms as near as can be to the earlier ones with these numbers, by making nearness a soft rule."""
        near = [
            replace(measure, weight=1.0, forms=frozenset({at}))
            for at, form in enumerate(numbers)
            for measure in self._limits(form, 0)
        ]
        with budget.holding_back(0.5):
            return first_forms(
                rows.keeping([*rows.constraints, *near]), budget, seed, near=[self.forms[at] for at in numbers]
            ).forms

    def _one_at_a_time(self, rows: Rows, broken: list[int], budget: Budget, seed: int) -> list[Array] | None:
        forms = list(self.forms)
        for form in broken:
            found = self._fewest(rows.given(form, forms), [form], budget, seed)
            if found is None:
                return None
            forms[form] = found[0]
        return forms if rows.assess(forms).valid else None

    def in_old_places(self, form: int, items: Array) -> Array:
        """Kept items keep their order, and new ones take the places that were vacated."""
        new = np.setdiff1d(items, self.places[form]).tolist()[::-1]
        placed = [item if item in items else new.pop() if new else -1 for item in self.places[form].tolist()]
        return np.array([item for item in placed + new[::-1] if item >= 0])
