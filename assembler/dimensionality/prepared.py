"""Responses made ready for DETECT."""

from dataclasses import dataclass

import numpy as np

from assembler import limits
from assembler.arrays import Array
from assembler.errors import InputError, listing
from assembler.items.responses import MISSING, Responses

LEAST_ITEMS, LEAST_EXAMINEES = 4, 50


@dataclass(frozen=True, eq=False)
class Omissions:
    """Section 5 of Zhang (2004). Within a block, a gap before the last answer is an omission; after it, not reached."""

    block: dict[str, str]
    alternatives: dict[str, float]
    """For multiple-choice items, where an omission earns 1 / alternatives. Any other earns 0."""


@dataclass(frozen=True, eq=False)
class Prepared:
    responses: Responses
    codes: Array
    """Examinee x item: the index of the score among the item's `values`, or `MISSING`."""
    values: Array
    categories: Array
    modelled: Array
    """How many of each item's categories are real scores. A last one may be the credit for an omission."""

    @property
    def complete(self) -> bool:
        return bool((self.codes != MISSING).all())

    @property
    def answers(self) -> Array:
        return np.where(self.codes < self.modelled, self.codes, np.int8(MISSING))


def _omitted(responses: Responses, omissions: Omissions) -> Array:
    answered = responses.scores != MISSING
    blocks = np.array([omissions.block.get(item, "") for item in responses.items])
    omitted = np.zeros_like(answered)
    for block in np.unique(blocks):
        own = answered[:, blocks == block]
        omitted[:, blocks == block] = ~own & np.logical_or.accumulate(own[:, ::-1], axis=1)[:, ::-1]
    return omitted


def prepare(
    responses: Responses,
    omissions: Omissions | None = None,
    least_examinees: int = LEAST_EXAMINEES,
    only: Array | None = None,
) -> Prepared:
    """`only` marks the items to analyse. The others still show how far an examinee got."""
    source, whole = responses.source, responses
    responses = responses if only is None else responses.of_items(only)
    limits.require(len(responses.items), limits.DETECT_ITEMS, "items for DETECT", "Pick some with --items.", source)
    top = responses.scores.max(0, initial=MISSING)
    constant = (top == MISSING) | (responses.scores.view(np.uint8).min(0, initial=255) == top)
    if constant.any():
        names = listing([item for item, same in zip(responses.items, constant, strict=True) if same], 20)
        responses = responses.of_items(~constant).noting(f"Left out as constant or unanswered: {names}.")
    omitted = np.zeros((1, len(responses.items)), bool)
    if omissions:
        kept = np.ix_((responses.scores != MISSING).any(1), np.isin(whole.items, responses.items))
        omitted = _omitted(whole, omissions)[kept]
    responses = responses.without_empty_rows()
    for count, least, what in (
        (len(responses.items), LEAST_ITEMS, "items that vary"),
        (len(responses.scores), least_examinees, "examinees"),
    ):
        if count < least:
            raise InputError(f"too few {what}: {count}", f"DETECT needs at least {least}.", source)
    scores = responses.scores.copy()
    credit = np.array([1 / omissions.alternatives.get(item, np.inf) if omissions else 0 for item in responses.items])
    if omissions:
        scores[omitted & (credit == 0)] = 0
    present = np.column_stack([(scores == score).any(0) for score in range(scores.max() + 1)])
    modelled, credited = present.sum(1), omitted.any(0) & (credit > 0)
    values = np.zeros((len(credit), (modelled + credited).max()))
    for item, own in enumerate(present):
        values[item, : modelled[item]] = np.flatnonzero(own)
        if not own[: modelled[item]].all():
            scores[:, item] = np.append(np.cumsum(own) - 1, MISSING)[scores[:, item]]
        if credited[item]:
            values[item, modelled[item]], scores[omitted[:, item], item] = credit[item], modelled[item]
    return Prepared(responses, np.ascontiguousarray(scores), values, modelled + credited, modelled)
