"""Rough-set rule mining: Polars frames in, immutable results out.

Names are imported on first use, because Polars and Numba take most of a short command's time.
"""

lazy from miner.errors import InputError
lazy from miner.estimators.fuzzy import FuzzyRoughClassifier
lazy from miner.estimators.rules import RuleClassifier, RuleRegressor
lazy from miner.estimators.transformers import DensityDiscretiser, ReductSelector
lazy from miner.evaluation import evaluate
lazy from miner.figures.measurement import measure
lazy from miner.methods import find_cuts, find_reducts, import_rules, mine
lazy from miner.model.explanation import explain
lazy from miner.model.ruleset import RuleSet
lazy from miner.options import EvaluateOptions, MineOptions, ReductOptions
lazy from miner.workbench.costs.approximation import find_costs
lazy from miner.workbench.exact.approximations import approximate
lazy from miner.workbench.exact.bireducts import find_bireducts
lazy from miner.workbench.fuzzy.approximations import fuzzy_approximations
lazy from miner.workbench.fuzzy.audit import audit
lazy from miner.workbench.fuzzy.stability import stability
lazy from miner.workbench.logic.checking import check

__all__ = [
    "DensityDiscretiser",
    "EvaluateOptions",
    "FuzzyRoughClassifier",
    "InputError",
    "MineOptions",
    "ReductOptions",
    "ReductSelector",
    "RuleClassifier",
    "RuleRegressor",
    "RuleSet",
    "approximate",
    "audit",
    "check",
    "evaluate",
    "explain",
    "find_bireducts",
    "find_costs",
    "find_cuts",
    "find_reducts",
    "fuzzy_approximations",
    "import_rules",
    "measure",
    "mine",
    "stability",
]
