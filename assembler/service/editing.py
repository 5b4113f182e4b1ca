"""What the page's editor needs: a blueprint as text and as data, the pool's columns, and each rule's matches."""

import math
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import tomlkit

import assembler
from assembler.blueprint.changes import name_rules
from assembler.blueprint.rules import rule_measures
from assembler.blueprint.spec import FILE_KEYS, Blueprint
from assembler.errors import InputError
from assembler.files.structured import Document
from assembler.samples.catalogue import write_examples
from assembler.service.store import Store
from assembler.service.tasks import among
from assembler.workflows.case import Case
from assembler.workflows.loading import apply_settings, as_data, load

_NAME = "blueprint.toml"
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
            document.convert(as_data(data), Blueprint)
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
    data = as_data(original)
    name_rules(data)
    for key, value in settings.items():
        name, _, end = key.removeprefix("rule.").rpartition(".")
        own = any(rule["name"] == name for rule in data.get("rule", []))
        if key.startswith("rule.") and name and not own and "constraints" in data:
            key, value = "relax.1", {"name": name, end: value}  # the rule stands in TestDesign's table
        apply_settings(data, {key: value})
    for rule in data.get("rule", []):  # JSON has no infinity
        for end in [end for end in ("min", "max") if rule.get(end) in (None, -math.inf, math.inf)]:
            rule.pop(end, None)
    for key in ("reuse", "relax"):
        if isinstance(original.get(key), dict) and len(data.get(key, [])) == 1:
            data[key] = data[key][0]
    # A browser uploads files without their folders.
    for table, keys in (
        (data, FILE_KEYS),
        (data.get("history", {}), None),
        (data.get("structure", {}), ["responses"]),
    ):
        for key in (key for key in keys or list(table) if key in table and table[key] not in names):
            plain = PurePosixPath(str(table[key]).replace("\\", "/")).name
            table[key] = plain if plain.partition("#")[0] in names else table[key]
    return data


def _rewritten(text: str, before: dict[str, Any], after: dict[str, Any]) -> str:
    """Only what differs is touched, so that the user's comments stay."""

    def merge(holder: Any, old: Any, new: Any) -> None:
        if isinstance(old, list):  # one rule is added at the end, or one is removed
            old = list(old)
            while len(old) > len(new):
                at = next((at for at, each in enumerate(new) if each != old[at]), len(new))
                del holder[at], old[at]
            for each in new[len(old) :]:
                holder.append(each)
                old.append(each)
        for key in [key for key in old if key not in new] if isinstance(old, dict) else ():
            del holder[key]
        for key, value in new.items() if isinstance(new, dict) else enumerate(new):
            was = old.get(key) if isinstance(old, dict) else old[key]
            lists = isinstance(value, list) and isinstance(was, list) and key in ("rule", "reuse", "relax")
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
