"""Telling a broken feed: a column that is missing, or holds unknown text, far more often than when it was mined."""

from collections.abc import Mapping, Sequence

from miner import tuning
from miner.errors import InputError
from miner.model.rules import Profile

Gaps = Mapping[str, tuple[float, float, str | None]]
"""Each column's missing rows, its rows of unknown text, and an example of that."""


def added_gaps(parts: Sequence[Gaps]) -> Gaps:
    """Those of all shards, from each one's."""
    columns = {name: zip(*(part[name] for part in parts), strict=True) for part in parts[:1] for name in part}
    return {name: (sum(m), sum(u), min(filter(None, e), default=None)) for name, (m, u, e) in columns.items()}


def is_broken(before: float, count: float, n_rows: float) -> bool:
    """Whether `count` of the rows is far more than the share `before`. A subset or a small batch may differ a lot."""
    share, before = min(count / max(n_rows, 1), 1), max(before, tuning.FEED_FLOOR)
    has_jumped = share * (1 - before) >= tuning.FEED_ODDS * before * (1 - share)
    return (
        n_rows >= tuning.FEED_ROWS and count >= tuning.FEED_COUNT and share - before >= tuning.FEED_JUMP and has_jumped
    )


def require_sound(profiles: Mapping[str, Profile], counts: Gaps, n_rows: float) -> None:
    for name, (missing, unknown, example) in counts.items():
        profile = profiles[name]
        for count, before, state in (
            (missing, profile.missing, "is missing"),
            (unknown, profile.unknown, f"holds text that the run has not seen, such as {example!r},"),
        ):
            if is_broken(before, count, n_rows):
                raise InputError(
                    f"Column {name!r} {state} in {min(count / n_rows, 1):.0%} of {n_rows:,.0f} rows, against "
                    f"{before:.0%} when the rules were mined.\nMend the feed, or pass --no-feed-check to go on."
                )
