"""Words for a number or a time that the screen and the report share."""

import math
from collections.abc import Callable

from miner.values import amount
from service.limits import FIGURES
from service.outputs.wording import Value, count

SCORES = {"r2": "R²", "mae": "mean absolute error", "concordance": "concordance"}
TITLES = {name: name for name in FIGURES} | {"auc": "AUC"} | SCORES
_DIGITS = 3


def is_numeric(value: Value) -> bool:
    return bool(value.get("target_kind", "classes") != "classes")


def figure(name: str, value: float | None) -> str:
    if value is None:
        return ""
    if name in ("mae", "mean"):
        return amount(float(f"{value:.{_DIGITS + 1}g}") if abs(value) < 1000 else round(value))
    if name in FIGURES and name != "auc":
        return f"{value:.1%}"
    return f"{value:z.2f}" if name == "hazard" else f"{value:z.3f}"


def mean_of(run: Value) -> Callable[[float | None], str]:
    """What shows the run's means, all with the decimals that its spread calls for."""
    size = run["overall"]["spread"] or abs(run["overall"]["mean"]) or 1
    places = max(_DIGITS - 1 - math.floor(math.log10(size)), 0)
    return lambda value: "" if value is None else f"{value:z,.{places}f}"


def event_of(run: Value) -> str:
    return f"{run['event']['name']} = {run['event']['happened']}"


def overall(run: Value) -> str:
    whole = run["overall"]
    if run["event"]:
        middle = "" if whole["median"] is None else f" and a median {run['target']} of {amount(whole['median'])}"
        return f"with {count(round(whole['events']), 'event')}{middle}"
    return f"with a mean {run['target']} of {mean_of(run)(whole['mean'])}"


def answer(scores: Value, target: str) -> str:
    """The scores in one sentence."""
    rows = "unseen" if scores.get("is_unseen", True) else "these"
    if scores["target_kind"] == "time":
        if scores["concordance"] is None:
            return "The concordance is unknown, as no tested row has an event before another's time is up"
        return (
            f"On {rows} rows, the rules tell which of two has the event first {scores['concordance']:.0%} of the time"
        )
    if scores["r2"] is None:
        return f"R² is unknown, as {target} does not vary among the tested rows"
    return f"On {rows} rows, the rules explain {max(scores['r2'], 0):.0%} of the variance of {target}"


def beyond(scores: Value) -> str:
    """The scores with what they are to be held against."""

    def spelt(name: str) -> str:
        low, high = (figure(name, scores["intervals"][f"{name}_{end}"]) for end in ("low", "high"))
        return f"{figure(name, scores[name])} (95% interval {low} to {high})"

    if scores["target_kind"] == "time":
        return (
            "" if scores["concordance"] is None else f"The concordance is {spelt('concordance')}, where chance has 0.5."
        )
    error = (
        f"The mean absolute error is {figure('mae', scores['mae'])}, and the spread {figure('mae', scores['spread'])}."
    )
    return error if scores["r2"] is None else f"R² is {spelt('r2')}. {error}"
