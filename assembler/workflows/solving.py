"""From a loaded case to its result: select, put in order, check the structure, or else explain why not."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from assembler import limits
from assembler.arrays import Array
from assembler.blueprint.constraints import Constraint, Measure, Terms
from assembler.blueprint.rows import Rows
from assembler.budget import CutShort
from assembler.errors import InputError, listing
from assembler.objectives.additive import Additive
from assembler.results import Result, StructureResult
from assembler.search.feasible import Start, is_mass
from assembler.search.outcome import Outcome
from assembler.search.totals import best_totals
from assembler.workflows.case import Case
from assembler.workflows.describing import bare_result, describe
from assembler.workflows.ordering import in_order, sort_keys, tie_ranks
from assembler.workflows.repairing import Repair
from assembler.workflows.running import Run

_STRUCTURE_ROUNDS = 8
_SEQUENCE_ROUNDS = 5


@dataclass
class Solver:
    case: Case
    run: Run
    method: str = "refined"
    repair: Repair | None = None
    firm: str | None = None
    """The name of a rule that is the question itself, and so may not be relaxed."""

    def __post_init__(self) -> None:
        if self.method not in ("greedy", "refined"):
            raise InputError(f"unknown method '{self.method}'", "Use greedy or refined.")
        self.budget, self.seed = self.run.budget, self.run.seed
        self.keys = sort_keys(self.case)

    def solve(self) -> Result:
        case, start, capacity = self.case, None, None
        count = len(self.repair.forms) if self.repair and case.blueprint.forms == "max" else case.forms
        if case.blueprint.forms == "max" and self.repair is None:
            from assembler.search.capacity import most_forms

            case.objective(1, self.seed)  # refuses a faulty one before the work
            with self.budget.holding_back(0.05 if case.kind == "none" else 0.4):
                capacity = most_forms(case.rows, self.budget, self.seed)
            count, start = max(capacity.forms, 1), capacity.start
        self.rows, self.objective = case.rows(count), case.objective(count, self.seed)
        if case.kind == "entropy" or case.blueprint.structure:
            limits.require(count, limits.JOINT_FORMS, "forms for entropy or [structure]", "Ask for fewer.")
        result = self._result([], start) if case.blueprint.structure is None else self._with_structure(start)
        if result.status == "infeasible":
            from assembler.workflows.explaining import explain

            return explain(case, self.searched, self.budget, self.seed, self.firm)
        if self.repair is not None and result.bound is not None:
            result.notes.append("The status and the bound hold only among forms with so few changes.")
        if capacity is not None and result.forms:
            result.capacity_bound = capacity.bound
            result.status = "feasible" if result.status == "optimal" and count < capacity.bound else result.status
        return result

    def _search(self, rows: Rows, start: Start | None) -> Outcome:
        budget, objective = self.budget, self.objective
        if isinstance(objective, Additive):
            scoring = 0.15 if is_mass(rows) or self.case.placement else 0.02
            with budget.holding_back(scoring, 0.1 + 2e-7 * rows.forms * rows.items):
                return best_totals(rows, objective, self.method, budget, self.seed, start)
        from assembler.search.diagnostic import least_entropy

        with budget.holding_back(0.0, 1.2):
            return least_entropy(rows, objective, self.method, budget, self.seed, start)

    def _ordered(self, outcome: Outcome) -> list[Array]:
        forms = [np.asarray(form) for form in outcome.orders or outcome.forms or []]
        if self.repair is not None:
            forms = [self.repair.in_old_places(number, items) for number, items in enumerate(forms)]
        forms = [in_order(items, self.keys, self.case.pool.passage_of) for items in forms]
        if (placement := self.case.placement) is None:
            return forms
        from assembler.search.arranging import arrange

        rng, settled = np.random.default_rng([self.seed, 7]), self.repair is not None
        return [arrange(placement, items, tie_ranks(items, self.keys), self.budget, rng, settled) for items in forms]

    def _result(self, cuts: list[Constraint], start: Start | None = None) -> Result:
        """`cuts` rule out choices that failed a later test. They are no proof that nothing better exists."""
        placement, cuts, kept = self.case.placement, list(cuts), None
        for _ in range(_SEQUENCE_ROUNDS):
            rows = self.rows.keeping([*self.rows.constraints, *cuts]) if cuts else self.rows
            if self.repair is not None:  # after the cuts, since they may call for more changes
                rows, start = self.repair.restrict(rows, self.budget, self.seed)
            self.searched, outcome = rows, self._search(rows, start)
            if outcome.forms is None:
                break
            if cuts:
                outcome = replace(outcome, status="feasible", bound=kept[0].bound if kept and not self.repair else None)
            kept, start = (outcome, self._ordered(outcome)), None
            shown = rows.keeping(each for each in rows.constraints if each not in cuts) if cuts else rows
            stuck = [each.culprits for items in (kept[1] if placement else []) for each in placement.standings(items)]  # type: ignore[union-attr]
            stuck = [items for items in stuck if len(items)]
            if not stuck or self.budget.spent():
                break
            cuts += [Measure(name="sequence", terms=Terms.ones(items), upper=len(items) - 1) for items in stuck]
        if kept is None:
            result = bare_result(self.case, outcome.status)
            result.notes += [f"The search got as far as {outcome.made:,} forms."] if outcome.made else []
            return result
        result = describe(self.case, shown, self.objective, kept[1], self.budget, kept[0].orders)
        if not result.valid:
            missed = {
                each.group or each.name for form in result.forms for each in form.rules if not (each.met or each.weight)
            }
            return self._no_forms(
                f"No order was found that meets {listing(sorted(missed))}. Only items tied under `order` can move."
            )
        simulated = any(form.standard_error for form in result.forms)
        result.status, result.bound = "feasible" if simulated else kept[0].status, kept[0].bound
        return result

    def _no_forms(self, reason: str) -> Result:
        result = bare_result(self.case, "unknown")
        result.notes.append(reason)
        return result

    def _with_structure(self, start: Start | None) -> Result:
        """Assemble, check, ban what is misplaced, and assemble again."""
        from assembler.workflows.checking import Checker

        case, banned = self.case, np.zeros(0, np.int64)
        assert case.blueprint.structure is not None
        checker = Checker(case, case.blueprint.structure, self.run)
        with self.budget.holding_back(0.65):
            first = result = self._result([], start)
        if not result.forms:
            return result
        for number in range(_STRUCTURE_ROUNDS + 1):
            checks = []
            with suppress(CutShort), self.budget.holding_back(0.1):
                for form in (form for form in result.forms if not self.budget.spent()):
                    self.budget.say(f"Checking the structure of form {form.number}")
                    checks.append(checker(case.pool.indices(form.items), form.number, strict=number > 0))
            misplaced = case.pool.indices(item for check in checks for item in check.misplaced)
            if len(checks) < len(result.forms) and not self.budget.interrupted:
                return self._no_forms("There was no time to check the structure of the forms.")
            if not len(misplaced) or number == _STRUCTURE_ROUNDS or self.budget.spent():
                break
            banned = np.union1d(banned, misplaced)
            with self.budget.holding_back(0.6):
                again = self._result([Measure(name="structure", terms=Terms.ones(banned), upper=0)])
            if not again.forms:
                result.notes.append("No forms were found that meet the rules without the misplaced items.")
                break
            result = again
        held = {item for form in result.forms for item in form.items}
        passed = len(checks) == len(result.forms) and all(check.passed for check in checks)
        cost = None if first.objective is None else case.sign * ((result.objective or 0.0) - first.objective)
        replaced = [item for item in case.pool.names(banned) if item not in held]
        result.structure = StructureResult(
            passed=passed, replaced=replaced, objective_before=first.objective, cost=cost, checks=checks
        )
        result.bound, result.valid = None if self.repair and len(banned) else first.bound, result.valid and passed
        result.status = result.status if passed else "invalid"
        result.notes += [] if len(checks) == len(result.forms) else ["The structure of some forms is not checked."]
        return result
