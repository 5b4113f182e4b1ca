"""How far a fitted diagnostic model can be trusted: standard errors, fit, and what the items cannot tell apart."""

import numpy as np
from scipy import linalg, sparse

from assembler.arrays import Array
from assembler.calibration.diagnostic import DiagnosticModel
from assembler.calibration.distributions import Free
from assembler.calibration.em import Data
from assembler.items.responses import MISSING

MOST_PARAMETERS = 6000
_MOST_CLASS_PARAMETERS = 1024
_UNIFORM_PRECISION = 12.0
"""What is known of any probability without data. It keeps errors finite where the data say nothing."""
_LEAST_PAIR = 30


def standard_errors(model: DiagnosticModel, data: Data, parameters: Array) -> Array | None:
    """For each cell, from the outer products of the examinees' gradients in all parameters at once.

    With sampling weights it is the sandwich estimate. None if the parameters are too many.
    """
    (items, distribution), (tables, prior) = model.split(parameters), model.tables(parameters)
    cells, moves = model.items.mixing @ items, (model.items.mixing @ model.items.simplexes.directions(items)).tocsr()
    least = max(np.sort(distribution)[::-1][:_MOST_CLASS_PARAMETERS][-1], 1e-3 / len(data.scores))
    directions = model.distribution.simplexes.directions(distribution, distribution >= least)
    class_moves = (model.distribution.slopes(distribution) @ directions).T.tocsr()
    if (count := moves.shape[1] + class_moves.shape[0]) > MOST_PARAMETERS:
        return None
    row_of = np.zeros(len(cells), np.int64)
    row_of[model.cell_of] = np.arange(len(model.cell_of))[:, None]
    item_of, members = data.item_of_row[row_of], np.zeros((len(cells), model.classes), np.float32)
    members[model.cell_of, np.arange(model.classes)] = 1
    weighted = np.ptp(data.weights) > 0
    information, spread = np.zeros((count, count)), np.zeros((count, count) if weighted else 0)
    for block, posteriors in data.each_block(tables, prior, lambda _, found, __: found):
        seen, weights = np.flatnonzero(np.isin(item_of, block.items)), data.weights[block.people]
        given = data.scores[block.people].T[item_of[seen]] == (row_of - data.first_row[item_of])[seen, None]
        used = np.union1d(moves[seen].indices, np.arange(moves.shape[1], count))
        of_items = moves[seen][:, used[used < moves.shape[1]]].T @ (
            members[seen] @ posteriors * given / cells[seen, None]
        )
        gradients = np.vstack([of_items, class_moves @ posteriors]) * np.sqrt(weights)
        information[np.ix_(used, used)] += gradients @ gradients.T
        if weighted:
            spread[np.ix_(used, used)] += (gradients * weights) @ gradients.T
    known = np.diag(np.full(count, _UNIFORM_PRECISION))
    known[: moves.shape[1], : moves.shape[1]] += (
        moves.T @ sparse.diags(model.items.imagined / cells**2) @ moves
    ).toarray()
    information += known
    information[np.diag_indices(count)] *= 1 + 1e-10  # stays positive definite whatever the rounding
    inverse = linalg.cho_solve(linalg.cho_factor(information), np.eye(count, moves.shape[1]))
    covariance = inverse.T @ (spread + known) @ inverse if weighted else inverse[: moves.shape[1]]
    return np.sqrt(np.maximum(np.asarray(moves.multiply(moves @ covariance).sum(1)).ravel(), 0))


def misfit(data: Data, tables: Array, prior: Array) -> Array:
    """Each item's root mean square difference between observed and modelled chances, over the classes."""
    counts = data.expect(tables, prior)[1]
    answers = np.add.reduceat(counts, data.first_row[:-1])
    squares = (counts / np.maximum(answers, 1e-12)[data.item_of_row] - tables) ** 2 * answers[data.item_of_row]
    return np.sqrt(np.bincount(data.item_of_row, squares.sum(1)) / answers.sum(1) / data.categories)


def residual_correlations(data: Data, tables: Array, prior: Array) -> Array:
    """Item x item: the observed correlation less the modelled one. NaN for pairs that too few examinees met."""
    points = (np.arange(len(tables)) - data.first_row[data.item_of_row])[:, None]
    means, squares = (np.add.reduceat(tables * points**power, data.first_row[:-1]) for power in (1, 2))
    centred = means - (means @ prior)[:, None]
    spread = np.sqrt(np.maximum(squares @ prior - (means @ prior) ** 2, 1e-300))
    modelled = (centred * prior) @ centred.T / np.outer(spread, spread)
    count, first, second, both = np.zeros((4, len(means), len(means)))
    for block in data.blocks:
        scores, at = data.scores[block.people][:, block.items], np.ix_(block.items, block.items)
        seen, values = (scores != MISSING).astype(float), np.maximum(scores, 0).astype(float)
        weights = data.weights[block.people, None]
        for total, left, right in (
            (count, seen, seen),
            (first, values, seen),
            (second, values**2, seen),
            (both, values, values),
        ):
            total[at] += (left * weights).T @ right
    variance = count * second - first**2
    usable = (count >= _LEAST_PAIR) & (variance > 1e-6) & (variance.T > 1e-6) & ~np.eye(len(count), dtype=bool)
    return (count * both - first * first.T) / np.sqrt(np.where(usable, variance * variance.T, np.nan)) - modelled


def undetermined(distribution: Free, probabilities: Array) -> Array:
    """For each ability, the share of examinees whose level of it no answers could settle."""
    classes, shares = distribution.of_classes(probabilities), []
    for levels in distribution.profiles.T:
        example = np.zeros(len(classes), levels.dtype)
        example[distribution.class_of] = levels
        shares.append(classes[np.unique(distribution.class_of[levels != example[distribution.class_of]])].sum())
    return np.array(shares)
