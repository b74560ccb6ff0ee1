"""Reading X and y as a decision table."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d, validate_data

from miner.kernels import Array
from miner.names import fold, free_name
from miner.options import MineOptions, ReductOptions, TableOptions
from miner.starting import inherited
from miner.tables.conversion import apply_all
from miner.tables.frames import as_frame, as_numbers, as_series, is_numbered
from miner.tables.pool import read_shards
from miner.tables.shards import InMemory
from miner.tables.table import DecisionTable, listing
from miner.work import Shards


class Miner(BaseEstimator):  # type: ignore[misc]
    """Reads X and y as a decision table. Columns without names are called x0, x1, ..."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def _frame(self, X: Any, *, reset: bool) -> pl.DataFrame:
        if isinstance(X, pl.DataFrame):
            columns = as_frame(validate_data(self, X, reset=reset, skip_check_array=True)).get_columns()
        elif hasattr(X, "iloc") and X.ndim == 2:
            validate_data(self, X, reset=reset, skip_check_array=True)
            columns = [as_series(column, str(name)) for name, column in X.items()]
        else:
            # A list of mixed rows must not have its numbers turned into text.
            X = np.array(X, object) if isinstance(X, list) else X
            array = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
            columns = [as_series(column) for column in _by_column(array)]
        return pl.DataFrame([column.alias(name) for name, column in zip(self._names(), columns, strict=True)])

    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)]))

    def _converted(self, X: Any) -> pl.DataFrame:
        """New rows, read as those of `fit` were."""
        return apply_all(self._frame(X, reset=False), self.conversions_)

    def _read(
        self, X: Any, y: Any, kind: Callable[..., TableOptions], sample_weight: Any = None, **overruled: Any
    ) -> tuple[Shards, DecisionTable, Any, Array]:
        """The rows, the table that is searched, the options, and the classes as scikit-learn orders them."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        frame, target = self._frame(X, reset=True), getattr(y, "name", None)
        target = target if isinstance(target, str) and target else "y"
        while target in frame.columns:
            target += "_"
        labels = y if isinstance(y, pl.Series) else None
        if labels is None:
            labels = as_series(y if hasattr(y, "iloc") and y.ndim == 1 else column_or_1d(y, warn=True))
        labels = as_numbers(labels) if is_numbered(labels.dtype) else labels
        if not frame.width:
            raise ValueError("X has no columns. If a selector comes first, it found none that beats chance.")
        check_consistent_length(frame, labels)
        if labels.has_nulls() or (labels.dtype.is_float() and not labels.is_finite().all()):
            raise ValueError("Input y contains NaN, infinity or missing labels. Leave those rows out.")
        if getattr(y, "dtype", None) is np.dtype(object) and len({isinstance(label, str) for label in np.ravel(y)}) > 1:
            raise ValueError("y mixes text with other labels. Give them all one type.")
        if is_regressor(self):
            labels = labels if labels.dtype.is_numeric() else pl.Series(np.asarray(labels.to_list(), np.float64))
        elif labels.dtype.is_float() or labels.dtype == pl.Object:
            check_classification_targets(labels.to_numpy())
        params, columns = self.get_params() | overruled, [labels.alias(target)]
        params.pop("class_weight", None)
        if (state := params.pop("random_state", None)) is not None:
            params["seed"] = int(state.randint(2**31) if isinstance(state, np.random.RandomState) else state)
        if sample_weight is not None:
            params["weight"] = free_name("weight", set(map(fold, (*frame.columns, target))))
            columns.insert(0, pl.Series(params["weight"], _weights(sample_weight, len(labels))))
        options = kind(**{**params, "target": target})
        options = inherited(options) if isinstance(options, MineOptions) else options
        if is_regressor(self):
            options = replace(options, number=(*options.number, target))
        else:
            # Labels are the caller's own, to the letter.
            options = replace(options, categorical=(*options.categorical, target), text=(*options.text, target))
        shards = InMemory(frame.hstack(columns))
        table = read_shards(shards, options, nominal=kind is ReductOptions and params["nominal"])
        self.notices_ = table.notices
        self.conversions_ = {name: each for name, each in table.conversions.items() if name != target}
        if unusable := [name for name, role in table.set_aside.items() if role == "unsupported type"]:
            warnings.warn(
                f"Rules cannot compare the values of {listing(unusable)}. Convert them to numbers or text.",
                stacklevel=3,
            )
        decision, dtype = table.decision, getattr(y, "dtype", None)
        if decision.one:
            return shards, table, options, np.array([decision.classes[0], *decision.one], object)
        return shards, table, options, np.array(decision.classes, dtype if isinstance(dtype, np.dtype) else None)


def _weights(sample_weight: Any, n_rows: int) -> Array:
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape not in ((), (n_rows,)):
        raise ValueError(f"sample_weight has the shape {weights.shape}, and needs one number for each of the rows.")
    return np.broadcast_to(weights, n_rows)


def _by_column(array: Array) -> Array:
    """A matrix's columns as contiguous rows, copied in blocks that stay in the cache."""
    if array.flags.f_contiguous:
        return array.T
    columns = np.empty(array.shape[::-1], array.dtype)
    for start in range(0, len(array), 2048):
        columns[:, start : start + 2048] = array[start : start + 2048].T
    return columns
