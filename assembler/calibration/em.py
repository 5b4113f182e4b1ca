"""Accelerated EM over discrete latent classes. DETECT's null model and `calibrate` both fit with it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from assembler.arrays import Array
from assembler.budget import Budget, in_threads
from assembler.items.responses import MISSING

Summary = TypeVar("Summary")

_BLOCK_ENTRIES = 2**18
_THREADED_ENTRIES = 2**19
_CACHED_ENTRIES = 2**24
_MANY_CLASSES = 48
_TINY = 1e-300


class LatentModel(Protocol):
    """Tables have a row for each category of each item, and a column for each class."""

    def tables(self, parameters: Array) -> tuple[Array, Array]:
        """The category probabilities, and the classes' probabilities. Any real vector must give valid ones."""

    def maximise(self, counts: Array, sizes: Array, parameters: Array) -> Array: ...

    def log_prior(self, parameters: Array) -> float: ...


@dataclass(frozen=True, eq=False)
class Block:
    """Examinees who saw much the same items. Score 0 is the baseline, so a dichotomous item takes one column."""

    people: Array
    items: Array
    rows: Array
    """The table row of each score above 0."""
    gapped: Array
    """The items that some of these examinees lack."""
    design: Array


class Data:
    def __init__(self, scores: Array, categories: Array, classes: int, weights: Array | None = None) -> None:
        self.quick = np.float32 if classes >= _MANY_CLASSES else np.float64
        """EM's own steps need no more digits than this. What is reported is worked out with all of them."""
        self.scores, self.categories = scores, categories
        self.weights = np.ones(len(scores)) if weights is None else weights
        self.first_row = np.concatenate([[0], np.cumsum(categories)])
        self.item_of_row = np.repeat(np.arange(len(categories)), categories)
        self._threaded = len(scores) * classes >= _THREADED_ENTRIES
        seen = np.packbits(scores != MISSING, axis=1)
        booklet = np.unique(np.ascontiguousarray(seen).view(f"V{seen.shape[1]}").ravel(), return_inverse=True)[1]
        order, size = np.argsort(booklet, kind="stable"), int(np.clip(_BLOCK_ENTRIES // classes, 32, 8192))
        cuts = [0]
        for edge in np.flatnonzero(np.diff(booklet[order])) + 1:
            cuts += [int(edge)] if edge - cuts[-1] >= min(size, 256) // 2 else []
        parts = (np.array_split(part, -(-len(part) // size)) for part in np.split(order, cuts[1:]))
        self.blocks = [self._block(people) for part in parts for people in part]

    def _block(self, people: Array) -> Block:
        scores = self.scores[people]
        absent = scores == MISSING
        items = np.flatnonzero(~absent.all(0))
        gapped = items[absent[:, items].any(0)]
        rows = np.setdiff1d(np.flatnonzero(np.isin(self.item_of_row, items)), self.first_row)
        owners = self.item_of_row[rows]
        columns = [
            scores[:, owners] == rows - self.first_row[owners],
            absent[:, gapped],
            np.ones((len(people), 1), bool),
        ]
        design = np.hstack(columns)
        return Block(
            people, items, rows, gapped, design.astype(self.quick) if self.scores.size < _CACHED_ENTRIES else design
        )

    def each_block(
        self,
        tables: Array,
        prior: Array,
        summarise: Callable[[Block, Array, Array], Summary],
        kind: DTypeLike = np.float64,
    ) -> Iterator[tuple[Block, Summary]]:
        """`summarise` gets a block, its posteriors as class x examinee, and each examinee's log-likelihood."""
        logs, log_prior = np.log(np.maximum(tables, _TINY)), np.log(np.maximum(prior, _TINY))
        baseline = logs[self.first_row[:-1]]
        logs -= baseline[self.item_of_row]

        def run(block: Block) -> Summary:
            effects = np.vstack([logs[block.rows], -baseline[block.gapped], baseline[block.items].sum(0) + log_prior])
            joint = effects.T.astype(kind, copy=False) @ block.design.astype(kind, copy=False).T
            top = joint.max(0)
            joint -= top
            # Far smaller terms count for nothing, and would be slow subnormal numbers.
            np.exp(np.maximum(joint, -250 if kind == np.float64 else -55, out=joint), out=joint)
            total = joint.sum(0)
            joint *= 1 / total
            return summarise(block, joint, np.log(total, dtype=float) + top)

        for start in range(0, len(self.blocks), 64):  # a few at a time, to bound the memory
            blocks = self.blocks[start : start + 64]
            yield from zip(blocks, in_threads(run, blocks) if self._threaded else map(run, blocks), strict=True)

    def expect(self, tables: Array, prior: Array, kind: DTypeLike = np.float64) -> tuple[float, Array, Array]:
        """The log-likelihood, and the expected counts of each table cell and each class."""

        def tally(block: Block, posteriors: Array, likelihoods: Array) -> tuple[float, Array]:
            weights = self.weights[block.people]
            return float(likelihoods @ weights), (block.design.T * weights.astype(kind)) @ posteriors.T

        likelihood, counts, sizes = 0.0, np.zeros(tables.shape), np.zeros(len(prior))
        for block, (own, sums) in self.each_block(tables, prior, tally, kind):
            likelihood += own
            sizes += sums[-1]
            counts[block.rows] += sums[: len(block.rows)]
            counts[self.first_row[block.items]] += sums[-1]
            counts[self.first_row[block.gapped]] -= sums[len(block.rows) : -1]
        answered = counts[self.first_row[:-1]]
        counts[self.first_row[:-1]] = np.maximum(2 * answered - np.add.reduceat(counts, self.first_row[:-1]), 0)
        return likelihood, counts, sizes


@dataclass(frozen=True, eq=False)
class Fit:
    parameters: Array
    log_likelihood: float
    log_posterior: float
    steps: int
    converged: bool


def fit(
    model: LatentModel,
    data: Data,
    start: Array,
    budget: Budget,
    tolerance: float,
    most_steps: int,
    rival: float = -np.inf,
) -> Fit:
    """SQUAREM (Varadhan and Roland, 2008): extrapolate two EM steps, and fall back on them if that does worse.

    A fit that at its present pace would not catch up with `rival` is given up.
    """
    steps = 0

    def step(parameters: Array) -> tuple[Array, float, float]:
        nonlocal steps
        steps += 1
        likelihood, counts, sizes = data.expect(*model.tables(parameters), data.quick)
        return model.maximise(counts, sizes, parameters), likelihood, likelihood + model.log_prior(parameters)

    current, longest, history = step(start)[0], 1.0, []
    while True:
        first, likelihood, value = step(current)
        history.append(value)
        converged = len(history) > 4 and value - history[-4] < tolerance
        hopeless = len(history) > 4 and value + 10 * (value - history[-4]) < rival - 0.1
        if converged or hopeless or steps >= most_steps or budget.spent():
            exact = likelihood if hopeless or data.quick == np.float64 else data.expect(*model.tables(current))[0]
            return Fit(current, exact, value + exact - likelihood, steps, converged)
        second, _, middle = step(first)
        change, bend = first - current, second - 2 * first + current
        length = float(np.clip(np.sqrt((change @ change) / max(bend @ bend, _TINY)), 1, longest))
        # The leap may leave the model's constraints, so it is judged after a step has brought it back.
        landed = step(current + 2 * length * change + length**2 * bend)[0]
        onward, _, reached = step(landed)
        if reached >= middle:
            current, longest = onward, longest * (4 if length == longest else 1)
        else:
            current, longest = second, max(1.0, length / 4)
        budget.say(f"Fitting, step {steps}: log-likelihood {likelihood:.2f}")
