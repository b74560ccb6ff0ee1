"""What the columns that rules read hold: to be stored with the rules, and set against later rows."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from miner import tuning
from miner.kernels import Array
from miner.model.feeds import Gaps, added_gaps, require_sound
from miner.model.rules import Profile
from miner.model.ruleset import RuleSet
from miner.model.scoring import conversions
from miner.tables.columns import plain_series
from miner.tables.conversion import apply_all
from miner.tables.spelling import word_key
from miner.tables.table import DecisionTable
from miner.work import Shards, step


def profiles_of(model: RuleSet, table: DecisionTable) -> dict[str, Profile]:
    found, read = {}, model.attributes
    for attribute in table.attributes:
        if attribute.name not in read:
            continue
        data, values = attribute.data, attribute.values
        missing = _share(data.is_null() | (data.is_nan() if data.dtype.is_float() else False), _class_weights(table))
        found[attribute.name] = Profile(missing)
        if attribute.type == "text" and values is not None and len(values) <= tuning.PROFILED_VALUES:
            # New rows hold an unseen value about as often as these rows hold one that occurs once (Good and Turing).
            once = np.count_nonzero(np.bincount(data.drop_nulls().to_numpy()) == 1)
            found[attribute.name] = Profile(missing, float(once / table.n_rows), tuple(values))
    return found


def _share(rows: pl.Series, weights: Array | None) -> float:
    return float(np.average(rows.fill_null(False).to_numpy(), weights=weights)) if rows.any() else 0.0


def _class_weights(table: DecisionTable) -> Array | None:
    """A pool holds more than its share of a rare class, whose columns may be missing more often."""
    return table.class_weights[table.labels] if table.is_sample else None


def check_feed(earlier: RuleSet, table: DecisionTable) -> None:
    """Refuse a table that has broken since `earlier` was mined. If it has grown, the new rows alone are judged too."""
    n_rows, n_before = float(table.class_rows.sum()), sum(earlier.class_rows)
    counts = _gaps(table.frame, earlier.profiles, n_rows, _class_weights(table))
    require_sound(earlier.profiles, counts, n_rows)
    # Other rows in place of the earlier ones would seem to differ in a small gain.
    if n_rows - n_before >= tuning.FEED_GROWTH * n_rows and table.weights is None:
        gained = {name: (m - earlier.profiles[name].missing * n_before, u, e) for name, (m, u, e) in counts.items()}
        require_sound(earlier.profiles, gained, n_rows - n_before)


def check_added(earlier: RuleSet, added: Shards) -> None:
    """Refuse rows that are known to have come since, however small their share."""
    if earlier.profiles:
        parts = added.scan(count_gaps, list(earlier.profiles), earlier, lambda done: None)
        require_sound(earlier.profiles, added_gaps(list(parts)), added.n_rows)


@step
def count_gaps(shard: pl.DataFrame, model: RuleSet) -> Gaps:
    read = {name: each for name, each in conversions(model).items() if name in model.profiles}
    return _gaps(apply_all(shard, read), model.profiles, shard.height)


def _gaps(frame: pl.DataFrame, profiles: Mapping[str, Profile], n_rows: float, weights: Array | None = None) -> Gaps:
    counts = {}
    for name, profile in profiles.items():
        column, known = plain_series(frame.get_column(name)), set(map(word_key, profile.values))
        texts = column.unique().drop_nulls().sort() if known and column.dtype == pl.String else ()
        unknown = [text for text in texts if word_key(text) not in known]
        unseen = _share(column.is_in(unknown), weights) if unknown else 0
        counts[name] = _share(column.is_null(), weights) * n_rows, unseen * n_rows, next(iter(unknown), None)
    return counts
