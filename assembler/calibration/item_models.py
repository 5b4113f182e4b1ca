"""DINA, DINO, ACDM and G-DINA items as one model.

An item sorts the patterns of its abilities into groups, and has a cell for each group and score. Every cell is a sum
of probabilities from a few distributions: its own, for a free table, or the item's one for ACDM. An additive item
within 0..1 is exactly a mixture of "always right", "never right" and "right if this ability is (or is not) mastered".
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from assembler.arrays import Array, all_patterns
from assembler.calibration.simplexes import Simplexes
from assembler.items.diagnostic import gate_open

KINDS = ("dina", "dino", "acdm", "gdina")
_MIXTURE_STEPS = 12


@dataclass(frozen=True, eq=False)
class Shape:
    kind: str
    levels: tuple[int, ...]
    categories: int

    @property
    def additive(self) -> bool:
        return self.kind == "acdm" and self.categories == 2 and len(self.levels) > 1

    @cached_property
    def points(self) -> Array:
        """Each group's place in the order of mastery."""
        return all_patterns([2] if self.kind in ("dina", "dino") else list(self.levels))

    @cached_property
    def group_of_pattern(self) -> Array:
        if self.kind in ("dina", "dino"):
            return gate_open(list(self.levels), "and" if self.kind == "dina" else "or").astype(np.int64)
        return np.arange(len(self.points))

    @cached_property
    def differences(self) -> Array:
        """A row for each pair of groups one level apart: the higher less the lower."""
        rise = self.points[None] - self.points[:, None]
        lower, higher = np.eye(len(self.points))[np.argwhere((rise >= 0).all(2) & (rise.sum(2) == 1)).T]
        return higher - lower

    @cached_property
    def reached(self) -> Array:
        """Group x level of an ability, from 1 up."""
        return np.hstack([own[:, None] > np.arange(own.max()) for own in self.points.T]).astype(float)

    def mixing(self, monotone: bool) -> Array:
        """Cell x probability."""
        if not self.additive:
            return np.eye(len(self.points) * self.categories)
        ones = np.ones((len(self.points), 1))
        right = np.hstack([ones, 0 * ones, self.reached, *([] if monotone else [1 - self.reached])])
        return np.stack([1 - right, right], 1).reshape(2 * len(right), -1)


class ItemModels:
    """`frequencies` holds each item's counts of its scores. With `priors`, items are monotone too."""

    def __init__(self, shapes: list[Shape], frequencies: list[Array], priors: bool) -> None:
        self.shapes, self.monotone = shapes, priors
        blocks = [shape.mixing(priors) for shape in shapes]
        self.mixing = _diagonal(blocks)
        self._unmixing = self.mixing.T.tocsr()
        self._mixed = any(shape.additive for shape in shapes)
        self.first_cell = np.cumsum([0, *map(len, blocks)])
        self._first_probability = np.cumsum([0, *(block.shape[1] for block in blocks)])
        sizes = (
            [block.shape[1]] if shape.additive else [shape.categories] * len(shape.points)
            for shape, block in zip(shapes, blocks, strict=True)
        )
        self.simplexes = Simplexes(np.concatenate(list(sizes)))
        self._shares = [(own + 0.5) / (own + 0.5).sum() for own in frequencies]
        # A few imagined answers that are alike in every group pull a thinly observed item towards saying nothing.
        self.imagined = priors * np.concatenate(
            [
                np.tile((shares + 1 / len(shares)) / 2 * max(0.5, 4 / len(shape.points)), len(shape.points))
                for shape, shares in zip(shapes, self._shares, strict=True)
            ]
        )
        self._rising = self._orderings() if priors else None

    def _orderings(self) -> tuple[sparse.csr_matrix, Array]:
        """Rows that are not negative for monotone tables, and the item of each."""
        blocks = []
        for shape, width in zip(self.shapes, np.diff(self._first_probability), strict=True):
            if shape.additive:
                blocks.append(np.zeros((0, width)))
            else:
                tails = np.triu(np.ones((shape.categories, shape.categories)))[1:]
                blocks.append(np.kron(shape.differences, tails))
        return _diagonal(blocks), np.repeat(np.arange(len(blocks)), [each.shape[0] for each in blocks])

    def start(self, rng: np.random.Generator | None) -> Array:
        """Items that rise with mastery around their observed scores, evenly or at random."""
        parts = []
        for shape, shares, width in zip(self.shapes, self._shares, np.diff(self._first_probability), strict=True):
            count = shape.reached.shape[1]
            effects = np.full(count, 1 / count) if rng is None else rng.dirichlet(np.full(count, 2.0))
            reach, middle = (3.0, 0.5) if rng is None else (rng.uniform(1, 5), rng.uniform(0.2, 0.8))
            table = shares * np.exp(reach * np.outer(shape.reached @ effects - middle, np.linspace(0, 1, len(shares))))
            table /= table.sum(1, keepdims=True)
            if shape.additive:
                rises = effects * (table[-1, 1] - table[0, 1])
                table = np.concatenate([[table[0, 1], table[-1, 0]], rises, np.full(width - count - 2, 0.01)])
            parts.append(table.ravel())
        return self.simplexes.normalised(np.concatenate(parts))

    def maximise(self, counts: Array, probabilities: Array) -> Array:
        """From the expected count of each cell. Mixtures take a few EM steps of their own."""
        counts = counts + self.imagined
        for _ in range(_MIXTURE_STEPS if self._mixed else 1):
            own = probabilities * (self._unmixing @ (counts / (self.mixing @ probabilities))) if self._mixed else counts
            probabilities = self.simplexes.normalised(own)
        if self._rising is not None:
            for item in np.unique(self._rising[1][self._rising[0] @ probabilities < -1e-12]):
                span, shape = slice(*self._first_probability[item : item + 2]), self.shapes[item]
                probabilities[span] = _isotonic(shape, own[span].reshape(-1, shape.categories)).ravel()
        return probabilities

    def tables(self, cells: Array) -> list[Array]:
        """Values by cell, as a pattern x score table for each item."""
        parts = np.split(cells, self.first_cell[1:-1])
        return [
            part.reshape(-1, shape.categories)[shape.group_of_pattern]
            for shape, part in zip(self.shapes, parts, strict=True)
        ]


def _diagonal(blocks: list[Array]) -> sparse.csr_matrix:
    matrix = sparse.block_diag(blocks, "csr")
    matrix.eliminate_zeros()
    return matrix


def _isotonic(shape: Shape, counts: Array) -> Array:
    """The table nearest to the counts in which no level gained lowers the chance of reaching any score."""
    from scipy.optimize import nnls

    sizes, differences = counts.sum(1), shape.differences
    tails = np.cumsum(counts[:, ::-1], 1)[:, ::-1] / sizes[:, None]
    for tail in tails.T[1:]:  # weighted least squares through its dual; for two scores it is maximum likelihood
        pushes = nnls(differences.T / np.sqrt(sizes)[:, None], -np.sqrt(sizes) * tail, maxiter=50 * len(differences))[0]
        tail += differences.T @ pushes / sizes
    return np.maximum(-np.diff(tails, append=0.0), 1e-13)
