"""Rules and objective as flat arrays for the kernels. What moves is a unit: an item, or an all-or-none set."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from assembler.arrays import Array
from assembler.blueprint.rows import Rows
from assembler.objectives.additive import Additive
from assembler.objectives.surrogate import Surrogate

SUM, MAXIMIN, TARGET, ENTROPY = range(4)

_NARROW = 12
"""A band's width in items' worth."""
_MOST_BANDS = 30


class Lists(NamedTuple):
    """List k is values[start[k] : start[k + 1]]."""

    start: Array
    values: Array

    @classmethod
    def of(cls, owners: Array, values: Array, count: int) -> "Lists":
        order = np.argsort(owners, kind="stable")
        return cls(np.searchsorted(owners[order], np.arange(count + 1)), values[order].astype(np.int32))


class Rules(NamedTuple):
    rows_of: Lists
    """For each unit and then each passage, the measures that it enters."""
    numerator: Array
    divisor: Array
    lower: Array
    upper: Array
    divided: Array
    all_or_none: Array
    spread: Array
    gate: Array
    soft_weight: Array
    step_size: Array
    """How far one item typically moves each measure, so that penalties start out comparable."""
    applies: Array
    allowed: Array
    least_uses: Array
    most_uses: Array
    shared_items: Array
    shared_lower: Array
    shared_upper: Array
    passages_of: Lists
    units_of_passage: Lists
    kind_of: Array
    units_of_kind: Lists
    """Level x unit. Level 0 is one kind; units of a kind count alike under equalities at 1, and all counts at 2."""

    resizing: float
    """The share of moves that add or drop a unit."""
    scanning: float
    """The share of swaps that look for a fit, because under many rules hardly any two units count alike."""


class Aim(NamedTuple):
    mode: int
    adding: Array
    """Table x unit x total: what a unit adds to a form's totals or, for entropy, multiplies them by."""
    removing: Array
    empty: Array
    """Form x total, for a form with no items. Targets are subtracted here."""
    counted: Array


class Landscape:
    def __init__(self, rows: Rows, usable: Array | None = None) -> None:
        self.rows = rows = rows.binding()
        self.unit_of, merged = _units(rows, usable)
        self.count = int(self.unit_of.max()) + 1
        items = np.flatnonzero(self.unit_of >= 0)
        self.membership = sparse.csr_matrix(
            (np.ones(len(items)), (self.unit_of[items], items)), (self.count, rows.items)
        )
        self.sizes = np.diff(self.membership.indptr)
        self.rules = self._rules(rows.keeping(each for each in rows.constraints if each not in merged), items)

    def _rules(self, rows: Rows, items: Array) -> Rules:
        widen = sparse.block_diag([self.membership, sparse.identity(rows.passages)], "csr")
        gated = np.flatnonzero(rows.gate >= 0)
        gates = sparse.csr_matrix((np.ones(len(gated)), (gated, rows.gate[gated])), rows.numerators.shape)
        numerators, divisors = widen @ rows.numerators.T, widen @ rows.divisors.T
        pattern = sparse.csr_matrix(abs(numerators) + divisors + widen @ gates.T)
        pattern.sort_indices()
        at = pattern.nonzero()
        entries = [np.asarray(part[at]).ravel() if pattern.nnz else np.zeros(0) for part in (numerators, divisors)]
        least, most = np.zeros(self.count), np.full(self.count, np.inf)
        np.maximum.at(least, self.unit_of[items], rows.uses[0][items])
        np.minimum.at(most, self.unit_of[items], rows.uses[1][items])
        shared = [limit for limit in rows.reuse if limit.kind == "shared"]
        inside = items[rows.passage_of[items] >= 0] if rows.uses_passages else items[:0]
        counts = np.array([measure.is_count for measure in rows.measures], bool) & ~rows.spread & (rows.gate < 0)
        quiet = np.array([measure.quiet for measure in rows.measures], bool)
        levels = np.array([counts & False, counts & (rows.upper <= rows.lower), counts & ~quiet])
        codes = (
            numerators[: self.count].astype(np.int64)
            @ (levels * np.random.default_rng(0).integers(2**40, size=len(counts))).T
        ).T
        kind_of = np.unique(3 * codes + np.arange(3)[:, None], return_inverse=True)[1].reshape(3, self.count)
        lengths = [each for each in rows.measures if each.is_count and len(each.terms.columns) == rows.items]
        fixed = any(each.lower == each.upper and not each.weight and each.forms is None for each in lengths)
        allowed = [self.membership @ ~rows.allowed(form) == 0 for form in range(1 if rows.alike else rows.forms)]
        return Rules(
            rows_of=Lists(pattern.indptr.astype(np.int64), pattern.indices.astype(np.int32)),
            numerator=entries[0],
            divisor=entries[1],
            lower=rows.lower - rows.slack / 2,
            upper=rows.upper + rows.slack / 2,
            divided=rows.divided,
            all_or_none=rows.all_or_none,
            spread=rows.spread,
            gate=np.where(rows.gate >= 0, rows.gate - rows.items, -1),
            soft_weight=rows.weight,
            step_size=np.array([_step_size(measure.terms.weight) for measure in rows.measures], float),
            applies=np.array(rows.applies),
            allowed=np.array(np.broadcast_to(allowed, (rows.forms, self.count)), order="C"),
            least_uses=least.astype(np.int32),
            most_uses=most.astype(np.int32),
            shared_items=np.array([self.membership[:, each.items].sum(1).A1 for each in shared]).reshape(
                -1, self.count
            ),
            shared_lower=np.array([limit.lower for limit in shared], float),
            shared_upper=np.array([limit.upper for limit in shared], float),
            passages_of=Lists.of(self.unit_of[inside], rows.passage_of[inside], self.count),
            units_of_passage=Lists.of(rows.passage_of[inside], self.unit_of[inside], rows.passages),
            kind_of=kind_of,
            units_of_kind=Lists.of(kind_of.ravel(), np.tile(np.arange(self.count), 3), int(kind_of.max()) + 1),
            resizing=0.02 if fixed and (self.sizes == 1).mean() > 0.9 else 0.2,
            scanning=0.4 * (len(np.unique(kind_of[2])) > max(0.5 * self.count, 800)),
        )

    def items_of(self, units: Array) -> Array:
        return np.sort(self.membership[units].indices).astype(np.int64)

    def additive(self, objective: Additive) -> Aim:
        adding = np.ascontiguousarray(self.membership @ objective.features)[None]
        mode = {"maximin": MAXIMIN, "target": TARGET}.get(objective.kind, SUM)
        return Aim(mode, adding, -adding, -np.nan_to_num(objective.targets), ~np.isnan(objective.targets))

    def any_valid(self) -> Aim:
        """With no objective, narrow bands on sums are best met by aiming at their middles."""
        rows = self.rows
        plain = ~(rows.divided | rows.spread) & (rows.gate < 0) & (rows.weight == 0) & rows.applies.all(0)
        steps = np.array([math.nan if each.is_count else _step_size(each.terms.weight) for each in rows.measures])
        bands = np.flatnonzero(plain & (rows.upper - rows.lower < _NARROW * steps))[:_MOST_BANDS]
        if len(bands) < 2 or rows.numerators[bands][:, rows.items :].nnz:
            return self.additive(Additive.none(rows.items, rows.forms))
        widths = (rows.upper - rows.lower)[bands] + 0.1 * steps[bands]
        middles = np.tile((rows.upper[bands] + rows.lower[bands]) / 2 / widths, (rows.forms, 1))
        return self.additive(
            Additive("target", rows.numerators[bands][:, : rows.items].toarray().T / widths, middles).balanced()
        )

    def entropy(self, surrogates: list[Surrogate]) -> Aim:
        shape = (len(surrogates), max(len(each.weights) for each in surrogates))
        distances, empty = np.zeros((shape[0], self.count, shape[1])), np.zeros(shape)
        for form, each in enumerate(surrogates):
            distances[form, :, : len(each.weights)] = self.membership[:, each.items] @ each.distances
            empty[form, : len(each.weights)] = each.weights * np.exp(np.minimum(each.held @ each.distances, 500))
        return Aim(ENTROPY, np.exp(-distances), np.exp(distances), empty, np.ones(shape, bool))


def _step_size(weights: Array) -> float:
    return float(weights.std() or np.abs(weights).max() or 1.0) if len(weights) else 1.0


def all_or_none_sets(rows: Rows) -> tuple[Array, set[object]]:
    """A label per item that joins the sets which every form takes whole, and the measures that say so."""
    sets = [
        each
        for each in rows.measures
        if each.all_or_none and not each.weight and each.forms is None and (each.terms.columns < rows.items).all()
    ]
    first = np.concatenate([np.zeros(0, int), *(each.terms.columns[:-1] for each in sets)])
    second = np.concatenate([np.zeros(0, int), *(each.terms.columns[1:] for each in sets)])
    links = sparse.coo_matrix((np.ones(len(first)), (first, second)), (rows.items, rows.items))
    return connected_components(links, directed=False)[1], set(sets)


def with_companions(rows: Rows, favoured: Array, held: Array) -> Array:
    """The favoured and the held items, with the rest of their all-or-none sets and of their passages."""
    kept, labels = favoured.copy(), all_or_none_sets(rows)[0]
    kept[held] = True
    if rows.uses_passages:
        kept |= np.isin(rows.passage_of, rows.passage_of[kept & (rows.passage_of >= 0)])
    return np.isin(labels, labels[kept])


def _units(rows: Rows, usable: Array | None) -> tuple[Array, set[object]]:
    """Each item's unit, or -1 for an item that is left out."""
    labels, merged = all_or_none_sets(rows)
    somewhere = np.any([rows.allowed(form) for form in range(1 if rows.alike else rows.forms)], 0)
    somewhere = (somewhere if usable is None else somewhere & usable) | (rows.uses[0] > 0)
    kept = ~np.isin(labels, labels[~somewhere])
    kept |= not kept.any()
    units = np.full(rows.items, -1)
    units[kept] = np.unique(labels[kept], return_inverse=True)[1]
    return units, merged
