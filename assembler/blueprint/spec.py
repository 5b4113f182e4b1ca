"""A blueprint as its user wrote it. docs/blueprint.md describes every key."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Length = Positive | Annotated[list[Positive], Meta(min_length=2, max_length=2)]
Condition = str | bool
Point = float | list[float]

FILE_KEYS = ("pool", "model", "attributes", "stimuli", "constraints")
LOGICAL_KINDS = ("include", "exclude", "enemies", "together")
RULE_KINDS = ("count", "share", "sum", "mean", "information", "expected_score", *LOGICAL_KINDS)


class Section(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    pass


class Rule(Section):
    name: str | None = None
    count: Condition | None = None
    share: Condition | None = None
    sum: str | None = None
    mean: str | None = None
    information: Point | None = None
    expected_score: Point | None = None
    include: Condition | None = None
    exclude: Condition | None = None
    enemies: Condition | None = None
    together: Condition | None = None
    where: Condition | None = None
    min: float | None = None
    max: float | None = None
    per: str | None = None
    passages: Condition | None = None
    unit: Literal["item", "stimulus"] = "item"
    divide_by: Literal["matches", "form"] = "matches"
    forms: Annotated[list[Positive], Meta(min_length=1)] | None = None
    max_difference: Annotated[float, Meta(ge=0)] | None = None
    weight: Annotated[float, Meta(gt=0)] | None = None
    allow_empty: bool = False

    @property
    def kinds(self) -> list[str]:
        return [kind for kind in RULE_KINDS if getattr(self, kind) is not None]


class Objective(Section):
    kind: Literal["entropy", "information", "maximin", "target", "none"] | None = None
    abilities: Annotated[list[str], Meta(min_length=1)] | None = None
    theta: float | Annotated[list[Point], Meta(min_length=1, max_length=200)] | None = None
    weights: list[Annotated[float, Meta(ge=0)]] | None = None
    target: float | list[float] | None = None
    column: str | None = None
    curve: Literal["information", "expected_score"] | None = None


class Reuse(Section):
    name: str | None = None
    where: Condition | None = None
    anchors: Condition | None = None
    min_uses: Count = 0
    max_uses: Count | None = None
    min_shared: Count | None = None
    max_shared: Count | None = None


class Population(Section):
    mean: float | list[float] = 0.0
    sd: float | list[float] = 1.0
    correlation: float | list[list[float]] = 0.0


class Near(Section):
    within: Count
    column: str = "last_position"


class Sequence(Section):
    max_run: dict[str, Positive] = {}
    spread: Condition | None = None
    near: Near | None = None


class Structure(Section):
    by: str | None = None
    responses: str | None = None
    missing: list[str | int] = []
    tolerance: Annotated[float, Meta(ge=0)] = 0.2
    examinees: Annotated[int, Meta(ge=200, le=200_000)] = 5000


class FormSettings(Section):
    length: Length | None = None
    objective: Objective | None = None


class Relax(Section):
    """New bounds for one compiled rule, or for one group of it."""

    name: str
    group: str | None = None
    min: float | None = None
    max: float | None = None
    drop: bool = False


class Blueprint(Section):
    """What the forms must meet. The fields are the keys of a blueprint file; tables may be given as dicts."""

    pool: str | None = None
    model: str | None = None
    attributes: str | None = None
    stimuli: str | None = None
    constraints: str | None = None
    encoding: str | None = None
    length: Length | None = None
    forms: Positive | Literal["max"] = 1
    scaling: Annotated[float, Meta(gt=0)] = 1.0
    order: list[str] | str = []
    unscored: Condition | None = None
    history: dict[str, str] = {}
    columns: dict[str, Any] = {}
    population: Population = field(default_factory=Population)
    objective: Objective = field(default_factory=Objective)
    rule: list[Rule] = []
    reuse: list[Reuse] = []
    sequence: Sequence | None = None
    structure: Structure | None = None
    form: dict[str, FormSettings] = {}
    relax: list[Relax] = []
