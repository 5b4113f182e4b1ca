"""What examinees' own answers say about their abilities."""

from dataclasses import dataclass

import numpy as np

from assembler.arrays import Array
from assembler.items.tables import ItemTables
from assembler.objectives.examinees import sweep
from assembler.objectives.posterior import Evidence, Posteriors
from assembler.objectives.tree import LOG_ZERO, Tree, plan


@dataclass(frozen=True, eq=False)
class Scored:
    """Each array has a row per examinee."""

    means: Array
    deviations: Array
    """The posterior mean and standard deviation of the value given to each ability's levels."""
    profiles: Array
    certainty: Array
    entropy: Array
    impossible: Array
    """Whether the model gives the answers no chance. The profiles that break it least then stand in."""


def scored(tables: ItemTables, items: list[int], scores: Array, values: list[Array]) -> Scored:
    """`scores` is examinee x item, and `values` has a number for each level of each ability."""
    tree = Tree(tables.model, plan(tables.model, {tables.scopes[item] for item in items}))

    def summarise(found: Posteriors, *_: object) -> tuple[Array, ...]:
        moments = np.array([np.array([own, own**2]) @ found.marginal((at,)) for at, own in enumerate(values)])
        deviations = np.sqrt(np.maximum(moments[:, 1] - moments[:, 0] ** 2, 0))
        return moments[:, 0].T, deviations.T, *found.mode(), found.entropy, found.log_evidence < LOG_ZERO * 0.9

    parts = sweep(Evidence(tree, tables, items), np.ascontiguousarray(scores.T), False, summarise)
    return Scored(*map(np.concatenate, zip(*parts, strict=True)))
