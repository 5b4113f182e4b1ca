"""Runs a workflow for a command: progress on stderr, the answer or the error, and the exit status."""

import inspect
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import assembler
from assembler.errors import InputError, printable

Progress = Callable[[str], None]


@contextmanager
def _progress() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Reading") as status:
        yield lambda message: status.update(Text(printable(message)))


def fail(error: InputError, as_json: bool, status: int = 2) -> NoReturn:
    print(f"Error: {printable(str(error))}", file=sys.stderr)
    if as_json:
        print(json.dumps({"error": str(error), "place": error.place, "problem": error.problem, "remedy": error.remedy}))
    sys.exit(status)


def call(name: str, /, as_json: bool, **options: Any) -> NoReturn:
    """Run the public function of this name with a command's parameters. Those not given keep its defaults."""
    given = {key: value for key, value in options.items() if value is not None}
    given |= {key: ",".join(given[key]) for key in ("lock", "ban", "by") if isinstance(given.get(key), list)}

    def work(progress: Progress | None) -> Any:
        function = getattr(assembler, name)
        return function(
            **given, **({"progress": progress} if "progress" in inspect.signature(function).parameters else {})
        )

    perform(work, as_json)


def perform(work: Callable[[Progress | None], Any], as_json: bool) -> NoReturn:
    try:
        with _progress() as progress:
            answer = work(progress)
    except InputError as error:
        fail(error, as_json)
    except MemoryError:
        fail(InputError("the job needs more memory than is free", "Close other programs, or make it smaller."), as_json)
    except KeyboardInterrupt:
        fail(InputError("interrupted before there was an answer"), as_json, 130)
    if as_json:
        sys.stdout.buffer.writelines([answer.to_bytes(), b"\n"])
    else:
        from assembler.report.terminal import show

        show(answer)
    sys.stdout.flush()
    sys.exit(getattr(answer, "exit_status", 0))
