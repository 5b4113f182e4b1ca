"""A school mathematics bank with passages, enemies and times."""

from pathlib import Path

import numpy as np

from assembler.files.tables import write_table
from assembler.samples.networks import write_network

_ABILITIES = {
    "place_value": ("Number", []),
    "multiplication": ("Number", ["place_value"]),
    "fractions": ("Number", ["multiplication"]),
    "ratios": ("Algebra", ["fractions"]),
    "equations": ("Algebra", ["multiplication", "ratios"]),
    "area": ("Geometry", ["multiplication"]),
    "angles": ("Geometry", ["place_value"]),
    "charts": ("Data", ["place_value", "fractions"]),
}
_PASSAGES = [
    "bake_sale",
    "bus_timetable",
    "garden_plan",
    "pocket_money",
    "school_trip",
    "sports_day",
    "weather",
    "zoo_map",
]
_ITEMS, _PER_PASSAGE = 240, 5


def write(folder: Path, model: Path) -> None:
    rng = np.random.default_rng(8)
    write_network(model, {name: parents for name, (_, parents) in _ABILITIES.items()}, 0.15, 0.8)
    names, rows = list(_ABILITIES), []
    for index in range(_ITEMS):
        main = names[index % len(names)]
        domain, parents = _ABILITIES[main]
        depth, written = int(rng.choice([1, 2, 3], p=[0.35, 0.45, 0.2])), rng.random() < 0.3
        tapped = [*parents[-1:], main] if rng.random() < 0.2 * depth else [main]
        guess, slip = rng.uniform(0.04, 0.16) if written else rng.uniform(0.15, 0.32), rng.uniform(0.05, 0.25)
        seconds = 5 * round(rng.lognormal(3.6 + 0.2 * depth + 0.45 * written, 0.2) / 5)
        passage = _PASSAGES[index // _PER_PASSAGE] if index < _PER_PASSAGE * len(_PASSAGES) else ""
        twin = f"M{index + 1 - len(names):03}" if index > 60 and rng.random() < 0.12 else ""
        kind, key = ("written", "") if written else ("choice", "ABCD"[rng.integers(4)])
        parameters = [";".join(tapped), round(guess, 3), round(slip, 3)]
        rows.append([f"M{index + 1:03}", *parameters, domain, depth, kind, key, seconds, passage, twin])
    header = ["id", "abilities", "guess", "slip", "domain", "depth", "format", "key", "seconds", "stimulus", "enemies"]
    write_table(folder / "pool.csv", header, rows)
    write_table(
        folder / "passages.csv", ["stimulus", "words"], [[name, int(rng.integers(60, 180))] for name in _PASSAGES]
    )
