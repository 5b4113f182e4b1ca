"""Objectives on totals that add over items: information, expected score, or a column."""

from dataclasses import dataclass, field, replace

import numpy as np

from assembler.arrays import Array


@dataclass(frozen=True, eq=False)
class Additive:
    """Searches minimise `cost`; users see `sign` times it."""

    kind: str
    """information (the sum), maximin, target or none."""
    features: Array
    """Item x total, with the user's weights applied."""
    targets: Array
    """Form x total: the target, 0 where there is none, and NaN for a total that the form does not count."""
    labels: list[tuple[str, float]] = field(default_factory=list)
    """Each total's name and weight."""

    @classmethod
    def none(cls, items: int, forms: int) -> "Additive":
        return cls("none", np.zeros((items, 0)), np.zeros((forms, 0)))

    @property
    def sign(self) -> float:
        return -1.0 if self.kind in ("information", "maximin") else 1.0

    @property
    def alike(self) -> bool:
        return np.array_equal(self.targets, np.broadcast_to(self.targets[0], self.targets.shape), equal_nan=True)

    def only(self, forms: list[int]) -> "Additive":
        return replace(self, targets=self.targets[forms])

    def totals(self, forms: "list[Array] | Array") -> Array:
        return np.array([self.features[form].sum(0) for form in forms]).reshape(len(forms), self.features.shape[1])

    def form_costs(self, totals: Array, form: int | None = None) -> Array:
        """The cost of each row of totals: as forms 1, 2, .., or all as candidates for one form."""
        gaps = totals - (self.targets if form is None else self.targets[form])
        if self.kind in ("information", "none"):
            return -np.nansum(gaps, -1)
        return np.nanmax(np.abs(gaps) if self.kind == "target" else -gaps, -1)

    def combine(self, costs: Array) -> Array:
        """The cost of a set from that of its forms, along the last axis."""
        return costs.sum(-1) if self.kind == "information" else costs.max(-1)

    def cost(self, forms: "list[Array]") -> float:
        return float(self.combine(self.form_costs(self.totals(forms))))

    def balanced(self) -> "Additive":
        """The same targets, in coordinates that guide a search to them better."""
        if np.isnan(self.targets).any() or self.features.shape[1] < 2:
            return self
        turn = balancing(self.features)
        return replace(self, features=self.features @ turn, targets=self.targets @ turn)


def balancing(features: Array) -> Array:
    """Stretches the directions in which items differ little, since errors there are the hard ones to mend."""
    spreads, axes = np.linalg.eigh(np.atleast_2d(np.cov(features.T, bias=True)))
    return axes * (np.maximum(spreads, 0) + 1e-3 * spreads[-1] + 1e-300) ** -0.35 @ axes.T
