"""What the columns that rules read hold: to be stored with the rules, and set against later rows."""

import numpy as np
import polars as pl

from miner import tuning
from miner.model.feeds import require_sound
from miner.model.rules import Profile
from miner.model.ruleset import RuleSet
from miner.tables.columns import plain_series
from miner.tables.spelling import word_key
from miner.tables.table import DecisionTable


def profiles_of(model: RuleSet, table: DecisionTable) -> dict[str, Profile]:
    found = {}
    for attribute in table.attributes:
        if attribute.name not in model.attributes:
            continue
        data, values = attribute.data, attribute.values
        missing = _share(data.is_null() | (data.is_nan() if data.dtype.is_float() else False), table)
        found[attribute.name] = Profile(missing)
        if attribute.type == "text" and values is not None and len(values) <= tuning.PROFILED_VALUES:
            # New rows hold an unseen value about as often as these rows hold one that occurs once (Good and Turing).
            once = np.count_nonzero(np.bincount(data.drop_nulls().to_numpy()) == 1)
            found[attribute.name] = Profile(missing, float(once / table.n_rows), tuple(values))
    return found


def _share(rows: pl.Series, table: DecisionTable) -> float:
    """A pool holds more than its share of a rare class, whose columns may be missing more often."""
    weights = table.class_weights[table.labels] if table.is_sample else None
    return float(np.average(rows.fill_null(False).to_numpy(), weights=weights)) if rows.any() else 0.0


def check_feed(earlier: RuleSet, table: DecisionTable) -> None:
    """Refuse a table that has broken since `earlier` was mined. If it has grown, the new rows alone are judged too."""
    n_rows, n_before = float(table.class_rows.sum()), sum(earlier.class_rows)
    counts = {}
    for name, profile in earlier.profiles.items():
        column, known = plain_series(table.frame.get_column(name)), set(map(word_key, profile.values))
        is_text = bool(known) and column.dtype == pl.String
        unknown = (
            [text for text in column.unique().drop_nulls().sort() if word_key(text) not in known] if is_text else []
        )
        unseen = _share(column.is_in(unknown), table) if unknown else 0
        counts[name] = _share(column.is_null(), table) * n_rows, unseen * n_rows, next(iter(unknown), None)
    require_sound(earlier.profiles, counts, n_rows)
    # Other rows in place of the earlier ones would seem to differ in a small gain.
    if n_rows - n_before >= tuning.FEED_GROWTH * n_rows and table.weights is None:
        gained = {name: (m - earlier.profiles[name].missing * n_before, u, e) for name, (m, u, e) in counts.items()}
        require_sound(earlier.profiles, gained, n_rows - n_before)
