"""Calibrations and scores as sentences and tables."""

from assembler.errors import listing
from assembler.report.views import Cell, Grid, View, shown, view
from assembler.results import Calibration, ItemEstimate, Scores

_MOST_EXAMINEES = 20


def _ends(table: list[list[float]] | None) -> list[Cell]:
    """For the top score, with no ability mastered and with all."""
    return [None, None] if table is None else [table[0][-1], table[-1][-1]]


def _item_row(item: ItemEstimate) -> list[Cell]:
    (low, high), (low_error, high_error) = _ends(item.probs), _ends(item.standard_errors)
    estimates = [low, low_error, high, high_error]
    return [item.id, ";".join(item.abilities), item.responses, *estimates, item.rmsd, item.residual, item.residual_with]


@view.register
def _calibration(found: Calibration) -> View:
    header = [
        "id",
        "abilities",
        "responses",
        "none mastered",
        "SE",
        "all mastered",
        "SE",
        "RMSD",
        "largest residual r",
        "with item",
    ]
    abilities: list[list[Cell]] = [[each.name, each.items, each.mastery, each.undetermined] for each in found.abilities]
    grids = [
        Grid("Items: the chance of the top score, and fit", header, list(map(_item_row, found.items))),
        Grid("Abilities", ["ability", "items", "mastered by", "share that no answers could settle"], abilities),
    ]
    state = f"Converged in {found.steps} steps" if found.converged else f"NOT CONVERGED after {found.steps} steps"
    method = "weak priors and monotone items" if found.priors else "plain maximum likelihood"
    lead = [
        f"{state}: {found.kind.upper()} on {found.examinees:,} examinees, with {method}.",
        f"Log-likelihood {found.log_likelihood:.2f}, {found.parameters} parameters, "
        f"AIC {found.aic:.1f}, BIC {found.bic:.1f}"
        + ("." if found.srmsr is None else f", SRMSR {shown(found.srmsr)}."),
    ]
    lead += [
        f"The same items tap {listing(names)}, so the Q-matrix cannot tell them apart."
        for names in found.indistinguishable
    ]
    notes = [] if found.converged else ["Allow more with --max-steps or --time-limit."]
    best = sum(value > max(found.starts) - 0.1 for value in found.starts)
    notes.append(
        f"{best} of {len(found.starts)} start(s) reached this maximum." + " --starts tries more." * (best == 1)
    )
    if found.classes < found.profiles:
        notes.append(f"The items tell the {found.profiles:,} profiles apart only as {found.classes:,} classes.")
    return View(lead, grids, notes + [f"Wrote {listing(found.files)}."] * bool(found.files) + found.notes)


@view.register
def _scores(found: Scores) -> View:
    rows = [each.cells() for each in found.examinees[:_MOST_EXAMINEES]]
    header = [name for name in rows[0] if not name.startswith("level_")]
    lead = [f"{len(found.examinees):,} examinees scored.", *(f"Wrote {file}" for file in found.files)]
    notes = [] if found.scaling is None else [f"IRT scaling constant D = {found.scaling:g}."]
    notes += ["Use --out or --json for all of them."] * (len(found.examinees) > len(rows) and not found.files)
    return View(
        lead, [Grid("Examinees", header, [[row[name] for name in header] for row in rows])], notes + found.notes
    )
