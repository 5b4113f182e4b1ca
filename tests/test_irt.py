import itertools
import json
import signal
from collections import Counter

import irt_problems
import numpy as np
import pandas as pd
import pytest
from banks import large_irt_bank
from conftest import ROOT

import assembler
from assembler.blueprint.overlap import overlap_range

MIXED = pd.DataFrame(
    [
        {"id": "rasch", "model": "1PL", "b": 0.3},
        {"id": "two", "model": "2PL", "a": 1.3, "b": -0.4},
        {"id": "three", "model": "3PL", "a": 0.8, "b": 1, "c": 0.2},
        {"id": "four", "model": "4PL", "a": 2, "b": 0, "c": 0.1, "u": 0.9},
        {"id": "credit", "model": "PC", "b1": 0.5, "b2": -0.5},
        {"id": "general", "model": "GPC", "a": 0.7, "b1": -1, "b2": 0, "b3": 2},
        {"id": "graded", "model": "GR", "a": 1.6, "b1": -1, "b2": 0.2, "b3": 0.9},
    ]
)
AT_ZERO = {"kind": "information", "theta": [0]}


@pytest.fixture
def reference(shared):
    return json.loads((shared / "irt" / "reference.json").read_text())


def test_curves_equal_testdesigns(reference):
    listed = reference["item_curves"]
    rows = [
        {"ID": f"I{at}", "MODEL": item["model"]} | {f"PAR{step}": value for step, value in enumerate(item["par"], 1)}
        for at, item in enumerate(listed["items"])
    ]
    items = assembler.read_pool(pd.DataFrame(rows)).irt()
    for curve in ("information", "expected_score"):
        expected = [item[curve] for item in listed["items"]]
        np.testing.assert_allclose(getattr(items, curve)(items.points(listed["theta"])), expected, atol=1e-10, rtol=0)


def test_information_agrees_with_numerical_derivatives():
    items, theta, step = assembler.read_pool(MIXED).irt(1.7), np.linspace(-3, 3, 7)[:, None], 1e-5
    slopes = (items.probabilities(theta + step) - items.probabilities(theta - step)) / (2 * step)
    expected = (slopes**2 / items.probabilities(theta).clip(1e-300)).sum(-1)
    np.testing.assert_allclose(items.information(theta), expected, rtol=1e-5, atol=1e-9)


def test_entropy_on_a_theta_grid():
    pool = pd.DataFrame({"id": ["sharp", "blunt", "far"], "a": [2, 0.5, 2], "b": [0, 0, 3]})
    form = assembler.assemble({"length": 1, "objective": {"kind": "entropy"}}, pool).forms[0]
    chance = 1 / (1 + np.exp(-2 * np.random.default_rng(0).normal(size=400_000)))
    noise = -(chance * np.log(chance) + (1 - chance) * np.log1p(-chance)).mean()
    assert form.items == ["sharp"] and form.mutual_information == pytest.approx(np.log(2) - noise, abs=2e-3)


@pytest.mark.parametrize(
    ("item", "cells", "words"),
    [
        (2, {"c": 1.2}, r"\(three\).*outside 0..1"),
        (6, {"b2": -2}, r"\(graded\).*disordered"),
        (1, {"model": "5PL"}, r"\(two\).*unknown model '5PL'"),
        (1, {"a": np.nan, "b": np.nan}, r"\(two\).*no parameters"),
    ],
)
def test_refusals(item, cells, words):
    pool = MIXED.copy()
    pool.loc[item, list(cells)] = list(cells.values())
    with pytest.raises(assembler.InputError, match=words):
        assembler.assemble({"length": 2, "objective": AT_ZERO}, pool)


@pytest.mark.parametrize("name", ["science_maxinfo", "reading_maxinfo", "fatigue_maxinfo"])
def test_testdesigns_files_give_the_proven_optimum(reference, name):
    result = assembler.assemble(irt_problems.SINGLE[name])
    assert result.status == "optimal"
    assert result.objective == pytest.approx(reference["single_form"][name]["best_value"], abs=1e-8)


@pytest.mark.parametrize(("name", "goal"), [("pilot", 0.5), ("lsa", 5), ("diao", 0.62), ("science_target10", 0.02)])
def test_parallel_forms(shared, name, goal):
    result = assembler.assemble(irt_problems.PARALLEL[name])
    held = [item for form in result.forms for item in form.items]
    assert result.valid and result.bound <= result.objective <= goal + 1e-9 and len(held) == len(set(held))


@pytest.mark.parametrize(("changes", "forms"), [([], 1), ([{"name": "C7", "max": 5}], 10)])
def test_the_most_forms_are_proven(shared, changes, forms):
    relax = [{"name": "C34", "drop": True}, *changes]
    result = assembler.assemble(irt_problems.testdesign("science", {"kind": "none"}, forms="max", relax=relax))
    assert (len(result.forms), result.capacity_bound, result.status) == (forms, forms, "optimal")


@pytest.mark.parametrize("passages", [False, True])
def test_many_forms_of_most_information_come_near_the_bound(passages):
    blueprint, pool = large_irt_bank(5, 1500, 21, 10)
    blueprint["objective"]["kind"] = "information"
    if passages:
        pool["stimulus"] = [f"S{at // 8}" if at < 600 else "" for at in range(len(pool))]
        blueprint["rule"].append({"count": True, "per": "stimulus", "min": 4, "max": 6})
        blueprint["rule"].append({"count": True, "unit": "stimulus", "min": 2, "max": 3})
    result = assembler.assemble(blueprint, pool)
    assert result.valid and 0.98 * result.bound < result.objective <= result.bound


@pytest.mark.parametrize(("uses", "items", "forms"), [(1, 12, 3), (2, 12, 6), (1, 13, 0)])
def test_the_most_forms_when_every_item_must_be_used(uses, items, forms):
    blueprint = {"length": 4, "forms": "max", "objective": {"kind": "none"}, "reuse": {"min_uses": uses}}
    result = assembler.assemble(blueprint, pd.DataFrame({"id": [f"I{at}" for at in range(items)]}))
    assert (len(result.forms), result.status) == (forms, "optimal" if forms else "infeasible")


def test_the_most_forms_keeps_those_made_before_ctrl_c():
    def interrupt(words):
        if words.startswith("Form 257"):
            signal.raise_signal(signal.SIGINT)

    reuse = {"max_shared": 3, "max_uses": 3000}
    blueprint = {"length": 10, "forms": "max", "objective": {"kind": "none"}, "reuse": reuse}
    result = assembler.assemble(blueprint, pd.DataFrame({"id": [f"I{at}" for at in range(300)]}), progress=interrupt)
    assert result.valid and result.interrupted and len(result.forms) == 257


def test_forms_in_mass_keep_their_bands_and_overlap(shared):
    blueprint = irt_problems.science_in_mass(2100)
    result, pool = assembler.assemble(blueprint), assembler.read_pool(blueprint["pool"])
    held = np.array([np.isin(pool.ids, form.items) for form in result.forms], np.float32)
    totals = held @ pool.irt().information(np.arange(-2.0, 3)[:, None])
    assert result.valid and len(held) == 2100 and np.triu(held @ held.T, 1).max() <= 10
    assert np.abs(totals - [3, 6, 7.5, 6, 3]).max() <= 0.2 + 1e-6


@pytest.mark.parametrize("seed", range(5))
def test_overlap_by_bits(seed):
    rng = np.random.default_rng(seed)
    forms = [rng.choice(30, rng.integers(14, 25), replace=False) for _ in range(150)]
    counts = [len({*first} & {*second}) for first, second in itertools.combinations(forms, 2)]
    assert overlap_range(np.cumsum([0, *map(len, forms)]), np.concatenate(forms), 30) == (min(counts), max(counts))


def test_no_testdesign_cell_runs_and_include_forces_no_other_item(tmp_path):
    def blueprint(condition):
        rows = [["C1", "Number", "Item", "", 2, 2], ["C2", "Include", "Item", condition, "", ""]]
        frame = pd.DataFrame(rows, columns=["CONSTRAINT_ID", "TYPE", "WHAT", "CONDITION", "LB", "UB"])
        frame.to_csv(tmp_path / "rules.csv", index=False)
        return {"constraints": str(tmp_path / "rules.csv"), "objective": AT_ZERO}

    pool = MIXED.assign(STID="one")
    assert assembler.assemble(blueprint('ID %in% c("three")'), pool).forms[0].items == ["three", "graded"]
    for condition in ('system("ls")', 'ID %in% c("nine")'):
        with pytest.raises(assembler.InputError, match="rules.csv, row 3"):
            assembler.assemble(blueprint(condition), pool)


def test_the_licensure_example():
    folder = ROOT / "item_pools" / "licensure"
    result = assembler.assemble(folder / "blueprint.toml")
    pool, last_year = pd.read_csv(folder / "pool.csv", index_col="id"), pd.read_csv(folder / "forms_2026.csv")
    common, scores = {*result.forms[0].items} & {*result.forms[1].items}, []
    assert result.valid and len(common) == 10 and common <= {*last_year["id"]}
    for form in result.forms:
        held = pool.loc[form.items]
        scored = held[held["status"] != "pretest"]
        assert len(scored) == 50 and 14 <= (scored["domain"] == "Assessment").sum() <= 16
        assert (held["status"] == "retired").sum() <= 2 and set(Counter(held["key"]).values()) <= {14, 15, 16}
        floor = scored.get("c", 0)
        scores.append((floor + (1 - floor) / (1 + np.exp(-1.7 * scored["a"] * (0.4 - scored["b"])))).sum())
    assert abs(scores[0] - scores[1]) <= 0.5
