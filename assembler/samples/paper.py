"""A bank of the size in section 5 of Kim, Jeong and Kim: 14 abilities and 183 items. The network is our own."""

from itertools import combinations
from pathlib import Path

import numpy as np

from assembler.files.tables import write_table
from assembler.samples.networks import rising, write_network

_PARENTS = [[], [1], [1], [2], [2, 3], [3], [4, 5], [5, 6], [6], [7], [7, 8], [8, 9], [10, 11], [11, 12]]


def write(folder: Path, model: Path) -> None:
    rng = np.random.default_rng(14)
    names = [f"A{number}" for number in range(1, 15)]
    write_network(
        model, {name: [f"A{at}" for at in own] for name, own in zip(names, _PARENTS, strict=True)}, 0.15, 0.85
    )
    scopes: list[tuple[int, ...]] = [(ability,) for ability in range(14)]
    for size, count in ((2, 55), (3, 114)):
        nearby = [scope for scope in combinations(range(14), size) if scope[-1] - scope[0] <= 5]
        scopes += [nearby[at] for at in np.sort(rng.integers(len(nearby), size=count))]
    rows = []
    for number, scope in enumerate(scopes, 1):
        probs = rising(rng.uniform(0.08, 0.2), rng.uniform(0.82, 0.95), len(scope))
        rows.append([f"P{number:03}", ";".join(names[at] for at in scope), ";".join(map(str, probs))])
    write_table(folder / "pool.csv", ["id", "abilities", "probs"], rows)
