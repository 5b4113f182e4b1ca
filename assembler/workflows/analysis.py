"""One DETECT analysis of prepared responses, as `detect` and `check` both run it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from assembler.arrays import Array
from assembler.budget import Budget, CutShort
from assembler.dimensionality.covariances import Estimator
from assembler.dimensionality.genetic import Partition, genetic_search
from assembler.dimensionality.indices import by_size, detect_of_value, indices, mean_with_clusters
from assembler.dimensionality.null import Null
from assembler.dimensionality.prepared import Prepared
from assembler.dimensionality.relaxation import relaxation_search, require_relaxable
from assembler.dimensionality.verdict import LEVEL, REPLICATES, Calibrated, calibrated, paper_rule
from assembler.errors import InputError
from assembler.parallel import spread
from assembler.results import Detection, IndexValues, ItemFit
from assembler.workflows.describing import number

_CLEAR_RATIO, _QUICK_PROOF_ITEMS = 0.9, 120


@dataclass(frozen=True)
class Options:
    min_group: int = 20
    correlations: bool = False
    weighted: bool = False
    score: str | None = None
    rule: str = "calibrated"
    search: str | None = None
    tolerance: float = 0.2
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.rule not in ("calibrated", "paper"):
            raise InputError(f"unknown rule '{self.rule}'", "Use calibrated or paper.")
        if self.search not in (None, "ga", "relaxation", "both"):
            raise InputError(f"unknown search '{self.search}'", "Use ga, relaxation or both.")
        if not 1 <= self.min_group < 2**31 or not self.tolerance >= 0:
            raise InputError("min_group is below 1, or tolerance below 0", "The defaults are 20 and 0.2.")


class Analysis:
    def __init__(self, prepared: Prepared, options: Options, budget: Budget, seed: int) -> None:
        self.prepared, self.options, self.budget, self.seed = prepared, options, budget, seed
        self.items = prepared.responses.items
        if options.search in ("relaxation", "both"):
            require_relaxable(len(self.items))
        self.complete = prepared.complete
        self.estimator = Estimator(
            prepared.values, prepared.categories, options.min_group, options.correlations, options.weighted
        )

    @cached_property
    def null(self) -> Null:
        return Null.fitted(self.prepared, self.budget)

    def covariances(self, people: Array | slice = slice(None)) -> Array:
        if self.options.score is None:
            return self._given_responses(self.estimator, people)
        score = self.prepared.responses.extra[self.options.score]
        return self.estimator.by_composite(self.prepared.codes[people], score[people])[0]

    def _given_responses(self, estimator: Estimator, people: Array | slice = slice(None)) -> Array:
        codes = self.prepared.codes
        if self.complete:
            return estimator.by_observed_score(codes[people])[0]
        return estimator.by_composite(codes[people], self.null.composite(codes)[people])[0]

    @cached_property
    def matrix(self) -> Array:
        matrix = self.covariances()
        if np.isnan(matrix).all():
            raise InputError(
                "no two items were answered by one examinee", "Give a row per examinee.", self.prepared.responses.source
            )
        return matrix

    @cached_property
    def calibrated(self) -> Calibrated:
        """Always on covariances, since the lines between weak and strong effects are drawn for them."""
        estimator, null = replace(self.estimator, correlations=False), self.null
        plain = self.options.score is None and not self.options.correlations
        matrix = self.matrix if plain else self._given_responses(estimator)
        seeds = [[self.seed, 5, replicate] for replicate in range(REPLICATES)]
        jobs = [(estimator, self.complete, seeds[at::10]) for at in range(10)]
        parts: list[Array] = []

        def while_there_is_time(*job: Any) -> Array:
            if self.budget.spent():  # a verdict on part of the null would not hold its level
                raise CutShort
            return null.covariances(*job)

        scheduler = self.options.scheduler
        for part in spread(null.covariances if scheduler else while_there_is_time, jobs, scheduler):
            parts.append(part)
            self.budget.say(f"Simulating one-dimensional data: {sum(map(len, parts))} of {REPLICATES}")
            if self.budget.interrupted and scheduler:
                raise CutShort
        return calibrated(matrix, np.vstack(parts), np.random.default_rng([self.seed, 6]))

    def _maximum(self) -> Partition:
        weights, search, rng = np.nan_to_num(self.matrix), self.options.search, np.random.default_rng([self.seed, 7])
        if search == "relaxation":
            return relaxation_search(weights, rng, self.budget)
        found = genetic_search(weights, rng, self.budget, thorough=search is not None)
        clear = len(weights) <= _QUICK_PROOF_ITEMS and indices(self.matrix, found.labels).ratio >= _CLEAR_RATIO
        return (
            relaxation_search(weights, rng, self.budget, found)
            if search == "both" or search is None and clear
            else found
        )

    @property
    def _estimator_name(self) -> str:
        kind, shift = ("correlations", 1) if self.options.correlations else ("covariances", 0)
        if self.options.score is not None:
            return f"conditional {kind} given the column '{self.options.score}' (equation {19 + shift})"
        if not self.complete:
            return f"conditional {kind} given 20 groups of the estimated composite (equation {19 + shift})"
        total = "weighted total" if self.options.weighted else "total"
        return f"conditional {kind} given {total} and remaining scores (equation {21 + shift})"

    def detection(self, classifications: Mapping[str, Array]) -> Detection:
        """`classifications` gives each column's label for every item."""
        best, matrix = self._maximum(), self.matrix
        observed = ~np.isnan(matrix)
        blocks = by_size(connected_components(observed, directed=False)[1])
        found = Detection(
            rule=self.options.rule,
            estimator=self._estimator_name,
            examinees=len(self.prepared.codes),
            dimensions=None,
            partition={},
            tolerance=self.options.tolerance,
            best_partition=self._named(by_size(best.labels)),
            **indices(matrix, best.labels)._asdict(),
            bound=detect_of_value(matrix, max(best.bound, best.value)),
            proven=best.proven,
            pairs_observed=int(observed.sum()) // 2,
            isolated=[np.array(self.items)[blocks == block].tolist() for block in range(1, blocks.max() + 1)],
            confirmatory={name: IndexValues(*indices(matrix, labels)) for name, labels in classifications.items()},
            covariances=np.where(observed, matrix, None).tolist(),  # type: ignore[call-overload]
            notes=list(self.prepared.responses.notes),
            seed=self.seed,
        )
        found.bound = max(found.bound, found.detect)
        labels = self._decide(found)
        found.partition, found.verdict = self._named(labels), _in_words(found)
        found.fit = self._fit(labels)
        for block in found.isolated:
            found.notes.append(
                f"No examinee links these items to the others, so their cluster is arbitrary: {', '.join(block)}."
            )
        return found

    def _decide(self, found: Detection) -> Array:
        if self.options.rule == "paper":
            rng = np.random.default_rng([self.seed, 8])
            found.dimensions, labels, crossed = paper_rule(self.covariances, found.examinees, rng, self.budget)
            found.cross_validated = IndexValues(*crossed)
            return labels
        verdict = self.calibrated
        found.dimensions, found.p_value, found.effect = verdict.dimensions, verdict.p_value, verdict.effect
        found.statistic, found.null_statistics = verdict.statistic, verdict.null_statistics.tolist()
        if self.options.score is not None:
            found.notes.append(
                "The verdict conditions on the responses themselves, since the null cannot repeat a given score."
            )
        if self.options.correlations:
            found.notes.append("The verdict and its effect rest on covariances, and the indices on correlations.")
        if not self.null.converged:
            found.notes.append("The one-dimensional null model had not quite converged.")
        return verdict.labels

    def _named(self, labels: Array) -> dict[str, int]:
        return dict(zip(self.items, (labels + 1).tolist(), strict=True))

    def _fit(self, labels: Array) -> list[ItemFit]:
        means = 100 * mean_with_clusters(self.matrix, labels)
        own = labels[:, None] == np.arange(means.shape[1])
        nearest = np.fmax.reduce(np.where(own, np.nan, means), axis=1)
        rows = zip(self.items, labels.tolist(), means[own], nearest, strict=True)
        return [ItemFit(item, label + 1, number(within), number(other)) for item, label, within, other in rows]


def _in_words(found: Detection) -> str:
    if found.p_value is None or found.effect is None:
        if found.dimensions is None:
            return "Undecided: the two halves of the data agree too much for one dimension, and too little for several."
        return "Essentially one-dimensional." if found.dimensions == 1 else f"{found.dimensions} dimensions."
    figures = f"p = {found.p_value:.2f}, effect {found.effect:.2f}"
    if found.p_value > LEVEL:
        return f"One dimension: the clusters are no clearer than chance would make them ({figures})."
    if found.effect <= found.tolerance:
        clusters = f"{found.dimensions} clusters are clearer than chance"
        return f"Essentially one-dimensional: {clusters}, but the structure is negligible ({figures})."
    strength = "weak" if found.effect < 0.4 else "moderate" if found.effect < 1 else "strong"
    return f"{found.dimensions} dimensions, with a {strength} structure ({figures})."
