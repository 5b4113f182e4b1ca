"""DETECT, ASSI and the ratio index: equations 23, 28 and 29 of Zhang (2004)."""

from typing import NamedTuple

import numpy as np

from assembler.arrays import Array


class Indices(NamedTuple):
    detect: float
    """Multiplied by 100."""
    assi: float
    ratio: float


def indices(matrix: Array, labels: Array, all_pairs: bool = False) -> Indices:
    """Averages run over the observed pairs; with `all_pairs` the others count as 0, as in the paper."""
    first, second = np.triu_indices(len(labels), 1)
    values = matrix[first, second]
    signed = np.nan_to_num(values) * np.where(labels[first] == labels[second], 1, -1)
    pairs = max(1, len(values) if all_pairs else int((~np.isnan(values)).sum()))
    size = np.abs(signed).sum()
    return Indices(
        float(100 * signed.sum() / pairs),
        float(np.sign(signed).sum() / pairs),
        float(signed.sum() / size) if size else 0.0,
    )


def detect_of_value(matrix: Array, within: float) -> float:
    """DETECT of a partition whose pairs within clusters sum to `within`."""
    values = matrix[np.triu_indices(len(matrix), 1)]
    return float(100 * (2 * within - np.nansum(values)) / max(1, (~np.isnan(values)).sum()))


def by_size(labels: Array) -> Array:
    """The same clusters numbered from 0, largest first, and then by their first member."""
    _, first, cluster, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, -sizes)))[cluster]


def mean_with_clusters(matrix: Array, labels: Array) -> Array:
    """Item x cluster: the item's mean with the cluster's other items, or NaN where it met none."""
    members = (labels[:, None] == np.arange(labels.max() + 1)).astype(float)
    met = ~np.isnan(matrix) @ members
    return np.nan_to_num(matrix) @ members / np.where(met > 0, met, np.nan)
