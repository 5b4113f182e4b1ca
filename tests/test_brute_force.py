import pytest
from oracle import MODEL, Problem, disagreement

import assembler


@pytest.mark.parametrize("seed", range(80))
def test_one_diagnostic_form_is_the_proven_best(seed):
    problem = Problem(seed, kinds=["entropy"], forms=[1])
    result = assembler.assemble(problem.blueprint, problem.pool, MODEL)
    assert disagreement(problem, result) is None
    assert result.status in ("optimal", "infeasible")


@pytest.mark.parametrize("seed", range(100, 150))
def test_greedy_keeps_every_rule_and_gives_a_valid_bound(seed):
    problem = Problem(seed, kinds=["entropy"])
    assert disagreement(problem, assembler.assemble(problem.blueprint, problem.pool, MODEL, method="greedy")) is None


@pytest.mark.parametrize("seed", [*range(1000, 1200), 1271])  # GLOP cycles on the last
def test_any_objective_rules_and_number_of_forms(seed):
    problem = Problem(seed)
    method = "greedy" if seed % 5 == 0 else "refined"
    assert disagreement(problem, assembler.assemble(problem.blueprint, problem.pool, MODEL, method=method)) is None


@pytest.mark.parametrize("seed", range(200, 230))
def test_evaluate_agrees_on_any_forms(seed):
    import pandas as pd

    problem = Problem(seed, kinds=["entropy"])
    for _ in range(5):
        forms = [problem.rng.sample(range(len(problem.items)), problem.rng.randint(1, 4)) for _ in range(problem.forms)]
        table = pd.DataFrame([{"form": at, "id": f"I{item}"} for at, form in enumerate(forms, 1) for item in form])
        result = assembler.evaluate(problem.blueprint, form=table, pool=problem.pool, model=MODEL)
        violation = problem.judge(forms)
        assert result.valid == (violation is not None)
        assert violation is None or result.violation == pytest.approx(float(violation))
        assert result.objective == pytest.approx(problem.cost(forms), abs=1e-10)
