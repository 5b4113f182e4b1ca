"""`compare`."""

from collections.abc import Iterable, Mapping

from assembler.files.forms import read_result
from assembler.files.text import PathLike
from assembler.results import Comparison, Exchange, Result, RuleChange


def _lacking(items: Iterable[str], others: Iterable[str]) -> list[str]:
    present = set(others)
    return [item for item in dict.fromkeys(items) if item not in present]


def exchanges_between(before: Mapping[int, list[str]], after: Mapping[int, list[str]]) -> list[Exchange]:
    pairs = ((number, before.get(number, []), after.get(number, [])) for number in sorted({*before, *after}))
    changes = (Exchange(number, _lacking(old, new), _lacking(new, old)) for number, old, new in pairs)
    return [each for each in changes if each.removed or each.added]


def items_by_form(result: Result) -> dict[int, list[str]]:
    return {form.number: form.items for form in result.forms}


def compare(first: PathLike | Result, second: PathLike | Result) -> Comparison:
    """What changed from the first result to the second: items, rules and objective."""
    results = read_result(first), read_result(second)
    old, new = ([item for form in result.forms for item in form.items] for result in results)
    before, after = (
        {(form.number, rule.name, rule.group): rule for form in result.forms for rule in form.rules}
        for result in results
    )
    changed = [key for key in before | after if before.get(key) != after.get(key)]
    kinds = [result.kind for result in results]
    return Comparison(
        added=_lacking(new, old),
        removed=_lacking(old, new),
        objective=(results[0].objective, results[1].objective),
        status=(results[0].status, results[1].status),
        forms=exchanges_between(*map(items_by_form, results)),
        rules=[RuleChange(*key, before.get(key), after.get(key)) for key in changed],
        notes=[] if kinds[0] == kinds[1] else [f"The objectives are of different kinds: {' and '.join(kinds)}."],
    )
