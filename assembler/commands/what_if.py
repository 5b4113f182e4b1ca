"""Commands that ask what would happen."""

from typing import Annotated

import typer
from typer import Argument, Option

from assembler.commands import options as o
from assembler.commands.printing import call

app = typer.Typer()

ResultFile = Annotated[str, Argument(metavar="RESULT", help="A result.json, or the folder that holds it.")]


@app.command()
def swap(
    blueprint: o.BlueprintFile,
    replace: Annotated[str, Option(metavar="ID", help="The item to take out; 2:ID for form 2.")],
    items: o.Items = None,
    form: o.Form = None,
    settings: o.Settings = None,
    lock: o.Lock = None,
    ban: o.Ban = None,
    without: o.Without = None,
    time_limit: o.TimeLimit = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """List the replacements for an item that keep every rule, best first."""
    call("swap", **locals())


@app.command()
def sweep(
    blueprint: o.BlueprintFile,
    vary: Annotated[list[str] | None, Option(metavar="KEY=V1,V2", help="Values to try; also a span, 20..30.")] = None,
    shortest: Annotated[
        str | None,
        Option(metavar="GOAL=VALUE", help="Find the shortest form with this entropy, accuracy or information."),
    ] = None,
    method: o.Method = "refined",
    settings: o.Settings = None,
    lock: o.Lock = None,
    ban: o.Ban = None,
    without: o.Without = None,
    time_limit: o.TimeLimit = None,
    scheduler: o.Scheduler = None,
    out: o.Out = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Assemble under several settings, and show the trade-off."""
    call("sweep", **locals())


@app.command()
def compare(first: ResultFile, second: ResultFile, as_json: o.Json = False) -> None:
    """Show how two results differ in items, rules and objective."""
    call("compare", **locals())


@app.command()
def why(
    blueprint: o.BlueprintFile,
    item: Annotated[str, Argument(metavar="ID", help="Any item of the pool.")],
    items: o.Items = None,
    form: o.Form = None,
    settings: o.Settings = None,
    lock: o.Lock = None,
    ban: o.Ban = None,
    without: o.Without = None,
    time_limit: o.TimeLimit = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Say why an item is in the form, or what it would cost to bring in."""
    call("why", **locals())


@app.command()
def bank(
    blueprint: o.BlueprintFile,
    goal: Annotated[
        int | None, Option(metavar="N", help="Say what to write for N forms; one more unless given.")
    ] = None,
    settings: o.Settings = None,
    ban: o.Ban = None,
    without: o.Without = None,
    time_limit: o.TimeLimit = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Count the disjoint forms that the pool supports, and say what limits that."""
    call("bank", **locals())
