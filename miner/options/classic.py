"""Options that choose a discretiser and a rule method, and that put costs on mistakes."""

from dataclasses import dataclass
from typing import Literal

from miner.options.base import TableOptions, option


@dataclass(frozen=True, kw_only=True)
class CutOptions(TableOptions):
    """How ordered columns are cut into bins."""

    discretiser: Literal["density"] = option("How ordered columns are cut into bins.", "density")


@dataclass(frozen=True, kw_only=True)
class MethodOptions(CutOptions):
    """How rules are found."""

    method: Literal["default", "fuzzy"] = option("How rules are found.", "default")
