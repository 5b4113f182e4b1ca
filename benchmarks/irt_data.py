"""Simulated IRT responses with simple structure, in the design of Zhang's Tables 3 to 6."""

import numpy as np
import pandas as pd

import assembler
from assembler.calibration.simulation import irt_scores
from assembler.items.irt import Population


def simple_structure(rng, items, dimensions):
    """NAEP's mix of formats: 45% 3PL, 33% 2PL and 22% three-category partial credit, with D = 1.7."""
    rows = []
    for number in range(items):
        slope, place, kind = 1.7 * rng.lognormal(-0.05, 0.25), rng.normal(-0.1, 0.8), rng.random()
        item = {"id": f"I{number}", "domain": f"D{number % dimensions + 1}"}
        item |= {
            f"a{axis + 1}": slope * (0.65 if kind > 0.78 else 1) * (axis == number % dimensions)
            for axis in range(dimensions)
        }
        if kind > 0.78:
            rows.append(item | {"d0": 0, "d1": 0.65 * slope * (0.6 - place), "d2": -1.3 * slope * place})
        else:
            rows.append(item | {"d": -slope * place, "g": rng.uniform(0.15, 0.3) * (kind < 0.45)})
    return pd.DataFrame(rows)


def responses(seed, items, dimensions, correlation, examinees, skewed=False, blocks=None):
    """With `blocks`, each examinee sees two of them."""
    rng = np.random.default_rng([seed, items, dimensions, examinees, int(100 * correlation)])
    pool = simple_structure(rng, items, dimensions)
    theta = Population.normal(dimensions, correlation=correlation).draw(examinees, rng)
    if skewed:
        theta = (rng.gamma(4, size=theta.shape) - 4) / 2
    scores = irt_scores(assembler.read_pool(pool).irt(), theta, rng).astype(np.float32)
    if blocks:
        seen = rng.random((examinees, blocks)).argsort(1) < 2
        scores[~seen[:, np.arange(items) * blocks // items]] = np.nan
    return pd.DataFrame(scores, columns=pool["id"].tolist())
