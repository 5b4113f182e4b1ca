"""Commands that make and score forms."""

from typing import Annotated

import typer
from typer import Argument, Option

import assembler
from assembler.commands import options as o
from assembler.commands.printing import perform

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
    perform(lambda _: assembler.init(pool, out=out, model=model, abilities=abilities, force=force), as_json)


@app.command()
def examples(
    out: Annotated[str, Argument(metavar="DIR", help="The folder to write them into.")] = "examples",
    as_json: o.Json = False,
) -> None:
    """Write the simulated example pools, models and blueprints."""
    perform(lambda _: assembler.examples(out), as_json)


@app.command()
def assemble(
    blueprint: o.BlueprintFile,
    method: o.Method = "refined",
    time_limit: o.TimeLimit = None,
    settings: o.Settings = None,
    lock: o.Lock = None,
    ban: o.Ban = None,
    without: o.Without = None,
    out: o.Out = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Pick the best forms that meet a blueprint."""
    perform(
        lambda progress: assembler.assemble(
            blueprint,
            method=method,
            time_limit=time_limit,
            settings=settings or (),
            lock=o.ids(lock),
            ban=o.ids(ban),
            without=without or (),
            out=out,
            seed=seed,
            progress=progress,
        ),
        as_json,
    )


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
    perform(
        lambda progress: assembler.evaluate(
            blueprint,
            items,
            form,
            time_limit=time_limit,
            settings=settings or (),
            without=without or (),
            out=out,
            seed=seed,
            progress=progress,
        ),
        as_json,
    )
