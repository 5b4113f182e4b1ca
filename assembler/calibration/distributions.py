"""The distribution of the abilities while it is fitted: free, or following a graph.

Profiles that no item tells apart form one class, and the likelihood is worked out by class.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from assembler import limits
from assembler.arrays import Array
from assembler.calibration.simplexes import Simplexes
from assembler.items.abilities import AbilityModel
from assembler.items.tables import pattern_numbers

FEWER_PROFILES = "Calibrate fewer abilities at a time, or give a --model whose prerequisites rule profiles out."


def possible_profiles(model: AbilityModel) -> Array:
    """The profiles that the model's zeros allow."""
    profiles = np.zeros((1, len(model.names)), np.int16) if model.profiles is None else model.profiles
    for node in model.parents_first if model.profiles is None else []:
        *parents, own = model.family(node)
        rows = node.table.reshape(-1, node.table.shape[-1])[pattern_numbers(model, parents, profiles)]
        kept, levels = np.nonzero(rows)
        limits.require(len(kept), limits.CLASSES, "profiles", FEWER_PROFILES, model.source)
        profiles = profiles[kept]
        profiles[:, own] = levels
    limits.require(len(profiles), limits.CLASSES, "profiles", FEWER_PROFILES, model.source)
    return profiles


class Free:
    """A probability for each class. The data cannot say how it splits among its profiles, so it splits evenly."""

    def __init__(self, model: AbilityModel, profiles: Array, class_of: Array) -> None:
        self.model, self.profiles, self.class_of = model, profiles, class_of
        self.members = np.bincount(class_of)
        self.simplexes = Simplexes([len(self.members)])
        self.even = self.members / len(profiles)
        self.imagined = min(4.0, len(profiles) / 2) * self.even

    def of_profiles(self, probabilities: Array) -> Array:
        return (probabilities / self.members)[self.class_of]

    def of_classes(self, probabilities: Array) -> Array:
        return probabilities

    def counts(self, sizes: Array, probabilities: Array) -> Array:
        return sizes

    def slopes(self, probabilities: Array) -> sparse.spmatrix:
        """Class x probability: the derivatives of the class's log-probability."""
        return sparse.diags(1 / probabilities)

    def fitted(self, probabilities: Array) -> AbilityModel:
        return replace(self.model, nodes=(), profiles=self.profiles, probabilities=self.of_profiles(probabilities))


class Graph(Free):
    """A table for each ability given its parents. Entries that are 0 in the given model stay 0."""

    def __init__(self, model: AbilityModel, profiles: Array, class_of: Array) -> None:
        self.model, self.profiles, self.class_of = model, profiles, class_of
        self._first = np.cumsum([0, *(node.table.size for node in model.nodes)])
        entries = np.array([pattern_numbers(model, model.family(node), profiles) for node in model.nodes])
        self._entries, places = np.unique(entries + self._first[:-1, None], return_inverse=True)
        self._places = places.reshape(entries.shape)
        """Ability x profile: which of the probabilities is its factor."""
        widths = np.concatenate([[node.table.shape[-1]] * math.prod(node.table.shape[:-1]) for node in model.nodes])
        self.simplexes = Simplexes(np.unique(Simplexes(widths).owner[self._entries], return_counts=True)[1])
        self.even = self.simplexes.normalised(np.ones(len(self._entries)))
        self.imagined = np.full(len(self._entries), 0.5)

    def of_profiles(self, probabilities: Array) -> Array:
        return probabilities[self._places].prod(0) + 1e-300

    def of_classes(self, probabilities: Array) -> Array:
        return np.bincount(self.class_of, self.of_profiles(probabilities))

    def _within_class(self, probabilities: Array) -> Array:
        own = self.of_profiles(probabilities)
        return own / np.bincount(self.class_of, own)[self.class_of]

    def counts(self, sizes: Array, probabilities: Array) -> Array:
        expected = sizes[self.class_of] * self._within_class(probabilities)
        return np.bincount(self._places.ravel(), np.tile(expected, len(self._places)))

    def slopes(self, probabilities: Array) -> sparse.spmatrix:
        values = self._within_class(probabilities) / probabilities[self._places]
        return sparse.csr_matrix((values.ravel(), (np.tile(self.class_of, len(values)), self._places.ravel())))

    def fitted(self, probabilities: Array) -> AbilityModel:
        values = np.concatenate([node.table.ravel() for node in self.model.nodes])  # rows that cannot occur stay
        values[self._entries] = probabilities
        tables = zip(self.model.nodes, np.split(values, self._first[1:-1]), strict=True)
        return AbilityModel.from_nodes([replace(node, table=own.reshape(node.table.shape)) for node, own in tables])
