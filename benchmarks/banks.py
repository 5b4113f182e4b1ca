"""Simulated diagnostic banks with tight blueprints."""

import numpy as np
import pandas as pd

from assembler.samples.networks import rising


def diagnostic_bank(seed, abilities, items, length, graded=False):
    """A blueprint, a pool and a model. Better items take longer, so that the time rule binds."""
    rng = np.random.default_rng([seed, abilities])
    names = [f"S{at + 1}" for at in range(abilities)]
    model = {names[0]: {"probs": [round(rng.uniform(0.5, 0.7), 3)]}}
    for at in range(1, abilities):
        parents = sorted(rng.choice(names[max(0, at - 6) : at], min(at, rng.integers(1, 3)), replace=False).tolist())
        model[names[at]] = {"parents": parents, "probs": rising(0.15, 0.85, len(parents))}
    rows = []
    for number in range(items):
        first = rng.integers(max(1, abilities - 7))
        tapped = sorted(rng.choice(names[first : first + 8], rng.choice([1, 2, 3], p=[0.35, 0.4, 0.25]), replace=False))
        guess, slip = rng.uniform(0.05, 0.3, 2).round(3)
        kind = rng.choice(["MC", "CR", "TE"], p=[0.6, 0.2, 0.2])
        seconds = rng.lognormal(3.9 + 0.3 * len(tapped) + 0.25 * (kind != "MC") - 2 * (guess + slip - 0.35), 0.25)
        item = {"id": f"I{number}", "abilities": ";".join(tapped), "seconds": round(seconds), "format": kind}
        item |= {"domain": f"D{rng.integers(6) + 1}", "depth": rng.choice([1, 2, 3], p=[0.35, 0.45, 0.2])}
        rows.append(
            item
            | (
                {"probs": ";".join(map(str, rising(guess, 1 - slip, len(tapped))))}
                if graded
                else {"guess": guess, "slip": slip}
            )
        )
    pool = pd.DataFrame(rows)
    rules = [
        {"name": "domains", "count": True, "per": "domain", "min": length // 6, "max": length // 6},
        {"name": "deep", "count": "depth == 3", "per": "domain", "min": 1, "max": 2},
        {"name": "constructed", "count": "format == 'CR'", "min": length // 3, "max": length // 3},
        {"name": "enhanced", "count": "format == 'TE'", "min": length // 5, "max": length // 5 + 1},
        {"name": "recall", "count": "depth == 1", "min": length // 6, "max": length // 6 + 2},
        {"name": "time", "sum": "seconds", "max": round(0.7 * length * pool["seconds"].mean())},
    ]
    return {"length": length, "rule": rules}, pool, {"abilities": model}


def large_irt_bank(seed, items=50_000, rules=200, forms=20):
    """A blueprint and a pool. The rules are set around one random form, on ten attributes of twenty values."""
    rng = np.random.default_rng([seed, items])
    pool = pd.DataFrame({"id": [f"I{number}" for number in range(items)], "a": rng.lognormal(0, 0.3, items).round(3)})
    pool["b"], pool["seconds"] = rng.normal(0, 1.1, items).round(3), rng.integers(30, 150, items)
    listed = [{"name": "time", "sum": "seconds", "min": 5000, "max": 5400}]
    for column in range(rules // 20):
        pool[f"t{column}"] = values = rng.choice(20, items, p=rng.dirichlet(np.full(20, 5)))
        for value, count in enumerate(np.bincount(values[:60], minlength=20).tolist()):
            listed.append(
                {
                    "name": f"t{column} {value}",
                    "count": f"t{column} == {value}",
                    "min": max(count - 1, 0),
                    "max": count + 1,
                }
            )
    objective = {"kind": "maximin", "theta": [-1, 0, 1]}
    return {"length": 60, "forms": forms, "objective": objective, "rule": listed[:rules]}, pool
