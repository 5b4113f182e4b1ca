import subprocess
import sys

import openpyxl
import pandas as pd
import pytest
from conftest import ROOT, SMALL_BLUEPRINT, SMALL_POOL

import assembler
from assembler.files.responses import read_responses
from assembler.files.tables import read_table, write_table

SEMICOLONS = SMALL_POOL.replace("A;B", '"A+B"').replace(",", ";").replace(".", ",").replace("+", ";")
SAVED = {
    "decimal comma": SEMICOLONS.encode(),
    "sep line": ("sep=;\n" + SEMICOLONS).encode(),
    "tabs in UTF-16": SMALL_POOL.replace(",", "\t").encode("utf-16"),
    "mark and CRLF": SMALL_POOL.replace("\n", "\r\n").encode("utf-8-sig"),
    "title in cp1252": ("Prüfung für Mathe\nItem\n\n" + SMALL_POOL).encode("cp1252"),
    "blank and total rows": (SMALL_POOL.replace("I3", ",,,,,\n\nI3") + "Total,,,,,200\n\nSaved on Monday\n").encode(),
    "case and spaces": SMALL_POOL.replace("id,abilities", " ID , Abilities").replace("I1,", "I1\u00a0, ").encode(),
}


def objective(blueprint, **given):
    return assembler.evaluate(blueprint, "I1,I4", **given).objective


@pytest.mark.parametrize("name", SAVED)
def test_a_pool_as_people_save_it(small, tmp_path, name):
    clean = objective(small())
    (tmp_path / "pool.csv").write_bytes(SAVED[name])
    assert objective(tmp_path / "blueprint.toml") == clean


def test_the_sheet_with_the_pool_is_found_or_asked_for(small, tmp_path):
    clean, frame = objective(small()), pd.read_csv(tmp_path / "pool.csv")
    for file, second in (("one.xlsx", pd.DataFrame({"read me": ["hello"]})), ("two.xlsx", frame.head(1))):
        with pd.ExcelWriter(tmp_path / file) as workbook:
            second.to_excel(workbook, sheet_name="Other", index=False)
            frame.to_excel(workbook, sheet_name="Items", index=False, startrow=2, startcol=1)
    assert (
        objective(small(), pool=tmp_path / "one.xlsx") == objective(small(), pool=f"{tmp_path}/two.xlsx#Items") == clean
    )
    with pytest.raises(assembler.InputError, match="several sheets"):
        objective(small(), pool=tmp_path / "two.xlsx")


def test_a_thousands_separator_is_not_guessed(small):
    with pytest.raises(assembler.InputError, match=r"row 3 .*'1,250' may hold a thousands separator"):
        assembler.assemble(small("[[rule]]\nsum = 'time'", pool=SMALL_POOL.replace(",40", ',"1,250"')))


def test_q_matrix_renamed_columns_dino_and_tables_agree(small):
    renamed = "code,A,B,lucky,slip,gate\nI1,1,0,0.1,0.1,\nI4,1,1,0.2,0.1,or\n"
    listed = "id,abilities,probs\nI1,A,.9|.1;.1|.9\nI4,A;B,.2;.9;.9;.9\n"
    assert objective(small("[columns]\nid = 'code'\nguess = 'lucky'", pool=renamed)) == pytest.approx(
        objective(small(pool=listed))
    )


def test_a_table_of_profiles_equals_its_network(small, tmp_path):
    (tmp_path / "profiles.csv").write_text("B,A,probability\n0,0,.28\n1,0,.12\n0,1,.18\n1,1,.42\n")
    assert objective(small(), model=tmp_path / "profiles.csv") == pytest.approx(objective(small()))


@pytest.mark.parametrize("kind", ["bif", "xmlbif", "net", "xdsl"])
def test_network_files(small, tmp_path, kind):
    clean = objective(small())
    assembler.to_pgmpy(assembler.read_model(tmp_path / "model.toml")).save(
        str(tmp_path / f"model.{kind}"), filetype=kind
    )
    assert objective(small(blueprint=SMALL_BLUEPRINT.replace("model.toml", f"model.{kind}"))) == pytest.approx(clean)


def test_yes_before_no_is_put_in_order(small, tmp_path):
    (tmp_path / "model.bif").write_text(
        "network n {\n}\nvariable A {\n type discrete [ 2 ] { yes, no };\n}\n"
        "variable B {\n type discrete [ 2 ] { yes, no };\n}\n"
        "probability ( A ) {\n table 0.6, 0.4;\n}\nprobability ( B | A ) {\n (yes) 0.7, 0.3;\n (no) 0.3, 0.7;\n}\n"
    )
    assert objective(small(), model=tmp_path / "model.bif") == pytest.approx(objective(small()))


def test_three_decimals_are_renormalised():
    model = assembler.read_model({"abilities": {"A": {"states": ["a", "b", "c"], "probs": [0.333, 0.333, 0.333]}}})
    assert model.nodes[0].table == pytest.approx([1 / 3] * 3)


def test_formulas_are_written_as_text_and_read_back(tmp_path):
    write_table(tmp_path / "t.csv", ["id", "x"], [["=1+1", "-0.5"], ["007", "@a"]])
    assert (tmp_path / "t.csv").read_text() == "id,x\n'=1+1,-0.5\n007,'@a\n"
    assert read_table(tmp_path / "t.csv", ["id"])["id"].cells.tolist() == ["=1+1", "007"]


def test_output_never_replaces_an_input(small, tmp_path):
    (tmp_path / "forms.csv").write_text("id\nI1\nI4\n")
    with pytest.raises(assembler.InputError, match="an input of the run"):
        assembler.evaluate(small(), form=tmp_path / "forms.csv", out=tmp_path)
    assert (tmp_path / "forms.csv").read_text() == "id\nI1\nI4\n"


def test_names_and_a_total_are_no_items():
    scores = pd.DataFrame({f"I{at}": [0, 1, at % 2] for at in range(6)})
    read = read_responses(scores.assign(Name=list("abc"), Total=scores.sum(axis=1)))
    assert read.items == list(scores) and len(read.notes) == 2


def test_a_damaged_form_number_makes_no_new_form(small):
    with pytest.raises(assembler.InputError, match="'#REF!' is not a number"):
        assembler.evaluate(small(), form=pd.DataFrame({"form": ["#REF!", 1], "id": ["I1", "I2"]}))


def test_a_full_disk_spoils_no_earlier_output(small, tmp_path):
    assembler.assemble(small(), out=tmp_path / "out")
    before = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    line = f'ulimit -f 8; "{sys.executable}" -B "{ROOT}/cli.py" assemble blueprint.toml --set length=3 --out out'
    done = subprocess.run(["bash", "-c", line], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "cannot write here" in done.stderr
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def valid(pool, items, **keys):
    return assembler.evaluate({"objective": {"kind": "none"}, **keys}, items, pool=pd.DataFrame(pool))


def test_codes_that_are_equal_as_numbers_stay_apart():
    pool = {"id": list("xyz"), "standard": ["1.1", "1.10", "1.2"]}
    assert not valid(pool, "x", rule=[{"count": "standard == '1.10'", "min": 1}]).valid
    assert valid(pool, "x,y,z", rule=[{"count": True, "per": "standard", "max": 1}]).valid


def test_dates_compare_in_one_spelling_only():
    rule = [{"exclude": "used >= '2025-06-01'"}]
    assert not valid({"id": list("xy"), "used": ["2023-12-01", "2026-01-02"]}, "y", rule=rule).valid
    with pytest.raises(assembler.InputError, match="01.12.2023.*Write dates"):
        valid({"id": list("xy"), "used": ["01.12.2023", "02.01.2026"]}, "y", rule=rule)


def test_history_keeps_its_own_positions(tmp_path):
    (tmp_path / "old.csv").write_text("form,position,id\n1,4,y\n1,3,x\n")
    result = valid({"id": list("xy")}, "x,y", history={"last": str(tmp_path / "old.csv")})
    assert [cells[-1] for cells in result.attributes.values()] == ["3", "4"]


def test_slips_of_the_pen_are_named():
    assert "'b'" in valid({"id": list("xy"), "key": list("AB")}, "y", rule=[{"exclude": "key in ['A', 'b']"}]).notes[0]
    for second in ("A,B", "a"):
        with pytest.raises(assembler.InputError, match="an ability of its own"):
            valid({"id": list("xy"), "abilities": ["A", second], "guess": 0.1, "slip": 0.1}, "x")


def test_score_keeps_examinees_ids_and_misses_no_item():
    pool = pd.DataFrame({"id": ["007", "x"], "a": 1, "b": 0})
    answers = pd.DataFrame({"Student": [1002, 1001], "007": [0, 1], "x": [1, 1]})
    assert assembler.score(pool, answers).to_frame().index.tolist() == ["1002", "1001"]
    with pytest.raises(assembler.InputError, match="'7' may be the item '007'"):
        assembler.score(pool, answers.rename(columns={"007": "7"}))


def test_a_mean_parameter_leaves_out_unscored_items_that_lack_it():
    pool = {"id": list("xyz"), "a": [1, 1, None], "b": [1, 2, None]}
    assert valid(pool, "x,y,z", unscored="id == 'z'", rule=[{"mean": "b"}]).forms[0].rules[0].value == 1.5


def test_a_repeated_header_is_dropped_however_it_is_padded(tmp_path):
    (tmp_path / "pool.csv").write_text("id,domain\ni1,x\nid,domain,\ni2,y\nid ,domain\nitem 3,\nitem 4,\n")
    assert assembler.read_pool(tmp_path / "pool.csv").ids == ["i1", "i2", "item 3", "item 4"]


def test_decimal_commas_come_out_as_points(tmp_path):
    (tmp_path / "pool.csv").write_text("id;a;b;note\nI1;1,162;-0,5;x,y\n")
    result = assembler.assemble({"length": 1, "objective": {"kind": "none"}}, tmp_path / "pool.csv", out=tmp_path)
    assert result.attributes["I1"] == ["1.162", "-0.5", "x,y"]
    assert (1, "I1", 1.162, -0.5, "x,y") in openpyxl.load_workbook(tmp_path / "report.xlsx")["Form 1"].values
