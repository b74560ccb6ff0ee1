"""The order in which people expect to read some categories."""

import re
from collections.abc import Sequence

_MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
_LADDERS = [
    *({name[:length]: i for i, name in enumerate(names.split()) for length in (3, 4, 9)} for names in (_MONTHS, _DAYS)),
    *(
        {name: i for i, name in enumerate(names.split(", "))}
        for names in (
            "spring, summer, autumn, fall, winter",
            "none, very low, low, mid, medium, moderate, normal, high, very high, critical",
            "very bad, very poor, bad, poor, fair, average, good, better, very good, best, excellent, outstanding",
            "xs, s, small, m, medium, l, large, xl, xxl",
            "never, rarely, sometimes, often, always",
            "aaa, aa+, aa, aa-, a+, a, a-, bbb+, bbb, bbb-, bb+, bb, bb-, b+, b, b-, ccc+, ccc, ccc-, cc, c+, c, c-, "
            "d+, d, d-, e+, e, e-, f",
        )
    ),
]


def in_own_order(values: Sequence[str]) -> tuple[str, ...]:
    """Months, days, grades and levels by their rank, and other text with its numbers by their size.

    >>> in_own_order(["Apr", "Dec", "Jan"]), in_own_order(["10-14", "5-9"])
    (('Jan', 'Apr', 'Dec'), ('5-9', '10-14'))
    """
    keys = {value: value.lower().replace("_", " ").strip(" .") for value in values}
    for ladder in _LADDERS:
        if all(key in ladder for key in keys.values()):
            return tuple(sorted(values, key=lambda value: ladder[keys[value]]))
    return tuple(sorted(values, key=_with_numbers))


def _with_numbers(text: str) -> list[str | float]:
    return [float(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+(?:\.[0-9]+)?)", text))]
