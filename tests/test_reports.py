import zipfile
from xml.etree import ElementTree

import openpyxl
import pytest
from conftest import SMALL_POOL, command

import assembler

HOSTILE = ["=1+1", "<script>alert(1)</script>", "[red]x\x1b[2J", "$a^$"]
POOL = SMALL_POOL.replace("domain", "stimulus").replace(",x,", ",<b>&,")
for number, name in enumerate(HOSTILE, 1):
    POOL = POOL.replace(f"I{number}", name)


@pytest.fixture
def out(small, tmp_path):
    done = command("assemble", small(pool=POOL), "--set", "length=5", "--out", tmp_path / "out")
    assert "[red]x\\x1b[2J" in done.stdout and "\x1b" not in done.stdout
    return tmp_path / "out"


def test_users_text_stays_text(out):
    page = (out / "report.html").read_text()
    assert "<script" not in page and "<b>" not in page and "&lt;script&gt;alert(1)" in page
    cells = [cell for sheet in openpyxl.load_workbook(out / "report.xlsx") for row in sheet.rows for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
    assert set(HOSTILE) < set(assembler.evaluate(out.parent / "blueprint.toml", form=out / "forms.csv").forms[0].items)


def test_qti_keeps_the_order_the_passages_and_a_map_of_ids(out):
    assembler.export(out, out / "qti.zip")
    package = zipfile.ZipFile(out / "qti.zip")
    names = dict(line.lstrip("'").rsplit(",", 1) for line in package.read("ids.csv").decode().splitlines())
    test = ElementTree.fromstring(package.read("form1.xml"))
    listed = [each.get("identifier") for each in test.iterfind(".//{*}assessmentItemRef")]
    assert listed == [names[item] for item in assembler.read_result(out).forms[0].items]
    assert all(name.replace("-", "_").isidentifier() for name in listed) and len(set(listed)) == 5
    assert sorted(each.get("title") for each in test.iterfind(".//{*}assessmentSection")) == ["<b>&", "y"]


def test_a_whole_package_resolves_every_reference(small, tmp_path):
    result, folder = assembler.assemble(small()), tmp_path / "items"
    folder.mkdir()
    (folder / "figure one.png").write_bytes(b"picture")
    for item in result.forms[0].items:
        text = f'<assessmentItem identifier="{item}"><img src="figure%20one.png"/></assessmentItem>'
        (folder / f"q{item}.xml").write_text(text)
    assembler.export(result, tmp_path / "qti", folder)
    files = [each.get("href") for each in ElementTree.parse(tmp_path / "qti/imsmanifest.xml").iterfind(".//{*}file")]
    assert len(files) == 5 and all((tmp_path / "qti" / name.replace("%20", " ")).is_file() for name in files)
    (folder / f"q{item}.xml").unlink()
    with pytest.raises(assembler.InputError, match=f"no QTI item for {item}"):
        assembler.export(result, tmp_path / "qti", folder)


def test_a_result_can_be_made_again_from_its_audit(small, tmp_path):
    assembler.assemble(small(), seed=4, ban="I4", settings={"length": 3}, out=tmp_path / "out")
    stored = assembler.read_result(tmp_path / "out")
    assert len(stored.audit.inputs) == 3 and stored.audit.version == assembler.__version__
    assert assembler.assemble(small(), seed=stored.audit.seed, **stored.audit.options).forms == stored.forms
