"""Rough-set rule mining: Polars frames in, immutable results out.

Names are imported on first use, because Polars and Numba take most of a short command's time.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from miner.errors import InputError as InputError
    from miner.estimators.fuzzy import FuzzyRoughClassifier as FuzzyRoughClassifier
    from miner.estimators.rules import RuleClassifier as RuleClassifier
    from miner.estimators.rules import RuleRegressor as RuleRegressor
    from miner.estimators.transformers import DensityDiscretiser as DensityDiscretiser
    from miner.estimators.transformers import ReductSelector as ReductSelector
    from miner.evaluation import evaluate as evaluate
    from miner.figures.measurement import measure as measure
    from miner.methods import find_cuts as find_cuts
    from miner.methods import find_reducts as find_reducts
    from miner.methods import import_rules as import_rules
    from miner.methods import mine as mine
    from miner.model.explanation import explain as explain
    from miner.model.ruleset import RuleSet as RuleSet
    from miner.options import EvaluateOptions as EvaluateOptions
    from miner.options import MineOptions as MineOptions
    from miner.options import ReductOptions as ReductOptions
    from miner.workbench.costs.approximation import find_costs as find_costs
    from miner.workbench.exact.approximations import approximate as approximate
    from miner.workbench.exact.bireducts import find_bireducts as find_bireducts
    from miner.workbench.fuzzy.approximations import fuzzy_approximations as fuzzy_approximations
    from miner.workbench.fuzzy.audit import audit as audit
    from miner.workbench.fuzzy.stability import stability as stability
    from miner.workbench.logic.checking import check as check

_MODULES = {
    "InputError": "errors",
    "DensityDiscretiser": "estimators.transformers",
    "ReductSelector": "estimators.transformers",
    "RuleClassifier": "estimators.rules",
    "RuleRegressor": "estimators.rules",
    "EvaluateOptions": "options",
    "MineOptions": "options",
    "ReductOptions": "options",
    "RuleSet": "model.ruleset",
    "evaluate": "evaluation",
    "find_cuts": "methods",
    "find_reducts": "methods",
    "mine": "methods",
    "import_rules": "methods",
    "measure": "figures.measurement",
    "approximate": "workbench.exact.approximations",
    "find_bireducts": "workbench.exact.bireducts",
    "check": "workbench.logic.checking",
    "explain": "model.explanation",
    "find_costs": "workbench.costs.approximation",
    "fuzzy_approximations": "workbench.fuzzy.approximations",
    "audit": "workbench.fuzzy.audit",
    "stability": "workbench.fuzzy.stability",
    "FuzzyRoughClassifier": "estimators.fuzzy",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'miner' has no attribute {name!r}")
    if _MODULES[name].startswith("estimators") and not find_spec("sklearn"):
        raise ImportError(f"miner.{name} needs scikit-learn. Install roughmine with its `sklearn` extra.")
    return getattr(import_module(f"miner.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
