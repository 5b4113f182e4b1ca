"""The one-dimensional null: a model fitted to the data, and data sets like them simulated from it."""

from dataclasses import dataclass

import numpy as np

from assembler.arrays import Array
from assembler.budget import Budget
from assembler.calibration.em import Data, fit
from assembler.calibration.unidimensional import THETA, Unidimensional
from assembler.compiled import kernel, random_state, uniform
from assembler.dimensionality.covariances import Estimator
from assembler.dimensionality.prepared import Prepared


@dataclass(frozen=True, eq=False)
class Null:
    codes: Array
    answered: Array
    chances: Array
    """Item x grid point x category."""
    prior: Array
    posteriors: Array
    converged: bool

    @classmethod
    def fitted(cls, prepared: Prepared, budget: Budget) -> "Null":
        answers = prepared.answers
        model, data = Unidimensional(prepared.modelled), Data(answers, prepared.modelled, len(THETA))
        found = fit(model, data, model.start(answers), budget, 0.05, 400)
        tables, prior = model.tables(found.parameters)
        posteriors = np.empty((len(answers), len(THETA)), np.float32)
        for block, own in data.each_block(tables, prior, lambda _, posterior, __: posterior.T):
            posteriors[block.people] = own
        return cls(
            prepared.codes, answers >= 0, model.probabilities(found.parameters), prior, posteriors, found.converged
        )

    def composite(self, codes: Array) -> Array:
        """Each examinee's expected theta."""
        logs = np.ascontiguousarray(np.log(self.chances + 1e-30).transpose(0, 2, 1), np.float32)
        return _expected_theta(codes, self.answered, logs, np.log(self.prior + 1e-30).astype(np.float32), THETA)

    def covariances(self, estimator: Estimator, complete: bool, seeds: list[list[int]]) -> Array:
        """The upper triangles of simulated data sets, each with the real missing pattern and scoring."""
        upper, cumulative, found = np.triu_indices(self.codes.shape[1], 1), self.chances.cumsum(2), []
        reached = np.ascontiguousarray(cumulative[:, :, :-1].transpose(1, 0, 2))
        for seed in seeds:
            codes = _simulate(
                self.codes, self.answered, self.posteriors, reached, random_state(np.random.default_rng(seed))
            )
            matrix = (
                estimator.by_observed_score(codes) if complete else estimator.by_composite(codes, self.composite(codes))
            )
            found.append(matrix[0][upper].astype(np.float32))
        return np.array(found)


@kernel
def _simulate(codes: Array, answered: Array, posteriors: Array, reached: Array, rng: Array) -> Array:
    """Theta comes from each examinee's own posterior, which keeps any link between ability and booklet."""
    simulated, state = codes.copy(), rng.copy()
    for person in range(len(codes)):
        point, left = 0, uniform(state) - posteriors[person, 0]
        while left > 0 and point < posteriors.shape[1] - 1:
            point += 1
            left -= posteriors[person, point]
        for item in range(codes.shape[1]):
            if answered[person, item]:
                chance, score = uniform(state) * (1 - 1e-12), 0
                for step in range(reached.shape[2]):
                    score += chance >= reached[point, item, step]
                simulated[person, item] = score
    return simulated


@kernel
def _expected_theta(codes: Array, answered: Array, logs: Array, log_prior: Array, theta: Array) -> Array:
    means, joint = np.empty(len(codes)), np.empty_like(log_prior)
    for person in range(len(codes)):
        joint[:] = log_prior
        for item in range(codes.shape[1]):
            if answered[person, item]:
                score = codes[person, item]
                for point in range(len(theta)):
                    joint[point] += logs[item, score, point]
        top, total, moment = joint.max(), 0.0, 0.0
        for point in range(len(theta)):
            if joint[point] > top - 12:
                weight = np.exp(joint[point] - top)
                total, moment = total + weight, moment + weight * theta[point]
        means[person] = moment / total
    return means
