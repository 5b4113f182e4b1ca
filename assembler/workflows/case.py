"""A loaded problem: the pool, the models, and the rules and objective for any number of forms."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from assembler import limits
from assembler.arrays import Array
from assembler.blueprint import spec
from assembler.blueprint.compile import Locate, compile_rows, eligible_items, form_settings, located
from assembler.blueprint.rows import Rows
from assembler.blueprint.rules import Material, matching
from assembler.blueprint.sequence import Placement
from assembler.errors import InputError
from assembler.items.abilities import AbilityModel, Node
from assembler.items.diagnostic import diagnostic_tables, item_scopes
from assembler.items.irt import Population
from assembler.items.pool import Pool
from assembler.items.tables import NO_TABLE, ItemTables
from assembler.objectives.additive import Additive
from assembler.objectives.entropy import ExpectedEntropy

Objective = Additive | list[ExpectedEntropy]


class Case:
    def __init__(
        self,
        blueprint: spec.Blueprint,
        pool: Pool,
        model: AbilityModel | None,
        nodes: Mapping[str, Node],
        folder: Path,
        locate: Locate,
    ) -> None:
        self.blueprint, self.pool, self.folder, self.locate = blueprint, pool, folder, locate
        self.irt = pool.irt(blueprint.scaling)
        self.diagnostic: ItemTables | None = None
        self.assumed_model = model is None
        if nodes or any(role in pool.roles for role in ("slip", "probs")) and (any(pool.abilities) or self.irt is None):
            self.diagnostic = diagnostic_tables(pool, model or self._even_model(), nodes)
        elif model is not None:
            item_scopes(pool, model)  # refuses an unknown ability
        tapped = [
            tuple(nodes[item].parents) if item in nodes else own
            for item, own in zip(pool.ids, pool.abilities, strict=True)
        ]
        with located(locate, "unscored"):
            scored = (
                np.ones(len(pool), bool)
                if blueprint.unscored is None
                else ~matching(blueprint.unscored, pool.attributes)
            )
        names = list(model.names) if model else pool.ability_names
        self.material = Material(pool, self.irt, names, tapped, scored, eligible_items(blueprint, pool, locate))
        self._entropies: dict[tuple[object, ...], ExpectedEntropy] = {}

    @property
    def notes(self) -> list[str]:
        """What reading the tables, and the conditions on them so far, found to remark on."""
        pool = self.pool
        notes = pool.table.notes + (pool.stimuli.notes if pool.stimuli else []) + pool.attributes.notes[:20]
        if self.irt is not None and not any(role in pool.roles for role in ("a", "a1", "model")):
            notes.append("The pool has no column 'a', so every slope is 1. [columns] can name another.")
        return list(dict.fromkeys(notes))

    def _even_model(self) -> AbilityModel:
        names = self.pool.ability_names
        if not names:
            remedy = "List them in a column 'abilities', or name the Q-matrix columns under [columns] abilities."
            raise InputError("the items have parameters but tap no abilities", remedy, self.pool.table.source)
        remedy = "List the profiles that occur in a table, and name it as the model."
        limits.require(len(names), limits.NETWORK_ABILITIES, "abilities", remedy, self.pool.table.source)
        return AbilityModel.independent(names)

    @property
    def forms(self) -> int:
        """The number of forms asked for, and 1 for "max"."""
        return 1 if self.blueprint.forms == "max" else self.blueprint.forms

    @cached_property
    def kind(self) -> str:
        if self.blueprint.objective.kind is None and self.diagnostic is None and not any(self.material.tapped):
            remedy = 'Add [objective] with kind = "information", "maximin", "target", "entropy" or "none".'
            raise InputError("no objective is given, and the items tap no abilities", remedy, self.locate(()))
        return self.blueprint.objective.kind or "entropy"

    @property
    def sign(self) -> float:
        """1 where less is better, and -1 where more is."""
        return -1.0 if self.kind in ("information", "maximin") else 1.0

    @cached_property
    def placement(self) -> Placement | None:
        with located(self.locate, "sequence"):
            return None if self.blueprint.sequence is None else Placement(self.blueprint.sequence, self.pool)

    @cached_property
    def population(self) -> Population:
        with located(self.locate, "population"):
            given = self.blueprint.population
            return Population.normal(self.irt.dimensions if self.irt else 1, given.mean, given.sd, given.correlation)

    @cached_property
    def on_grid(self) -> bool:
        """Whether entropy is about theta rather than diagnostic abilities."""
        return self.diagnostic is None and self.irt is not None

    @cached_property
    def tables(self) -> ItemTables:
        """The scored items' response tables."""
        tables = self.irt.on_grid(self.population)[0] if self.irt and self.on_grid else self.diagnostic
        if tables is None:
            remedy = 'Give columns guess and slip, or probs; run `assembler calibrate`; or set kind = "none".'
            raise InputError("the items have no parameters", remedy, self.pool.table.source)
        self.material.require_parameters(np.array([table is not NO_TABLE for table in tables.tables]))
        scored = self.material.scored
        scopes = [scope if counts else () for scope, counts in zip(tables.scopes, scored, strict=True)]
        return ItemTables(
            tables.model,
            scopes,
            [each if counts else NO_TABLE for each, counts in zip(tables.tables, scored, strict=True)],
        )

    def rows(self, forms: int | None = None) -> Rows:
        limits.require(forms or self.forms, limits.FORMS, "forms", "Ask for fewer.", self.locate(("forms",)))
        return compile_rows(self.blueprint, self.material, forms or self.forms, self.locate, self.placement)

    def _settings(self, forms: int) -> dict[int, spec.Objective]:
        """The objective of each form that has its own."""
        merged = {}
        for form, settings in form_settings(self.blueprint, forms, self.locate).items():
            own = msgspec.to_builtins(settings.objective) or {}
            if own.get("kind", self.kind) != self.kind:
                place = self.locate(("form", str(form + 1), "kind"))
                raise InputError("the forms have different kinds of objective", "Give them all the same kind.", place)
            if own:
                common = msgspec.to_builtins(self.blueprint.objective)
                for key in (
                    ("weights", *(("theta", "curve") if "column" in own else ("column",)))
                    if own.keys() & {"theta", "column"}
                    else ()
                ):
                    common.pop(key, None)
                merged[form] = msgspec.convert(common | own, spec.Objective)
        return merged

    def objective(self, forms: int, seed: int) -> Objective:
        own, kind = self._settings(forms), self.kind
        if kind == "entropy":
            tables = self.tables
            with located(self.locate, "objective"):
                return [self._entropy(tables, own.get(form, self.blueprint.objective), seed) for form in range(forms)]
        if kind == "none":
            return Additive.none(len(self.pool), forms)
        parts = [([form], settings) for form, settings in own.items()]
        if len(own) < forms:
            parts.insert(0, (np.setdiff1d(np.arange(forms), list(own)).tolist(), self.blueprint.objective))
        features, targets, labels = [], [], []
        for covered, settings in parts:
            with located(self.locate, "objective"):
                values, wanted, names = self._totals(settings)
            block = np.full((forms, len(wanted)), np.nan)
            block[covered] = wanted
            features.append(values)
            targets.append(block)
            labels += names
        return Additive(kind, np.hstack(features), np.hstack(targets), labels)

    def _entropy(self, tables: ItemTables, settings: spec.Objective, seed: int) -> ExpectedEntropy:
        if any(getattr(settings, key) is not None for key in ("theta", "target", "weights", "column", "curve")):
            raise InputError(
                "theta, target, weights, column and curve do not go with entropy", "Give the kind that they belong to."
            )
        focus = None if settings.abilities is None else [tables.model.index(name) for name in settings.abilities]
        key = (seed, *sorted(focus or ()))
        if key not in self._entropies:
            self._entropies[key] = ExpectedEntropy(tables, focus, seed)
        return self._entropies[key]

    def _totals(self, settings: spec.Objective) -> tuple[Array, Array, list[tuple[str, float]]]:
        """Weighted features and targets, and each total's name and weight."""
        if (settings.theta is None) == (settings.column is None):
            raise InputError(f"kind '{self.kind}' needs either theta or column", "Give one, as in theta = [-1, 0, 1].")
        if (settings.target is None) == (self.kind == "target") or settings.abilities is not None:
            remedy = 'Give `target` with kind = "target" only, and `abilities` with "entropy" only.'
            raise InputError(f"the keys do not fit kind '{self.kind}'", remedy)
        if settings.column is not None:
            values, names = (
                self.material.column_values(settings.column, self.material.eligible)[:, None],
                [settings.column],
            )
        else:
            points: list[spec.Point] = settings.theta if isinstance(settings.theta, list) else [settings.theta or 0.0]
            values = self.material.curve(settings.curve or "information", points)
            at = [point if isinstance(point, list) else f"{point:g}" for point in points]
            names = [f"{(settings.curve or 'information').replace('_', ' ')} at {point}" for point in at]
        given = {"weights": settings.weights or 1.0, "target": settings.target or 0.0}
        for key, numbers in given.items():
            if isinstance(numbers, list) and len(numbers) != len(names):
                raise InputError(f"{key} has {len(numbers)} numbers for {len(names)} points", "Give one for each.")
        weights, wanted = (np.broadcast_to(np.asarray(numbers, float), len(names)) for numbers in given.values())
        if not weights.any():
            raise InputError("every weight is 0", "Give at least one above 0.")
        counted = np.flatnonzero(weights)
        return (
            (values * weights)[:, counted],
            (wanted * weights)[counted],
            [(names[at], float(weights[at])) for at in counted],
        )
