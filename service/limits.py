"""The limits that a schedule's --alert sets on the live rules' scores on new rows."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from miner.errors import InputError

FIGURES = ("auc", "recall", "precision", "flagged", "accuracy")
NUMERIC_FIGURES = ("r2", "mae", "concordance")

# The most often that chance alone breaks any of a schedule's limits, when the truth lies right on them.
_FALSE_ALARMS = 0.025
_FORM = re.compile(r"\s*(?:new_)?([a-z]+2?)\s*([<>])=?\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Limit:
    figure: str
    sign: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> Limit:
        if not (found := _FORM.fullmatch(str(text))) or found[1].lower() not in FIGURES + NUMERIC_FIGURES:
            figures = ", ".join(FIGURES + NUMERIC_FIGURES)
            raise InputError(f'--alert takes a limit such as "recall<0.6", with < or >, on {figures}.')
        bound = float(found[3]) / (100 if found[4] else 1)
        if not 0 < bound < 1 and found[1].lower() != "mae":
            raise InputError(f"The bound of --alert must be above 0 and below 1, as in 0.6 or 60%, not {bound:g}.")
        return cls(found[1].lower(), found[2], bound)

    def __str__(self) -> str:
        return f"{self.figure}{self.sign}{self.bound:.15g}"

    def chance(self, scores: Mapping[str, Any]) -> float:
        """The most that rules which keep to the limit could be likely to score so badly.

        For a share this is Chernoff's bound, which unlike a normal approximation holds on a handful of rows too.
        For other scores it is that bound on a normal error.
        """
        seen = scores.get(f"new_{self.figure}")
        if seen is None or (seen >= self.bound if self.sign == "<" else seen <= self.bound):
            return 1.0
        if (error := scores.get(f"new_{self.figure}_error")) is not None:
            return math.exp(-(((seen - self.bound) / error) ** 2) / 2) if error else 0.0
        pairs = (seen, self.bound), (1 - seen, 1 - self.bound)
        divergence = sum(share * math.log(share / allowed) for share, allowed in pairs if share > 0)
        return math.exp(-scores[f"new_{self.figure}_rows"] * divergence)


def broken(texts: Sequence[str], scores: Mapping[str, Any]) -> list[Limit]:
    """The limits that the scores break by more than chance."""
    return [limit for limit in map(Limit.parse, texts) if limit.chance(scores) < _FALSE_ALARMS / len(texts)]
