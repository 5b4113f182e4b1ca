import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from calibration import LINEAR, fitted, recovery, references
from conftest import answer
from oracle import MODEL

import assembler
from assembler.calibration.em import Data

CLIPPED = [("fraction", "ACDM"), ("timss07-7skills", "ACDM")]
TRUE = pd.DataFrame(
    {"id": [f"I{at}" for at in range(12)], "abilities": ["A", "B", "A;B"] * 4, "guess": 0.2, "slip": 0.1, "topic": "x"}
)
Q = TRUE[["id", "abilities", "topic"]]


@pytest.fixture(scope="module")
def data():
    return assembler.simulate(TRUE, 3000, model=MODEL)


def test_plain_fits_reach_the_references(shared):
    for folder, _, name, fit in references():
        found = fitted(folder, name, priors=False)
        assert found.converged
        assert found.log_likelihood > fit["log_likelihood"] - 0.05 or (folder.name, name) in CLIPPED
        if folder.name == "ecpe":
            assert found.parameters == fit["parameters"] - 9 * (name == "GDINA_linear")
            assert found.aic == pytest.approx(2 * found.parameters - 2 * fit["log_likelihood"], abs=0.1)


def test_likelihood_and_posteriors_at_the_listed_parameters(shared):
    for folder, abilities, _, fit in references():
        if folder.name == "timss07":  # its profiles are not listed
            continue
        responses = pd.read_csv(folder / "responses.csv", index_col="id")
        profiles = pd.DataFrame([list(map(int, label)) for label in fit["profile_probability"]], columns=abilities)
        tables, rows = [], []
        for item, own in fit["success"].items():
            right = np.array([own["probability"]["".join(map(str, row))] for row in profiles[own["abilities"]].values])
            tables += [1 - right, right]
            labels = map("".join, itertools.product("01", repeat=len(own["abilities"])))
            probs = ";".join(str(own["probability"].get(label, 0.5)) for label in labels)
            rows.append({"id": item, "abilities": ";".join(own["abilities"]), "probs": probs})
        prior, scores = np.array(list(fit["profile_probability"].values())), responses.fillna(-1).to_numpy(np.int8)
        likelihood = Data(scores, np.full(len(rows), 2), len(prior)).expect(np.array(tables), prior)[0]
        assert likelihood == pytest.approx(fit["log_likelihood_recomputed"], abs=1e-4)
        found = assembler.score(pd.DataFrame(rows), responses.head(10), model=profiles.assign(probability=prior))
        for person in found.examinees:
            assert person.mastery == pytest.approx(fit["posterior_mastery_first_10"][person.id], abs=2e-3)


@pytest.mark.parametrize("kind", ["dina", "acdm", "gdina"])
def test_recovery_and_coverage(kind):
    misses, errors = np.vstack([recovery(seed, kind) for seed in range(100, 110)]).T
    assert abs(misses.mean()) < 0.005 and 0.92 <= (abs(misses) < 1.96 * errors).mean() <= 0.98


def test_responses_lead_to_a_form_in_two_commands(data, tmp_path):
    data.to_csv(tmp_path / "x.csv"), Q.to_csv(tmp_path / "q.csv", index=False)
    (tmp_path / "graph.toml").write_text('[abilities.A]\n[abilities.B]\nparents = ["A"]\n')
    files = ["--items", tmp_path / "q.csv", "--model", tmp_path / "graph.toml", "--out", tmp_path / "bank"]
    assert answer("calibrate", tmp_path / "x.csv", *files)["converged"]
    assert answer("assemble", tmp_path / "bank" / "blueprint.toml")["valid"]
    assert assembler.read_model(tmp_path / "bank" / "model.toml").nodes[1].table[:, 1] == pytest.approx(
        [0.25, 0.8], abs=0.04
    )
    assert (pd.read_csv(tmp_path / "bank" / "pool.csv")["topic"] == "x").all()
    (tmp_path / "bank" / "blueprint.toml").write_text("# edited")
    assembler.calibrate(data, Q, out=tmp_path / "bank")
    assert (tmp_path / "bank" / "blueprint.toml").read_text() == "# edited"


def test_strict_prerequisites_stay_strict(shared, tmp_path):
    folder = shared / "diagnostic" / "ecpe"
    assert assembler.calibrate(folder / "responses.csv", folder / "items.csv", model=LINEAR, out=tmp_path).profiles == 4
    assert [node.table[0, 1] for node in assembler.read_model(tmp_path / "model.toml").nodes[1:]] == [0, 0]


def test_weights_count_as_repeated_rows(data):
    weights = np.arange(600) % 3
    weighted = assembler.calibrate(data[:600].assign(w=weights), Q, weights="w", priors=False)
    repeated = assembler.calibrate(data[:600].iloc[np.repeat(np.arange(600), weights)], Q, priors=False)
    assert [each.guess for each in weighted.items] == pytest.approx([each.guess for each in repeated.items], abs=1e-3)
    assert weighted.items[0].standard_errors[0][1] > 1.15 * repeated.items[0].standard_errors[0][1]


def test_dino_polytomous_items_and_levels_are_recovered():
    model = {"abilities": {"A": {"states": ["a", "b", "c"], "probs": [0.3, 0.4, 0.3]}}}
    table = [[0.8, 0.15, 0.05], [0.2, 0.6, 0.2], [0.05, 0.15, 0.8]]
    pool = Q.assign(abilities="A", probs=";".join("|".join(map(str, row)) for row in table))
    found = assembler.calibrate(assembler.simulate(pool, 4000, model=model), pool, "gdina", model)
    np.testing.assert_allclose([item.probs for item in found.items], [table] * 12, atol=0.045)
    either = assembler.calibrate(assembler.simulate(TRUE.assign(gate="or"), 4000, model=MODEL), Q, "dino").items[2]
    assert np.array(either.probs)[:, 1] == pytest.approx([0.2, 0.9, 0.9, 0.9], abs=0.03)


def test_defaults_keep_items_monotone_and_off_the_edges(data):
    thin = data.astype(float).assign(I0=1 - data["I0"], I1=np.nan)
    thin.iloc[:6, 1] = 1.0 * (data.iloc[:6][["I4", "I7", "I10"]].sum(axis=1) >= 2)
    found = assembler.calibrate(thin, Q, "gdina")
    for item in found.items:
        right = np.array(item.probs)[:, 1].reshape([2] * len(item.abilities))
        assert all((np.diff(right, axis=axis) > -1e-9).all() for axis in range(right.ndim))
    assert 0.1 < found.items[1].probs[0][1] < found.items[1].probs[1][1] < 0.9
    assert max(found.items, key=lambda item: item.rmsd).id == "I0"
    assert assembler.calibrate(thin, Q, priors=False).items[1].slip < 0.01


def test_abilities_that_nothing_tells_apart_are_named(data):
    found = assembler.calibrate(data, Q.assign(abilities=Q["abilities"].str.replace("B", "B;C")))
    assert found.indistinguishable == [["B", "C"]] and (found.profiles, found.classes) == (8, 4)
    assert [each.undetermined > 0.3 for each in found.abilities] == [False, True, True]


def test_a_fit_that_did_not_converge_says_so(data):
    assert not assembler.calibrate(data, Q, max_steps=3).converged


@pytest.mark.parametrize(
    ("items", "words"),
    [
        (Q.replace("I3", "I99"), "item 'I99' has no column"),
        (Q.replace("A;B", ""), r"\(I2\).*taps no ability"),
        (Q.assign(abilities=[f"A{at};B{at};C{at}" for at in range(12)]), "too many profiles of 36 abilities"),
    ],
)
def test_refusals_come_before_any_large_allocation(data, items, words):
    tracemalloc.start()
    with pytest.raises(assembler.InputError, match=words):
        assembler.calibrate(data[:100], items)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_theta_and_its_error_against_a_fine_integral():
    pool = pd.DataFrame({"id": list("xyz"), "a": [1, 2, 0.7], "b": [0, 1, -1]})
    found = assembler.score(pool, pd.DataFrame({"z": [1], "x": [0], "y": [np.nan]})).examinees[0]
    theta = np.linspace(-8, 8, 5001)
    density = np.exp(-(theta**2) / 2) / (1 + np.exp(theta)) / (1 + np.exp(-0.7 * (theta + 1)))
    mean = np.average(theta, weights=density)
    expected = (mean, np.sqrt(np.average((theta - mean) ** 2, weights=density)), 2)
    assert (found.theta, found.standard_error, found.answered) == pytest.approx(expected, abs=1e-6)
    with pytest.raises(assembler.InputError, match="column 'x'.*from 0 to 1"):
        assembler.score(pool, pd.DataFrame({"x": [2]}))


EXPORTS = {
    "CDM": (
        '"","item","nessskill","skillcomb","prob"\n1,X,A-C,A00,.1\n2,X,A-C,A10,.2\n3,X,A-C,A01,.3\n4,X,A-C,A11,.9\n'
        "5,Y,B,A0,.25\n6,Y,B,A1,.8\n",
        '"","class.prob","class.expfreq"\n"000",.4,4\n"100",.1,1\n"001",.2,2\n"111",.3,3\n',
    ),
    "GDINA": (
        '"","000","100","010","001","110","101","011","111"\nY,.25,.25,.8,.25,.8,.25,.8,.8\nX,.1,.2,.1,.3,.2,.9,.3,.9\n',
        '"","000","100","010","001","110","101","011","111"\n"1",.4,.1,0,.2,0,0,0,.3\n',
    ),
}


@pytest.mark.parametrize("package", EXPORTS)
def test_exports_are_matched_by_label(package, tmp_path):
    for name, text in zip(
        ("fit.csv", "classes.csv", "q.csv"), (*EXPORTS[package], ",A,B,C\nX,1,0,1\nY,0,1,0\n"), strict=True
    ):
        (tmp_path / name).write_text(text)
    assembler.convert(tmp_path / "fit.csv", tmp_path / "q.csv", tmp_path / "out", tmp_path / "classes.csv")
    assert pd.read_csv(tmp_path / "out" / "pool.csv")["probs"].tolist() == ["0.1;0.3;0.2;0.9", "0.25;0.8"]
    profiles = pd.read_csv(tmp_path / "out" / "profiles.csv")
    assert (profiles["probability"] @ profiles[["A", "B", "C"]]).tolist() == pytest.approx([0.4, 0.3, 0.5])
    assert assembler.assemble(tmp_path / "out" / "blueprint.toml").valid
    with pytest.raises(assembler.InputError, match="same order"):
        assembler.convert(tmp_path / "fit.csv", tmp_path / "q.csv", tmp_path / "other", abilities="B,C,A")


def test_another_fits_profiles_and_a_users_own_pool_are_refused(data, tmp_path):
    (tmp_path / "patt.csv").write_text(",class.prob\n00,.3\n10,.2\n01,.1\n11,.4\n")
    estimates, items = (
        pd.DataFrame({"id": ["X"], "guess": 0.1, "slip": 0.1}),
        pd.DataFrame({"id": ["X"], "abilities": "A"}),
    )
    with pytest.raises(assembler.InputError, match="profiles of 3 abilities"):
        assembler.convert(estimates, items, tmp_path, tmp_path / "patt.csv", abilities="A,B,C", kind="dina")
    assembler.convert(estimates, items, tmp_path, tmp_path / "patt.csv", abilities="A,B", kind="dina")
    with pytest.raises(assembler.InputError, match="pool.csv.*would be lost"):
        assembler.calibrate(data, Q, out=tmp_path)
