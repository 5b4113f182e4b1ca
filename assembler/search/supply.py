"""What a pool cannot do without, and what it lacks."""

import math
from dataclasses import replace

import numpy as np

from assembler.arrays import Array
from assembler.blueprint.rows import Rows
from assembler.budget import Budget
from assembler.objectives.additive import Additive
from assembler.search.averaged import Averaged
from assembler.search.formulation import Formulation

_NODES = 2000


def forced_items(rows: Rows, form: Array, budget: Budget) -> tuple[Array, bool]:
    """The items of this valid form that every valid form holds, and whether that is proven."""
    model, suspects = Formulation(rows.hard(), rows.allowed(0)), form
    while len(suspects):
        model.program.costs[model.chosen[0]] = np.isin(model.items, suspects)
        answer, forms = model.solve(budget, _NODES, 0.5)
        if forms is None or np.isin(suspects, forms[0]).all():
            return (suspects, True) if answer.status == "optimal" else (suspects[:0], False)
        suspects = np.intersect1d(suspects, forms[0])
    return suspects, True


def copies_needed(rows: Rows, budget: Budget) -> Array | None:
    """The fewest extra copies of each item that let the averaged form be met. New items like them would do the same."""
    # A rule that names items, such as include, could not be met by new ones.
    named = [each for each in rows.measures if each.logical and each.lower > 0 and not each.all_or_none]
    unlimited = rows.keeping(replace(each, weight=1.0) if each in named else each for each in rows.measures)
    averaged = Averaged(unlimited, Additive.none(rows.items, rows.forms))
    program, chosen = averaged.model.program, averaged.model.chosen[0]
    copies = program.variables(rows.items, 0, math.inf)
    program.rows([(float(rows.forms), chosen), (-1, copies)], upper=rows.uses[1])
    program.costs[copies] = 1
    values = program.relaxation(budget).values
    return None if values is None else values[copies]
