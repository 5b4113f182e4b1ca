"""Writes every example. `item_pools/` and `models/` in the repository are its output."""

from importlib.resources import files
from pathlib import Path

from assembler.samples import licensure, paper, school_maths


def write_examples(root: Path) -> None:
    (root / "models").mkdir()
    for module in (paper, school_maths, licensure):
        name = module.__name__.rpartition(".")[2]
        folder = root / "item_pools" / name
        folder.mkdir(parents=True)
        (folder / "blueprint.toml").write_bytes((files(__package__) / f"{name}.toml").read_bytes())
        module.write(folder, root / "models" / f"{name}.toml")
