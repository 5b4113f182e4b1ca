"""`calibrate`."""

import math
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from assembler import limits
from assembler.arrays import Array
from assembler.blueprint.changes import Ids, split_ids
from assembler.budget import Progress, one_blas_thread
from assembler.calibration import quality
from assembler.calibration.diagnostic import DiagnosticModel, best_fit
from assembler.calibration.distributions import FEWER_PROFILES
from assembler.calibration.em import Data, Fit
from assembler.calibration.item_models import KINDS, ItemModels, Shape
from assembler.errors import InputError, listing, suggestion
from assembler.files.networks import read_model
from assembler.files.responses import read_responses
from assembler.files.tables import TableLike
from assembler.files.text import PathLike, staged
from assembler.items.abilities import AbilityModel
from assembler.items.diagnostic import item_gates, item_scopes
from assembler.items.pool import Pool
from assembler.items.responses import MISSING, Responses
from assembler.results import AbilityEstimate, Calibration, ItemEstimate
from assembler.workflows.banks import BANK_FILES, listed, read_q_matrix, refuse_replacing_a_bank, write_bank
from assembler.workflows.describing import number
from assembler.workflows.running import running, write_reports

_SMALL_CELLS = 1_000_000


def calibrate(
    responses: TableLike,
    items: TableLike | Pool,
    kind: str = "dina",
    model: Any = None,
    *,
    priors: bool = True,
    abilities: Ids | None = None,
    weights: str | None = None,
    missing: Ids = (),
    starts: int | None = None,
    max_steps: int = 5000,
    seed: int = 0,
    time_limit: float | None = None,
    out: PathLike | None = None,
    progress: Progress | None = None,
) -> Calibration:
    """Fit item tables and an ability model. `model` gives a graph, whose zeros are kept, or the profiles that occur."""
    if (kind := kind.casefold().replace("-", "")) not in KINDS:
        raise InputError(f"unknown kind '{kind}'", suggestion(kind, KINDS))
    if max_steps < 1 or starts is not None and starts < 1:
        raise InputError("--starts or --max-steps is below 1", "Give 1 or more.")
    with running(seed, time_limit, progress) as run:
        given = None if model is None else read_model(model, outline=True)
        pool = read_q_matrix(items, abilities, given)
        limits.require(len(pool), limits.CALIBRATED_ITEMS, "items to calibrate", "Split them.", pool.table.source)
        outline = _all_profiles(pool) if given is None else given.without(pool.position)[0]
        scopes, read = item_scopes(pool, outline), _responses(responses, pool, split_ids(missing), weights)
        run.check_output(out, BANK_FILES)
        if out is not None:
            refuse_replacing_a_bank(out, may_hold_a_calibration=True)
        counts = [np.bincount(own[own != MISSING], minlength=2) for own in read.scores.T]
        shapes = _shapes(pool, outline, scopes, kind, counts)
        free = given is None or given.profiles is not None
        latent = DiagnosticModel(outline, free, scopes, ItemModels(shapes, counts, priors), priors)
        data = Data(read.scores, np.array(list(map(len, counts))), latent.classes, read.extra.get(weights or ""))
        with run.budget.holding_back(0.1), one_blas_thread():
            best, reached = best_fit(latent, data, starts, max_steps, run.budget, seed)
        run.budget.say("Working out standard errors and fit")
        with one_blas_thread() if data.scores.size < _SMALL_CELLS else nullcontext():
            found = _described(pool, latent, data, best, scopes, kind, reached)
        found.seed, found.notes = seed, pool.table.notes + read.notes + found.notes
        if run.budget.time_limited or run.budget.interrupted:
            found.notes.append("The fit was cut short, so another run may give another answer.")
        if out is not None:
            fitted = latent.distribution.fitted(latent.split(best.parameters)[1])
            _write(found, pool, fitted, Path(out), run.inputs)
    return found


def _all_profiles(pool: Pool) -> AbilityModel:
    names, source = list(pool.roles.q_matrix) or sorted(pool.ability_names), pool.table.source
    limits.require(
        2 ** min(len(names), 60), limits.CLASSES, f"profiles of {len(names)} abilities", FEWER_PROFILES, source
    )
    if idle := [name for name in names if not any(name in own for own in pool.abilities)]:
        raise InputError(f"no item taps '{idle[0]}'", "Remove its column, or leave it out of --abilities.", source)
    return AbilityModel.independent(names)


def _responses(source: TableLike, pool: Pool, missing: list[str], weights: str | None) -> Responses:
    """A column for each item of the pool, in its order, and weights that average 1."""
    read = read_responses(source, pool.ids, missing, [] if weights is None else [weights])
    column = {item: at for at, item in enumerate(read.items)}
    remedy = "Make the ids agree, or remove the item's row."
    pool.roles["id"].refuse(~np.isin(pool.ids, read.items), f"item '{{}}' has no column in {read.source}", remedy)
    read = read.of_items([column[item] for item in pool.ids])
    if weights is not None:
        if (read.extra[weights] < 0).any():
            place = f"{read.source}, examinee {read.examinees[read.extra[weights].argmin()]}, column '{weights}'"
            raise InputError("the weight is negative", "Give weights of 0 or more.", place)
        read = read.of_examinees(read.extra[weights] > 0)
    unanswered = (read.scores == MISSING).all(0)
    pool.roles["id"].refuse(unanswered, f"nobody in {read.source} answered '{{}}'", "Remove the item's row.")
    read = read.without_empty_rows()
    return replace(read, extra={name: values / values.mean() for name, values in read.extra.items()})


def _shapes(
    pool: Pool, outline: AbilityModel, scopes: list[tuple[int, ...]], kind: str, counts: list[Array]
) -> list[Shape]:
    shapes, shared = [], cache(Shape)
    for item, (scope, gate) in enumerate(zip(scopes, item_gates(pool), strict=True)):
        if kind in ("acdm", "gdina") and outline.patterns(scope) > limits.FITTED_PATTERNS:
            problem = f"too many patterns: {outline.patterns(scope):,}, and the limit is {limits.FITTED_PATTERNS}"
            raise pool.roles["id"].error(item, problem, "Let it tap fewer abilities, or fit dina or dino.")
        own = "dino" if (kind, gate) == ("dina", "or") else kind
        shapes.append(shared(own, tuple(outline.levels[ability] for ability in scope), len(counts[item])))
    return shapes


def _described(
    pool: Pool,
    latent: DiagnosticModel,
    data: Data,
    best: Fit,
    scopes: list[tuple[int, ...]],
    kind: str,
    reached: list[float],
) -> Calibration:
    spread, chances, (tables, prior) = (
        latent.distribution,
        latent.split(best.parameters)[1],
        latent.tables(best.parameters),
    )
    residuals, count = quality.residual_correlations(data, tables, prior), latent.parameter_count
    tapping = [tuple(item for item, scope in enumerate(scopes) if at in scope) for at in range(len(spread.model.names))]
    mastery = spread.of_profiles(chances) @ (spread.profiles == np.array(spread.model.levels) - 1)
    unsettled, alike = quality.undetermined(spread, chances), dict[tuple[int, ...], list[str]]()
    for name, items in zip(spread.model.names, tapping, strict=True):
        alike.setdefault(items, []).append(name)
    found = Calibration(
        kind=kind,
        priors=latent.items.monotone,
        log_likelihood=best.log_likelihood,
        converged=best.converged,
        steps=best.steps,
        starts=reached,
        examinees=len(data.scores),
        parameters=count,
        aic=2 * count - 2 * best.log_likelihood,
        bic=count * math.log(len(data.scores)) - 2 * best.log_likelihood,
        srmsr=None if np.isnan(residuals).all() else float(np.sqrt(np.nanmean(residuals**2))),
        profiles=len(spread.profiles),
        classes=latent.classes,
        indistinguishable=[names for names in alike.values() if len(names) > 1],
        abilities=list(
            map(AbilityEstimate, spread.model.names, map(len, tapping), mastery.tolist(), unsettled.tolist())
        ),
        items=_items(pool, latent, data, best.parameters, residuals),
    )
    if found.items[0].standard_errors is None:
        found.notes.append(f"Standard errors are left out above {quality.MOST_PARAMETERS:,} parameters.")
    if free := [
        item
        for item, own in zip(pool.ids, latent.items.shapes, strict=True)
        if own.kind == "acdm" and own.categories > 2
    ]:
        found.notes.append(f"ACDM is for two scores, so these items have free tables: {listing(free)}.")
    return found


def _items(pool: Pool, latent: DiagnosticModel, data: Data, parameters: Array, residuals: Array) -> list[ItemEstimate]:
    models, errors = latent.items, quality.standard_errors(latent, data, parameters)
    tables = models.tables(models.mixing @ latent.split(parameters)[0])
    error_tables = None if errors is None else models.tables(errors)
    misfit, answered = quality.misfit(data, *latent.tables(parameters)), (data.scores != MISSING).sum(0)
    estimates = []
    for item, (shape, table) in enumerate(zip(models.shapes, tables, strict=True)):
        table = table / table.sum(1, keepdims=True)
        partner = int(np.nan_to_num(np.abs(residuals[item]), nan=-1).argmax())
        residual, gated = number(residuals[item, partner]), shape.kind in ("dina", "dino") and shape.categories == 2
        estimates.append(
            ItemEstimate(
                id=pool.ids[item],
                kind=shape.kind,
                abilities=list(pool.abilities[item]),
                responses=int(answered[item]),
                probs=table.tolist(),
                standard_errors=None if error_tables is None else error_tables[item].tolist(),
                guess=float(table[0, 1]) if gated else None,
                slip=float(table[-1, 0]) if gated else None,
                rmsd=float(misfit[item]),
                residual=residual,
                residual_with=None if residual is None else pool.ids[partner],
            )
        )
    return estimates


def _cells(item: ItemEstimate) -> dict[str, object]:
    cells: dict[str, object] = {"responses": item.responses, "rmsd": round(item.rmsd, 4)}
    errors = None if item.standard_errors is None else np.round(item.standard_errors, 4)
    if item.guess is None:
        return (
            cells | {"probs": listed(np.array(item.probs))} | ({} if errors is None else {"probs_se": listed(errors)})
        )
    cells |= {"guess": item.guess, "slip": item.slip} | ({"gate": "or"} if item.kind == "dino" else {})
    return cells | ({} if errors is None else {"guess_se": errors[0, 1], "slip_se": errors[-1, 0]})


def _write(found: Calibration, pool: Pool, model: AbilityModel, out: Path, inputs: Mapping[str, str]) -> None:
    with staged(out, dict(inputs)) as folder:
        names, notes = write_bank(pool, list(map(_cells, found.items)), model, folder, out)
        write_reports(found, folder)
        (folder / "calibration.json").write_bytes(found.to_bytes())
    found.files = [str(out / name) for name in (*names, "calibration.json", "report.html", "report.xlsx")]
    found.notes += notes
