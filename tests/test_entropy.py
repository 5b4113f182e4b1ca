import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest
from banks import diagnostic_bank

import assembler


def chain(first, *steps):
    """A1 -> A2 -> .., with P(mastered) given the parent's two levels."""
    tables = {"A1": {"probs": [first]}}
    for number, probs in enumerate(steps, 2):
        tables[f"A{number}"] = {"parents": [f"A{number - 1}"], "probs": list(probs)}
    return {"abilities": tables}


def form_of(model, *items, **objective):
    pool = pd.DataFrame(
        [{"id": f"I{at}", "abilities": names, "probs": probs} for at, (names, probs) in enumerate(items)]
    )
    return assembler.evaluate({"objective": objective}, list(pool["id"]), pool=pool, model=model).forms[0]


def binary_entropy(chance):
    return -chance * math.log(chance) - (1 - chance) * math.log(1 - chance)


@pytest.mark.parametrize(
    ("step", "printed"),
    [((0.2, 0.2), (0.231, 0.179, 0.136)), ((0.3, 0.4), (0.231, 0.254, 0.211)), ((0.3, 0.9), (0.231, 0.222, 0.285))],
)
def test_table_4_1(step, printed):
    items = [("A1", ".15;.85"), ("A2", ".15;.85"), ("A1;A2", ".1;.3;.3;.9")]
    assert [form_of(chain(0.7, step), item).mutual_information for item in items] == pytest.approx(printed, abs=5e-4)


@pytest.mark.parametrize(
    ("steps", "printed"), [([(0.35, 0.65), (0.15, 0.55)], (0.31, 0.25)), ([(0.35, 0.95), (0.05, 0.75)], (0.30, 0.32))]
)
def test_table_4_3_with_the_last_probability_read_as_0_9(steps, printed):
    found = [form_of(chain(0.7, *steps), (pair, ".1;.2;.2;.9")).mutual_information for pair in ("A1;A2", "A1;A3")]
    assert found == pytest.approx(printed, abs=5e-3)


@pytest.mark.parametrize("seed", range(10))
def test_theorems_3_2_and_3_3(seed):
    first, low, high, right = np.random.default_rng(seed).uniform(0.05, 0.95, 4).tolist()
    model, second = chain(first, (low, high), (0.2, 0.7)), (1 - first) * low + first * high
    single = [form_of(model, (name, f"{1 - right};{right}")).mutual_information for name in ("A1", "A2")]
    assert (single[0] >= single[1]) == (binary_entropy(first) >= binary_entropy(second))
    paired = [
        form_of(model, (pair, f"{1 - right};" * 3 + str(right))).mutual_information for pair in ("A1;A2", "A2;A3")
    ]
    scores = [binary_entropy(both * right + (1 - both) * (1 - right)) for both in (first * high, second * 0.7)]
    assert paired[0] - paired[1] == pytest.approx(scores[0] - scores[1], abs=1e-12)


def random_network(rng, abilities, items):
    """A pgmpy network whose nodes have two or three states, and some probabilities of 0."""
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    names = [f"A{at}" for at in range(abilities)] + [f"I{at}" for at in range(items)]
    levels = dict(zip(names, rng.choice([2, 2, 3], len(names)).tolist(), strict=True))
    network = DiscreteBayesianNetwork()
    network.add_nodes_from(names)
    for at, name in enumerate(names):
        earlier = min(at, abilities)
        parents = rng.choice(names[:earlier], min(earlier, rng.integers(1, 3)), replace=False).tolist()
        table = rng.dirichlet(np.ones(levels[name]), math.prod(levels[each] for each in parents))
        table[table < 0.08] = 0
        network.add_edges_from((parent, name) for parent in parents)
        cards = [levels[each] for each in parents]
        network.add_cpds(TabularCPD(name, levels[name], (table / table.sum(1, keepdims=True)).T, parents, cards))
    return network, names[:abilities], names[abilities:]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("seed", range(12))
def test_agrees_with_pgmpy(seed):
    from pgmpy.inference import VariableElimination

    rng = np.random.default_rng(seed)
    network, abilities, items = random_network(rng, int(rng.integers(2, 9)), 4)
    factor = VariableElimination(network).query(abilities + items, show_progress=False)
    joint = np.transpose(factor.values, [factor.variables.index(name) for name in abilities + items])
    joint = joint.reshape(*joint.shape[: len(abilities)], -1)

    def over(kept):
        table = joint.sum(tuple(at for at in range(len(abilities)) if at not in kept))
        return table.reshape(-1, table.shape[-1])

    def left(table):
        return -np.sum(table[table > 0] * np.log((table / table.sum(0).clip(1e-300))[table > 0]))

    def evaluated(**objective):
        return assembler.evaluate(
            {"objective": objective}, items, pool=pd.DataFrame({"id": items}), model=network
        ).forms[0]

    form, everything = evaluated(), over(range(len(abilities)))
    assert (form.residual_entropy, form.standard_error) == (pytest.approx(left(everything), abs=1e-10), 0)
    assert form.profile_accuracy == pytest.approx(everything.max(0).sum())
    assert sum(each.gain for each in form.gains) == pytest.approx(form.mutual_information)
    assert all(first.gain >= second.gain - 1e-12 for first, second in itertools.pairwise(form.gains))
    for at, found in enumerate(form.abilities):
        table = over([at])
        called = table[-1] > table[:-1].max(0) + 1e-14
        assert (found.accuracy, found.prior_accuracy) == pytest.approx((table.max(0).sum(), table.sum(1).max()))
        if 1e-9 < table[-1].sum() < 1 - 1e-9:
            assert found.sensitivity == pytest.approx(table[-1, called].sum() / table[-1].sum())
            assert found.specificity == pytest.approx(table[:-1, ~called].sum() / table[:-1].sum())
    partial = evaluated(abilities=[abilities[0], abilities[-1]])
    assert partial.residual_entropy == pytest.approx(left(over([0, len(abilities) - 1])), abs=1e-10)
    assert sum(each.gain for each in partial.gains) == pytest.approx(partial.mutual_information)


@pytest.mark.parametrize("focus", [40, 15, 2])
def test_forty_independent_abilities_add_up(focus):
    model = {"abilities": {f"A{at}": {"probs": [0.6]} for at in range(40)}}
    one = form_of({"abilities": {"A0": {"probs": [0.6]}}}, ("A0", ".2;.9")).residual_entropy
    form = form_of(model, *((f"A{at}", ".2;.9") for at in range(40)), abilities=[f"A{at}" for at in range(focus)])
    assert 0 < form.standard_error < 0.02 * form.residual_entropy
    assert form.residual_entropy == pytest.approx(focus * one, abs=4 * form.standard_error)


def test_gains_from_draws_track_exact_gains():
    from assembler.workflows.loading import load

    rng = np.random.default_rng(0)
    names = [f"A{at + 1}" for at in range(24)]
    pool = pd.DataFrame({"id": [f"I{at}" for at in range(300)], "guess": 0.15, "slip": rng.uniform(0.05, 0.3, 300)})
    pool["abilities"] = [";".join(rng.choice(names, rng.integers(1, 4), replace=False)) for _ in range(300)]
    objective = load({}, pool, chain(0.6, *[(0.3, 0.8)] * 23)).objective(1, 0)[0]
    form, others = [0, 1, 2, 3], list(range(4, 300))
    assert objective.exact_gains(form, others) is None
    exact = [objective.exact(form) - objective.exact([*form, item]) for item in others[:25]]
    assert objective.gains(form, others, 4096)[:25] == pytest.approx(exact, rel=0.06)


def test_five_of_25_is_proven():
    rng = np.random.default_rng(1)
    pool = pd.DataFrame(
        {"id": [f"I{at}" for at in range(25)], "guess": rng.uniform(0.05, 0.3, 25), "slip": rng.uniform(0.05, 0.3, 25)}
    )
    taps = [rng.choice(3, rng.integers(1, 3), replace=False) for _ in range(25)]
    pool["abilities"] = [";".join(f"A{at + 1}" for at in own) for own in taps]
    result = assembler.assemble({"length": 5}, pool, {"abilities": {f"A{at}": {"probs": [0.5]} for at in (1, 2, 3)}})
    profiles = np.array(list(itertools.product((0, 1), repeat=3)))
    right = np.array(
        [
            np.where(profiles[:, own].all(1), 1 - slip, guess)
            for own, guess, slip in zip(taps, pool.guess, pool.slip, strict=True)
        ]
    )
    joint = np.full((math.comb(25, 5), 1, 8), 1 / 8)
    for items in np.array(list(itertools.combinations(range(25), 5))).T:
        joint = np.concatenate([joint * right[items, None], joint * (1 - right[items, None])], 1)
    best = (-joint * np.log(joint / joint.sum(2, keepdims=True))).sum((1, 2)).min()
    assert (result.status, result.objective, result.bound) == ("optimal", pytest.approx(best), pytest.approx(best))


@pytest.mark.parametrize("case", ["k5-free", "k8-tight", "k10-graded", "k14-short", "k30-large", "timss11"])
def test_scores_the_reference_forms(shared, case):
    listed = json.loads((shared / "entropy" / case / "reference.json").read_text())
    for name in ("cdi_mip", "best_known"):
        result = assembler.evaluate(shared / "entropy" / case / "blueprint.toml", listed[name]["items"])
        form = result.forms[0]
        error = math.hypot(form.standard_error, listed[name]["standard_error"])
        assert result.valid and form.standard_error < 0.02 * form.residual_entropy
        assert result.prior_entropy == pytest.approx(listed["prior_entropy"], abs=0.02 if case == "k30-large" else 1e-3)
        assert form.residual_entropy == pytest.approx(listed[name]["residual_entropy"], abs=4 * error)


def test_refinement_beats_greedy_under_tight_rules_and_repeats(shared):
    blueprint = shared / "entropy" / "k8-tight" / "blueprint.toml"
    first, again = (assembler.assemble(blueprint, seed=3) for _ in range(2))
    assert first.valid and first.status == "feasible" and not first.time_limited
    assert first.objective < 0.2562 * 1.01 < assembler.assemble(blueprint, method="greedy").objective
    assert (first.forms[0].items, first.objective) == (again.forms[0].items, again.objective)


def test_three_forms_leave_less_than_greedy_ones():
    blueprint, pool, model = diagnostic_bank(3, 3, 90, 6)
    blueprint = {"length": 6, "forms": 3, "rule": blueprint["rule"][-1:]}
    refined, greedy = (assembler.assemble(blueprint, pool, model, method=method) for method in ("refined", "greedy"))
    assert refined.valid and refined.bound <= refined.objective < greedy.objective
