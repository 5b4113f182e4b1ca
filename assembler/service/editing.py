"""What the page's editor needs: a blueprint as text and as data, the pool's columns, and each rule's matches."""

import copy
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
import numpy as np
import tomlkit

import assembler
from assembler.blueprint.changes import apply_setting
from assembler.blueprint.rules import rule_measures
from assembler.blueprint.spec import Blueprint
from assembler.errors import InputError
from assembler.files.structured import Document
from assembler.samples.catalogue import write_examples
from assembler.service.store import Store
from assembler.service.tasks import among
from assembler.workflows.case import Case
from assembler.workflows.loading import load

_NAME = "blueprint.toml"
_FILE_KEYS = ("pool", "model", "attributes", "stimuli", "constraints")
_MODELS = (".toml", ".bif", ".xml", ".xmlbif", ".net", ".xdsl", "profiles.csv")


def inspected(store: Store, text: bytes | None, files: dict[str, bytes], settings: dict[str, Any]) -> dict[str, Any]:
    """Apply the settings to the blueprint, or start one, and describe it. A fault comes back beside the rest."""
    found: dict[str, Any] = {"toml": None, "data": None, "items": None, "columns": [], "matches": {}, "error": None}
    with among(store, files | ({} if text is None else {_NAME: text})):
        try:
            if text is None:
                _start(list(files))
            document = Document.read(Path(_NAME))
            found["toml"], data = document.text, document.parse()
            document.convert(data | {"reuse": []}, Blueprint)
            found["data"] = _changed(data, settings, list(files))
            found["toml"] = _rewritten(document.text, data, found["data"])
            Path(_NAME).write_text(found["toml"], encoding="utf-8")
            # Rules are left out at first, so that a faulty one does not hide the columns.
            found |= _columns(load(found["data"] | {"rule": [], "relax": []}))
            case = load(_NAME)
            found["matches"] = {rule.name: _matches(rule, case) for rule in case.blueprint.rule}
            case.rows(), case.objective(case.forms, 0)
        except InputError as error:
            found["error"] = str(error)
    return found


def _start(names: list[str]) -> None:
    models = [name for name in names if name.lower().endswith(_MODELS)]
    tables = sorted((name for name in names if name not in models), key=lambda name: "pool" not in name.lower())
    if not tables:
        raise InputError("there is no pool", "Upload a table with a row per item.")
    assembler.init(tables[0], _NAME, next(iter(models), None), force=True)


def _changed(original: dict[str, Any], settings: dict[str, Any], names: list[str]) -> dict[str, Any]:
    data = copy.deepcopy(original)
    for number, rule in enumerate(data.get("rule", []), 1):
        rule.setdefault("name", f"rule {number}")
    for key, value in settings.items():
        name, _, end = key.removeprefix("rule.").rpartition(".")
        if (
            key.startswith("rule.")
            and all(rule["name"] != name for rule in data.get("rule", []))
            and "constraints" in data
        ):
            key, value = "relax.1", {"name": name, end: value}  # the rule stands in TestDesign's table
        if key.startswith(("reuse.", "relax.")) and isinstance(data.get(key[:5]), dict):
            data[key[:5]] = [data[key[:5]]]
        apply_setting(data, key, value)
        Document(f"the setting '{key}'").convert(data | {"reuse": []}, Blueprint)
    # A browser uploads files without their folders.
    for table, keys in (
        (data, _FILE_KEYS),
        (data.get("history", {}), None),
        (data.get("structure", {}), ["responses"]),
    ):
        for key in (key for key in keys or list(table) if key in table and table[key] not in names):
            plain = PurePosixPath(str(table[key]).replace("\\", "/")).name
            table[key] = plain if plain.partition("#")[0] in names else table[key]
    return msgspec.to_builtins(data)


def _rewritten(text: str, before: dict[str, Any], after: dict[str, Any]) -> str:
    """Only what differs is touched, so that the user's comments stay."""

    def merge(holder: Any, old: Any, new: Any) -> None:
        for key in [key for key in old if key not in new] if isinstance(old, dict) else ():
            del holder[key]
        for key, value in new.items() if isinstance(new, dict) else enumerate(new):
            was = old.get(key) if isinstance(old, dict) else old[key]
            lists = isinstance(value, list) and isinstance(was, list) and len(value) == len(was)
            if value != was and (lists or isinstance(value, dict) and isinstance(was, dict)):
                merge(holder[key], was, value)
            elif value != was:
                holder[key] = value

    if before == after:
        return text
    try:
        merge(document := tomlkit.parse(text), before, after)
    except (tomlkit.exceptions.TOMLKitError, ValueError, TypeError) as error:
        raise InputError(f"the change cannot be written as TOML ({error})", "Make it in the text.") from None
    return tomlkit.dumps(document)


def _columns(case: Case) -> dict[str, Any]:
    columns = [
        {
            "name": each.name,
            "role": case.pool.roles.of(each),
            "distinct": len(each.distinct[0]),
            "values": each.distinct[0][:8],
        }
        for each in case.pool.table
    ]
    return {"items": len(case.pool), "columns": columns}


def _matches(rule: Any, case: Case) -> int | None:
    try:
        columns = [each.terms.columns for each in rule_measures(rule, rule.name, case.material)]
    except InputError:
        return None
    return len(np.unique(np.concatenate([np.zeros(0, int), *columns])))


def examples() -> dict[str, dict[str, str]]:
    """Each example's files."""
    with tempfile.TemporaryDirectory() as name:
        write_examples(root := Path(name))
        return {
            folder.name: {
                path.name: path.read_text(encoding="utf-8").replace("../../models/", "")
                for path in sorted([*folder.iterdir(), *root.glob(f"models/{folder.name}.toml")])
            }
            for folder in sorted(root.glob("item_pools/*"))
        }
