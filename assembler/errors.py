"""The one error that users can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input: where it is, what is wrong and how to mend it."""

    def __init__(self, problem: str, remedy: str = "", place: str = "") -> None:
        super().__init__(problem, remedy, place)
        self.problem, self.remedy, self.place = problem, remedy, place

    def __str__(self) -> str:
        sentence = f"{self.place}: {self.problem}" if self.place else self.problem
        return f"{sentence.rstrip('.')}. {self.remedy}".strip()

    def within(self, place: str) -> "InputError":
        """The same error, with the wider place that it was met in."""
        return InputError(self.problem, self.remedy, ": ".join(filter(None, (place, self.place))))


def listing(names: Iterable[object], most: int = 8) -> str:
    words = [str(name) for name in names]
    more = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more


def suggestion(name: str, known: Iterable[str]) -> str:
    """A remedy for a name that is not among the known ones."""
    spelling = {word.casefold(): word for word in known}
    close = get_close_matches(name.casefold()[:100], list(spelling)[:5000], n=1)
    if close:
        return f"Did you mean '{spelling[close[0]]}'?"
    return f"Use one of: {listing(spelling.values(), 16)}." if spelling else "Remove it."


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that a terminal shows them and does not obey them."""
    return text if text.isprintable() else "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
