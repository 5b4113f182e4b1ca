"""Examinees' scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from assembler.arrays import Array

MISSING = -1


@dataclass(frozen=True, eq=False)
class Responses:
    items: list[str]
    examinees: Array
    scores: Array
    """Examinee x item, with `MISSING`."""
    source: str
    extra: dict[str, Array] = field(default_factory=dict)
    """Numeric columns that are no items, such as a score to condition on or a sampling weight."""
    notes: list[str] = field(default_factory=list)

    def of_items(self, kept: Array | Sequence[int]) -> "Responses":
        index = np.arange(len(self.items))[np.asarray(kept)]
        return replace(self, items=[self.items[at] for at in index], scores=self.scores[:, index])

    def of_examinees(self, kept: Array) -> "Responses":
        extra = {name: values[kept] for name, values in self.extra.items()}
        return replace(self, examinees=self.examinees[kept], scores=self.scores[kept], extra=extra)

    def noting(self, note: str) -> "Responses":
        return replace(self, notes=[*self.notes, note])

    def without_empty_rows(self) -> "Responses":
        answered = (self.scores != MISSING).any(1)
        if answered.all():
            return self
        return self.of_examinees(answered).noting(f"{(~answered).sum()} examinee(s) with no responses were left out.")
