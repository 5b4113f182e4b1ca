import collections
import copy
import itertools
import signal

import irt_problems
import pandas as pd
import pytest
from banks import large_irt_bank
from conftest import SCHOOL
from oracle import CONDITIONS, MODEL, Problem

import assembler

SCIENCE = irt_problems.SINGLE["science_maxinfo"]


def feasible(problem):
    return next(problem.valid_sets(), None) is not None


def keeping(problem, names):
    """The problem with these rules alone, in the oracle's terms."""
    kept = copy.deepcopy(problem)
    blueprint = kept.blueprint
    blueprint["rule"] = [rule for rule in blueprint["rule"] if rule["name"] in names]
    if "length" not in names:
        blueprint.pop("length"), blueprint.pop("form", None)
    for item in kept.items if "enemies" not in names else ():
        item["enemies"] = ""
    anchors = "anchors" in names and "anchors" in blueprint.get("reuse", {})
    if "reuse" not in names:
        kept.reuse_holds = lambda forms: not anchors or all(3 in form for form in forms)
    elif "anchors" in blueprint.get("reuse", {}) and not anchors:
        whole = kept.reuse_holds
        kept.reuse_holds = lambda forms: whole([(*form, 3) for form in forms])
    return kept


def infeasible_problems(count, **shape):
    problems = (Problem(seed, kinds=["none"], soft=False, **shape) for seed in itertools.count(5000))
    return itertools.islice((problem for problem in problems if not feasible(problem)), count)


def test_conflicts_are_minimal_and_relaxations_cure_them():
    for problem in infeasible_problems(60, forms=[1, 1, 2]):
        result = assembler.assemble(problem.blueprint, problem.pool, MODEL)
        assert result.status == "infeasible" and result.explanation and not feasible(keeping(problem, result.conflict))
        for name in result.conflict:
            assert feasible(keeping(problem, set(result.conflict) - {name}))
        settings = {key: value for change in result.relaxation for key, value in change.settings.items()}
        assert assembler.assemble(problem.blueprint, problem.pool, MODEL, settings=settings).valid


def test_the_relaxation_of_counts_and_sums_is_the_least():
    """In items' worth, so a sum's change is divided by the mean size of its terms."""
    for seed in range(40):
        problem = Problem(seed, kinds=["none"], forms=[1])
        rules = problem.blueprint["rule"] = [
            {"name": f"r{at}", "allow_empty": True, "count": condition, "min": bound, "max": bound}
            for at, condition in enumerate(problem.rng.sample(list(CONDITIONS), 4))
            for bound in [problem.rng.randint(0, 3)]
        ]
        rules += [{"name": "time", "sum": "time", "min": 7, "max": 7.5}] * (seed % 2)
        worth = collections.defaultdict(lambda: 1, time=problem.pool["time"].abs().mean())
        for item in problem.items:
            item["enemies"] = ""
        length = problem.blueprint["length"]
        low, high = length if isinstance(length, list) else (length, length)
        least = min(
            max(low - size, size - high, 0)
            + sum(gap / worth[rule["name"]] for rule in rules for _, gap in problem.measured(rule, form).values())
            for size in range(1, 10)
            for form in itertools.combinations(range(9), size)
        )
        asked = {rule["name"]: rule for rule in rules} | {"length": {"min": low, "max": high}}
        moved = sum(
            abs((getattr(change, end) or 0) - asked[change.name].get(end, 0)) / worth[change.name]
            for change in assembler.assemble(problem.blueprint, problem.pool, MODEL).relaxation
            for end in ("min", "max")
        )
        assert moved == pytest.approx(float(least), abs=0.01)  # ties go to a change of counts, not of length


@pytest.mark.parametrize("seed", range(7000, 7060))
def test_swap_equals_brute_force(seed):
    problem = Problem(seed, forms=[1, 2], soft=False)
    if not feasible(problem):
        assert assembler.assemble(problem.blueprint, problem.pool, MODEL).status == "infeasible"
        return
    sets = [forms for forms, _ in problem.valid_sets()]
    forms = problem.rng.choice(sets)
    *siblings, (leaving, *rest) = forms
    trials = {item: [*siblings, (*rest, item)] for item in range(len(problem.items)) if item not in forms[-1]}
    sign = -1 if problem.kind in ("information", "maximin") else 1
    expected = {f"I{item}": problem.cost(each) for item, each in trials.items() if problem.judge(each) is not None}
    table = pd.DataFrame([{"form": at, "id": f"I{item}"} for at, form in enumerate(forms, 1) for item in form])
    found = assembler.swap(problem.blueprint, None, f"{len(forms)}:I{leaving}", table, pool=problem.pool, model=MODEL)
    costs = {each.item: sign * (each.objective or 0) for each in found.candidates}
    assert costs == pytest.approx(expected) and list(costs.values()) == pytest.approx(sorted(costs.values()))
    if not expected:
        others = [each for each in sets if leaving not in each[-1]]
        assert bool(found.exchange) == bool(others)
        if others and len(forms) == 1:
            sizes = [(len({*forms[0]} - {*each[0]}), len({*each[0]} - {*forms[0]})) for each in others]
            assert max(len(found.exchange[0].removed), len(found.exchange[0].added)) == min(map(max, sizes))


def test_bank_finds_the_forced_science_item_and_why(shared):
    found = assembler.bank(SCIENCE, without="C34")
    assert (found.capacity, found.forced_items) == (1, ["SC00421"])
    assert sorted(found.forced_by["SC00421"]) == sorted(found.limited_by) == ["C18", "C19", "C7"]
    assert found.write_next[0].count >= 1


def test_bank_counts_a_large_pool_up_to_its_scarcest_kind():
    blueprint, pool = large_irt_bank(77, 10_000, 41)
    supply = {
        rule["name"]: pool.eval(rule["count"]).sum() // rule["min"] for rule in blueprint["rule"][1:] if rule["min"]
    }
    found, scarcest = assembler.bank(blueprint, pool), min(supply, key=supply.get)
    assert (found.capacity, found.capacity_bound, found.limited_by) == (supply[scarcest], supply[scarcest], [scarcest])
    assert all(scarcest in need.rules for need in found.write_next) and found.write_next


def test_bank_counts_the_items_that_passages_lack():
    """Four passages of six serve four forms that need four items of one. Each further form takes two new items."""
    pool = pd.DataFrame({"id": [f"I{at}" for at in range(24)], "stimulus": list("PQRS") * 6})
    found = assembler.bank(
        {"length": 4, "rule": [{"count": True, "per": "stimulus", "min": 4, "max": 4}]}, pool, goal=6
    )
    assert (found.capacity, sum(need.count for need in found.write_next)) == (4, 4)


def test_a_run_without_forms_spares_earlier_ones(small, tmp_path):
    assembler.assemble(small(), out=tmp_path / "out")
    before = {file.name: file.read_bytes() for file in (tmp_path / "out").iterdir()}
    assembler.assemble(small(), settings={"length": 9}, out=tmp_path / "out")
    assert before == {name: (tmp_path / "out" / name).read_bytes() for name in before}
    assert assembler.read_result(tmp_path / "out" / "no_forms").status == "infeasible"


def test_bank_interrupted_before_it_has_a_bound_keeps_its_first_form(small):
    found = assembler.bank(small(), progress=lambda words: "Bounding" in words and signal.raise_signal(signal.SIGINT))
    assert (found.capacity, found.time_limited) == (1, True)


def test_swap_never_offers_to_keep_the_struck_item(small):
    found = assembler.swap(small("reuse.anchors = \"id == 'I1'\""), "I1,I2", "I1")
    assert [change.name for change in found.result.relaxation] == ["anchors"]


def test_a_form_that_cannot_be_put_in_order_is_not_handed_out():
    pool = pd.DataFrame({"id": list("uvwx"), "key": list("AABB")})
    blueprint = {"length": 4, "order": "key", "objective": {"kind": "none"}, "sequence": {"max_run": {"key": 1}}}
    result = assembler.assemble(blueprint, pool)
    assert (result.status, result.forms, result.exit_status) == ("unknown", [], 4) and "run of key" in result.notes[-1]


def test_a_banned_forced_item_is_a_conflict(shared):
    result = assembler.assemble(SCIENCE, ban="SC00421")
    assert sorted(result.conflict) == ["C18", "C19", "C7", "ban SC00421"] and len(result.relaxation) == 1


def test_repair_changes_one_form_little_and_leaves_its_sibling(shared):
    blueprint = irt_problems.science_loosened({"kind": "information", "theta": [0]}, 2)
    before = assembler.assemble(blueprint)
    struck = before.forms[1].items[4]
    after = assembler.assemble(blueprint, start_from=before, ban=struck, max_changes=3)
    changes = assembler.compare(before, after).forms
    assert after.valid and [each.form for each in changes] == [2]
    assert struck in changes[0].removed and len(changes[0].removed) <= 3


def test_a_sweep_equals_separate_runs(small):
    found = assembler.sweep(small(), "length=1..3")
    separate = [assembler.assemble(small(), settings={"length": length}).objective for length in (1, 2, 3)]
    assert [run.objective for run in found.runs] == separate
    assert assembler.sweep(small(), shortest={"entropy": separate[2] + 1e-9}).shortest == 3
    assert assembler.sweep(small(), shortest={"entropy": 0.01}).shortest is None


def test_why_gives_the_cost_of_an_item(small):
    best = assembler.assemble(small())
    held = best.forms[0].items[0]
    for item, change in ((held, {"ban": held}), ("I5", {"lock": "I5"})):
        expected = assembler.assemble(small(), **change).objective - best.objective
        assert assembler.why(small(), item).cost == pytest.approx(expected) and expected > 0


def test_sequence_limits_runs_spreads_and_keeps_places():
    pool = pd.DataFrame({"id": [f"I{at}" for at in range(24)], "key": list("AAAAAAAAAAAABBBBBBCCCCCC")})
    pool["pretest"], pool["was"] = [1] * 4 + [0] * 20, [None] * 20 + [1, 5, 9, 24]
    sequence = {"max_run": {"key": 1}, "spread": "pretest == 1", "near": {"column": "was", "within": 1}}
    result = assembler.assemble({"length": 24, "objective": {"kind": "none"}, "sequence": sequence}, pool)
    form = pool.set_index("id").loc[result.forms[0].items].assign(place=range(1, 25))
    assert result.valid and (form["key"] != form["key"].shift()).all()
    assert form["place"][form["pretest"] == 1].diff().min() >= 4 and (form["place"] - form["was"]).abs().max() <= 1


def test_passages_stay_whole_in_a_sequence():
    result = assembler.assemble(SCHOOL, method="greedy", settings={"sequence.max_run.key": 2})
    passages = [result.attributes[item][result.attribute_names.index("stimulus")] for item in result.forms[0].items]
    runs = [name for name, _ in itertools.groupby(passages) if name]
    assert result.valid and len(runs) == len(set(runs)) == 2


def test_repair_mends_a_form_that_cannot_be_put_in_order():
    pool = pd.DataFrame({"id": list("uvwxy"), "key": list("AAABB")})
    blueprint = {"length": 4, "order": "key", "objective": {"kind": "none"}, "sequence": {"max_run": {"key": 2}}}
    result = assembler.assemble(blueprint, pool, start_from=pd.DataFrame({"id": list("uvwx")}))
    assert result.valid and {*result.forms[0].items[2:]} == {"x", "y"}
    assert "no valid forms" in assembler.why(blueprint, "y", result, pool=pool).explanation


def test_questions_about_part_of_a_set(small):
    blueprint = small("forms = 2\n[form.2]\nlength = 2")
    with pytest.raises(assembler.InputError, match="only some forms"):
        assembler.why(blueprint, "I1", items="I1,I2")
    with pytest.raises(assembler.InputError, match="no one length"):
        assembler.sweep(blueprint, shortest="entropy=1")
    assert "all the forms" in assembler.swap(blueprint, "I1,I2", "I1", ban="I3,I4,I5").notes[0]
    assert assembler.bank(blueprint, settings={"length": None}).capacity == 2
