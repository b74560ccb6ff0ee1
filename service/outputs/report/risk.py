"""The tables of a run that ranks rows: its segments or bands of points, its gains and its calibration."""

import numpy as np

from miner.figures import ranking
from miner.figures.confidence import wilson
from miner.kernels import Array
from miner.model.ruleset import RuleSet
from service.outputs.report import charts
from service.outputs.wording import is_uneven, point_bands, quoted_share
from service.store.transaction import Row

_LISTED_SHARES = (0.05, 0.1, 0.2, 0.3, 0.5)


def places(model: RuleSet) -> list[Row]:
    """The segments, or a scorecard's bands of points, riskiest first."""
    if model.predicts.is_list:
        return model.segments_frame().to_dicts()
    return point_bands(model.points_frame().to_dicts())


def base_rate(model: RuleSet) -> float:
    return model.class_rows[model.positive or 0] / sum(model.class_rows)


def mined_auc(model: RuleSet) -> float | None:
    return _ranked(model).auc() if model.deciding and 0 < base_rate(model) < 1 else None


def gains(model: RuleSet, estimate: Row | None) -> Row | None:
    """What the riskiest rows hold: on the tested rows, or else on the mined ones. None where nobody would rank."""
    if not model.deciding:
        return None
    if estimate and estimate["gains"] and (model.predicts.ranks or is_uneven(estimate)):
        found, overall, tested = estimate["gains"], estimate["base_rate"], estimate["tested"]
    elif model.predicts.ranks and base_rate(model):
        found, overall, tested = _ranked(model).gains().tolist(), base_rate(model), "the mined rows"
    else:
        return None
    curve = [(step / len(found), held) for step, held in enumerate(found, 1)]
    listed = [
        {"share": share, "held": held, "lift": held / share, "rate": min(overall * held / share, 1)}
        for share, held in curve
        if share in _LISTED_SHARES
    ]
    quoted = next(row for row in listed if row["share"] == quoted_share(overall))
    figure = charts.gains(curve, overall, (quoted["share"], quoted["held"]))
    return {"tested": tested, "listed": listed, "quoted": quoted, "figure": figure}


def calibration(model: RuleSet, estimate: Row | None) -> Row | None:
    """Predicted against observed rates: on unseen rows where the run has them, or else on the mined ones."""
    if not (model.predicts.ranks and model.deciding):
        return None
    if estimate and estimate["calibration"]:
        found, rows, is_unseen = estimate["calibration"], estimate["rows"], estimate["is_unseen"]
    else:
        found, rows, is_unseen = ranking.calibration([_scores(model)]), sum(model.class_rows), False
    bands = []
    for share, predicted, observed in found:
        low, high = wilson(min(observed, 1), max(round(share * rows), 1))
        bands.append({"share": share, "predicted": predicted, "observed": observed, "low": low, "high": high})
    return {
        "is_unseen": is_unseen,
        "bands": bands,
        "within": sum(band["low"] <= band["predicted"] <= band["high"] for band in bands),
        "gap": sum(band["share"] * abs(band["predicted"] - band["observed"]) for band in bands),
        "figure": charts.calibration(bands),
    }


def _scores(model: RuleSet) -> Array:
    """The probability, rows and cases of each place that has mined rows."""
    counted = np.column_stack([np.array(model.predicts.values, np.float64), model.places])
    return np.asarray(counted[counted[:, 1] > 0].T)


def _ranked(model: RuleSet) -> ranking.Ranked:
    rates, rows, cases = _scores(model)
    return ranking.Ranked.of(cases / rows, rates, rows)
