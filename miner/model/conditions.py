"""One condition on one attribute. `predicates` writes it as SQL, and `matching` tests it on a frame.

A missing value, NaN included, satisfies only `is null`.
"""

import json
import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from miner.tables.reading import AS_HELD, Reading
from miner.values import from_text, to_text

Operator = Literal["<", "<=", ">", ">=", "between", "=", "!=", "in", "not in", "is null", "is not null"]

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NEEDS_QUOTES = re.compile(r'^$|^\s|\s$|[,{}"\x00-\x1f]| AND | THEN ')


def words(value: Any) -> str:
    """A value as a rule prints it: in quotes only where it could be misread."""
    text = to_text(value)
    return json.dumps(text, ensure_ascii=False) if _NEEDS_QUOTES.search(text) else text


@dataclass(frozen=True)
class Condition:
    """An interval with either bound or both, a set of `values` or its complement, or missing.

    An end is closed if the bound itself satisfies the condition. The usual interval is `lo <= attribute < hi`.
    Bounds and values are those that the column's `reading` gives.
    """

    attribute: str
    type: str
    operator: Operator
    lo: Any = None
    hi: Any = None
    values: tuple[Any, ...] = ()
    lo_closed: bool = True
    hi_closed: bool = False
    reading: Reading = field(default=AS_HELD, hash=False)

    @classmethod
    def interval(
        cls, attribute: str, type: str, lo: Any, hi: Any, *, lo_closed: bool = True, hi_closed: bool = False
    ) -> Condition:
        """The values between two bounds, of which None is no bound."""
        if lo is None and hi is None:
            return cls(attribute, type, "is not null")
        if lo is None:
            return cls(attribute, type, "<=" if hi_closed else "<", hi=hi, hi_closed=hi_closed)
        if hi is None:
            return cls(attribute, type, ">=" if lo_closed else ">", lo, lo_closed=lo_closed)
        if lo == hi and lo_closed and hi_closed:
            return cls(attribute, type, "=", values=(lo,))
        return cls(attribute, type, "between", lo, hi, (), lo_closed, hi_closed)

    @property
    def bounds(self) -> list[tuple[str, Any]]:
        """An interval's comparisons, such as `(">=", 3)`, the lower one first."""
        ends = ((">=" if self.lo_closed else ">", self.lo), ("<=" if self.hi_closed else "<", self.hi))
        return [(sign, bound) for sign, bound in ends if bound is not None]

    @property
    def length(self) -> int:
        return 2 if self.operator == "between" else 1

    def shown(self) -> Condition:
        """The condition for people to read, with the names of a scale in place of their ranks."""
        if not self.reading.is_scale:
            return self
        name = self.reading.shown
        if self.operator == "between" and len(ranks := self.ranks(math.floor(self.lo), math.ceil(self.hi) + 1)) == 1:
            return Condition(self.attribute, "text", "=", values=(name(ranks[0]),))
        named = {"lo": name(self.lo), "hi": name(self.hi), "values": tuple(map(name, self.values))}
        return replace(self, type="text" if self.reading.levels else "date", reading=AS_HELD, **named)

    def ranks(self, start: int, stop: int) -> list[int]:
        """The ranks of a range that satisfy the condition, which is not `is null`."""
        is_negated = self.operator in ("!=", "not in")
        return [
            rank
            for rank in range(start, stop)
            if all(COMPARISONS[sign](rank, bound) for sign, bound in self.bounds)
            and (not self.values or (rank in self.values) != is_negated)
        ]

    @cached_property
    def text(self) -> str:
        return self.shown().spelt(words)

    def spelt(self, words: Callable[[Any], str]) -> str:
        name = self.attribute
        if self.operator == "between":
            above, below = (sign.replace(">", "<") for sign, _ in self.bounds)
            return f"{words(self.lo)} {above} {name} {below} {words(self.hi)}"
        if self.bounds:
            return f"{name} {self.operator} {words(self.hi if self.lo is None else self.lo)}"
        if not self.values:
            return f"{name} {self.operator.upper()}"
        members = ", ".join(map(words, self.values))
        return f"{name} {self.operator} " + (members if len(self.values) == 1 else f"{{{members}}}")

    def to_dict(self) -> dict[str, Any]:
        stored: dict[str, Any] = {"attribute": self.attribute, "type": self.type, "operator": self.operator}
        if self.lo is not None:
            stored |= {"lo": to_text(self.lo), "lo_closed": self.lo_closed}
        if self.hi is not None:
            stored |= {"hi": to_text(self.hi), "hi_closed": self.hi_closed}
        if self.values:
            stored["values"] = [to_text(value) for value in self.values]
        return stored

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Condition:
        type = stored["type"]
        bounds: dict[str, Any] = {end: from_text(stored[end], type) for end in ("lo", "hi") if end in stored}
        values = tuple(from_text(value, type) for value in stored.get("values", ()))
        return cls(**{**stored, **bounds, "values": values})
