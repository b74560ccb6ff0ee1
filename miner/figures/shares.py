"""The scores of a rule set and of its rules on rows that they were not mined on, each with what it rests on."""

from statistics import fmean
from typing import NamedTuple

from miner.figures.confidence import wilson
from miner.figures.measurement import Counts
from miner.figures.tally import Tally
from miner.model.ruleset import RuleSet


class Share(NamedTuple):
    """A score from 0 to 1, which is as sure as a share of so many `rows`."""

    value: float
    rows: float


Shares = dict[str, Share | None]


def share(part: float, whole: float, tested: float = 1.0) -> Share | None:
    """`tested` makes weights rows."""
    return Share(min(float(part / whole), 1.0), float(whole * tested)) if whole > 0 else None


def _auc(value: float, own: float, others: float) -> Share:
    """Hanley and McNeil's variance, in Newcombe's symmetric form."""
    spread = (1 - value) / (2 - value) + value / (1 + value)
    return Share(min(float(value), 1.0), float(own * others / (1 + max((own + others) / 2 - 1, 0) * spread)))


def of_model(model: RuleSet, tally: Tally) -> Shares:
    """Without a positive class there is only the accuracy, and the mean of the classes' AUCs."""
    outcomes, tested = tally.outcomes, tally.weight_sums.tested
    aucs = [_auc(each.auc(), each.own[-1] * tested, (each.rows[-1] - each.own[-1]) * tested) for each in tally.ranked]
    found: Shares = dict.fromkeys(("auc", "recall", "precision", "flagged"))
    if aucs:
        # Errors that are wholly correlated have the mean of their sizes.
        found["auc"] = Share(fmean(each.value for each in aucs), fmean(each.rows**-0.5 for each in aucs) ** -2)
    if (label := model.positive) is not None:
        right, flagged = outcomes[label, label], outcomes[:, label].sum()
        found |= _flagging(right, flagged, outcomes[label].sum(), outcomes.sum(), tested)
    return found | {"accuracy": share(outcomes[:-1, :-1].trace(), outcomes.sum(), tested)}


def of_rules(model: RuleSet, counts: Counts) -> list[Shares]:
    """Each rule alone, as if it flagged the rows that it matches for its own class."""
    found, total, tested = [], counts.class_rows.sum(), counts.weight_sums.tested
    for rule, (strength, support) in zip(model.rules, counts.rules, strict=True):
        own, auc = counts.class_rows[list(rule.labels)].sum(), None
        if 0 < own < total:
            gap = support / own - (strength - support) / (total - own)
            auc = _auc((1 + gap) / 2, own * tested, (total - own) * tested)
        found.append({"auc": auc, **_flagging(support, strength, own, total, tested)})
    return found


def _flagging(right: float, flagged: float, own: float, total: float, tested: float) -> Shares:
    pairs = {"recall": (right, own), "precision": (right, flagged), "flagged": (flagged, total)}
    return {name: share(*pair, tested) for name, pair in pairs.items()}


def spelt_out(shares: Shares, prefix: str = "") -> dict[str, float | None]:
    """Each score by its name, with the ends of its interval as NAME_low and NAME_high, and NAME_rows."""
    found: dict[str, float | None] = {}
    for name, each in shares.items():
        values = (each.value, *wilson(*each), each.rows) if each else (None,) * 4
        found |= zip((f"{prefix}{name}{end}" for end in ("", "_low", "_high", "_rows")), values, strict=True)
    return found
