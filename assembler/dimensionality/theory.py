"""The conditional covariances that IRT items imply: section 2 of Zhang (2004)."""

import numpy as np
from numpy.polynomial.hermite_e import hermegauss, hermevander

from assembler.arrays import Array
from assembler.errors import InputError
from assembler.items.irt import IrtItems, Population

_NODES, _TERMS = 60, 40


def _normal_quadrature() -> tuple[Array, Array]:
    nodes, weights = hermegauss(_NODES)
    return nodes, weights / weights.sum()


def _expected_scores(items: IrtItems, z: Array) -> Array:
    return items.probabilities_along(z) @ np.arange(items.intercepts.shape[1])


def total_score_direction(items: IrtItems, population: Population) -> Array:
    """The direction in which the expected total score rises fastest, on average."""
    nodes, weights = _normal_quadrature()
    sds = np.sqrt(np.einsum("id,de,ie->i", items.slopes, population.covariance, items.slopes))
    scores = _expected_scores(items, (items.slopes @ population.mean)[:, None] + sds[:, None] * nodes)
    return (scores @ (weights * nodes) / np.maximum(sds, 1e-12)) @ items.slopes  # Stein's lemma gives the mean slope


def theoretical_covariances(items: IrtItems, population: Population, composite: Array | None = None) -> Array:
    """E Cov(X_i, X_j | composite), with NaN on the diagonal.

    Given the composite, two items' logits are bivariate normal with covariance lambda (equation 8). Mehler's
    formula turns the covariance of their expected scores into a power series in that correlation.
    """
    direction = total_score_direction(items, population) if composite is None else composite
    sigma = population.covariance
    if direction.shape != (items.dimensions,) or not direction @ sigma @ direction > 0:
        raise InputError("the composite has no direction", f"Give {items.dimensions} weights, not all 0.")
    along = items.slopes @ sigma @ direction / np.sqrt(direction @ sigma @ direction)
    left = items.slopes @ sigma @ items.slopes.T - np.outer(along, along)
    sds = np.sqrt(np.maximum(np.diag(left), 0))
    correlation = np.clip(left / np.maximum(np.outer(sds, sds), 1e-12), -1, 1)
    nodes, weights = _normal_quadrature()
    basis = hermevander(nodes, _TERMS)[:, 1:] / np.sqrt(np.cumprod(np.arange(1.0, _TERMS + 1))) * weights[:, None]
    centres = (items.slopes @ population.mean)[:, None] + along[:, None] * nodes
    terms = np.stack(
        [_expected_scores(items, centre[:, None] + sds[:, None] * nodes) @ basis for centre in centres.T], 2
    )
    matrix = np.zeros_like(correlation)
    for order in reversed(range(_TERMS)):
        matrix = (matrix + (terms[:, order] * weights) @ terms[:, order].T) * correlation
    np.fill_diagonal(matrix, np.nan)
    return matrix
