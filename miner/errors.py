"""The one error that means "the input is wrong", and helpers that word it."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in the user's table or options. The message names the cause and the remedy."""


def nearest(name: str, known: Iterable[str], likeness: float = 0) -> str | None:
    """The known name that `name` is most likely a misspelling of."""
    folded = {k.casefold(): k for k in known}
    matches = get_close_matches(str(name).casefold(), folded, n=1, cutoff=likeness)
    return folded[matches[0]] if matches else None


def require_columns(wanted: Iterable[str], columns: Iterable[str], purpose: str) -> None:
    """Refuse a column that the table lacks, naming the nearest one that it has."""
    known = dict.fromkeys(columns)
    for name in wanted:
        if name not in known:
            if near := nearest(name, known, 0.5):
                hint = f"The nearest is {near!r}."
            else:
                hint = f"It has {', '.join(map(repr, list(known)[:30]))}{' and more' * (len(known) > 30)}."
            raise InputError(f"The table has no column {name!r} ({purpose}). {hint}")
