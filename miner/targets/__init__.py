"""The kinds of target that have no classes. Each is one module: what its search is fitted to, and what is counted."""

from miner.model.ruleset import RuleSet
from miner.rules.risk import Risk
from miner.targets.base import Target as Target
from miner.targets.number import Number
from miner.targets.time import Time

TARGETS: dict[str, type[Target]] = {"number": Number, "time": Time}


def target_of(model: RuleSet) -> Target:
    return TARGETS[model.target_kind](model)


def risk_of(kind: str) -> type[Risk]:
    return Risk if kind == "classes" else TARGETS[kind].risk
