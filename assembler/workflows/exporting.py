"""`export`."""

import shutil
from pathlib import Path

from assembler.errors import listing
from assembler.files import qti
from assembler.files.forms import is_result, read_forms, read_result
from assembler.files.tables import read_table, write_table
from assembler.files.text import PathLike, recording_inputs, staged
from assembler.items.pool import NO_STIMULUS
from assembler.items.roles import ID_NAMES, STIMULUS_NAMES
from assembler.results import Result, Written


def export(result: PathLike | Result, out: PathLike = "qti.zip", items: PathLike | None = None) -> Written:
    """Write the forms as QTI 2.1, to a zip file or a folder. `items`, a folder of item XML, makes it whole."""
    with recording_inputs() as inputs:
        forms, (passages, unscored) = read_forms(result), _passages_and_unscored(result)
        names = qti.identifiers(item for held in forms.values() for item in held)
        files = {item: qti.ItemFiles({f"items/{name}.xml": b""}) for item, name in names.items()}
        files = files if items is None else qti.read_items(Path(items), names)
    contents = {path: data for own in files.values() for path, data in own.contents.items() if items is not None}
    contents["imsmanifest.xml"] = qti.manifest(forms, names, files)
    for number, held in forms.items():
        contents[f"form{number}.xml"] = qti.assessment_test(number, held, passages, unscored, names, files)
    zipped = Path(out).suffix.lower() == ".zip"
    with staged(Path(out).parent if zipped else Path(out), inputs) as scratch:
        folder = scratch / "package" if zipped else scratch
        for path, data in contents.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
        write_table(folder / "ids.csv", ["id", "qti_identifier"], names.items())
        if zipped:
            Path(shutil.make_archive(str(scratch / "archive"), "zip", folder)).rename(scratch / Path(out).name)
            shutil.rmtree(folder)
    mapped = [f"{item} is {name}" for item, name in names.items() if item != name]
    notes = [f"QTI does not allow some ids, so {listing(mapped, 4)}. ids.csv has the map."] if mapped else []
    if items is None:
        notes.append(
            "The items themselves are not in it, and platforms such as TAO need them: give their folder with --items."
        )
    return Written(files=[str(out)], notes=notes)


def _passages_and_unscored(source: PathLike | Result) -> tuple[dict[str, str], list[str]]:
    if is_result(source):
        result = read_result(source)
        at = [index for index, name in enumerate(result.attribute_names) if result.columns.get(name) == "stimulus"]
        pairs, unscored = (
            [(item, cells[index]) for item, cells in result.attributes.items() for index in at],
            result.unscored,
        )
    else:
        table = read_table(source, ID_NAMES)
        ids, column, unscored = table.first_of(*ID_NAMES), table.first_of(*STIMULUS_NAMES), []
        pairs = [] if ids is None or column is None else list(zip(ids.cells, column.cells, strict=True))
    return {item: passage for item, passage in pairs if passage not in NO_STIMULUS}, unscored
