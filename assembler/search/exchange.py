"""Closes in on targets by exchanging several items at once.

Single swaps are too coarse near a target, but there are so many sums of swaps that some nearly cancel what is missing.
They are found as in Wagner's generalised birthday algorithm: give each swap an equal part of the amount missing, pair
those whose leftovers nearly cancel, and pair the pairs.
"""

import numpy as np
from scipy import sparse

from assembler.arrays import Array
from assembler.blueprint.rows import Rows
from assembler.objectives.additive import Additive, balancing
from assembler.search.feasible import exceeds

_MOST_VALUES = 4_000_000
_MOST_AXES = 7
_KEPT = 40


def exchanges(
    rows: Rows, objective: Additive, form: Array, levels: int, breadth: int, rng: np.random.Generator
) -> list[Array]:
    """Other forms near the targets, best first, from exchanges of 2^levels items. The rules are one form's."""
    counted = ~np.isnan(objective.targets[0])
    features = objective.features[:, counted]
    missing = objective.targets[0, counted] - features[form].sum(0)
    screen = _Screen(rows, form)
    turn = balancing(features)
    swaps = screen.passing(_single_swaps(rows, form, breadth, rng), breadth)

    def leftovers(moves: Array, parts: int) -> Array:
        return (features[moves[:, :, 1]] - features[moves[:, :, 0]]).sum(1) - missing / parts

    for level in range(levels):
        if len(swaps) < 2:
            return []
        last = level == levels - 1
        points = leftovers(swaps, 2 ** (levels - level))
        pairs = _cancelling(points if last else points @ turn, breadth // 20 if last else 2 * breadth, rng)
        swaps = screen.passing(_distinct(np.hstack([swaps[pairs[:, 0]], swaps[pairs[:, 1]]])), breadth)
    nearest = np.argsort(np.abs(leftovers(swaps, 1)).max(1), kind="stable")[:_KEPT]
    return [np.union1d(np.setdiff1d(form, move[:, 0]), move[:, 1]) for move in swaps[nearest]]


def _single_swaps(rows: Rows, form: Array, breadth: int, rng: np.random.Generator) -> Array:
    """Move x swap x (leaving, coming), within the passages that the form holds."""
    free = rows.allowed(0)
    free[form] = False
    if rows.uses_passages:
        free &= np.isin(rows.passage_of, [-1, *rows.passage_of[form]])
    coming = rng.permutation(np.flatnonzero(free))[: max(50, 2 * breadth // len(form))]
    return np.stack(np.meshgrid(form, coming), -1).reshape(-1, 1, 2)


def _cancelling(points: Array, count: int, rng: np.random.Generator) -> Array:
    """About `count` pairs of points whose sum is near 0, nearest first."""
    from scipy.spatial import KDTree

    centred = points - points.mean(0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, -_MOST_AXES:]
    turned = points @ axes
    tree = KDTree(turned, balanced_tree=False, compact_nodes=False)
    each = int(min(len(points), 8 * count // len(points) + 2))
    probe = tree.query(-turned[rng.integers(len(points), size=min(300, 10**6 // each + 1))], each)[0]
    reach = np.quantile(probe, min(1.0, 2 * count / (len(points) * each)))
    distances, partners = tree.query(-turned[tree.indices], each, distance_upper_bound=reach * (1 + 1e-9) + 1e-12)
    at, rank = np.nonzero(np.isfinite(distances))
    pairs = np.column_stack([tree.indices[at], partners[at, rank]])
    return pairs[np.argsort(distances[at, rank], kind="stable")]


def _distinct(moves: Array) -> Array:
    """Without the moves that name an item twice, or repeat an earlier one."""
    moves = np.sort(moves, 1)
    moves = moves[(np.diff(moves, axis=1) > 0).all((1, 2))]
    codes = moves.reshape(len(moves), 2 * moves.shape[1]) @ np.random.default_rng(0).integers(
        2**62, size=2 * moves.shape[1]
    )
    return moves[np.sort(np.unique(codes, return_index=True)[1])]


class _Screen:
    """Checks many moves at once. It takes the form's passages to stay, so its word is not the last."""

    def __init__(self, rows: Rows, form: Array) -> None:
        self.rows, self.held = rows, rows.indicators([form])
        self.violation = float(rows.screen([form])[1][0])

    def passing(self, moves: Array, most: int) -> Array:
        rows, kept = self.rows, [moves[:0]]
        step = max(1, min(most, _MOST_VALUES // len(rows.measures)))
        for start in range(0, len(moves), step):
            part = moves[start : start + step]
            signs, starts = np.resize([-1.0, 1.0], part.size), np.arange(len(part) + 1) * part[0].size
            changes = sparse.csr_matrix((signs, part.ravel(), starts), (len(part), rows.width))
            distances = rows.distances(rows.values(changes, self.held))
            over = np.asarray(exceeds(distances @ rows.weight, self.violation))
            kept.append(part[~distances[:, rows.weight == 0].any(1) & ~over])
            if sum(map(len, kept)) >= most:
                break
        return np.concatenate(kept)[:most]
