"""DETECT's results as sentences and tables."""

from assembler.report.views import Cell, Grid, View, shown, view
from assembler.results import Check, Detection


def check_sentence(check: Check) -> str:
    claim = "as one dimension" if check.by is None else f"against '{check.by}'"
    data = "simulated" if check.simulated else "real"
    line = f"Form {check.form} {'passes' if check.passed else 'FAILS'} {claim}, on {data} responses."
    named = [
        f"{item} (belongs with {check.belongs_with[item]})" if check.belongs_with else item for item in check.misplaced
    ]
    return f"{line} Misplaced: {', '.join(named)}." if named else line


def fit_grid(found: Detection) -> Grid:
    rows: list[list[Cell]] = [[each.item, each.cluster, each.within, each.nearest] for each in found.fit]
    header = ["id", "cluster", "with its cluster", "with the nearest other"]
    return Grid("Each item's mean conditional covariance (x 100)", header, sorted(rows, key=lambda row: row[1] or 0))


@view.register
def detection_view(found: Detection) -> View:
    clusters = max(found.best_partition.values())
    rows: list[list[Cell]] = [[f"maximum ({clusters} clusters)", found.detect, found.assi, found.ratio]]
    others = found.confirmatory | ({"cross-validated": found.cross_validated} if found.cross_validated else {})
    rows += [[name, each.detect, each.assi, each.ratio] for name, each in others.items()]
    members: dict[int, list[str]] = {}
    for item, cluster in found.partition.items():
        members.setdefault(cluster, []).append(item)
    whose = f" of form {found.form}" if isinstance(found, Check) and found.other_forms else ""
    grids = [Grid(f"Indices{whose}", ["partition", "DETECT (x 100)", "ASSI", "ratio"], rows)]
    if len(members) > 1:
        listed: list[list[Cell]] = [[number, len(items), ", ".join(items)] for number, items in sorted(members.items())]
        grids.append(Grid(f"Clusters{whose}", ["cluster", "items", "ids"], listed))
    lead = [f"Verdict{whose}: {found.verdict}" if whose else found.verdict]
    if isinstance(found, Check):
        lead += map(check_sentence, sorted([found, *found.other_forms], key=lambda each: each.form))
    proof = "The maximum is proven." if found.proven else f"No partition has a DETECT above {shown(found.bound)}."
    size = f"{found.examinees:,} examinees, {len(found.partition)} items, {found.pairs_observed:,} pairs observed"
    return View(lead, grids, [f"Rule: {found.rule}. Estimator: {found.estimator}. {size}. {proof}", *found.notes])
