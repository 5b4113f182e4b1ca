import filecmp
import json
import signal
import subprocess
import sys

import pytest
from conftest import ROOT, SCHOOL, SMALL_MODEL, SMALL_POOL, answer, command

import assembler


def test_a_near_copy_adds_less_than_an_item_on_the_other_ability(small):
    result = answer("assemble", small(), "--ban", "I4")
    assert (result["status"], result["forms"][0]["items"]) == ("optimal", ["I1", "I3"])
    assert result["forms"][0]["rules"][0] == {"name": "length", "value": 2, "min": 2, "max": 2, "met": True}


def test_out_can_be_evaluated_again(small, tmp_path):
    made = answer("assemble", small(), "--out", tmp_path / "out")
    assert (tmp_path / "out" / "forms.csv").read_text().startswith("form,position,id,abilities")
    assert json.loads((tmp_path / "out" / "result.json").read_text())["format_version"] == 1
    for name in ("forms.csv", "result.json"):
        assert assembler.evaluate(small(), form=tmp_path / "out" / name).objective == pytest.approx(made["objective"])


def test_exit_statuses(small):
    assert "BROKEN" in command("evaluate", small(), "--items", "I1").stdout
    assert answer("evaluate", small(), "--items", "I1", status=1)["valid"] is False
    assert "I9" in answer("evaluate", small(), "--items", "I9", status=2)["error"]
    assert "--nonsense" in answer("assemble", small(), "--nonsense", status=2)["error"]
    assert answer("assemble", small(), "--set", "length=6", status=3)["status"] == "infeasible"
    late = answer("assemble", SCHOOL, "--time-limit", "0.001", status=4)
    assert (late["status"], late["time_limited"]) == ("unknown", True)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (
            {"model": SMALL_MODEL.replace("probs = [0.6]", 'parents = ["B"]\nprobs = [0.5, 0.6]')},
            ["model.toml", "A -> B -> A"],
        ),
        ({"model": SMALL_MODEL.replace("0.7", "1.7")}, ["model.toml, line 6", "'B'", "outside 0..1"]),
        ({"model": SMALL_MODEL.replace("0.3, ", "")}, ["model.toml, line 6", "2 parent pattern"]),
        ({"model": SMALL_MODEL.replace("parents", "parent")}, ["model.toml, line 5", "Did you mean 'parents'"]),
        ({"model": '[abilities.A]\nstates = ["a", "b", "c"]\nprobs = [0.3, 0.3, 0.3]'}, ["'A'", "sum to 0.9"]),
        ({"pool": SMALL_POOL.replace("I3,B", "I3,C")}, ["pool.csv, row 4 (I3), column 'abilities'", "'C'"]),
        ({"pool": SMALL_POOL.replace("I3", "I1")}, ["pool.csv, row 4", "duplicate id 'I1'", "row 2"]),
        ({"pool": SMALL_POOL.replace("0.12", "1.2")}, ["pool.csv, row 3 (I2), column 'guess'", "outside 0..1"]),
        ({"pool": SMALL_POOL.replace("0.12,0.1", ",")}, ["(I2)", "no parameters"]),
        ({"extra": "lenght = 3"}, ["blueprint.toml, line 4", "Did you mean 'length'"]),
        ({"extra": "[[rule]]\nname = 'r'\ncount = true\nmni = 1"}, ["line 7 (rule 'r')", "Did you mean 'min'"]),
        ({"extra": "[[rule]]\nname = 'r'\ncount = \"domian == 'x'\""}, ["line 4 (rule 'r')", "Did you mean 'domain'"]),
        ({"extra": "[[rule]]\ninclude = \"id in ['I1', 'I7']\""}, ["line 4", "no id 'I7'"]),
        ({"extra": "[[rule]]\ncount = \"domain == 'X'\""}, ["no item matches"]),
        ({"extra": "[[rule]]\ncount = true\nsum = 'time'"}, ["count and sum"]),
        ({"extra": "[[rule]]\nshare = true\nmin = 25"}, ["between 0 and 1"]),
        ({"extra": "[[rule]]\ncount = true\nmin = 'two'"}, ["line 6", "a number"]),
        ({"extra": "[objective]\nkind = 'entropi'"}, ["line 5", "Did you mean 'entropy'"]),
        (
            {"extra": "[[rule]]\nsum = 'time'", "pool": SMALL_POOL.replace(",40", ",")},
            ["row 3 (I2), column 'time'", "fill"],
        ),
    ],
)
def test_bad_input_names_the_place_and_a_remedy(small, files, words):
    with pytest.raises(assembler.InputError) as caught:
        assembler.assemble(small(**files))
    assert caught.value.remedy
    assert [word for word in words if word not in str(caught.value)] == []


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", ROOT / "cli.py", "--help"], capture_output=True, text=True
    )
    assert "assemble" in done.stdout
    assert [name for name in ("ortools", "pgmpy", "numba", "pandas", "numpy") if name in done.stderr] == []


def test_the_library_prints_nothing(capfd):
    assert assembler.assemble(SCHOOL).valid
    assert capfd.readouterr() == ("", "")


def test_ctrl_c_keeps_the_best_form():
    def interrupt(message):
        if message.startswith("Refining"):
            signal.raise_signal(signal.SIGINT)

    result = assembler.assemble(SCHOOL, time_limit=200, progress=interrupt)
    assert result.interrupted and result.valid and len(result.forms[0].items) == 24


def test_init_writes_a_blueprint_that_runs_and_keeps_an_existing_one(small, tmp_path):
    small()
    assembler.init(tmp_path / "pool.csv", tmp_path / "new" / "start.toml")
    result = assembler.assemble(tmp_path / "new" / "start.toml")
    assert result.valid and result.network == [("A", "B")]
    with pytest.raises(assembler.InputError, match="--force"):
        assembler.init(tmp_path / "pool.csv", tmp_path / "new" / "start.toml")


def test_the_examples_are_the_generators_output(tmp_path):
    assembler.examples(tmp_path)
    names = [str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()]
    assert filecmp.cmpfiles(tmp_path, ROOT, names, shallow=False)[1:] == ([], [])
