"""Conditional covariances and correlations: equations 19 to 22 of Zhang (2004).

Examinees are sorted by score, and each score of each item becomes a row of bits. Counting the bits that two rows
share gives a pair's table at every total score, and the groups by remaining score follow from those tables.
"""

from dataclasses import dataclass

import numpy as np

from assembler.arrays import Array
from assembler.bits import count_bits
from assembler.compiled import inlined, kernel

_COMPOSITE_GROUPS = 20
_MOST_GIVEN_GROUPS = 50


@dataclass(frozen=True, eq=False)
class Estimator:
    """`values` is item x category: what each counts for."""

    values: Array
    categories: Array
    min_group: int = 20
    correlations: bool = False
    weighted: bool = False

    def by_observed_score(self, codes: Array) -> tuple[Array, Array]:
        """Equations 21 and 22, for complete data. Gives the matrix and the examinees per pair."""
        points = self.values / self.values.max(1, keepdims=True) if self.weighted else self.values
        return self._estimate(codes, _totals(codes, points).round(9), points, True)

    def by_composite(self, codes: Array, composite: Array) -> tuple[Array, Array]:
        """Equations 19 and 20. A composite with few values is used as it is; any other is cut at percentiles."""
        distinct, groups = np.unique(composite, return_inverse=True)
        if len(distinct) > _MOST_GIVEN_GROUPS:
            cuts = np.quantile(composite, np.arange(1, _COMPOSITE_GROUPS) / _COMPOSITE_GROUPS)
            groups = np.searchsorted(cuts, composite)
        return self._estimate(codes, groups.astype(float), np.zeros_like(self.values), False)

    def _estimate(self, codes: Array, scores: Array, points: Array, remaining: bool) -> tuple[Array, Array]:
        levels, group, sizes = np.unique(scores, return_inverse=True, return_counts=True)
        first_word = np.concatenate([[0], np.cumsum(-(-sizes // 64))])
        bits = _bit_rows(codes, group, first_word, self.values.shape[1])
        tables = (self.categories, self.values, points)
        return _pairs(bits, first_word, levels, *tables, self.min_group, remaining, self.correlations)


@kernel
def _totals(codes: Array, points: Array) -> Array:
    totals = np.zeros(len(codes))
    for person in range(len(codes)):
        for item in range(codes.shape[1]):
            totals[person] += points[item, codes[person, item]]
    return totals


@kernel
def _bit_rows(codes: Array, group: Array, first_word: Array, width: int) -> Array:
    words = np.zeros((first_word[-1], codes.shape[1], width), np.uint64)
    place = first_word * 64
    for person in range(len(codes)):
        word, bit = divmod(place[group[person]], 64)
        place[group[person]] += 1
        for item in range(codes.shape[1]):
            if codes[person, item] >= 0:
                words[word, item, codes[person, item]] |= np.uint64(1) << np.uint64(bit)
    return np.ascontiguousarray(words.transpose(1, 2, 0))


@inlined
def _add(sums: Array, group: int, count: float, x: float, y: float) -> None:
    sums[group, 0] += count
    sums[group, 1] += count * x
    sums[group, 2] += count * y
    sums[group, 3] += count * x * y
    sums[group, 4] += count * x * x
    sums[group, 5] += count * y * y


@inlined
def _pooled(sums: Array, total: float, min_group: int, correlation: bool) -> float:
    """The mean covariance within groups. A small group joins the next higher one, or at the top the last one."""
    n = x = y = xy = xx = yy = covariance = first = second = 0.0
    left = total
    for group in range(len(sums)):
        n, x, y = n + sums[group, 0], x + sums[group, 1], y + sums[group, 2]
        xy, xx, yy = xy + sums[group, 3], xx + sums[group, 4], yy + sums[group, 5]
        left -= sums[group, 0]
        if n > 0 and (left == 0 or n >= min_group and left >= min_group):
            covariance, first, second = covariance + xy - x * y / n, first + xx - x * x / n, second + yy - y * y / n
            n = x = y = xy = xx = yy = 0.0
    if correlation:
        return covariance / np.sqrt(first * second) if min(first, second) > 1e-9 else 0.0
    return covariance / total


@kernel
def _pairs(
    bits: Array,
    first_word: Array,
    levels: Array,
    categories: Array,
    values: Array,
    points: Array,
    min_group: int,
    remaining: bool,
    correlation: bool,
) -> tuple[Array, Array]:
    items = len(categories)
    matrix, counts = np.full((items, items), np.nan), np.zeros((items, items), np.int64)
    by_total, by_rest = np.zeros((int(levels[-1]) + 2, 6)), np.zeros((int(levels[-1]) + 2, 6))
    running = np.zeros(first_word[-1] + 1, np.int64)
    for i in range(items):
        for j in range(i):
            by_total[:], by_rest[:], total = 0, 0, 0
            for a in range(categories[i]):
                for b in range(categories[j]):
                    for word in range(first_word[-1]):
                        running[word + 1] = running[word] + count_bits(bits[i, a, word] & bits[j, b, word])
                    total += running[-1]
                    for group in range(len(levels) if running[-1] else 0):
                        count = running[first_word[group + 1]] - running[first_word[group]]
                        if count:
                            level, x, y = levels[group] - 1e-7, values[i, a], values[j, b]
                            _add(by_total, int(np.ceil(level)), count, x, y)
                            _add(by_rest, int(np.ceil(level - points[i, a] - points[j, b])), count, x, y)
            if total:
                value = _pooled(by_total, total, min_group, correlation)
                value = (value + _pooled(by_rest, total, min_group, correlation)) / 2 if remaining else value
                matrix[i, j] = matrix[j, i] = value
                counts[i, j] = counts[j, i] = total
    return matrix, counts
