"""Every mining option, declared once. Commands, routes and stored runs derive theirs from these fields.

This package imports nothing heavy, so that `--help` is quick.
"""

from dataclasses import dataclass

from miner.errors import InputError
from miner.options.base import Options as Options
from miner.options.base import TableOptions as TableOptions
from miner.options.base import option as option
from miner.options.classic import CutOptions as CutOptions
from miner.options.classic import FoldOptions, MethodOptions
from miner.options.exact import KindOptions
from miner.options.fuzzy import FuzzyMineOptions, FuzzyReductOptions
from miner.options.presets import Preset as Preset
from miner.options.rules import RuleOptions


@dataclass(frozen=True, kw_only=True)
class MineOptions(FuzzyMineOptions, MethodOptions, RuleOptions):
    """Options of the main job."""


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(FoldOptions, MineOptions):
    """Options of cross-validation."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.start_from:
            raise InputError(
                "The rules of --start-from may have seen the rows that they would be tested on. Use --run."
            )
        if self.time and (self.leave_one_out or self.folds != FoldOptions.folds):
            raise InputError("--time tests once, on the latest rows. Leave out --folds and --leave-one-out.")


@dataclass(frozen=True, kw_only=True)
class ReductOptions(FuzzyReductOptions, KindOptions):
    """Options of the reduct search."""


@dataclass(frozen=True, kw_only=True)
class ImportOptions(TableOptions):
    """Written rules, and how their table is read."""

    rules: str = option("The text of the rules.")
    positive: str | None = option("The class of interest. Among more classes, it is set against the rest.", None)
    weight: str | None = option("A column of row weights.", None)
