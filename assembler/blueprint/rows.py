"""All compiled rules as sparse rows, and the check of forms against them in their own units."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from assembler.arrays import Array
from assembler.blueprint.constraints import Constraint, Measure, ReuseLimit, Terms

Forms = Sequence[Array]
"""The item positions of each form."""

_NO_TERMS = Terms.ones(np.zeros(0))
_PAIRWISE_FORMS = 2000


@dataclass(frozen=True)
class Assessment:
    """How a set of forms stands against the rules."""

    values: Array
    """Form x measure; NaN where a measure does not apply or has no value."""
    distances: Array
    across: list[tuple[Constraint, float, float]]
    """Each constraint on the whole set, with its value and its distance."""
    valid: bool
    violation: float


class Rows:
    def __init__(self, passage_of: Array, forms: int, constraints: Iterable[Constraint]) -> None:
        self.passage_of = passage_of
        self.items = len(passage_of)
        self.forms = forms
        self.constraints = list(constraints)
        self.measures = [each for each in self.constraints if isinstance(each, Measure)]
        self.reuse = [each for each in self.constraints if isinstance(each, ReuseLimit)]
        self.passages = int(passage_of.max(initial=-1)) + 1
        self.width = self.items + self.passages
        self.lower, self.upper, self.weight, self.slack = (
            np.array([getattr(measure, part) for measure in self.measures], float)
            for part in ("lower", "upper", "weight", "slack")
        )
        self.gate = np.array([measure.gate for measure in self.measures], np.int64)
        self.all_or_none = np.array([measure.all_or_none for measure in self.measures], bool)
        self.spread = np.array([measure.spread for measure in self.measures], bool)
        self.divided = np.array([measure.divisor is not None for measure in self.measures], bool)

    def keeping(self, constraints: Iterable[Constraint], forms: int | None = None) -> "Rows":
        return Rows(self.passage_of, forms or self.forms, constraints)

    def binding(self) -> "Rows":
        """Without the measures that are only reported."""
        return self.keeping(each for each in self.constraints if each.bounded)

    def hard(self) -> "Rows":
        return self.keeping(each for each in self.constraints if each.bounded and not each.weight)

    @property
    def soft(self) -> bool:
        return bool(self.weight.any())

    @cached_property
    def numerators(self) -> sparse.csr_matrix:
        return stacked([measure.terms for measure in self.measures], self.width)

    @cached_property
    def divisors(self) -> sparse.csr_matrix:
        return stacked([measure.divisor or _NO_TERMS for measure in self.measures], self.width)

    @cached_property
    def uses_passages(self) -> bool:
        return bool(
            (self.gate >= 0).any() or self.numerators[:, self.items :].nnz or self.divisors[:, self.items :].nnz
        )

    @cached_property
    def applies(self) -> Array:
        """Form x measure."""
        everywhere = np.broadcast_to(True, (self.forms, len(self.measures)))
        if self.alike:
            return everywhere
        applies = everywhere.copy()
        for index, measure in enumerate(self.measures):
            if measure.forms is not None:
                applies[:, index] = np.isin(np.arange(self.forms), list(measure.forms))
        return applies

    @property
    def alike(self) -> bool:
        """Whether every form has the same rules."""
        return all(measure.forms is None for measure in self.measures)

    @cached_property
    def uses(self) -> tuple[Array, Array]:
        """The least and the most forms that may hold each item."""
        least, most = np.zeros(self.items), np.full(self.items, float(self.forms))
        for limit in self.reuse:
            if limit.kind == "uses":
                least[limit.items] = np.maximum(least[limit.items], limit.lower)
                most[limit.items] = np.minimum(most[limit.items], limit.upper)
        return least, most

    @property
    def one_by_one(self) -> bool:
        """Whether the forms can be made one after another, since no rule asks anything of later ones."""
        return self.alike and not self.spread.any() and all(limit.lower <= 0 for limit in self.reuse)

    def allowed(self, form: int) -> Array:
        """False for each item that one hard rule alone keeps out of the form."""
        allowed = np.append(self.uses[1] >= 1, np.ones(self.passages, bool))
        for index in np.flatnonzero(self.applies[form] & (self.weight == 0) & (self.upper == 0) & ~self.spread):
            if (self.measures[index].terms.weight > 0).all():
                allowed[self.measures[index].terms.columns] = False
        return allowed[: self.items] & np.append(allowed[self.items :], True)[self.passage_of]

    def indicators(self, forms: Forms) -> sparse.csr_matrix:
        """Form x indicator. A passage is chosen exactly when one of its items is."""
        items = np.concatenate([np.zeros(0, np.int64), *forms])
        owners = np.repeat(np.arange(len(forms)), [len(form) for form in forms])
        member = self.passage_of[items] >= 0
        columns = np.concatenate([items, self.items + self.passage_of[items[member]]])
        entries = (np.ones(len(columns)), (np.concatenate([owners, owners[member]]), columns))
        return sparse.csr_matrix(entries, shape=(len(forms), self.width)).sign()

    def values(self, indicators: sparse.csr_matrix, base: sparse.csr_matrix | None = None) -> Array:
        """Each measure for each row of indicators, whichever forms it applies to. `base` is added to every row."""

        def through(matrix: sparse.spmatrix) -> Array:
            sums = (indicators @ matrix).toarray()
            return sums if base is None else sums + (base @ matrix).toarray()

        values = through(self.numerators.T)
        if self.divided.any():
            divisors = through(self.divisors[self.divided].T)
            values[:, self.divided] /= np.where(divisors > 0, divisors, np.nan)
        if (gated := self.gate >= 0).any():
            values[:, gated] = np.where(
                through(sparse.eye(self.width, format="csc")[:, self.gate[gated]]) > 0, values[:, gated], np.nan
            )
        return values

    def distances(self, values: Array) -> Array:
        distances = np.fmax(np.fmax(self.lower - values, values - self.upper), 0)
        distances[:, self.all_or_none] = np.fmin(distances, values)[:, self.all_or_none]
        return np.where((distances > self.slack) & ~self.spread, distances, 0)

    def screen(self, candidates: Forms) -> tuple[Array, Array]:
        """Whether each candidate for a single form is valid, and its violation."""
        valid, violation = np.zeros(len(candidates), bool), np.zeros(len(candidates))
        step = max(1, 4_000_000 // max(1, len(self.measures)))
        for start in range(0, len(candidates), step):
            distances = self.distances(self.values(self.indicators(candidates[start : start + step])))
            valid[start : start + step] = ~distances[:, self.weight == 0].any(1)
            violation[start : start + step] = distances @ self.weight
        return valid, violation

    def assess(self, forms: Forms) -> Assessment:
        indicators = self.indicators(forms)
        values = np.where(self.applies, self.values(indicators), np.nan)
        distances = self.distances(values)
        ranges: list[tuple[Constraint, float, float]] = []
        for index in np.flatnonzero(self.spread):
            present = values[~np.isnan(values[:, index]), index]
            difference = float(np.ptp(present)) if len(present) else 0.0
            ranges.append((self.measures[index], difference, difference))
        for limit in self.reuse:
            if len(limit.items) and (limit.kind == "uses" or len(forms) > 1):
                ranges.append((limit, *reuse_range(limit, indicators[:, limit.items])))
        across = []
        for constraint, least, most in ranges:
            under, over = constraint.lower - least, most - constraint.upper
            distance = max(under, over) if max(under, over) > constraint.slack else 0.0
            across.append((constraint, least if under > 0 else most, distance))
        valid = not distances[:, self.weight == 0].any() and not any(gap and not each.weight for each, _, gap in across)
        violation = float((distances @ self.weight).sum()) + sum(each.weight * gap for each, _, gap in across)
        return Assessment(values, distances, across, valid, violation)

    def of_forms(self, numbers: Sequence[int]) -> "Rows":
        """The rules for some of the forms. Items may get their least uses in the others."""
        if list(numbers) == list(range(self.forms)):
            return self
        kept: list[Constraint] = []
        for each in self.constraints:
            if isinstance(each, Measure) and each.forms is not None:
                each = replace(each, forms=frozenset(at for at, form in enumerate(numbers) if form in each.forms))
            elif isinstance(each, ReuseLimit) and each.kind == "uses":
                each = replace(each, lower=-math.inf)
            kept.append(each)
        return self.keeping(kept, len(numbers))

    def alone(self, form: int) -> "Rows":
        """The rules that one form must meet whatever the others hold."""
        own = (each for each, applies in zip(self.measures, self.applies[form], strict=True) if applies)
        kept: list[Constraint] = [replace(measure, forms=None) for measure in own if not measure.spread]
        kept += [replace(limit, lower=-math.inf) for limit in self.reuse if limit.kind == "uses" and limit.upper < 1]
        return self.keeping(kept, 1)

    def given(self, form: int, forms: Forms) -> "Rows":
        """The rules for one form, with reuse and differences turned into measures by fixing the other forms."""
        others = [index for index in range(self.forms) if index != form]
        indicators = self.indicators([forms[index] for index in others])
        kept: list[Constraint] = list(self.alone(form).measures)
        if (self.spread & self.applies[form]).any():
            values = np.where(self.applies[others], self.values(indicators), np.nan)
            for index in np.flatnonzero(self.spread & self.applies[form] & ~np.isnan(values).all(0)):
                measure, least, most = self.measures[index], np.nanmin(values[:, index]), np.nanmax(values[:, index])
                lower, upper = min(least, most - measure.upper), max(most, least + measure.upper)
                kept.append(replace(measure, lower=lower, upper=upper, spread=False, forms=None))
        for limit in self.reuse:
            kept += _reuse_given(limit, indicators[:, limit.items])
        return self.keeping(kept, 1)


def stacked(rows: Sequence[Terms], width: int) -> sparse.csr_matrix:
    starts = np.cumsum([0, *(len(row.columns) for row in rows)])
    index, weight = (np.concatenate([empty, *(row[part] for row in rows)]) for part, empty in enumerate(_NO_TERMS))
    return sparse.csr_matrix((weight, index, starts), shape=(len(rows), width))


def reuse_range(limit: ReuseLimit, held: sparse.csr_matrix) -> tuple[float, float]:
    if limit.kind == "uses":
        counts = np.asarray(held.sum(0)).ravel()
    elif held.shape[0] <= _PAIRWISE_FORMS:
        counts = (held @ held.T).toarray()[np.triu_indices(held.shape[0], 1)]
    else:
        from assembler.blueprint.overlap import overlap_range

        return overlap_range(held.indptr, held.indices, held.shape[1])
    return float(counts.min()), float(counts.max())


def _reuse_given(limit: ReuseLimit, held: sparse.csr_matrix) -> list[Measure]:
    def counting(items: Array, lower: float, upper: float) -> Measure:
        return Measure(name=limit.name, group=limit.group, terms=Terms.ones(items), lower=lower, upper=upper)

    if limit.kind == "shared":
        return [counting(limit.items[row.indices], limit.lower, limit.upper) for row in held]
    uses = np.asarray(held.sum(0)).ravel()
    owed = limit.items[uses < limit.lower]
    return [counting(limit.items[uses + 1 > limit.upper], -math.inf, 0), counting(owed, len(owed), math.inf)]
