"""Commands that make and score forms."""

from typing import Annotated

import typer
from typer import Argument, Option

from assembler.commands import options as o
from assembler.commands.printing import call

app = typer.Typer()


@app.command()
def init(
    pool: Annotated[str, Argument(metavar="POOL", help="A table with a row per item.")],
    out: Annotated[str, Option(metavar="FILE", help="Where to write the blueprint.")] = "blueprint.toml",
    model: o.Model = None,
    abilities: o.Abilities = None,
    force: Annotated[bool, Option("--force", help="Replace an existing blueprint.")] = False,
    as_json: o.Json = False,
) -> None:
    """Write a commented starter blueprint for a pool."""
    call("init", **locals())


@app.command()
def examples(
    out: Annotated[str, Argument(metavar="DIR", help="The folder to write them into.")] = "examples",
    as_json: o.Json = False,
) -> None:
    """Write the simulated example pools, models and blueprints."""
    call("examples", **locals())


@app.command()
def assemble(
    blueprint: o.BlueprintFile,
    method: o.Method = "refined",
    time_limit: o.TimeLimit = None,
    settings: o.Settings = None,
    lock: o.Lock = None,
    ban: o.Ban = None,
    without: o.Without = None,
    start_from: Annotated[str | None, Option("--from", metavar="RESULT", help="Repair these earlier forms.")] = None,
    max_changes: Annotated[
        int | None, Option(metavar="N", help="With --from: items that may change in a form.")
    ] = None,
    out: o.Out = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Pick the best forms that meet a blueprint."""
    call("assemble", **locals())


@app.command()
def evaluate(
    blueprint: o.BlueprintFile,
    items: o.Items = None,
    form: o.Form = None,
    time_limit: o.TimeLimit = None,
    settings: o.Settings = None,
    without: o.Without = None,
    out: o.Out = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Score given forms, and check them against a blueprint."""
    call("evaluate", **locals())


@app.command()
def export(
    result: Annotated[str, Argument(metavar="RESULT", help="A result.json, its folder, or a forms.csv.")],
    out: Annotated[str, Option(metavar="ZIP|DIR", help="The package to write.")] = "qti.zip",
    items: Annotated[str | None, Option(metavar="DIR", help="The items' QTI XML, to make a whole package.")] = None,
    as_json: o.Json = False,
) -> None:
    """Write forms as QTI 2.1 tests."""
    call("export", **locals())
