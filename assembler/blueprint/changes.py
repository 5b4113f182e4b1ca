"""What-if changes to a blueprint, made on its plain data before it is checked."""

import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from assembler.blueprint.conditions import id_list
from assembler.blueprint.spec import Rule
from assembler.errors import InputError, suggestion

Ids = str | Iterable[str]
Settings = Mapping[str, Any] | Iterable[str]


def split_ids(ids: Ids | None) -> list[str]:
    """A string is a comma-separated list; the entries of any other collection are taken whole."""
    parts = ids.split(",") if isinstance(ids, str) else map(str, () if ids is None else ids)
    return [part.strip() for part in parts if part.strip()]


def parse_value(text: str) -> Any:
    """TOML if it reads as such, or else the text itself."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text.strip()


def split_setting(text: str) -> tuple[str, str]:
    key, sign, value = text.partition("=")
    if not sign or not key.strip():
        raise InputError(f"'{text}' is not a setting", "Write KEY=VALUE, as in length=25 or rule.algebra.min=6.")
    return key.strip(), value


def as_settings(settings: Settings) -> dict[str, Any]:
    if isinstance(settings, Mapping):
        return dict(settings)
    pairs = map(split_setting, [settings] if isinstance(settings, str) else settings)
    return {key: parse_value(value) for key, value in pairs}


def apply_setting(data: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key. `None` or the word `unset` removes it."""
    section, _, rest = key.partition(".")
    holder: Any = data
    steps = key.split(".")
    if section == "rule" and rest:
        name, _, last = rest.rpartition(".")
        if isinstance(value, dict) and last not in Rule.__struct_fields__:  # a whole rule
            data["rule"] = [rule for rule in data.get("rule", []) if rule["name"] != rest] + [value | {"name": rest}]
            return
        holder, steps = _named_rule(data, name.strip("\"'") or rest), [last]
    elif section in ("reuse", "relax") and rest:
        tables = data.setdefault(section, [])
        number, _, last = rest.rpartition(".") if not rest.isdecimal() else (rest, "", "")
        if section == "relax" and not last:
            tables.append(value)
            return
        tables += [] if tables else [{}]
        if number not in [str(count + 1) for count in range(len(tables))] and (number or len(tables) > 1):
            raise InputError(
                f"'{key}' names no table", f"Write {section}.N.{last or 'KEY'}, with N from 1 to {len(tables)}."
            )
        holder, steps = tables[int(number or 1) - 1], [last]
    for step in steps[:-1]:
        holder = holder.setdefault(step, {}) if isinstance(holder, dict) else None
    if not isinstance(holder, dict):
        raise InputError(f"'{key}' goes inside a value that is no table", "Set the whole value.")
    if value is None or isinstance(value, str) and value == "unset":
        holder.pop(steps[-1], None)
    else:
        holder[steps[-1]] = value


def _named_rule(data: dict[str, Any], name: str) -> dict[str, Any]:
    rules = {rule["name"]: rule for rule in data.get("rule", [])}
    if name not in rules:
        raise InputError(f"no rule is named '{name}'", suggestion(name, rules))
    return rules[name]


def remove_rule(data: dict[str, Any], name: str) -> None:
    if any(rule["name"] == name for rule in data.get("rule", [])):
        data["rule"] = [rule for rule in data["rule"] if rule["name"] != name]
    elif name in ("structure", "sequence") and name in data:
        del data[name]
    elif name == "length":
        for table in (data, *data.get("form", {}).values()):
            table.pop("length", None)
    else:  # compiled from the pool or from [reuse]
        data.setdefault("relax", []).append({"name": name, "drop": True})


def form_and_id(entry: str, known: Mapping[str, int]) -> tuple[int | None, str]:
    """`2:ID` names form 2, unless it is an id itself."""
    number, colon, item = entry.partition(":")
    limited = colon and number.isdecimal() and len(number) < 9 and entry not in known
    return (int(number), item) if limited else (None, entry)


def name_rules(data: dict[str, Any]) -> None:
    for number, rule in enumerate(data.get("rule", []), 1):
        rule["name"] = rule.get("name") or f"rule {number}"


def item_rules(word: str, ids: Ids, known: Mapping[str, int]) -> list[dict[str, Any]]:
    """A rule for each locked or banned item. `2:ID` limits it to form 2."""
    rules = []
    for entry in dict.fromkeys(split_ids(ids)):
        number, item = form_and_id(entry, known)
        rule = {
            "name": f"{word} {entry}",
            "include" if word == "lock" else "exclude": id_list([item]),
        }
        rules.append(rule if number is None else rule | {"forms": [number]})
    return rules
