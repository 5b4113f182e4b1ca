"""Conditions on rows, in Python's or R's spelling. They are parsed and never executed."""

import operator
import re
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np

from assembler import limits
from assembler.arrays import Array
from assembler.errors import InputError, suggestion
from assembler.items.table import LOCAL_DATE, Column, Table, folded, to_number

_GRAMMAR = r"""
?either: both (("|" | "||" | "or") both)*
?both: negated (("&" | "&&" | "and") negated)*
?negated: ("!" | "not") negated -> opposite | atom
?atom: value (COMPARISON value)+ -> comparison
     | value "in" values -> member
     | value "not" "in" values -> stranger
     | value "%in%" (values | value) -> r_member
     | "is.na" "(" value ")" -> missing
     | value -> flag
     | "(" either ")"
values: "[" _list? "]" | "(" _list? ")" | C_OPEN _list? ")" | span
_list: (value | span) ("," (value | span))* ","?
span: NUMBER ":" NUMBER
?value: NAME | QUOTED_NAME | NUMBER | TEXT
COMPARISON: "==" | "!=" | "<=" | ">=" | "<" | ">"
C_OPEN.2: /c\s*\(/
NAME: /[^\W\d][\w.]*/
QUOTED_NAME: /`[^`]+`/
NUMBER: /[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?L?/
TEXT: /"(\\.|[^"\\])*"/ | /'(\\.|[^'\\])*'/
%ignore /\s+/
"""
_OPERATORS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
_OPERATORS[">="] = operator.ge
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_TRUTH = {"true": 1.0, "false": 0.0}
_SPELLING = (
    "Write it as in domain == 'Algebra' & depth >= 2, with text in straight quotes and odd names in `backticks`."
)


class _Literal(NamedTuple):
    text: str
    number: float | None
    quoted: bool


class _Truth(NamedTuple):
    """Rows where a condition holds, and where it fails. With a missing number it does neither."""

    holds: Array
    fails: Array

    def opposite(self) -> "_Truth":
        return _Truth(self.fails, self.holds)

    def also(self, other: "_Truth") -> "_Truth":
        return _Truth(self.holds & other.holds, self.fails | other.fails)


@cache
def _parser() -> Any:
    import lark

    return lark.Lark(_GRAMMAR, start="either", parser="lalr")


def matches(condition: str | bool, table: Table) -> Array:
    """Which rows of the table meet the condition."""
    if isinstance(condition, bool):
        return np.full(len(table), condition)
    import lark

    limits.require(
        len(condition), limits.CONDITION_CHARACTERS, "characters in a condition", "Mark the items in a column."
    )
    try:
        tree = _parser().parse(condition)
    except lark.UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        start = error.pos_in_stream or 0
        where = "it ends too early" if ended else f"it goes wrong at character {start + 1}, '{condition[start:][:12]}'"
        raise InputError(f'cannot read the condition "{condition[:120]}": {where}', _SPELLING) from None
    return _evaluate(tree, table, 0).holds


def quoted(text: str) -> str:
    """The text as a literal for a condition."""
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def id_list(ids: list[str]) -> str:
    return f"id in [{', '.join(map(quoted, ids))}]"


def _evaluate(node: Any, table: Table, depth: int) -> _Truth:
    limits.require(depth, limits.CONDITION_NESTING, "levels of nesting in a condition", "Flatten it.")
    if node.data in ("either", "both", "opposite"):
        parts = (_evaluate(child, table, depth + 1) for child in node.children)
        if node.data == "both":
            return reduce(_Truth.also, parts)
        neither = reduce(_Truth.also, (part.opposite() for part in parts))
        return neither if node.data == "opposite" else neither.opposite()
    first = _operand(node.children[0], table)
    if node.data == "comparison":
        operands = [first, *(_operand(token, table) for token in node.children[2::2])]
        steps = zip(operands, node.children[1::2], operands[1:], strict=False)
        return reduce(_Truth.also, (_compare(left, str(sign), right, table) for left, sign, right in steps))
    if isinstance(first, _Literal):
        if node.data == "flag" and first.text.casefold() in _TRUTH:
            return _known(np.full(len(table), bool(first.number)))
        raise InputError(f"'{first.text}' stands where a column's name is needed", _SPELLING)
    if node.data == "missing":
        return _known(_missing(first) | (first.cells == "NA") & (folded(first.name) != "id"))
    if node.data == "flag":
        if not first.is_numeric or not np.isin(first.numbers[~first.blank], (0, 1)).all():
            remedy = f'Compare it with a value, or for a rule on each of its values write per = "{first.name}".'
            raise InputError(f"the column '{first.name}' alone is no condition", remedy)
        return _Truth(first.numbers == 1, first.numbers == 0)
    found = _among(first, _literals(node.children[1], table), table)
    if node.data == "r_member":  # R's %in% is false, not unknown, for a missing value
        return _known(found.holds)
    return found if node.data == "member" else found.opposite()


def _known(holds: Array) -> _Truth:
    return _Truth(holds, ~holds)


def _missing(column: Column) -> Array:
    return column.blank if column.is_numeric or column.blank.all() else np.zeros(len(column), bool)


def _operand(token: Any, table: Table) -> Column | _Literal:
    text = str(token)
    if token.type == "TEXT":
        text = re.sub(r"\\(.)", r"\1", text[1:-1])
        return _Literal(text, to_number(text), True)
    if token.type == "NUMBER":
        return _Literal(text.rstrip("L"), float(text.rstrip("L")), False)
    if token.type == "NAME" and text.casefold() in _TRUTH and text not in table:
        return _Literal(text, _TRUTH[text.casefold()], False)
    name = text.strip("`")
    # R turns the spaces and dashes of a header into dots.
    dotted = (column for column in table if re.sub(r"[^\w.]", ".", folded(column.name)) == folded(name))
    column = table[name] if name in table else next(dotted, None)
    if column is None:
        remedy = f"{suggestion(name, table.names)} A value needs quotes."
        raise InputError(f"{table.source} has no column '{name}'", remedy)
    return column


def _literals(node: Any, table: Table) -> list[_Literal]:
    if getattr(node, "data", "") == "span":
        low, high = sorted(float(token.rstrip("L")) for token in node.children)
        limits.require(
            high - low if high < 1e12 and low > -1e12 else 1e12, 10_000, "values in a span", "Use <= and >=."
        )
        return [_Literal(f"{value:.15g}", float(value), False) for value in np.arange(low, high + 1e-9)]
    if hasattr(node, "children"):
        parts = (child for child in node.children if getattr(child, "type", "") != "C_OPEN")
        return [literal for part in parts for literal in _literals(part, table)]
    value = _operand(node, table)
    if isinstance(value, Column):
        raise InputError(f"a list holds the column '{value.name}'", "Put its values in quotes.")
    return [value]


def _among(column: Column, values: list[_Literal], table: Table) -> _Truth:
    holds = np.zeros(len(column), bool)
    if folded(column.name) == "id":
        position = {text: row for row, text in enumerate(column.distinct[0])}
        for value in values:
            if value.text not in position:
                raise InputError(f"{column.source} has no id '{value.text}'", suggestion(value.text, position))
            holds[position[value.text]] = True
        return _known(holds)
    if column.is_numeric:
        codes = [value.text for value in values if value.quoted and column.is_coded]
        numbers = [value.number for value in values if value.number is not None and value.text not in codes]
        holds = np.isin(column.numbers, numbers) | np.isin(column.cells, codes)
        return _Truth(holds, ~holds & ~column.blank)
    texts = {value.text for value in values}
    unquoted = {value.number for value in values if not value.quoted}
    for tag, rows in column.groups.items():
        if tag in texts or unquoted and to_number(tag, column.marks) in unquoted:
            holds[rows] = True
    whole, rows_text = column.distinct
    for value in values:
        if value.quoted and value.text and value.text not in column.groups and value.text not in whole:
            table.notes.append(
                f"A condition names '{value.text[:40]}', which is nowhere in the column '{column.name}'."
            )
    return _known(holds | np.array([text in texts for text in whole], bool)[rows_text])


def _compare(left: Column | _Literal, sign: str, right: Column | _Literal, table: Table) -> _Truth:
    if isinstance(left, _Literal):
        if isinstance(right, _Literal):
            raise InputError(f"'{left.text}' {sign} '{right.text}' names no column", "Write a column's name unquoted.")
        return _compare(right, _MIRRORED.get(sign, sign), left, table)
    test = _OPERATORS[sign]
    if isinstance(right, _Literal):
        if sign in ("==", "!="):
            found = _among(left, [right], table)
            return found if sign == "==" else found.opposite()
        if right.number is None or right.quoted and not left.is_numeric:
            if LOCAL_DATE.match(right.text):
                raise InputError(f"the date '{right.text}' has no one order as text", "Write dates as in 2026-03-01.")
            return _known(test(left.sortable(), right.text).astype(bool))
        numbers: Array | float = right.number
    elif not (left.is_numeric or right.is_numeric):
        return _known(test(left.sortable(), right.sortable()).astype(bool))
    else:
        numbers = right.numbers
    present = ~np.isnan(left.numbers + numbers)
    holds = test(left.numbers, numbers)
    return _Truth(holds & present, ~holds & present)
