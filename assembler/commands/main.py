"""The `assembler` command."""

import atexit
import gc
import sys
from typing import Annotated

import typer

import assembler
from assembler import clock
from assembler.commands import forms, responses, serving, what_if
from assembler.commands.printing import fail
from assembler.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for group in (forms, what_if, responses, serving):
    app.add_typer(group.app)


def _version(asked: bool) -> None:
    if asked:
        print(f"form-assembler {assembler.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Assemble exam forms from an item pool and a blueprint.

    Exit status: 0 done, 1 a form fails, 2 bad input, 3 proven infeasible, 4 no form within the time limit.
    """


def main() -> None:
    clock.count_from_process_start()
    # Collecting garbage while libraries load, tables are read and the process ends costs a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        sys.exit(app(prog_name="assembler", standalone_mode=False))
    except typer.TyperException as error:
        if len(sys.argv) == 1:
            sys.exit(app(["--help"], prog_name="assembler"))
        fail(InputError(error.format_message(), "See --help."), "--json" in sys.argv)
