"""What the public functions return. The terminal, JSON, the reports and the service all render these."""

from typing import Any

import msgspec
from msgspec import Struct

FORMAT_VERSION = 1
"""Of `result.json`. Fields may be added within a version; none is removed or changes its meaning."""


class Record(Struct, kw_only=True):
    def to_dict(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)

    def to_bytes(self) -> bytes:
        return msgspec.json.encode(self)

    def to_json(self) -> str:
        return self.to_bytes().decode()


class RuleResult(Struct, gc=False, omit_defaults=True):
    name: str
    value: float | None
    min: float | None
    max: float | None
    met: bool
    group: str | None = None
    weight: float | None = None
    violation: float | None = None
    across_forms: bool = False


class AbilityResult(Struct):
    name: str
    items: int
    accuracy: float
    prior_accuracy: float
    sensitivity: float | None
    specificity: float | None


class Gain(Struct):
    item: str
    gain: float


class Curves(Struct):
    theta: list[float]
    information: list[float]
    expected_score: list[float]


class Form(Struct, kw_only=True, omit_defaults=True):
    number: int
    items: list[str]
    rules: list[RuleResult]
    valid: bool
    violation: float
    objective: float | None
    totals: dict[str, float] = {}
    mutual_information: float | None = None
    residual_entropy: float | None = None
    standard_error: float | None = None
    examinees: int | None = None
    profile_accuracy: float | None = None
    abilities: list[AbilityResult] = []
    gains: list[Gain] = []
    curves: Curves | None = None


class Bounds(Struct):
    """A rule, or one group of it, with its bounds."""

    name: str
    group: str | None
    min: float | None
    max: float | None


class Relaxation(Bounds):
    """New bounds. `settings` applies them, as `--set` or the `settings` argument."""

    drop: bool
    change: str
    settings: dict[str, Any]
    option: str


class Audit(Struct, kw_only=True):
    """What is needed to make the result again."""

    version: str
    seed: int
    inputs: dict[str, str]
    options: dict[str, Any]


class Result(Record, kw_only=True):
    format_version: int = FORMAT_VERSION
    status: str
    kind: str
    objective: float | None = None
    bound: float | None = None
    capacity_bound: int | None = None
    violation: float = 0.0
    valid: bool = False
    forms: list[Form] = []
    conflict: list[str] = []
    conflict_rules: list[Bounds] = []
    explanation: str | None = None
    relaxation: list[Relaxation] = []
    prior_entropy: float | None = None
    network: list[tuple[str, str]] = []
    scaling: float | None = None
    structure: "StructureResult | None" = None
    columns: dict[str, str] = {}
    attribute_names: list[str] = []
    attributes: dict[str, list[str]] = {}
    unscored: list[str] = []
    notes: list[str] = []
    time_limited: bool = False
    interrupted: bool = False
    seconds: float = 0.0
    audit: Audit | None = None

    @property
    def exit_status(self) -> int:
        return {"infeasible": 3, "unknown": 4}.get(self.status, 0 if self.valid else 1)


class Written(Record, kw_only=True):
    """The answer of a command whose work is a set of files."""

    files: list[str]
    notes: list[str] = []


class IndexValues(Struct):
    detect: float
    assi: float
    ratio: float


class ItemFit(Struct):
    """An item's mean conditional covariance (x 100) with its own cluster, and with the nearest other one."""

    item: str
    cluster: int
    within: float | None
    nearest: float | None


class Detection(Record, kw_only=True):
    rule: str
    estimator: str
    examinees: int
    verdict: str = ""
    dimensions: int | None
    partition: dict[str, int]
    p_value: float | None = None
    effect: float | None = None
    tolerance: float = 0.2
    statistic: float | None = None
    null_statistics: list[float] = []
    cross_validated: IndexValues | None = None
    best_partition: dict[str, int]
    detect: float
    assi: float
    ratio: float
    bound: float
    proven: bool
    pairs_observed: int
    isolated: list[list[str]] = []
    confirmatory: dict[str, IndexValues] = {}
    fit: list[ItemFit] = []
    covariances: list[list[float | None]] = []
    notes: list[str] = []
    seed: int = 0


class Check(Detection, kw_only=True):
    form: int = 1
    simulated: bool = False
    by: str | None = None
    misplaced: list[str] = []
    belongs_with: dict[str, str] = {}
    passed: bool = True
    other_forms: "list[Check]" = []

    @property
    def exit_status(self) -> int:
        return 0 if self.passed and all(other.passed for other in self.other_forms) else 1


class StructureResult(Struct, kw_only=True):
    """What `[structure]` did. `cost` is how much worse the objective became."""

    passed: bool
    replaced: list[str]
    objective_before: float | None
    cost: float | None
    checks: list[Check]


class Candidate(Struct):
    """`objective` is that of the whole set after the swap, and `cost` how much worse that is than now."""

    item: str
    objective: float | None
    cost: float | None
    violation: float


class Exchange(Struct):
    form: int
    removed: list[str]
    added: list[str]


class Swap(Record, kw_only=True):
    """Where no single item serves, `exchange` holds the fewest changes that do, and `result` the forms after them."""

    replace: str
    form: int
    objective: float | None
    candidates: list[Candidate]
    exchange: list[Exchange] = []
    result: Result | None = None
    attribute_names: list[str] = []
    attributes: dict[str, list[str]] = {}
    notes: list[str] = []

    @property
    def exit_status(self) -> int:
        return 0 if self.result is None else self.result.exit_status


class SweepRun(Result, kw_only=True):
    settings: dict[str, Any]


class Sweep(Record, kw_only=True):
    runs: list[SweepRun]
    goal: str | None = None
    shortest: int | None = None
    """The fewest items found to reach the goal."""
    notes: list[str] = []


class RuleChange(Struct):
    form: int
    name: str
    group: str | None
    before: RuleResult | None
    after: RuleResult | None


class Comparison(Record, kw_only=True):
    """`added` and `removed` are over all forms; `forms` has each form's own."""

    added: list[str]
    removed: list[str]
    objective: tuple[float | None, float | None]
    status: tuple[str, str]
    forms: list[Exchange]
    rules: list[RuleChange]
    notes: list[str] = []


class Reason(Record, kw_only=True):
    """`other` is the best result with the item taken out, or brought in, and `cost` how much worse it is."""

    item: str
    in_forms: list[int]
    explanation: str
    serves: list[str]
    objective: float | None
    cost: float | None
    exchange: list[Exchange]
    other: Result
    notes: list[str] = []


class Need(Struct):
    """So many new items, like the examples, that count under these rules."""

    count: int
    rules: list[str]
    examples: list[str]


class Bank(Record, kw_only=True):
    capacity: int
    capacity_bound: int
    limited_by: list[str] = []
    explanation: str | None = None
    forced_items: list[str] = []
    forced_by: dict[str, list[str]] = {}
    goal: int = 0
    write_next: list[Need] = []
    notes: list[str] = []
    time_limited: bool = False

    @property
    def exit_status(self) -> int:
        return 0 if self.capacity else 4 if self.capacity_bound else 3


class ItemEstimate(Struct, kw_only=True):
    """`probs` and `standard_errors` are pattern x score, with the last ability fastest."""

    id: str
    kind: str
    abilities: list[str]
    responses: int
    probs: list[list[float]]
    standard_errors: list[list[float]] | None
    guess: float | None
    slip: float | None
    rmsd: float
    residual: float | None
    """The largest residual correlation, which it has with the item `residual_with`."""
    residual_with: str | None


class AbilityEstimate(Struct):
    name: str
    items: int
    mastery: float
    undetermined: float


class Calibration(Record, kw_only=True):
    kind: str
    priors: bool
    log_likelihood: float
    converged: bool
    steps: int
    starts: list[float]
    """The value that each start reached, with the priors' part."""
    examinees: int
    parameters: int
    aic: float
    bic: float
    srmsr: float | None
    profiles: int
    classes: int
    indistinguishable: list[list[str]]
    abilities: list[AbilityEstimate]
    items: list[ItemEstimate]
    files: list[str] = []
    notes: list[str] = []
    seed: int = 0


class Examinee(Struct, gc=False, omit_defaults=True):
    id: str
    answered: int
    entropy: float | None = None
    mastery: dict[str, float] | None = None
    profile: dict[str, int] | None = None
    profile_probability: float | None = None
    theta: float | list[float] | None = None
    standard_error: float | list[float] | None = None

    def cells(self) -> dict[str, Any]:
        """As a row of a table."""
        cells: dict[str, Any] = {"id": self.id, "answered": self.answered}
        cells |= {f"p_{name}": value for name, value in (self.mastery or {}).items()}
        cells |= {f"level_{name}": value for name, value in (self.profile or {}).items()}
        for name in ("profile_probability", "entropy", "theta", "standard_error"):
            if isinstance(value := getattr(self, name), list):
                cells |= {f"{name}{axis}": each for axis, each in enumerate(value, 1)}
            elif value is not None:
                cells[name] = value
        return cells


class Scores(Record, kw_only=True):
    examinees: list[Examinee]
    scaling: float | None = None
    files: list[str] = []
    notes: list[str] = []

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame([each.cells() for each in self.examinees]).set_index("id")
