"""Simulated ability networks and item tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from assembler.arrays import all_patterns


def rising(low: float, high: float, abilities: int) -> list[float]:
    """A probability for each pattern that rises with the share mastered, and most with the last one."""
    shares = all_patterns([2] * abilities).mean(1)
    return [round(float(low + (high - low) * share**2), 3) for share in shares]


def write_network(path: Path, parents: Mapping[str, Sequence[str]], low: float, high: float) -> None:
    tables = ["# A simulated ability network. Each entry of probs is P(mastered), with the last parent fastest."]
    for name, own in parents.items():
        listed = "parents = [{}]\n".format(", ".join(f'"{parent}"' for parent in own)) if own else ""
        tables.append(f"[abilities.{name}]\n{listed}probs = {rising(low, high, len(own)) if own else [0.7]}")
    path.write_text("\n\n".join(tables) + "\n", encoding="utf-8")
