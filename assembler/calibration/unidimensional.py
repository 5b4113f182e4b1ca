"""A smooth, monotone, one-dimensional model: 3PL and generalised partial credit items on a grid of theta.

The log-density of theta is a quartic, which takes up skew. A free-form model would bend to absorb a second dimension.
"""

import numpy as np

from assembler.arrays import Array
from assembler.items.irt import IrtItems, logistic

THETA = np.linspace(-4.5, 4.5, 31)
_SHAPES = np.column_stack([THETA**3 - 3 * THETA, THETA**4 - 6 * THETA**2]) / [6, 24]
_SLOPE_SD, _INTERCEPT_SD, _GUESSING_SD, _SHAPE_SD = 1.0, 10.0, 1.5, 1.0
_GUESSING_LOGIT = -2.5


class Unidimensional:
    """Each item has a log slope, a guessing logit (dichotomous items only) and an intercept per step."""

    def __init__(self, categories: Array) -> None:
        self._width = int(categories.max())
        self._exists = np.arange(self._width) < categories[:, None]
        self._dichotomous = categories == 2
        self._centre = np.array([0.0, _GUESSING_LOGIT, *[0.0] * (self._width - 1)])
        self._precision = np.array([_SLOPE_SD, _GUESSING_SD, *[_INTERCEPT_SD] * (self._width - 1)]) ** -2.0

    def start(self, scores: Array) -> Array:
        counts = np.column_stack([(scores == score).sum(0) + 0.5 for score in range(self._width)])
        items = np.tile(self._centre, (len(counts), 1))
        items[:, 2:] = np.log(counts[:, 1:] / counts[:, :1]) * self._exists[:, 1:]
        return np.append(items, [0.0, 0.0])

    def _split(self, parameters: Array) -> tuple[Array, Array]:
        items = np.clip(parameters[:-2].reshape(len(self._exists), -1), -200, 200)
        items[:, 0], items[:, 1] = np.clip(items[:, 0], -5, 2.5), np.clip(items[:, 1], -12, 2)
        return items, np.clip(parameters[-2:], -5, 5)

    def _items(self, items: Array) -> IrtItems:
        intercepts = np.where(self._exists, np.column_stack([np.zeros(len(items)), items[:, 2:]]), -np.inf)
        scoring = np.broadcast_to(np.arange(self._width, dtype=float), intercepts.shape)
        guessing = logistic(items[:, 1]) * self._dichotomous
        return IrtItems(np.exp(items[:, :1]), intercepts, scoring, guessing, np.ones(len(items)), ~self._dichotomous)

    def probabilities(self, parameters: Array) -> Array:
        """Item x grid point x category."""
        return self._items(self._split(parameters)[0]).probabilities(THETA[:, None])

    @staticmethod
    def _density(shape: Array) -> Array:
        logs = _SHAPES @ shape - THETA**2 / 2
        return np.exp(logs - np.logaddexp.reduce(logs))

    def tables(self, parameters: Array) -> tuple[Array, Array]:
        return self.probabilities(parameters).transpose(0, 2, 1)[self._exists], self._density(
            self._split(parameters)[1]
        )

    def _item_priors(self, items: Array) -> Array:
        return -0.5 * (items - self._centre) ** 2 @ self._precision

    def log_prior(self, parameters: Array) -> float:
        items, shape = self._split(parameters)
        return float(self._item_priors(items).sum() - 0.5 * (shape @ shape) / _SHAPE_SD**2)

    def maximise(self, counts: Array, sizes: Array, parameters: Array) -> Array:
        """One step of Fisher scoring, shortened for the items that it would make worse."""
        items, shape = self._split(parameters)
        observed = np.zeros((*self._exists.shape, len(THETA)))
        observed[self._exists] = counts
        observed = observed.transpose(0, 2, 1)
        chances = np.maximum(self.probabilities(parameters), 1e-12)
        slopes = self._log_derivatives(items, chances)
        gradient = np.einsum("igc,igcp->ip", observed, slopes) - (items - self._centre) * self._precision
        weighted = (slopes * (observed.sum(2, keepdims=True) * chances)[..., None]).reshape(
            len(items), -1, items.shape[1]
        )
        information = weighted.transpose(0, 2, 1) @ slopes.reshape(weighted.shape) + np.diag(self._precision)
        step = np.linalg.solve(information, gradient[..., None])[..., 0]
        before = (observed * np.log(chances)).sum((1, 2)) + self._item_priors(items)
        for _ in range(6):
            trial = np.maximum(self.probabilities(np.append(items + step, shape)), 1e-12)
            worse = (observed * np.log(trial)).sum((1, 2)) + self._item_priors(items + step) < before - 1e-9
            step[worse] /= 4
            if not worse.any():
                break
        return np.append(items + step * ~worse[:, None], self._better_shape(shape, sizes))

    def _log_derivatives(self, items: Array, chances: Array) -> Array:
        """d log P / d parameter, as item x point x category x parameter."""
        slopes = np.zeros((*chances.shape, items.shape[1]))
        scores, z = np.arange(self._width), np.exp(items[:, :1]) * THETA
        slopes[..., 2:] = np.eye(self._width)[:, 1:] - chances[:, :, None, 1:]
        slopes[..., 0] = (scores - (chances @ scores)[..., None]) * z[..., None]
        two = self._dichotomous
        guessing, knowing = logistic(items[two, 1:2]), logistic(z[two] + items[two, 2:3])
        along = (1 - guessing) * knowing * (1 - knowing)
        rises = np.stack([along * z[two], (1 - knowing) * guessing * (1 - guessing), along], -1)
        slopes[two] = 0
        slopes[two, :, 0, :3], slopes[two, :, 1, :3] = -rises / chances[two, :, :1], rises / chances[two, :, 1:2]
        return slopes

    def _better_shape(self, shape: Array, sizes: Array) -> Array:
        def value(trial: Array) -> float:
            return float(sizes @ np.log(self._density(trial) + 1e-300) - 0.5 * (trial @ trial) / _SHAPE_SD**2)

        density = self._density(shape)
        centred = _SHAPES - density @ _SHAPES
        information = sizes.sum() * (centred.T * density) @ centred + np.eye(2) / _SHAPE_SD**2
        step = np.linalg.solve(information, sizes @ centred - shape / _SHAPE_SD**2)
        return next(
            (shape + step * share for share in (1, 0.3, 0.1, 0.01) if value(shape + step * share) >= value(shape)),
            shape,
        )
