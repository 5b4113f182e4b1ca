"""Diagnostic assembly: `python benchmarks/entropy.py [reference] [pgmpy] [parallel] [banks]`."""

import json
import warnings

import numpy as np
from banks import diagnostic_bank
from common import SHARED, header, need_shared, peak_megabytes, row, run_parts, timed

import assembler
from assembler.budget import Budget
from assembler.objectives.examinees import Sample
from assembler.search.diagnostic import least_entropy
from assembler.search.feasible import Start
from assembler.search.formulation import Formulation
from assembler.search.refinement import Refinement
from assembler.workflows.loading import load

EXAMINEES = 200_000


class Judge:
    """Scores forms on the same fresh examinees."""

    def __init__(self, case):
        self.pool, self.objective = case.pool, case.objective(1, 0)[0]
        self.sample = Sample(self.objective.tables, EXAMINEES, [987_654_321])

    def __call__(self, form):
        items = self.pool.indices(form) if isinstance(form[0], str) else form
        return float(self.objective.simulated(sorted(items.tolist()), self.sample, EXAMINEES).mean())


def reference():
    need_shared()
    assembler.assemble(*diagnostic_bank(0, 4, 200, 12))
    header("case", "seconds", "ours", "best known", "ratio", "CDI MIP", "ADI MIP", "our greedy", "peak MB")
    for name in ("k5-free", "k8-tight", "k10-graded", "k14-short", "timss11", "k30-large"):
        blueprint, limit = SHARED / "entropy" / name / "blueprint.toml", 30 if name == "k30-large" else 10
        listed = json.loads(blueprint.with_name("reference.json").read_text())
        result, seconds = timed(lambda: assembler.assemble(blueprint, time_limit=limit))  # noqa: B023
        memory, judge = peak_megabytes(), Judge(load(blueprint))
        ours, greedy = (
            judge(result.forms[0].items),
            judge(assembler.assemble(blueprint, method="greedy").forms[0].items),
        )
        best, cdi, adi = (judge(listed[key]["items"]) for key in ("best_known", "cdi_mip", "adi_maximin_mip"))
        row(name, seconds, ours, best, ours / best, cdi, adi, greedy, round(memory))


def greedy_by_pgmpy(case, length):
    """The paper's selection, with H(X_S, X_j) from variable elimination."""
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination

    tables, ids, network = case.tables, case.pool.ids, assembler.to_pgmpy(case.tables.model)
    for item, scope, table in zip(ids, tables.scopes, tables.tables, strict=True):
        parents = [tables.model.names[at] for at in scope]
        network.add_edges_from((parent, item) for parent in parents)
        states = {name: ["0", "1"] for name in [item, *parents]}
        network.add_cpds(TabularCPD(item, 2, table.T, parents, [2] * len(parents), states))
    engine, noise, chosen = VariableElimination(network), {}, []
    for item, table in zip(ids, tables.tables, strict=True):
        parents = network.get_cpds(item).variables[1:]
        prior = engine.query(parents, show_progress=False)
        weights = np.transpose(prior.values, [prior.variables.index(name) for name in parents]).ravel()
        noise[item] = -weights @ (table * np.log(table)).sum(1)

    def gain(item):
        joint = engine.query([*chosen, item], show_progress=False).values
        return -(joint * np.log(joint)).sum() - noise[item]

    for _ in range(length):
        chosen.append(max((item for item in ids if item not in chosen), key=gain))
    return chosen


def pgmpy():
    need_shared()
    warnings.simplefilter("ignore")
    blueprint = SHARED / "entropy" / "k14-short" / "blueprint.toml"
    greedy_by_pgmpy(load(blueprint), 1)
    ours, fast = timed(lambda: assembler.assemble(blueprint, method="greedy"), 3)
    theirs, slow = timed(lambda: greedy_by_pgmpy(load(blueprint), 10))
    header("greedy on k14-short, s", "through pgmpy, s", "ratio", "same items in the same order")
    row(fast, slow, slow / fast, ours.forms[0].items == theirs)


def parallel():
    need_shared()
    blueprint = SHARED / "entropy" / "k8-tight" / "blueprint.toml"
    judge, used, in_turn = Judge(load(blueprint)), [], []
    for _ in range(5):
        items = assembler.assemble(blueprint, ban=used).forms[0].items
        used += items
        in_turn.append(judge(items))
    result, seconds = timed(lambda: assembler.assemble(blueprint, settings={"forms": 5}))
    header("worst of five forms, together", "seconds", "worst, one after another")
    row(max(judge(form.items) for form in result.forms), seconds, max(in_turn))


def long_run(case, seed, seconds):
    """Refinement from a random valid form, with no early stop."""
    rows, budget = case.rows().binding(), Budget(seconds)
    model = Formulation(rows)
    model.program.costs[model.chosen[0]] = np.random.default_rng(seed).random(rows.items)
    start = Start("optimal", model.solve(budget, gap=0.5)[1])
    return Refinement(rows, start, case.objective(1, seed), budget, seed).run(patience=10**6)[0]


def banks():
    header("bank", "10 s form", "best long run", "ratio", "greedy", "greedy + swaps", "+ OR-Tools")
    for seed in range(10):
        for name, shape in (("tight", (8, 1000, 30)), ("graded", (10, 500, 36, True))):
            bank = diagnostic_bank(seed, *shape)
            case = load(*bank)
            judge = Judge(case)
            ours = judge(assembler.assemble(*bank, time_limit=10).forms[0].items)
            best = min(judge(long_run(case, start, 9)) for start in (1, 2, 3))
            parts = [("greedy", ()), ("refined", ("swaps",)), ("refined", ("swaps", "solver"))]
            outcomes = (
                least_entropy(case.rows(), case.objective(1, 0), method, Budget(3), 0, steps=steps)
                for method, steps in parts
            )
            row(f"{name} {seed}", ours, best, ours / best, *(judge(outcome.forms[0]) for outcome in outcomes))


if __name__ == "__main__":
    run_parts(reference=reference, pgmpy=pgmpy, parallel=parallel, banks=banks)
