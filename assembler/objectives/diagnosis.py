"""What is reported about a diagnostic form: entropy, accuracy and each item's gain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from assembler.arrays import Array
from assembler.budget import Budget
from assembler.objectives.entropy import ExpectedEntropy, Items
from assembler.objectives.examinees import Sample, every_pattern, sweep
from assembler.objectives.posterior import Evidence, Posteriors

RELATIVE_ERROR = 0.005
"""The standard error that simulation aims for, as a share of the entropy left."""

_REPORT = 3
_QUICK_WORK, _EXACT_SECONDS = 2**22, 0.15
_PILOT_WORK, _MOST_WORK, _MOST_EXAMINEES = 1e7, 3e8, 400_000


@dataclass(frozen=True)
class Diagnosis:
    residual: float
    standard_error: float
    examinees: int
    """0 when the figures are exact."""
    profile_accuracy: float
    accuracy: Array
    sensitivity: Array
    specificity: Array


def diagnose(objective: ExpectedEntropy, form: Items, budget: Budget | None = None) -> Diagnosis:
    """Exact where the score patterns can be listed in time; otherwise on examinees that no search has seen."""
    form = sorted(item for item in form if objective.tables.categories(item) > 1)
    evidence = Evidence(objective.tree(form), objective.tables, form)
    quick = objective.listable(form, _QUICK_WORK) or not form
    if quick or objective.listable(form) and not (budget and budget.spent(_EXACT_SECONDS)):
        tallies = np.sum(sweep(evidence, every_pattern(objective.tables, form), True, _tally), 0)
        return _diagnosis(objective.exact(form) if form else objective.prior, 0.0, 0, tallies)
    count = max(512, objective.affordable(form, _PILOT_WORK, 8192))
    most = max(2048, objective.affordable(form, _MOST_WORK, _MOST_EXAMINEES))
    entropies, tallies, batch = np.zeros(0), np.zeros(1), 0
    while count > 0:
        sample, batch = Sample(objective.tables, count, [objective.seed, _REPORT, batch]), batch + 1
        started = budget.elapsed if budget else 0.0
        parts = sweep(evidence, sample.scores(form, count), False, lambda *at: (objective.personal(at[0]), _tally(*at)))
        tallies = tallies + count * np.sum([tally for _, tally in parts], 0)
        separate = objective.partial and not objective.joint_focus
        each = [objective.simulated(form, sample, count, precise=True)] if separate else [part for part, _ in parts]
        entropies = np.concatenate([entropies, *each])
        needed = (entropies.std() / max(entropies.mean(), 1e-12) / RELATIVE_ERROR) ** 2
        more = min(int(min(needed, most)) - len(entropies), 50_000)
        if budget and more > 0 and budget.spent((budget.elapsed - started) * more / count):
            break
        count = more if more > 256 else 0
    error = float(entropies.std(ddof=1) / np.sqrt(len(entropies)))
    return _diagnosis(
        min(float(entropies.mean()), objective.prior), max(error, 1e-15), len(entropies), tallies / len(entropies)
    )


def _tally(found: Posteriors, weights: Array, _: slice) -> Array:
    """Per ability: right, at the top level, rightly put there, rightly put below it, and the whole profile right."""
    whole = found.mode()[1] @ weights
    rows = []
    for ability in range(len(found.tree.model.names)):
        marginal = found.marginal((ability,))
        top, likeliest_other = marginal[-1], marginal[:-1].max(0)
        called = top > likeliest_other + 1e-12
        rows.append([*(part @ weights for part in (marginal.max(0), top, top * called, (1 - top) * ~called)), whole])
    return np.array(rows)


def _diagnosis(residual: float, error: float, examinees: int, tallies: Array) -> Diagnosis:
    right, top, hits, rejections, whole = np.clip(tallies, 0, 1).T
    sensitivity, specificity = (
        np.minimum(part / np.where(base > 1e-12, base, np.nan), 1)
        for part, base in ((hits, top), (rejections, 1 - top))
    )
    return Diagnosis(residual, error, examinees, float(whole[0]), right, sensitivity, specificity)


def gains_in_order(
    objective: ExpectedEntropy, form: Items, information: float, order: Sequence[int] | None, budget: Budget
) -> list[tuple[int, float]]:
    """Each item with its gain when added: in the given order, or else always the best one next.

    Gains are exact for as long as the patterns can be listed. Simulated ones are scaled to add up to `information`.
    """
    items = sorted(item for item in form if objective.tables.categories(item) > 1)
    count = objective.affordable(items, 4e7 / max(1, len(items)), 2048)
    all_exact = objective.listable(items, _QUICK_WORK)
    chosen: list[int] = []
    gains, simulated = np.zeros(len(items)), np.zeros(len(items), bool)
    planned = None if order is None else [items.index(item) for item in order if item in items]
    for step in range(len(items)):
        count = min(count, 256) if budget.spent() else count
        listed = all_exact or 2**step <= count
        found = objective.exact_gains(chosen, items) if listed else None
        simulated[step] = found is None
        found = objective.gains(chosen, items, count) if found is None else found
        found[[items.index(item) for item in chosen]] = -np.inf
        best = int(np.argmax(found)) if planned is None else planned[step]
        chosen.append(items[best])
        gains[step] = max(0.0, found[best])
    if gains[simulated].sum() > 0:
        gains[simulated] *= max(0.0, information - gains[~simulated].sum()) / gains[simulated].sum()
    return list(zip(chosen, gains.tolist(), strict=True))
