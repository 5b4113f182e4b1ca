"""The two things that rules compile to: measures of one form, and limits on reuse between forms."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from assembler.arrays import Array

TOLERANCE = 1e-9
"""Relative slack for floating-point sums alone: 0.1 + 0.2 meets a bound of 0.3."""


class Terms(NamedTuple):
    """A sparse row over a form's indicators: first the items, then the passages."""

    columns: Array
    weight: Array

    @classmethod
    def ones(cls, index: Array) -> "Terms":
        return cls(np.asarray(index, np.int64), np.ones(len(index)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Constraint:
    """A quantity that must lie within the bounds that its user wrote."""

    name: str
    group: str | None = None
    lower: float = -math.inf
    upper: float = math.inf
    weight: float = 0.0
    """What a unit of distance costs if the rule is soft; 0 for a hard rule."""

    @property
    def label(self) -> str:
        return self.name if self.group is None else f"{self.name} ({self.group})"

    @property
    def bounded(self) -> bool:
        return self.lower > -math.inf or self.upper < math.inf

    @property
    def slack(self) -> float:
        size = max((abs(bound) for bound in (self.lower, self.upper) if math.isfinite(bound)), default=0.0)
        return min(TOLERANCE * max(size, 1.0), max(1e-6, size * 1e-14))


@dataclass(frozen=True, eq=False, kw_only=True)
class Measure(Constraint):
    """terms / divisor for one form. It has no value, and is met, where the divisor or the gate is 0."""

    terms: Terms
    divisor: Terms | None = None
    gate: int = -1
    """The indicator of the passage that must be chosen for the measure to apply."""
    all_or_none: bool = False
    """Whether 0 is allowed beside the bounds, which are then both the number of terms."""
    spread: bool = False
    """Whether the bounds apply to the largest difference between forms instead of each form's value."""
    forms: frozenset[int] | None = None
    logical: bool = False
    """Whether its bounds follow from its kind, such as include, and were not written."""
    quiet: bool = False
    """Reported only where it is broken, because there may be thousands of its kind."""

    @property
    def is_count(self) -> bool:
        return self.divisor is None and bool((self.terms.weight == 1).all())


@dataclass(frozen=True, eq=False, kw_only=True)
class ReuseLimit(Constraint):
    """Bounds the forms that hold each of the items (`uses`), or the items that any two forms share (`shared`)."""

    kind: Literal["uses", "shared"]
    items: Array
