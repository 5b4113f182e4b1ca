"""What a client may ask for: commands, their options, and the names of uploaded files."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from assembler import results
from assembler.errors import InputError, suggestion

ANSWERS: dict[str, type[results.Record]] = {
    "assemble": results.Result,
    "evaluate": results.Result,
    "swap": results.Swap,
    "sweep": results.Sweep,
    "compare": results.Comparison,
    "why": results.Reason,
    "bank": results.Bank,
    "detect": results.Detection,
    "check": results.Check,
    "calibrate": results.Calibration,
    "convert": results.Written,
    "score": results.Scores,
    "export": results.Written,
}
_TYPES: dict[Any, str] = {
    str: "method replace item rule search score only kind weights",
    int: "seed max_changes goal min_group starts max_steps",
    float: "time_limit tolerance",
    bool: "correlations weighted omitted priors",
    str | list[str]: "lock ban without items missing abilities by",
    dict[str, Any] | list[str] | str: "settings",
    dict[str, list[Any]] | list[str] | str: "vary",
    dict[str, float] | str: "shortest",
}
FILE_OPTIONS = "blueprint source responses form start_from first second result estimates profiles pool model".split()
_TYPE_OF = {name: kind for kind, names in _TYPES.items() for name in names.split()} | dict.fromkeys(FILE_OPTIONS, str)
_SPELLINGS = {"set": "settings", "from": "start_from"}
_PART = re.compile(r"[^./\\:\x00-\x1f][^/\\:\x00-\x1f]*")


def file_name(name: str, taken: Collection[str]) -> str:
    """A name that stays inside the run's folder, and clashes with no other even where case is ignored."""
    if not all(map(_PART.fullmatch, name.split("/"))) or len(name.encode(errors="replace")) > 200:
        remedy = "Use a short relative name that does not start with a dot."
        raise InputError(f"'{name[:80]}' cannot be the name of an uploaded file", remedy)
    own = f"{name.casefold()}/"
    if any(own.startswith(other) or other.startswith(own) for other in (f"{each.casefold()}/" for each in taken)):
        raise InputError(f"two uploaded files are named '{name}'", "Rename one.")
    return name


def json_object(text: str, what: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text or "{}", type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise InputError(f"'{what}' is not a JSON object ({error})", 'Write it as in {"seed": 1}.') from None


def arguments(
    command: str, parameters: Mapping[str, bool], options: Mapping[str, Any], blueprint: str | None, names: list[str]
) -> dict[str, Any]:
    """The function's arguments, checked. `parameters` says for each of its own whether it is required."""
    known = [name for name in parameters if name in _TYPE_OF and (command, name) != ("export", "items")]
    given: dict[str, Any] = {}
    for key, value in options.items():
        name = _SPELLINGS.get(key, key.replace("-", "_"))
        name, value = ("priors", not value) if name == "no_priors" else (name, value)
        if name not in known:
            raise InputError(f"{command} has no option '{key}'", suggestion(key, known))
        single = (command, name) == ("check", "by") or name == "items" and command in ("detect", "calibrate", "convert")
        try:
            given |= {} if value is None else {name: msgspec.convert(value, str if single else _TYPE_OF[name])}
        except msgspec.ValidationError as error:
            raise InputError(f"the option '{key}' is of the wrong kind ({error})", "Correct it.") from None
    if blueprint is not None and (slot := next((name for name in ("blueprint", "source") if name in known), None)):
        given.setdefault(slot, blueprint)
    for name in (name for name, required in parameters.items() if required and name not in given and name != "out"):
        unused = [each for each in names if each not in given.values()]
        named = [each for each in unused if each.rpartition(".")[0].casefold() == name]
        if name in ("blueprint", "item") or len(named or unused) != 1:
            remedy = "Upload it as `blueprint`." if name == "blueprint" else f"Give '{name}' in the options."
            raise InputError(f"{command} needs '{name}'", remedy)
        given[name] = (named or unused)[0]
    if command in ("evaluate", "swap", "check") and ("items" in given) == ("form" in given):
        raise InputError(f"{command} needs the form", "Give either 'items' or 'form' in the options.")
    return given
