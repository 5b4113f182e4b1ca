"""The command that starts the web service."""

from typing import Annotated

import typer
from typer import Option

import assembler
from assembler.commands import options as o
from assembler.commands.printing import fail
from assembler.errors import InputError

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[int, Option(metavar="N", help="0 takes any free port.")] = 8000,
    data: Annotated[str, Option(metavar="DIR", help="Where runs and uploads are kept.")] = "assembler-data",
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[str | None, Option(help="Better given as ASSEMBLER_TOKEN, which others cannot list.")] = None,
    allow_host: Annotated[list[str] | None, Option(metavar="NAME", help="A name that clients reach it by.")] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Runs at a time; one per core unless given.")] = None,
    max_upload_mb: Annotated[float, Option(metavar="MB", help="For one request.")] = 100,
    max_seconds: Annotated[float, Option(metavar="SECONDS", help="For one run.")] = 900,
    max_memory_mb: Annotated[int, Option(metavar="MB", help="For one worker.")] = 4096,
    max_queue: Annotated[int, Option(metavar="N", help="Runs that may wait.")] = 500,
    as_json: o.Json = False,
) -> None:
    """Serve a page and an HTTP API for all of this."""
    given = {name: value for name, value in locals().items() if name != "as_json"}
    try:
        assembler.serve(**given)
    except InputError as error:
        fail(error, as_json)
