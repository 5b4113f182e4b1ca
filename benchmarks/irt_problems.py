"""The IRT reference problems, as blueprints over the shared files."""

from common import SHARED

IRT = SHARED / "irt"
_SIZES = {"science": 1000, "reading": 303, "fatigue": 95}


def testdesign(name, objective, **keys):
    files = {"pool": "itempool", "attributes": "itemattrib", "constraints": "constraints"}
    files |= {"stimuli": "stimattrib"} if name == "reading" else {}
    paths = {key: str(IRT / "testdesign" / f"{stem}_{name}_{_SIZES[name]}.csv") for key, stem in files.items()}
    return paths | {"objective": objective} | keys


def target(theta, wanted):
    return {"kind": "target", "theta": theta, "target": wanted}


def science_loosened(objective, forms):
    """Without C34, and with C7 up to 5."""
    return testdesign(
        "science", objective, forms=forms, relax=[{"name": "C34", "drop": True}, {"name": "C7", "max": 5}]
    )


def science_core(objective, forms, **keys):
    """Rows C1 to C7 alone."""
    dropped = [{"name": f"C{number}", "drop": True} for number in range(8, 37) if number != 32]
    return testdesign("science", objective, forms=forms, relax=dropped, **keys)


def science_in_mass(forms):
    bands = zip([-2, -1, 0, 1, 2], [3, 6, 7.5, 6, 3], strict=True)
    rules = [{"information": theta, "min": wanted - 0.2, "max": wanted + 0.2} for theta, wanted in bands]
    return science_core({"kind": "none"}, forms, rule=rules, reuse={"max_shared": 10})


def _pilot():
    counts = {
        "MC == 1": (1, 2),
        "open == 1": (0, 1),
        "MC != 1 & open != 1": (3, 4),
        "CMC == 1": (0, 1),
        "CMC == 0": (5, 6),
    }
    sums = {"short_answer": (2.86, 4.86), "diff_1": (0, 2), "diff_2": (0.57, 2.57), "diff_3": (1.64, 3.64)}
    sums |= {"diff_4": (0, 1.86), "diff_5": (0, 1.29)}
    return {
        "pool": str(IRT / "eatata" / "items.xlsx"),
        "forms": 14,
        "columns": {"enemies": "exclusions", "fill": dict.fromkeys(["MC", "CMC", "open", *sums], 0)},
        "objective": {"kind": "target", "column": "time", "target": 10},
        "rule": [
            {kind: key, "min": low, "max": high}
            for kind, table in (("count", counts), ("sum", sums))
            for key, (low, high) in table.items()
        ],
        "reuse": {"min_uses": 1},
    }


def _lsa(seconds, per_level, **keys):
    rules = [{"together": True, "per": "testlet"}, {"count": "anchor == 1", "min": 3}]
    rules += [
        {"mean": "frequency", "min": 0.45, "max": 0.55},
        {"count": "level != ''", "per": "level", "min": per_level},
    ]
    objective = {"kind": "target", "column": "time", "target": seconds}
    return {"pool": str(IRT / "eatata" / "items_lsa.csv"), "forms": 8, "objective": objective, "rule": rules} | keys


def _diao():
    rules = [{"count": f"Category == {at}", "min": least} for at, least in enumerate([9, 9, 7, 9, 9, 11], 1)]
    keys = {
        "forms": 2,
        "length": 55,
        "scaling": 1.7,
        "objective": target([-1.5, 0, 1.5], [5.4, 10, 5.4]),
        "rule": rules,
    }
    return {"pool": str(IRT / "eatata" / "items_diao.csv")} | keys


SINGLE = {f"{name}_maxinfo": testdesign(name, {"kind": "information", "theta": [-1, 0, 1]}) for name in _SIZES}
SINGLE |= {
    f"{name}_tif": testdesign(name, target([-1, 0, 1], [20, 32, 34] if name == "fatigue" else [8, 10, 8]))
    for name in _SIZES
}
PARALLEL = {
    "science_target10": science_core(target([-2, -1, 0, 1, 2], [3, 6, 7.5, 6, 3]), 10),
    "science_maximin": science_loosened({"kind": "maximin", "theta": [-1, 0, 1]}, 9),
    "pilot": _pilot(),
    "lsa": _lsa(600, 1),
    "lsa_all": _lsa(2032.625, 4, reuse={"min_uses": 1}),
    "diao": _diao(),
}
VARIED = {
    "target, 6 forms, 3 points": science_core(target([-1.5, 0, 1.5], [5, 9, 5.5]), 6),
    "target, 14 forms, 4 points": science_core(target([-1.5, -0.5, 0.5, 1.5], [4, 6, 6, 4]), 14),
    "maximin, 5 forms, 2 points": science_loosened({"kind": "maximin", "theta": [-0.5, 1.5]}, 5),
    "maximin, 7 forms, 5 points": science_loosened({"kind": "maximin", "theta": [-2, -1, 0, 1, 2]}, 7),
}
