"""What a search hands back."""

from dataclasses import dataclass

from assembler.arrays import Array
from assembler.program import Status


@dataclass(frozen=True)
class Outcome:
    status: Status
    forms: list[Array] | None = None
    bound: float | None = None
    """In the objective's own sign."""
    orders: list[list[int]] | None = None
    """The order of selection, where the method has one."""
    made: int = 0
    """How many forms in mass there were when the search gave up."""
