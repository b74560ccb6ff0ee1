"""Options of the exact rough-set methods."""

from dataclasses import dataclass
from typing import Literal

from miner.options.base import option
from miner.options.classic import CutOptions


@dataclass(frozen=True, kw_only=True)
class KindOptions(CutOptions):
    """Which reducts are wanted."""

    kind: Literal["approximate", "pawlak", "ziarko", "distribution", "fuzzy"] = option(
        "The kind of reduct.", "approximate"
    )
    nominal: bool = option("Take every column as categories.", False)
