"""What a pool cannot do without, and what it lacks."""

from dataclasses import replace
from functools import reduce

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.constraints import Measure
from assembler.blueprint.rows import Forms, Rows
from assembler.budget import Budget
from assembler.objectives.additive import Additive
from assembler.search.averaged import Averaged, passage_supply
from assembler.search.formulation import Formulation

_NODES = 2000
_TIE_BREAK = 1e-5
"""With no costs to tell so many items apart, the simplex method stalls."""


def inclusions(rows: Rows) -> list[Measure]:
    """The rules that ask for certain items by name, which new items cannot help to meet."""
    return [each for each in rows.measures if each.logical and each.lower > 0 and not each.all_or_none]


def forced_items(rows: Rows, known: Forms, budget: Budget) -> tuple[Array, bool]:
    """The items that every valid form holds, and whether that is proven. `known` are some valid forms."""
    rows, suspects = rows.hard(), reduce(np.intersect1d, known)
    included = [
        each.terms.columns for each in inclusions(rows) if each.gate < 0 and each.lower >= len(each.terms.columns)
    ]
    if np.isin(suspects, np.concatenate([suspects[:0], *included])).all():
        return suspects, True
    model = Formulation(rows, rows.allowed(0))
    while len(suspects):
        model.program.costs[model.chosen[0]] = np.isin(model.items, suspects)
        answer, forms = model.solve(budget, _NODES, 0.5)
        if forms is None or np.isin(suspects, forms[0]).all():
            return (suspects, True) if answer.status == "optimal" else (suspects[:0], False)
        suspects = np.intersect1d(suspects, forms[0])
    return suspects, True


def copies_needed(rows: Rows, budget: Budget) -> Array | None:
    """The fewest extra copies of each item that let the averaged form be met. New items like them would do the same."""
    named = inclusions(rows)
    unlimited = rows.keeping(replace(each, weight=1.0) if each in named else each for each in rows.measures)
    averaged = Averaged(unlimited, Additive.none(rows.items, rows.forms))
    program, chosen = averaged.model.program, averaged.model.chosen[0]
    program.upper[chosen] = rows.uses[1] / rows.forms
    copies = program.twins(chosen, 1 - program.upper[chosen])
    for each, served, lacking in passage_supply(rows):
        passage = averaged.model.indicators[0, [each.gate]]
        added = (np.ones((1, len(each.terms.columns))), copies[each.terms.columns])
        program.rows([added, (-lacking, passage)], lower=-lacking * served / rows.forms)
    program.costs[chosen] = _TIE_BREAK * np.random.default_rng(0).random(rows.items)
    program.costs[copies] = 1 + program.costs[chosen]
    values = program.relaxation(budget).values
    return None if values is None else rows.forms * values[copies]
