"""What every workflow does around its own work: the budget, the audit record and the output files."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from assembler import __version__
from assembler.budget import Budget, Progress
from assembler.errors import InputError
from assembler.files.forms import write_forms
from assembler.files.text import PathLike, recording_inputs, refuse_overwriting, staged
from assembler.results import Audit, Record, Result

RESULT_FILES = ("forms.csv", "result.json", "report.html", "report.xlsx")


@dataclass(frozen=True)
class Run:
    budget: Budget
    seed: int
    inputs: dict[str, str]

    def sign(self, result: Result, **options: Any) -> Result:
        """Record how the result came about."""
        given = {key: value for key, value in options.items() if value not in (None, [], {})}
        plain = msgspec.to_builtins(
            given, enc_hook=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
        )
        result.audit = Audit(version=__version__, seed=self.seed, inputs=dict(self.inputs), options=plain)
        result.time_limited, result.interrupted = self.budget.time_limited, self.budget.interrupted
        result.seconds = round(self.budget.elapsed, 3)
        if result.interrupted:
            result.notes.append("The search was interrupted: this is the best that it had found.")
        elif result.time_limited:
            result.notes.append("The time limit cut in, so another run may give another answer.")
        return result

    def check_output(self, out: PathLike | None, names: tuple[str, ...] = RESULT_FILES) -> None:
        """Find out before the work, not after it, that its files cannot be written."""
        if out is not None:
            refuse_overwriting([Path(out) / name for name in names], self.inputs)
            with staged(Path(out)):
                pass


@contextmanager
def running(seed: int = 0, time_limit: float | None = None, progress: Progress | None = None) -> Iterator[Run]:
    if not 0 <= seed < 2**63:
        raise InputError(f"the seed is {seed}", "Give a whole number from 0 up.")
    budget = Budget(time_limit, progress)
    with recording_inputs() as inputs, budget.catching_interrupt():
        yield Run(budget, seed, inputs)


def _spared(result: Result, out: Path) -> Path:
    """The folder for the result. One without forms goes beside earlier forms, not over them."""
    earlier = out / "forms.csv"
    if result.forms or not earlier.is_file() or len(earlier.read_bytes().splitlines()) < 2:
        return out
    result.notes.append(f"{earlier} is kept from an earlier run. This result is in {out / 'no_forms'}.")
    return out / "no_forms"


def write_result(result: Result, out: PathLike) -> None:
    """Write forms.csv, result.json, report.html and report.xlsx into a folder."""
    with staged(_spared(result, Path(out)), result.audit.inputs if result.audit else ()) as folder:
        write_forms(result, folder)
        write_reports(result, folder)


def write_reports(answer: Record, folder: Path, names: Collection[str] = RESULT_FILES) -> None:
    from assembler.report.html import page
    from assembler.report.workbook import workbook

    if "report.html" in names:
        (folder / "report.html").write_text(page(answer), encoding="utf-8")
    if "report.xlsx" in names:
        (folder / "report.xlsx").write_bytes(workbook(answer))
