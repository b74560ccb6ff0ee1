"""Words that the screen, the exports and the report share."""

import math
import unicodedata
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from miner.model.predictors import PREDICTORS, Predictor
from miner.model.predictors.base import percent
from miner.tables.spelling import counted

Value = dict[str, Any]
count = counted

EXPECTED_GAIN = (
    "The expected gain is 0 if columns tell nothing of the class and 1 if they settle it. Unlike gamma, it never falls."
)

_UNEVEN = 0.6
_MOST_BANDS = 12


def printable(text: str) -> str:
    """The text with control characters spelt out, as `\\x1b`, so that it cannot steer the terminal."""
    if text.isprintable():
        return text
    hidden = ("Cc", "Cs", "Zl", "Zp")
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in hidden or "\u202a" <= c <= "\u202e" else c for c in text
    )


def predictor_of(run: Value) -> type[Predictor]:
    return PREDICTORS[run.get("target_kind", "classes")][run["predictor"]]


def beyond_accuracy(scores: Value) -> str:
    """What accuracy does not tell of a run that abstains, or whose errors differ in cost."""
    sentences = []
    if scores["abstained"]:
        sentences.append(f"{scores['abstained'] / scores['rows']:.1%} of rows get no prediction.")
        if scores["decided_accuracy"] is not None:
            sentences.append(f"Of the others, {scores['decided_accuracy']:.1%} are right.")
    if not math.isclose(scores["cost"], 1 - scores["accuracy"], abs_tol=1e-9):
        cost, constant = scores["cost"], scores["baseline_cost"]
        sentences.append(f"The mean cost is {cost:.4g} a row, against {constant:.4g} for the best constant answer.")
    return " ".join(sentences)


def is_uneven(scores: Value) -> bool:
    """Whether accuracy says too little, as the classes differ in size or in cost."""
    has_costs = not math.isclose(scores["cost"], 1 - scores["accuracy"], abs_tol=1e-9)
    return scores.get("positive") is not None and (has_costs or scores["baseline"] >= _UNEVEN)


def quoted_share(base_rate: float) -> float:
    """The least share of rows, from a tenth up, that could hold most of the positive class."""
    return next((share for share in (0.1, 0.2, 0.3) if share >= 0.7 * base_rate), 0.5)


def riskiest(scores: Value, target: str) -> str:
    """The answer in one sentence."""
    share, gains = quoted_share(scores["base_rate"]), scores["gains"]
    rows, held = "unseen" if scores.get("is_unseen", True) else "these", gains[round(share * len(gains)) - 1]
    outcome = f"{target} = {scores['positive']}"
    return f"On {rows} rows, the riskiest {share:.0%} of rows hold {held:.0%} of those with {outcome}"


def ranking(scores: Value) -> str:
    if scores["auc"] is None or scores["average_precision"] is None:
        return "The AUC is unknown, as the tested rows lack a class."
    return (
        f"The AUC is {scores['auc']:.3f} and the average precision {scores['average_precision']:.3f}, "
        f"where chance has 0.5 and {scores['base_rate']:.3f}."
    )


def flagging(scores: Value) -> str:
    if scores["precision"] is None or scores["recall"] is None:
        return f"No tested row is both flagged and {scores['positive']}, so precision and recall are 0."
    return (
        f"{scores['flagged']:.1%} of rows are flagged as {scores['positive']}, "
        f"with precision {scores['precision']:.1%} and recall {scores['recall']:.1%}."
    )


def point_bands(totals: Sequence[Value]) -> list[Value]:
    """The rows of `mining.points` in a few bands, none of which reaches across the cut."""
    held = [total for total in totals if total["rows"]]
    width = 5 * (1 + (held[0]["points"] - held[-1]["points"]) // (5 * _MOST_BANDS)) if held else 1
    bands = []
    for _, group in groupby(held, lambda total: (total["points"] // width, total["flagged"])):
        first, *_, last = (band := list(group)) * 2
        rows = sum(total["rows"] for total in band)
        means = {name: sum((total[name] or 0) * total["rows"] for total in band) / rows for name in ("value", "lift")}
        text = f"{last['points']} to {first['points']}" if first is not last else str(last["points"])
        bands.append(last | means | {"rows": rows, "support": sum(total["support"] for total in band), "text": text})
    return bands


def exceptions(run: Value, rules: Sequence[Value]) -> set[int]:
    """The ids of the rules that give the default class early, and so only keep rows from the rules below them.

    A rule with a `kind` comes from a method that covers every class alike.
    """
    deciding = [rule for rule in rules if rule["decides"] and not rule.get("kind")]
    last = max((rule["rule_id"] for rule in deciding if rule["decision"] != run["default_decision"]), default=0)
    early = {r["rule_id"] for r in deciding if r["decision"] == run["default_decision"] and r["rule_id"] < last}
    predictor = predictor_of(run)
    return early if predictor.is_list and not predictor.ranks else set()


def bounds(reduct: Value) -> str:
    """The regions of a reduct whose bounds were chosen from the data, if they were."""
    if reduct.get("upper_bound") is None:
        return ""
    return (
        f"By bounds chosen from the data, {percent(reduct['positive_share'])} of rows lie in groups where the positive "
        f"class has a rate of at least {100 * reduct['upper_bound']:g}%, and {percent(reduct['negative_share'])} in "
        f"groups where it has at most {100 * reduct['lower_bound']:g}%."
    )
