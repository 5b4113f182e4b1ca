"""Commands that read or make responses."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

import assembler
from assembler.commands import options as o
from assembler.commands.printing import call, perform

app = typer.Typer()

Bank = Annotated[str, Argument(metavar="POOL|BLUEPRINT", help="A pool, or a blueprint that names one.")]
QMatrix = Annotated[str, Option(metavar="FILE", help="The items, with the abilities that each taps.")]
Tolerance = Annotated[float | None, Option(help="The largest effect that is negligible; 0.2 unless given.")]


@app.command()
def detect(
    responses: o.ResponsesFile,
    items: Annotated[str | None, Option(metavar="FILE", help="The items to read, and their attributes.")] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A classification to compare with the maximum.")
    ] = None,
    score: Annotated[str | None, Option(metavar="COLUMN", help="Condition on this column of the responses.")] = None,
    min_group: Annotated[int, Option(metavar="N", help="Smaller score groups are merged.")] = 20,
    rule: Annotated[str, Option(metavar="calibrated|paper", help="How the dimensions are counted.")] = "calibrated",
    search: Annotated[str | None, Option(metavar="ga|relaxation|both", help="How the maximum is sought.")] = None,
    correlations: Annotated[bool, Option("--correlations", help="Use correlations in place of covariances.")] = False,
    weighted: Annotated[bool, Option("--weighted", help="Give each item the same weight in the total.")] = False,
    only: Annotated[str | None, Option(metavar="COND", help="Analyse these items alone, as in 'cluster == 1'.")] = None,
    missing: o.Missing = "",
    omitted: Annotated[bool, Option("--omitted", help="Score omitted items; skip those not reached.")] = False,
    tolerance: Tolerance = None,
    scheduler: o.Scheduler = None,
    out: o.Out = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Find the dimensional structure of responses."""
    call("detect", **locals())


@app.command()
def check(
    blueprint: o.BlueprintFile,
    form: o.Form = None,
    items: o.Items = None,
    responses: Annotated[str | None, Option(metavar="FILE", help="Real responses; simulated if none.")] = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="The claimed structure; one dimension if none.")] = None,
    tolerance: Tolerance = None,
    missing: o.Missing = "",
    settings: o.Settings = None,
    out: o.Out = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Check a form's dimensional structure, and name its misplaced items."""
    call("check", **locals())


@app.command()
def calibrate(
    responses: o.ResponsesFile,
    items: QMatrix,
    out: o.Out = None,
    kind: Annotated[str, Option(metavar="dina|dino|acdm|gdina", help="The items' response model.")] = "dina",
    model: Annotated[str | None, Option(metavar="FILE", help="A graph of the abilities; free if none.")] = None,
    priors: Annotated[bool, Option(help="Weak priors and monotone items, or plain maximum likelihood.")] = True,
    abilities: o.Abilities = None,
    weights: Annotated[str | None, Option(metavar="COLUMN", help="The sampling weights in the responses.")] = None,
    missing: o.Missing = "",
    starts: Annotated[int | None, Option(metavar="N", help="Fit from so many starting points.")] = None,
    max_steps: Annotated[int, Option(metavar="N", help="The most EM steps from each start.")] = 5000,
    time_limit: o.TimeLimit = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Fit a diagnostic pool and its ability model to responses."""
    call("calibrate", **locals())


@app.command()
def convert(
    estimates: Annotated[str, Argument(metavar="ESTIMATES", help="The item table that was written from R.")],
    items: QMatrix,
    out: Annotated[str, Option(metavar="DIR", help="The folder for the pool, the model and a blueprint.")],
    profiles: Annotated[str | None, Option(metavar="FILE", help="The fit's profile probabilities.")] = None,
    abilities: o.Abilities = None,
    kind: Annotated[str | None, Option(metavar="dina|dino", help="For a table of guess and slip alone.")] = None,
    as_json: o.Json = False,
) -> None:
    """Import a fit from R's CDM or GDINA."""
    call("convert", **locals())


@app.command()
def score(
    source: Bank,
    responses: o.ResponsesFile,
    out: Annotated[str | None, Option(metavar="FILE", help="Write every examinee's scores here, as CSV.")] = None,
    model: o.Model = None,
    abilities: o.Abilities = None,
    form: o.Form = None,
    missing: o.Missing = "",
    settings: o.Settings = None,
    as_json: o.Json = False,
) -> None:
    """Score examinees: mastery and likeliest profile, or theta and its error."""
    call("score", **locals())


@app.command()
def simulate(
    source: Bank,
    examinees: Annotated[int, Option("--examinees", "-n", metavar="N", help="How many to simulate.")] = 1000,
    out: Annotated[str | None, Option(metavar="FILE", help="simulated_responses.csv unless given.")] = None,
    truth: Annotated[str | None, Option(metavar="FILE", help="Write the true abilities here.")] = None,
    covariances: Annotated[
        bool, Option("--covariances", help="Write theoretical conditional covariances instead.")
    ] = False,
    composite: Annotated[str | None, Option(metavar="WEIGHTS", help="The composite for --covariances.")] = None,
    model: o.Model = None,
    abilities: o.Abilities = None,
    items: o.Items = None,
    form: o.Form = None,
    settings: o.Settings = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Simulate responses from a pool's parameters."""

    def work(_: object) -> Any:
        from assembler.results import Written

        shared: dict[str, Any] = {"items": items, "form": form, "settings": settings or ()}
        file = out or ("theoretical_covariances.csv" if covariances else "simulated_responses.csv")
        if covariances:
            assembler.theoretical_covariances(source, composite, out=file, **shared)
            return Written(files=[file], notes=["These follow from the pool's parameters, not from data."])
        assembler.simulate(
            source, examinees, model=model, abilities=abilities, seed=seed, out=file, truth=truth, **shared
        )
        return Written(
            files=[file, truth] if truth else [file], notes=[f"These {examinees:,} examinees are simulated."]
        )

    perform(work, as_json)
