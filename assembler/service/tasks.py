"""What worker processes do. Users' files are read here, inside a scratch folder, and never by the server."""

import inspect
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

import assembler
from assembler.errors import InputError
from assembler.files.forms import write_forms
from assembler.files.tables import split_sheet
from assembler.files.text import confined_to, refuse_outside
from assembler.report.views import view
from assembler.results import Detection, Result
from assembler.service.requests import ANSWERS, FILE_OPTIONS, arguments
from assembler.service.store import Store
from assembler.workflows.detection import write_detection
from assembler.workflows.loading import Changes, load
from assembler.workflows.running import write_reports

_OUT = Path(".out")
_WRITTEN = {"calibrate": _OUT, "convert": _OUT, "score": _OUT / "scores.csv", "export": _OUT / "qti.zip"}


@contextmanager
def among(store: Store, files: Mapping[str, bytes], label: str = "desk") -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=f"{label}-", dir=store.folder / "scratch") as name:
        for file, content in files.items():
            (Path(name) / file).parent.mkdir(parents=True, exist_ok=True)
            (Path(name) / file).write_bytes(content)
        with confined_to(Path(name)):
            yield Path(name)


def vet(
    store: Store, command: str, options: dict[str, Any], blueprint: str | None, files: dict[str, bytes], deep: bool
) -> str:
    """The run's arguments as JSON. If `deep`, `files` hold their contents, and the blueprint is loaded."""
    own = inspect.signature(getattr(assembler, command)).parameters
    given = arguments(
        command, {name: each.default is each.empty for name, each in own.items()}, options, blueprint, list(files)
    )
    with among(store, files):
        for name in given.keys() & FILE_OPTIONS:
            refuse_outside(split_sheet(given[name])[0])
        if deep and "blueprint" in given:
            changes = Changes.of(*(given.get(name, ()) for name in ("settings", "lock", "ban", "without")))
            case = load(given["blueprint"], given.get("pool"), given.get("model"), changes)
            case.rows()
            if (structure := case.blueprint.structure) and structure.responses:
                refuse_outside(split_sheet(structure.responses)[0])
    return msgspec.json.encode(given).decode()


def execute(store: Store, run: str) -> None:
    if (row := store.run(run)) is None:
        return
    function, given, said = getattr(assembler, row["command"]), msgspec.json.decode(row["options"]), 0.0

    def progress(message: str) -> None:
        nonlocal said
        if time.monotonic() - said > 0.25:
            said = time.monotonic()
            store.say(run, message)

    given |= {"progress": progress} if "progress" in inspect.signature(function).parameters else {}
    given |= {"out": _WRITTEN[row["command"]]} if row["command"] in _WRITTEN else {}
    try:
        with among(store, {name: store.file(run, "input", name) or b"" for name in store.names(run, "input")}, run):
            answer = function(**given)
            files = {path.name: path.read_bytes() for path in sorted(_OUT.glob("*"))}
    except InputError as error:
        return store.end(run, "failed", str(error))
    if hasattr(answer, "files"):
        answer.files, answer.notes = list(files), [note for note in answer.notes if str(_OUT) not in note]
    summary = msgspec.json.encode(view(answer).lead).decode()
    store.end(run, "done", summary=summary, files=files | {"result.json": answer.to_bytes()})


def render(store: Store, run: str, command: str, name: str) -> bytes:
    """Reports are drawn when they are asked for, since most runs' never are."""
    answer = msgspec.json.decode(store.file(run, "output", "result.json") or b"", type=ANSWERS[command])
    with among(store, {}) as folder:
        if isinstance(answer, Result) and name == "forms.csv":
            write_forms(answer, folder)
        elif isinstance(answer, Detection) and name.endswith(".csv"):
            write_detection(answer, folder, {})
        else:
            write_reports(answer, folder, [name])
        return (folder / name).read_bytes()
