"""Rough-set rule mining: Polars frames in, immutable results out.

Names are imported on first use, because Polars and Numba take most of a short command's time.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from miner.errors import InputError as InputError
    from miner.evaluation import evaluate as evaluate
    from miner.options import EvaluateOptions as EvaluateOptions
    from miner.options import MineOptions as MineOptions
    from miner.options import ReductOptions as ReductOptions
    from miner.methods import find_reducts as find_reducts
    from miner.methods import mine as mine
    from miner.ruleset import RuleSet as RuleSet

_MODULES = {
    "InputError": "errors",
    "EvaluateOptions": "options",
    "MineOptions": "options",
    "ReductOptions": "options",
    "RuleSet": "ruleset",
    "evaluate": "evaluation",
    "find_reducts": "methods",
    "mine": "methods",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'miner' has no attribute {name!r}")
    return getattr(import_module(f"miner.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
