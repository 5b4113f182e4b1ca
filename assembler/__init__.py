"""Assembles exam forms from an item pool and a blueprint. docs/python.md describes these names."""

from importlib import import_module
from typing import Any

from assembler.errors import InputError

__version__ = "0.1.0"

_HOMES = {
    "blueprint.spec": "Blueprint Rule",
    "files.forms": "read_result",
    "files.networks": "read_model to_pgmpy",
    "items.abilities": "AbilityModel",
    "items.pool": "Pool",
    "results": "Result",
    "service.server": "serve",
    "workflows.assembly": "assemble",
    "workflows.calibrating": "calibrate",
    "workflows.converting": "convert",
    "workflows.scoring": "score",
    "workflows.comparing": "compare",
    "workflows.exporting": "export",
    "workflows.reasoning": "why",
    "workflows.surveying": "bank",
    "workflows.swapping": "swap",
    "workflows.sweeping": "sweep",
    "workflows.checking": "check",
    "workflows.detection": "detect conditional_covariances best_partition",
    "workflows.simulating": "simulate theoretical_covariances",
    "workflows.evaluation": "evaluate",
    "workflows.loading": "read_blueprint read_pool",
    "workflows.running": "write_result",
    "workflows.starting": "init examples",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}
__all__ = ["InputError", *_HOME_OF]


def __getattr__(name: str) -> Any:
    """Names load on first use, so that `--help` and small jobs do not pay for the solvers."""
    if name not in _HOME_OF:
        raise AttributeError(f"module 'assembler' has no attribute '{name}'")
    return getattr(import_module(f"assembler.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
