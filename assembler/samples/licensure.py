"""A licensure bank with 3PL items, pretest and retired items, and last year's form."""

from pathlib import Path

import numpy as np

from assembler.files.tables import write_table

_DOMAINS = {"Assessment": 0.3, "Treatment": 0.35, "Safety": 0.2, "Ethics": 0.15}
_ITEMS, _LAST_YEAR = 700, 60


def write(folder: Path, model: Path) -> None:
    rng = np.random.default_rng(26)
    rows = []
    for number in range(1, _ITEMS + 1):
        status = str(rng.choice(["active", "retired", "pretest"], p=[0.78, 0.1, 0.12]))
        drawn = (rng.lognormal(-0.1, 0.3), rng.normal(0, 1), rng.uniform(0.1, 0.28))
        parameters = [""] * 3 if status == "pretest" else [f"{value:.3f}" for value in drawn]
        domain = str(rng.choice(list(_DOMAINS), p=list(_DOMAINS.values())))
        rows.append([f"L{number:03}", *parameters, domain, status, "ABCD"[rng.integers(4)]])
    write_table(folder / "pool.csv", ["id", "a", "b", "c", "domain", "status", "key"], rows)
    used = rng.choice([row[0] for row in rows if row[5] == "active"], _LAST_YEAR, replace=False)
    write_table(
        folder / "forms_2026.csv", ["form", "position", "id"], ([1, at, item] for at, item in enumerate(used, 1))
    )
