"""The three ways in which a pool can give IRT parameters: a/b, slope-intercept, and TestDesign's."""

import numpy as np

from assembler import limits
from assembler.arrays import Array
from assembler.errors import InputError
from assembler.items.irt import IrtItems
from assembler.items.roles import Roles
from assembler.items.table import Column

_TESTDESIGN_MODELS = ("1PL", "2PL", "3PL", "PC", "GPC", "GR")
_SPELLINGS = {"RASCH": "1PL", "PCM": "PC", "GPCM": "GPC", "GRM": "GR", "GRADED": "GR", "NA": ""}
_NO_PARAMETER = "If the column is no IRT parameter, list it under [columns] attributes."


def irt_items(roles: Roles, count: int, scaling: float) -> IrtItems:
    layouts = {"PAR1": "par1" in roles, "b": "b" in roles or "b1" in roles, "d": "d" in roles or "d1" in roles}
    found = [name for name, present in layouts.items() if present]
    source = roles["id"].source
    if len(found) > 1:
        remedy = f"Keep one layout. {_NO_PARAMETER}"
        raise InputError(f"columns '{found[0]}' and '{found[1]}' belong to different IRT layouts", remedy, source)
    if not found:
        raise InputError("the IRT columns do not start at b1, d1 or PAR1", _NO_PARAMETER, source)
    if "guess" in roles and "slip" not in roles and "c" not in roles:
        remedy = 'If it is the IRT guessing parameter, write c = "guess" under [columns].'
        raise InputError("there is a column 'guess' but no 'slip'", remedy, source)
    if found == ["b"]:
        return _difficulty_layout(roles, count, scaling)
    if scaling != 1:
        remedy = "Remove `scaling`: these parameters are on the logistic scale."
        raise InputError(f"scaling = {scaling:g} applies to the a/b layout only", remedy, source)
    return _testdesign_layout(roles, count) if found == ["PAR1"] else _intercept_layout(roles, count)


def _values(roles: Roles, role: str, count: int) -> Array:
    return roles[role].numbers if role in roles else np.full(count, np.nan)


def _matrix(columns: list[Column], count: int) -> Array:
    """The columns side by side, checked to have no gap within a row."""
    limits.require(len(columns), limits.CATEGORIES, "step columns", "Merge some score categories.")
    values = np.column_stack([column.numbers for column in columns] or [np.full(count, np.nan)])
    for index, column in enumerate(columns[:-1]):
        gap = np.isnan(values[:, index]) & ~np.isnan(values[:, index + 1])
        column.refuse(gap, "the cell is empty, but the next parameter is not", "Fill the parameters from the left.")
    return values


def _models(roles: Roles, count: int, known: tuple[str, ...], coded: bool = False) -> Array:
    if "model" not in roles:
        return np.full(count, "", dtype=object)
    spellings = _SPELLINGS | ({str(code): name for code, name in enumerate(known, 1)} if coded else {})
    names = np.array([spellings.get(cell.upper(), cell.upper()) for cell in roles["model"].cells], dtype=object)
    roles["model"].refuse(~np.isin(names, ["", *known]), "unknown model '{}'", f"Use one of: {', '.join(known)}.")
    return names


def _steps(roles: Roles, letter: str, count: int) -> Array:
    """A dichotomous item's single location, or a polytomous item's several."""
    single, steps = _values(roles, letter, count), _matrix(roles.numbered(letter), count)
    problem = f"the item has both {letter} and {letter}1"
    remedy = f"Give {letter} for a dichotomous item and absolute steps {letter}1, {letter}2, .. for any other."
    roles["id"].refuse(~np.isnan(single) & ~np.isnan(steps[:, 0]), problem, remedy)
    steps[:, 0] = np.where(np.isnan(single), steps[:, 0], single)
    return steps


def _difficulty_layout(roles: Roles, count: int, scaling: float) -> IrtItems:
    if "a1" in roles:
        remedy = f"Give one slope 'a' with 'b', or slopes a1, a2, .. with an intercept 'd'. {_NO_PARAMETER}"
        raise InputError("columns 'a1' and 'b' belong to different IRT layouts", remedy, roles["id"].source)
    steps = _steps(roles, "b", count)
    models = _models(roles, count, (*_TESTDESIGN_MODELS, "4PL"))
    several = (~np.isnan(steps)).sum(1) > 1
    remedy = "Write GPC, PC or GR in a column 'model'."
    roles["id"].refuse(
        several & ~np.isin(models, ["GPC", "PC", "GR"]), "the item has steps but no model for them", remedy
    )
    slope, lower, upper = (_values(roles, role, count) for role in "acu")
    needed = ~np.isnan(steps[:, 0]) & ~np.isin(models, ["1PL", "PC"] if "a" in roles else ["1PL", "PC", ""])
    roles["id"].refuse(
        needed & np.isnan(slope), "the item has no slope 'a'", "Give it, or write 1PL or PC as its model."
    )
    problem, remedy = "the model is {}, but the item has no guessing parameter", "Give 'c', or change the model."
    model_column = roles.get("model") or roles["id"]
    model_column.refuse((models == "3PL") & np.isnan(lower) & needed, problem, remedy)
    problem, remedy = "the model is {}, but the item has an asymptote", "Clear 'c' and 'u', or change the model."
    surplus = np.isin(models, ["1PL", "2PL"]) & (lower > 0) | np.isin(models, ["1PL", "2PL", "3PL"]) & (upper < 1)
    model_column.refuse(surplus, problem, remedy)
    return _from_difficulties(roles, np.nan_to_num(slope, nan=1.0) * scaling, steps, models, lower, upper)


def _testdesign_layout(roles: Roles, count: int) -> IrtItems:
    if "model" not in roles:
        raise InputError("there is a column PAR1 but no MODEL", f"Add it. {_NO_PARAMETER}", roles["id"].source)
    models = _models(roles, count, _TESTDESIGN_MODELS, coded=True)
    values = np.hstack([_matrix(roles.numbered("par"), count), np.full((count, 3), np.nan)])
    given = (~np.isnan(values)).sum(1)
    roles["model"].refuse((models == "") & (given > 0), "the item has parameters but no model", "Name its model.")
    for model, least, most in (("1PL", 1, 1), ("2PL", 2, 2), ("3PL", 3, 3), ("GPC", 2, np.inf), ("GR", 2, np.inf)):
        wrong = (models == model) & (given > 0) & ((given < least) | (given > most))
        wanted = f"{least}" if least == most else f"at least {least}"
        roles["model"].refuse(wrong, f"a {model} item needs {wanted} parameters", "Correct the model or the PAR cells.")
    no_slope = np.isin(models, ["1PL", "PC", ""])
    steps = np.where(no_slope[:, None], values[:, :-1], values[:, 1:])
    lower = np.where(models == "3PL", values[:, 2], np.nan)
    steps[models == "3PL", 1] = np.nan
    slope = np.where(no_slope | (given == 0), 1.0, values[:, 0])
    return _from_difficulties(roles, slope, steps, models, lower, np.full(count, np.nan))


def _from_difficulties(roles: Roles, slope: Array, steps: Array, models: Array, lower: Array, upper: Array) -> IrtItems:
    column = roles.get("a") or roles.get("par1") or roles["id"]
    column.refuse(slope <= 0, "the slope {} is not above 0", "Correct it, or remove the item.")
    partial_credit = np.isin(models, ["PC", "GPC"])
    intercepts = -slope[:, None] * np.where(partial_credit[:, None], np.cumsum(steps, 1), steps)
    return _checked(roles, slope[:, None], intercepts, None, lower, upper, partial_credit)


def _intercept_layout(roles: Roles, count: int) -> IrtItems:
    columns = roles.numbered("a") or ([roles["a"]] if "a" in roles else [])
    if not columns:
        raise InputError("there is an intercept 'd' but no slope 'a1'", f"Add it. {_NO_PARAMETER}", roles["id"].source)
    slopes = np.column_stack([column.numbers for column in columns])
    steps = _steps(roles, "d", count)
    columns[0].refuse(np.isnan(slopes).all(1) & ~np.isnan(steps[:, 0]), "the item has no slope", "Give one.")
    first, scoring = _values(roles, "d0", count), _matrix(roles.numbered("ak", 0), count)
    named = np.isin(_models(roles, count, (*_TESTDESIGN_MODELS, "4PL")), ["PC", "GPC"])
    partial_credit = ~np.isnan(first) | ~np.isnan(scoring[:, 0]) | named
    lower, upper = (_values(roles, role, count) for role in "cu")
    intercepts = steps - np.nan_to_num(first)[:, None]
    return _checked(roles, np.nan_to_num(slopes), intercepts, scoring, lower, upper, partial_credit)


def _checked(
    roles: Roles, slopes: Array, steps: Array, scoring: Array | None, lower: Array, upper: Array, partial_credit: Array
) -> IrtItems:
    count = len(slopes)
    steps = steps[:, : max(1, (~np.isnan(steps)).sum(1).max())]
    lower, upper = np.nan_to_num(lower), np.nan_to_num(upper, nan=1.0)
    guessing = roles.get("c") or roles.get("par3") or roles["id"]
    guessing.refuse((lower < 0) | (lower >= 1), "guessing {} is outside 0..1", "Give a number from 0 to below 1.")
    problem = "the upper asymptote {} is not between the guessing parameter and 1"
    (roles.get("u") or roles["id"]).refuse((upper <= lower) | (upper > 1), problem, "Correct it.")
    stepped = partial_credit | ((~np.isnan(steps)).sum(1) > 1)
    roles["id"].refuse(
        stepped & ((lower > 0) | (upper < 1)), "an item with steps has an asymptote", "Clear 'c' and 'u'."
    )
    disordered = ~partial_credit & (np.diff(steps, axis=1) > 0).any(1)
    remedy = "Thresholds b must rise, and intercepts d must fall; or mark the item as partial credit."
    roles["id"].refuse(disordered, "the graded thresholds are disordered", remedy)
    intercepts = np.hstack([np.zeros((count, 1)), np.where(np.isnan(steps), -np.inf, steps)])
    scores = np.tile(np.arange(intercepts.shape[1], dtype=float), (count, 1))
    if scoring is not None:
        width = min(scoring.shape[1], scores.shape[1])
        scores[:, :width] = np.where(np.isnan(scoring[:, :width]), scores[:, :width], scoring[:, :width])
    return IrtItems(slopes, intercepts, scores, lower, upper, partial_credit)
