"""Predicting on a frame."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from miner.errors import require_columns
from miner.model.conditions import Condition
from miner.model.matching import Block, matches
from miner.model.predictors import Predictor
from miner.model.rules import ABSTAIN, Rules, Shares
from miner.names import fold
from miner.tables.conversion import Conversion, apply_all
from miner.tables.frames import as_frame


def class_shares(class_rows: NDArray[Any], label: int) -> Shares:
    """Class shares that leave room for the unseen, and in which the decided class, if any, comes first."""
    counts = class_rows.astype(np.float64)
    if label != ABSTAIN:
        counts[label] = 0
        counts[label] = max(class_rows[label], counts.max() + 0.5)
    counts /= counts.sum() + 1
    return tuple((c, round(float(counts[c]), 9)) for c in counts.nonzero()[0].tolist())


def decide(predictor: Predictor, frame: Any) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    return predictor.decide(*_matches(predictor.model, frame))


def predict(predictor: Predictor, frame: Any) -> pl.DataFrame:
    model, (found, n_rows) = predictor.model, _matches(predictor.model, frame)
    blocks = list(found)
    labels, rule_ids = predictor.decide(blocks, n_rows)
    if model.is_numeric and model.horizon is None:
        probability = pl.repeat(None, n_rows, dtype=pl.Float64, eager=True)
    elif predictor.labels:
        places = rule_ids if predictor.is_list else predictor.places(blocks, n_rows)
        probability = pl.Series(predictor.values, dtype=pl.Float64).gather(places)
    else:
        wanted = labels if model.positive is None else np.full(n_rows, model.positive)
        chances = predictor.probabilities(blocks, n_rows)[np.arange(n_rows), wanted]
        probability = pl.Series(np.where(wanted == ABSTAIN, np.nan, chances), nan_to_null=True)
    if model.is_numeric:
        predicted = pl.Series(predictor.numbers(blocks, n_rows))
    else:
        predicted = pl.Series(model.classes).gather(pl.Series(labels).replace(ABSTAIN, None))
    return pl.DataFrame(
        {"prediction": predicted, "rule_id": pl.Series(rule_ids).replace(0, None), "probability": probability}
    )


def numbers(predictor: Predictor, frame: Any) -> NDArray[np.float64]:
    return predictor.numbers(*_matches(predictor.model, frame))


def probabilities(predictor: Predictor, frame: Any) -> NDArray[np.float64]:
    return predictor.probabilities(*_matches(predictor.model, frame))


def _matches(model: Rules, table: Any) -> tuple[Iterator[tuple[slice, Block]], int]:
    deciding = model.attributes
    frame = named_as(as_frame(table), deciding)
    require_columns(deciding, frame.columns, "the rules read it")
    frame = apply_all(frame, {name: each for name, each in conversions(model).items() if name in deciding})
    return matches(frame, [rule.conditions for rule in model.deciding], 32 * len(model.base_weights)), frame.height


def conversions(model: Rules) -> dict[str, Conversion]:
    """For each column that a rule reads."""
    read = {c.attribute: c for rule in model.rules for c in rule.conditions}
    return {name: Conversion(c.type, c.reading, model.named_words.get(name, ())) for name, c in read.items()}


def target_conversion(model: Rules, classes: Sequence[Condition]) -> Conversion:
    """`classes` are the model's `class_conditions`."""
    type = classes[0].type if classes else model.target_type
    return Conversion(
        type,
        model.reading(model.target),
        (classes[0].values if model.bins else model.classes) if type == "text" else (),
    )


def named_as(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """The frame with these names, where it has them in another letter case."""
    held, spelt = set(frame.columns), {fold(name): name for name in frame.columns}
    return frame.with_columns(
        [frame.get_column(spelt[fold(name)]).alias(name) for name in names if name not in held and fold(name) in spelt]
    )
