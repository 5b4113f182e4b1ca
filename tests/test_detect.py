import itertools
import json
import signal

import numpy as np
import pandas as pd
import pytest
from conftest import answer
from irt_data import responses

import assembler


@pytest.mark.parametrize("name", ["timss", "read", "big5", "timss07-rus"])
def test_equals_sirt(shared, name):
    folder, booklets = shared / "detect" / name, name == "timss07-rus"
    data, reference = pd.read_csv(folder / "responses.csv"), json.loads((folder / "reference.json").read_text())
    options = {"min_group": 1, "score": "group" if booklets else None}
    if booklets:
        data = data.merge(pd.read_csv(folder / "scores.csv")[["id", "group"]])
    expected = pd.read_csv(folder / ("ccov_groups.csv" if booklets else "ccov.csv"), index_col=0)
    np.testing.assert_allclose(assembler.conditional_covariances(data, **options), expected, atol=1e-10, rtol=0)
    listed = reference["equation_19" if booklets else "confirmatory"]["by_classification"]
    found = assembler.detect(data, folder / "items.csv", list(listed), rule="paper", **options)
    for column, values in listed.items():
        values, ours = values.get("unweighted", values), found.confirmatory[column]
        assert (ours.detect, ours.ratio) == pytest.approx((values["DETECT"], values["RATIO"]), abs=1e-10)
        assert ours.assi == pytest.approx(values["ASSI"], abs=0.002 if name == "big5" else 1e-10)
    assert found.pairs_observed == expected.notna().sum().sum() // 2
    assert booklets or found.bound >= found.detect >= reference["exploratory"]["DETECT"] - 1e-10


def by_groups(x, y, score, least, correlation):
    groups = [[]]
    for value in sorted(set(score)):
        groups[-1] += np.flatnonzero(score == value).tolist()
        groups += [[]] if len(groups[-1]) >= least else []
    groups[-2:] = [groups[-2] + groups[-1]]
    pooled = sum(len(group) * np.cov(x[group], y[group], bias=True) for group in groups) / len(x)
    return pooled[0, 1] / np.sqrt(pooled[0, 0] * pooled[1, 1]) if correlation else pooled[0, 1]


@pytest.mark.parametrize(("correlations", "weighted"), list(itertools.product([False, True], repeat=2)))
def test_merged_groups_against_the_definition(correlations, weighted):
    data = responses(1, 10, 2, 0.5, 300)
    scores = data.to_numpy(float)
    points = scores / scores.max(0) if weighted else scores
    found = assembler.conditional_covariances(data, 25, correlations=correlations, weighted=weighted).to_numpy()
    for i, j in itertools.combinations(range(10), 2):
        both = (np.ceil(points.sum(1)), np.ceil(points.sum(1) - points[:, i] - points[:, j]))
        assert found[i, j] == pytest.approx(
            np.mean([by_groups(scores[:, i], scores[:, j], each, 25, correlations) for each in both])
        )


def pool_of(slopes):
    pool = pd.DataFrame(slopes, columns=[f"a{axis + 1}" for axis in range(len(slopes[0]))])
    return pool.assign(id=[f"I{at}" for at in range(len(pool))], d=np.linspace(-0.5, 0.5, len(pool)))


def test_theorems_1_and_2_give_the_signs():
    rng = np.random.default_rng(0)
    slopes, composite, sigma = rng.uniform(0, 1.5, (12, 3)), np.array([1.0, 2, 1]), np.where(np.eye(3), 1, 0.4)
    slopes[0] = composite / 2
    pool = pool_of(slopes).assign(d1=[np.nan] * 8 + [1] * 4, d2=[np.nan] * 8 + [-1] * 4, d0=[np.nan] * 10 + [0] * 2)
    pool.loc[8:, "d"] = np.nan
    found = assembler.theoretical_covariances(pool, composite, settings={"population.correlation": 0.4}).to_numpy()
    projected = slopes - np.outer(slopes @ sigma @ composite / (composite @ sigma @ composite), composite)
    upper = np.triu_indices(11, 1)
    assert (np.sign(found[1:, 1:][upper]) == np.sign((projected @ sigma @ projected.T)[1:, 1:][upper])).all()
    assert found[0, 1:] == pytest.approx(0, abs=1e-9)


def test_theory_agrees_with_simulation(tmp_path):
    pool = pool_of([[1.5, 0], [1.2, 0.2], [0, 1.4], [0.1, 2]])
    data = assembler.simulate(pool, 100_000, truth=tmp_path / "truth.csv")
    data["group"] = (pd.read_csv(tmp_path / "truth.csv", index_col=0).sum(axis=1) * 4).round().clip(-20, 20)
    found = assembler.conditional_covariances(data, score="group")
    np.testing.assert_allclose(found, assembler.theoretical_covariances(pool, [1, 1]), atol=0.002)


@pytest.mark.parametrize(("correlation", "clusters"), [(0.8027, 3), (0.8029, 2)])
def test_three_clusters_become_two_at_0_8028(correlation, clusters):
    matrix = [[1, 0.5, 0.5], [0.5, 1, correlation], [0.5, correlation, 1]]
    found = assembler.theoretical_covariances(
        pool_of(np.repeat(np.eye(3), 4, 0)), [1, 1, 1], settings={"population.correlation": matrix}
    )
    assert len(set(assembler.best_partition(found).labels)) == clusters


def every_partition(count):
    if count == 0:
        return [[]]
    return [[*labels, label] for labels in every_partition(count - 1) for label in range(max(labels, default=-1) + 2)]


@pytest.mark.parametrize("seed", range(10))
def test_both_searches_against_every_partition(seed):
    upper = np.triu(np.random.default_rng(seed).normal(size=(8, 8)), 1) * 10.0 ** (seed - 6)
    best = max(upper[np.equal.outer(labels, labels)].sum() for labels in every_partition(8))
    for method in ("ga", "relaxation"):
        found = assembler.best_partition(upper + upper.T, method, seed)
        assert found.value == pytest.approx(best) == upper[np.equal.outer(found.labels, found.labels)].sum()
        assert found.bound >= best * (1 - 1e-12)


def test_the_relaxation_proves_110_items_in_three_clusters():
    found = assembler.detect(responses(0, 110, 3, 0.7, 3000), rule="paper", search="relaxation")
    assert found.proven and found.dimensions == 3 and found.bound == pytest.approx(found.detect)


@pytest.mark.parametrize(
    ("design", "blocks"),
    [
        ((20, 1, 1, 10_000), None),
        ((40, 2, 0.9, 1000), None),
        ((45, 3, 0.8, 2000), None),
        ((45, 3, 0.9, 1000), None),
        ((40, 2, 0.6, 3000), 4),
        ((40, 1, 1, 3000), 4),
    ],
)
def test_the_calibrated_verdict(design, blocks):
    found = assembler.detect(responses(2, *design, blocks=blocks))
    assert found.dimensions == design[1] == len(set(found.partition.values()))
    assert (found.p_value <= 0.025) == (design[1] > 1)


def test_a_rerun_within_one_cluster():
    found = assembler.detect(responses(0, 30, 2, 0.4, 1500), only="cluster == 1")
    assert found.dimensions == 1 and len({int(item[1:]) % 2 for item in found.partition}) == 1


def test_a_block_that_meets_no_other_is_reported():
    data = responses(0, 20, 1, 1, 1200)
    data.iloc[:600, :6] = data.iloc[600:, 6:] = np.nan
    found = assembler.detect(data)
    assert found.isolated == [list(data.columns[:6])] and found.pairs_observed == 15 + 91


def test_omitted_and_not_reached():
    data = responses(0, 6, 1, 1, 400).clip(upper=1)
    data.iloc[:50, 1] = data.iloc[50:100, 2] = data.iloc[100:150, 4:] = np.nan
    items = pd.DataFrame({"id": data.columns, "block": "one", "alternatives": [4, 4, None, 4, 4, 4]})
    found = np.array(
        assembler.detect(data.assign(s=1), items, score="s", omitted=True, rule="paper").covariances, float
    )
    scored = data.fillna({"I1": 0.25, "I2": 0})
    assert found[1, 2] == pytest.approx(np.cov(scored.I1, scored.I2, bias=True)[0, 1])
    assert found[1, 5] == pytest.approx(np.cov(scored[["I1", "I5"]].dropna().T, bias=True)[0, 1])


def test_items_left_out_still_show_how_far_an_examinee_got():
    data = responses(0, 6, 1, 1, 400).clip(upper=1).assign(s=1)
    data.iloc[:50, 4] = np.nan
    items = pd.DataFrame({"id": data.columns[:6], "block": "one"})
    found = assembler.detect(data, items, score="s", omitted=True, rule="paper", only="id != 'I5'")
    assert found.covariances[0][4] == pytest.approx(np.cov(data.I0, data.I4.fillna(0), bias=True)[0, 1])


def test_correlations_leave_the_effect_as_it_is():
    data = responses(0, 12, 2, 0.7, 600)
    plain, scaled = (assembler.detect(data, correlations=flag) for flag in (False, True))
    assert (scaled.effect, scaled.verdict) == (plain.effect, plain.verdict) and scaled.detect > 2 * plain.detect


def test_check_reads_only_the_forms_items():
    pool = pool_of([[1.4]] * 8)
    data = assembler.simulate(pool, 300).assign(I7="A")
    assert len(assembler.check({}, None, data, items=pool["id"][:7], pool=pool).partition) == 7


def test_ctrl_c_during_the_structure_check_keeps_the_form_and_says_so():
    blueprint = {"length": 8, "objective": {"kind": "none"}, "structure": {}}
    result = assembler.assemble(
        blueprint,
        pool_of([[1.4]] * 8),
        progress=lambda words: "Checking" in words and signal.raise_signal(signal.SIGINT),
    )
    assert result.forms and not result.valid and not result.structure.checks and result.interrupted


def test_constant_items_empty_rows_and_missing_codes(tmp_path):
    data = responses(0, 12, 2, 0.3, 400).assign(flat=1)
    data.iloc[0] = 9
    data.astype(int).to_csv(tmp_path / "x.csv", index_label="person")
    assert "--missing 9" in answer("detect", tmp_path / "x.csv", status=2)["error"]
    found = answer("detect", tmp_path / "x.csv", "--missing", "9", "--out", tmp_path / "out")
    assert (found["dimensions"], found["examinees"]) == (2, 399) and "flat" in found["notes"][0]
    assert (tmp_path / "out" / "report.html").read_text().count("<svg") == 2


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: data.assign(I3=0.5), "column 'I3': '0.5' is fractional"),
        (lambda data: data.assign(I3=-1), "column 'I3': '-1' is negative"),
        (lambda data: data.iloc[:, :3], "too few items"),
        (lambda data: data.head(30), "too few examinees"),
    ],
)
def test_refusals(spoil, words):
    with pytest.raises(assembler.InputError, match=words):
        assembler.detect(spoil(responses(0, 8, 1, 1, 200)))


@pytest.mark.parametrize(("name", "passes"), [("ecpe", True), ("fraction", False)])
def test_real_forms(shared, name, passes):
    folder = shared / "diagnostic" / name
    found = assembler.check({"pool": str(folder / "pool.csv")}, folder / "items.csv", folder / "responses.csv")
    assert (found.passed, found.simulated, found.exit_status) == (passes, False, int(not passes))
    assert ("negligible" in found.verdict) == passes


def planted_pool(misclassified):
    """Items that claim one domain and measure the other are the sharpest, so that assembly wants them."""
    pool = pool_of([[1.5, 0], [0, 1.5]] * 20).assign(domain=["x", "y"] * 20)
    pool.loc[misclassified, ["a1", "a2"]] = pool.loc[misclassified, ["a2", "a1"]].to_numpy() * 1.3
    return pool


@pytest.mark.parametrize("planted", [[], [18, 21]])
def test_structure_replaces_misclassified_items_and_no_others(planted):
    blueprint = {
        "length": 20,
        "population": {"correlation": 0.5},
        "objective": {"kind": "information", "theta": [0]},
        "rule": [{"count": True, "per": "domain", "min": 10}],
    }
    names, pool = [f"I{at}" for at in planted], planted_pool(planted)
    plain = assembler.assemble(blueprint, pool)
    checked = assembler.assemble(blueprint | {"structure": {"by": "domain"}}, pool)
    assert sorted(assembler.check(blueprint, plain, by="domain", pool=pool).misplaced) == names
    assert checked.valid and checked.structure.passed and checked.structure.replaced == names
    assert sorted(set(plain.forms[0].items) - set(checked.forms[0].items)) == names
    assert checked.structure.cost == pytest.approx(plain.objective - checked.objective)


def test_structure_makes_a_form_one_dimensional():
    pool = pool_of([[1.4, 0]] * 30 + [[0, 2]] * 6)
    blueprint = {"length": 20, "objective": {"kind": "information", "theta": [0]}, "structure": {}}
    result = assembler.assemble(blueprint, pool)
    assert result.valid and result.structure.replaced == [f"I{at}" for at in range(30, 36)]
