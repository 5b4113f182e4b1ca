"""TOML files, checked against a schema, with errors that give the line."""

import math
import re
import tomllib
import typing
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from assembler import limits
from assembler.errors import InputError, suggestion
from assembler.files.text import decode, read_bytes

Schema = TypeVar("Schema")
_KINDS = {"str": "text", "int": "a whole number", "float": "a number", "bool": "true or false"}
_KINDS |= {"array": "a list", "object": "a table"}


@dataclass(frozen=True)
class Document:
    source: str
    text: str = ""

    @classmethod
    def read(cls, path: Path) -> "Document":
        return cls(str(path), decode(read_bytes(path, limits.TEXT_BYTES), str(path)))

    def parse(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except RecursionError:
            raise InputError("lists or tables are nested too deeply", "Flatten them.", self.source) from None
        except ValueError as error:
            remedy = "Put text in straight quotes, write decimals with a point and paths with '/'."
            raise InputError(f"this is not valid TOML: {error}", remedy, self.source) from None

    def place(self, path: Sequence[str | int]) -> str:
        """The file and, where it can be found, the line of a key such as ('rule', 2, 'min')."""
        lines = self.text.split("\n")
        found = None
        for previous, step in zip([None, *path], path, strict=False):
            if isinstance(step, int):
                header = re.compile(rf"\s*\[\[\s*{re.escape(str(previous))}\s*\]\]")
                hits = [number for number, line in enumerate(lines) if header.match(line)][step:]
            else:
                key = re.compile(rf"""(^|[\[.{{,])\s*["']?{re.escape(step)}["']?\s*[=.\]]""")
                hits = [number for number in range(found or 0, len(lines)) if key.search(lines[number].split("#")[0])]
            found = hits[0] if hits else found
        return self.source if found is None else f"{self.source}, line {found + 1}"

    def convert(self, data: object, schema: type[Schema], path: Sequence[str | int] = ()) -> Schema:
        """Check `data`, which sits at `path` in this document, and give it as the schema's objects."""
        try:
            self._refuse_wild_numbers(data, tuple(path))
            return msgspec.convert(data, schema)
        except msgspec.ValidationError as error:
            raise self._explained(str(error), data, schema, path) from None

    def _refuse_wild_numbers(self, data: object, path: tuple[str | int, ...]) -> None:
        if len(path) > 20:
            raise InputError("lists or tables are nested too deeply", "Flatten them.", self.place(path[:3]))
        if isinstance(data, dict | list | tuple):
            for key, value in data.items() if isinstance(data, dict) else enumerate(data):
                self._refuse_wild_numbers(value, (*path, key))
        elif isinstance(data, int | float) and not abs(data) <= limits.LARGEST_NUMBER:
            if not (path[-1] in ("min", "max") and data == (-math.inf if path[-1] == "min" else math.inf)):
                raise InputError(f"'{path[-1]}' is not a number within ±1e12", "Correct it.", self.place(path))

    def _explained(self, message: str, data: Any, schema: Any, start: Sequence[str | int]) -> InputError:
        what, _, where = message.partition(" - at `$")
        steps = [int(index) if index else name for name, index in re.findall(r"\.(\w+)|\[(\d+)\]", where)]
        owner = ""
        for step in steps:
            within = range(len(data)) if isinstance(data, list | tuple) else data if isinstance(data, dict) else ()
            data = data[step] if step in within else data
            schema = _inner(schema, step)
            owner = f" ({steps[0]} '{data['name']}')" if isinstance(data, dict) and "name" in data else owner
        path = [*start, *steps]
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", what, re.DOTALL):
            remedy = suggestion(unknown[1], getattr(schema, "__struct_fields__", ()))
            return InputError(f"unknown key '{unknown[1]}'", remedy, self.place([*path, unknown[1]]) + owner)
        key = next((step for step in reversed(path) if isinstance(step, str)), "the file")
        if typing.get_origin(schema) is typing.Literal:
            remedy = suggestion(str(data), typing.get_args(schema))
            return InputError(f"'{key}' cannot be {data!r}", remedy, self.place(path) + owner)
        words = re.sub(r"\w+", lambda word: _KINDS.get(word[0], word[0]), what.replace(" | null", ""))
        words = words.replace("`", "").replace(" | ", " or ").replace("Object missing required field", "needs the key")
        return InputError(f"'{key}': {words[0].lower()}{words[1:]}", "Correct the value.", self.place(path) + owner)


def _inner(schema: Any, step: str | int) -> Any:
    """The type that a step into `schema` leads to, taking the table or the choice out of a union or a list."""
    inner = typing.get_type_hints(schema).get(step) if isinstance(step, str) and isinstance(schema, type) else schema
    while typing.get_args(inner) and typing.get_origin(inner) is not typing.Literal:
        inner = typing.get_args(inner)[0]
    return inner
