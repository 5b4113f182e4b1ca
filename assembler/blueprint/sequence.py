"""`[sequence]`: what it asks of the order of a form, and what that implies for the choice of items."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from assembler.arrays import Array
from assembler.blueprint import spec
from assembler.blueprint.constraints import Constraint, Measure, Terms
from assembler.blueprint.rules import matching
from assembler.items.pool import Pool

_MOST_VALUES = 50
_WIDEST_WINDOW = 3


@dataclass(frozen=True)
class Standing:
    constraint: Constraint
    value: float
    culprits: Array
    """The items at the places where it is broken."""


class Placement:
    def __init__(self, sequence: spec.Sequence, pool: Pool) -> None:
        table, self.passage_of = pool.attributes, pool.passage_of
        self.run_names = [table[name].name for name in sequence.max_run]
        self.longest_runs = np.array(list(sequence.max_run.values()), np.int64)
        self.run_values = np.full((len(self.run_names), len(pool)), -1)
        """Column x item: a code for each value, and -1 for a blank, which ends any run."""
        for codes, column in zip(self.run_values, map(table.__getitem__, self.run_names), strict=True):
            values = column.numbers if column.is_numeric else column.cells
            codes[~column.blank] = np.unique(values[~column.blank], return_inverse=True)[1]
        self.spread = np.zeros(len(pool), bool) if sequence.spread is None else matching(sequence.spread, table)
        self.near = sequence.near
        self.places = np.full(len(pool), np.nan) if self.near is None else table[self.near.column].numbers
        self.within = 0 if self.near is None else self.near.within

    def standings(self, order: Array) -> Iterator[Standing]:
        for name, most, codes in zip(self.run_names, self.longest_runs, self.run_values[:, order], strict=True):
            run = np.cumsum(np.diff(codes, prepend=-2) != 0)
            lengths = np.bincount(run)[run] * (codes >= 0)
            rule = Constraint(name="sequence", group=f"run of {name}", upper=float(most))
            yield Standing(rule, float(lengths.max()), order[lengths > most])
        if self.spread.any():
            at = np.flatnonzero(self.spread[order])
            passages = self.passage_of[order[at]]
            gaps = np.where((np.diff(passages) != 0) | (passages[1:] < 0), np.diff(at), np.inf)
            rule = Constraint(name="sequence", group="spread", lower=self.least_gap(order))
            yield Standing(rule, float(gaps.min(initial=np.inf)), order[at[1:][gaps < rule.lower]])
        if self.near is not None:
            moved = np.nan_to_num(np.abs(self.places[order] - np.arange(1, len(order) + 1)))
            rule = Constraint(name="sequence", group=f"near {self.near.column}", upper=float(self.within))
            yield Standing(rule, float(moved.max()), order[moved > self.within])

    def least_gap(self, items: Array) -> int:
        """Spread items are never neighbours, unless they share a passage or are too many for that."""
        passages = self.passage_of[items]
        blocks = np.where(passages >= 0, passages, -1 - np.arange(len(items)))
        spread = len(np.unique(blocks[self.spread[items]]))
        return 2 if 2 * spread <= len(np.unique(blocks)) + 1 else 1

    def implied(self, longest: float) -> Iterator[Measure]:
        """Rows that any form which can be put in order meets. `longest` is the most items that one may have."""
        everything = np.arange(len(self.places))
        for name, most, codes in zip(self.run_names, self.longest_runs, self.run_values, strict=True):
            counts = np.bincount(codes[codes >= 0], minlength=1)
            for code in [code for code in np.argsort(-counts)[:_MOST_VALUES] if min(counts[code], longest) > most]:
                terms = Terms(everything, np.where(codes == code, 1.0, -float(most)))
                yield Measure(name="sequence", group=f"{name} {code + 1}", terms=terms, upper=float(most), quiet=True)
        known = np.unique(self.places[~np.isnan(self.places)])
        for at, first in enumerate(known.tolist() if len(known) <= 1000 else []):
            for last in {*known[at : at + _WIDEST_WINDOW].tolist(), float(known[-1])}:
                room = max(0, min(longest, math.floor(last + self.within)) - max(1, math.ceil(first - self.within)) + 1)
                items = np.flatnonzero((self.places >= first) & (self.places <= last))
                if room < min(len(items), longest):
                    group = f"places {first:g} to {last:g}"
                    yield Measure(name="sequence", group=group, terms=Terms.ones(items), upper=room, quiet=True)
