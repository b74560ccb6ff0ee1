"""Rules in plain words, for readers who do not read `<=` and `{}`."""

from collections.abc import Iterable

from miner.model.conditions import Condition, words
from miner.values import MOMENTS

_AMOUNTS = {"<": "below {}", "<=": "at most {}", ">": "above {}", ">=": "at least {}"}
_TIMES = {"<": "before {}", "<=": "{} or earlier", ">": "after {}", ">=": "{} or later"}


def phrase(condition: Condition) -> str:
    """What the condition says of its attribute.

    >>> phrase(Condition.interval("age", "integer", 18, 65))
    'is at least 18 and below 65'
    >>> phrase(Condition("colour", "text", "not in", values=("blue", "green", "red")))
    'is not blue, green or red'
    """
    condition = condition.shown()
    if condition.bounds:
        forms = _TIMES if condition.type in MOMENTS and condition.type != "duration" else _AMOUNTS
        return "is " + " and ".join(forms[sign].format(words(bound)) for sign, bound in condition.bounds)
    if not condition.values:
        return "is missing" if condition.operator == "is null" else "is known"
    *others, last = map(_named, condition.values)
    verb = "is not" if condition.operator in ("!=", "not in") else "is"
    return f"{verb} {', '.join(others)} or {last}" if others else f"{verb} {last}"


def premise(conditions: Iterable[Condition]) -> str:
    """What must all hold.

    >>> premise([Condition.interval("age", "integer", None, 25), Condition("job", "text", "is null")])
    'age is below 25 and job is missing'
    """
    return " and ".join(f"{condition.attribute} {phrase(condition)}" for condition in conditions)


def spellings(condition: Condition) -> list[str]:
    """The ways in which a reader may ask for a condition: in words or in signs, whole or by one bound or value.

    >>> spellings(Condition("colour", "text", "in", values=("blue", "red")))[2:]
    ['colour is blue', 'colour = blue', 'colour is red', 'colour = red']
    """
    whole = condition.shown()
    name, type, is_negated = whole.attribute, whole.type, whole.operator in ("!=", "not in")
    parts = [Condition(name, type, "!=" if is_negated else "=", values=(value,)) for value in whole.values]
    if whole.operator == "between":
        parts.append(Condition.interval(name, type, whole.lo, None, lo_closed=whole.lo_closed))
        parts.append(Condition.interval(name, type, None, whole.hi, hi_closed=whole.hi_closed))
    return list(dict.fromkeys(text for each in (whole, *parts) for text in (premise([each]), each.text)))


def _named(value: object) -> str:
    """In quotes where it would run into the sentence, as in: is not No internet service."""
    text = words(value)
    return f'"{text}"' if text == value and (" " in text or text.lower() in ("no", "not", "or", "missing")) else text
