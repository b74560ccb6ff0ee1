"""Options of the fuzzy-rough methods."""

from dataclasses import dataclass

from miner.options.base import TableOptions, option


@dataclass(frozen=True, kw_only=True)
class FuzzyMineOptions(TableOptions):
    """The fuzzy-rough options of `mine`."""

    skip_suspects: bool = option("Search without the rows whose labels `audit` finds most likely wrong.", False)


@dataclass(frozen=True, kw_only=True)
class FuzzyReductOptions(TableOptions):
    """The options of `reducts --kind fuzzy`."""
