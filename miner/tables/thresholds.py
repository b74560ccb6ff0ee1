"""Short thresholds: the roundest number, date or time near the middle of a gap between values."""

import math
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import numpy as np

from miner.values import MOMENTS, from_number, to_number

SHORT = 2  # A number of so few digits is round enough to stay in the middle of its gap, where it is safest.
DAY = 86_400e6
_TICKS = (DAY, 3600e6, 900e6, 60e6, 1e6, 1e3, 1.0)


class Threshold(NamedTuple):
    """It parts the values below `at` from those above. `at` itself belongs above, unless it `is_below`."""

    at: float
    is_below: bool = False


def as_held(cut: float, type: str | None) -> float:
    """A cut as a column of this type compares with it: single precision takes 0.700000001 for 0.7."""
    return float(str(np.float32(cut))) if type == "float" else cut


def threshold(below: float, above: float, type: str, whole: bool) -> float:
    """A number t with below < t <= above. It is a whole number if the column's values are `whole`.

    >>> threshold(0.2871, 0.3105, "double", False), threshold(30, 31, "integer", True)
    (0.3, 31.0)
    """
    # An endless gap has no middle, so stay near its finite end.
    largest = float(np.finfo(np.float32 if type == "float" else np.float64).max)
    if math.isinf(below):
        below = max(above - abs(above) - 2, -largest) if math.isfinite(above) else -1.0
    if math.isinf(above):
        above = min(below + abs(below) + 2, largest) if below < largest else above
    if not below < above < math.inf:
        return float(above)
    step = DAY if type == "date" else 1.0 if whole or type in MOMENTS else 0.0
    if type in ("duration", "timestamp"):
        # Waits of whole hours get a threshold of whole hours. Timestamps at midnight are dates, as pandas has none.
        step = next(
            (tick for tick in (_TICKS if type == "duration" else [DAY]) if below % tick == above % tick == 0), step
        )
    # On a lattice the possible thresholds are below + step, ..., above.
    middle = below / 2 + above / 2 + step / 2
    reach = max((above / 2 - below / 2) / 2, step / 2)
    for candidate in _round_moments(middle, type) if type in MOMENTS else _round_numbers(middle, reach):
        if abs(candidate - middle) <= reach and as_held(below, type) < as_held(candidate, type) <= as_held(above, type):
            return candidate + 0.0
    return float(above)


def roundest(below: float, above: float, type: str, whole: bool, short: int = SHORT) -> Threshold:
    """As `threshold`, but a number of over `short` digits gives way to a rounder one in the gap, or at its lower end.

    >>> roundest(49900, 50000, "integer", True), roundest(0.3, 0.3001, "double", False)
    (Threshold(at=50000.0, is_below=False), Threshold(at=0.3, is_below=True))
    """
    plain = threshold(below, above, type, whole)
    if type == "duration" and plain % DAY == 0 and math.isfinite(above - below):
        days = roundest(below // DAY, above // DAY, "integer", True, short)
        is_inside = below <= days.at * DAY if days.is_below else below < days.at * DAY
        return days._replace(at=days.at * DAY) if is_inside else Threshold(plain)
    if type in MOMENTS or not math.isfinite(above - below):
        return Threshold(plain)
    if below == 0 and not whole:
        return Threshold(0.0, is_below=True)
    middle = below / 2 + above / 2
    for n in range(1, digits(plain) if digits(plain) > short else 0):
        candidates = [at for end in (middle, above, below) if below <= (at := float(f"{end:.{n}g}")) <= above]
        for at in sorted(candidates, key=lambda at: (at == below, abs(at - middle))):
            # Among whole numbers, `< 131` is as plain as `<= 130`.
            if at > below or n + whole < digits(plain):
                return Threshold(at + 0.0, as_held(at, type) <= as_held(below, type))
    return Threshold(plain)


def digits(number: float) -> int:
    return len(repr(float(number)).partition("e")[0].replace(".", "").strip("-0"))


def _round_numbers(middle: float, reach: float) -> Iterator[float]:
    coarsest = -math.floor(math.log10(max(reach, 5e-324))) - 2
    for n in range(max(coarsest, -307), coarsest + 5):
        yield round(middle, n)


def _round_moments(middle: float, type: str) -> Iterator[float]:
    if type not in ("time", "duration"):
        moment = from_number(middle, "timestamp")
        year, month = moment.year, moment.month
        yield to_number(datetime(min(year + (month > 6), 9999), 1, 1))
        yield to_number(datetime(year, month, 1))
        yield to_number(datetime(min(year + month // 12, 9999), month % 12 + 1, 1))
    for tick in _TICKS:
        yield round(middle / tick) * tick
