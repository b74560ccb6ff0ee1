"""What rules lose without each column: its values are shuffled among the rows, and the same rules are scored again."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from miner import tuning
from miner.figures.deviations import Deviations
from miner.figures.ranking import Ranked
from miner.kernels import Array
from miner.model.ruleset import RuleSet
from miner.model.uses import uses
from miner.results.scores import LOST, Loss
from miner.tables.sampling import row_hashes
from miner.tables.table import DecisionTable


def column_losses(model: RuleSet, table: DecisionTable) -> dict[str, Loss]:
    """For the columns that most rules read. The table's values must be converted already."""
    used = uses(model)
    names = list(used)[: tuning.MOST_ATTRIBUTES]
    if not names:
        return {}
    frame = table.frame.select(pl.selectors.by_name(*used))
    most = tuning.SHUFFLED_CELLS // max(len(used), sum(used.values()) // tuning.CELL_CONDITIONS) // (len(names) + 1)
    rows = _drawn(frame, table, max(most, tuning.LEAST_SHUFFLED))
    others, labels = np.random.default_rng(0).permutation(rows), table.labels[rows]
    # The rows as they are, and once more for each column, so that the rules are applied only once.
    stacked = pl.DataFrame(
        column[np.concatenate([rows, *(others if name == column.name else rows for name in names)])] for column in frame
    )
    if table.outcomes is not None:
        return _numeric_losses(names, model.numbers(stacked).reshape(-1, len(rows)), table.outcomes[rows], model)
    predicted = model.predict(stacked)
    right = predicted["prediction"] == pl.Series(model.classes).gather(np.tile(labels, len(names) + 1))
    accuracies = right.fill_null(False).to_numpy().reshape(-1, len(rows)).mean(axis=1).tolist()
    is_positive, lost = labels == model.positive, [None] * len(names)
    if is_positive.any() and not is_positive.all():
        scores = predicted["probability"].to_numpy().reshape(-1, len(rows))
        aucs = np.array([Ranked.of(is_positive, own, np.ones(len(rows))).auc() for own in scores])
        lost = (aucs[0] - aucs[1:]).tolist()
    losses = zip(names, accuracies[1:], lost, strict=True)
    return {name: Loss(name, accuracies[0] - accuracy, auc) for name, accuracy, auc in losses}


def _numeric_losses(names: list[str], predicted: Array, outcomes: Array, model: RuleSet) -> dict[str, Loss]:
    score, centre = model.predicts.score, model.centre
    whole, *left = (getattr(Deviations.of(own, outcomes, np.ones(len(own)), centre), score) for own in predicted)
    pairs = zip(names, left, strict=True)
    return {name: Loss(name, **{score: whole.value - own.value}) for name, own in pairs if whole and own}


def _drawn(frame: pl.DataFrame, table: DecisionTable, most: int) -> Array:
    """Rows as often as their weights say, whatever their order. Those of a small table come several times."""
    order = np.lexsort((*(() if table.outcomes is None else table.outcomes.T), row_hashes(frame, 0), table.labels))
    reached = np.cumsum(np.ones(table.n_rows) if table.row_weights is None else table.row_weights[order])
    n = min(max(round(reached[-1]), tuning.FEW_SHUFFLED), most, tuning.MOST_SHUFFLED)
    return np.asarray(order[np.searchsorted(reached, (np.arange(n) + 0.5) * (reached[-1] / n))])


def mean_losses(names: Iterable[str], folds: Sequence[dict[str, Loss]]) -> tuple[Loss, ...]:
    """A fold whose rules do without a column loses nothing by it."""

    def mean(name: str) -> Loss:
        own = [fold[name] for fold in folds if name in fold]
        return Loss(name, **{score: sum(getattr(loss, score) or 0 for loss in own) / len(folds) for score in known})

    losses = [loss for fold in folds for loss in fold.values()]
    known = [score for score in LOST if any(getattr(loss, score) is not None for loss in losses)]
    return tuple(map(mean, names))
