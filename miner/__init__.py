"""Rough-set rule mining: Polars frames in, immutable results out.

Names are imported on first use, because Polars and Numba take most of a short command's time.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from miner.errors import InputError as InputError
    from miner.estimators import DensityDiscretiser as DensityDiscretiser
    from miner.estimators import ReductSelector as ReductSelector
    from miner.estimators import RuleClassifier as RuleClassifier
    from miner.evaluation import evaluate as evaluate
    from miner.methods import find_cuts as find_cuts
    from miner.methods import find_reducts as find_reducts
    from miner.methods import mine as mine
    from miner.options import EvaluateOptions as EvaluateOptions
    from miner.options import MineOptions as MineOptions
    from miner.options import ReductOptions as ReductOptions
    from miner.ruleset import RuleSet as RuleSet

_MODULES = {
    "InputError": "errors",
    "DensityDiscretiser": "estimators",
    "ReductSelector": "estimators",
    "RuleClassifier": "estimators",
    "EvaluateOptions": "options",
    "MineOptions": "options",
    "ReductOptions": "options",
    "RuleSet": "ruleset",
    "evaluate": "evaluation",
    "find_cuts": "methods",
    "find_reducts": "methods",
    "mine": "methods",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'miner' has no attribute {name!r}")
    if _MODULES[name] == "estimators" and not find_spec("sklearn"):
        raise ImportError(f"miner.{name} needs scikit-learn. Install roughmine with its `sklearn` extra.")
    return getattr(import_module(f"miner.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
