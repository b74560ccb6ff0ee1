"""Written rules as an ordinary run."""

from dataclasses import replace

import numpy as np

from miner.errors import InputError
from miner.figures.measurement import Counts
from miner.model.predictors.scorecard import DOUBLING
from miner.model.rules import ABSTAIN
from miner.model.ruleset import RuleSet
from miner.model.scoring import class_shares
from miner.rules.generation import model_of
from miner.rules.likelihood import Sums
from miner.rules.scorecard_search import likeliest_base
from miner.tables.table import DecisionTable
from miner.targets import target_of
lazy from miner.workbench.written import Written

# The odds at far more points would overflow.
_MOST_POINTS = 3000


def as_model(written: Written, table: DecisionTable) -> RuleSet:
    """The rule set that the text describes. Rates that it leaves out are 0 until `with_rates` has them."""
    rules, n = written.rules, len(table.decision.classes)
    model = model_of(table, rules, ABSTAIN if written.default is None else written.default, table.class_rows)
    if written.scale == "points" and (total := sum(rule.weight or 0 for rule in rules)) > _MOST_POINTS:
        raise InputError(
            f"The points add up to {total:,}, and the limit is {_MOST_POINTS:,}. "
            f"Each {DOUBLING} double the odds or the hazard, so scale them down."
        )
    if model.is_numeric:
        return _numeric(model, written)
    if written.scale and any(rule.weight is None for rule in rules):
        lacking = next(rule for rule in rules if rule.weight is None)
        raise InputError(f"The rule IF {lacking.premise} needs WITH {written.scale} and a number, as the others have.")
    if written.scale == "weight":
        base = [written.starts.get(label, 0) for label in range(n)]
        second, first = sorted(base)[-2:]
        default = base.index(first) if first - second >= written.margin else ABSTAIN
        rules = tuple(sorted(rules, key=lambda rule: -(rule.weight or 0)))
        voting = {"base_weights": tuple(base), "margin": written.margin, "default": default, "default_shares": ()}
        return replace(model, rules=rules, predictor="vote", **voting)  # type: ignore[arg-type]
    labels = {rule.label for rule in rules}
    is_marked = (
        written.scale or written.default_value is not None or any((r.value, r.flagged) != (None, None) for r in rules)
    )
    if n != 2 or len(labels) > 1 or written.default == ABSTAIN:
        if is_marked:
            raise InputError("Rates and points need rules that all name one of two classes. Try --positive.")
        return _with_shares(model, written, table)
    positive = next(iter(labels), model.positive) or 0
    if not is_marked and (positive != model.positive or not rules):
        return _with_shares(model, written, table)
    model = replace(model, positive=positive, default_shares=(), default_value=written.default_value or 0.5)
    if written.scale:
        return replace(model, predictor="scorecard", rules=tuple(sorted(rules, key=lambda rule: -(rule.weight or 0))))
    flagged = tuple(replace(rule, flagged=rule.flagged is not False) for rule in rules)
    return replace(model, predictor="segments", rules=flagged, cut=(len(rules) + 1) * (written.default == positive))


def _numeric(model: RuleSet, written: Written) -> RuleSet:
    if written.scale != "points":
        return model
    sizes = [rule.value if rule.weight is None else rule.weight for rule in model.rules]
    if None in sizes:
        raise InputError(f"The rule IF {model.rules[sizes.index(None)].premise} needs a number in place of its ?.")
    rules = sorted(model.rules, key=lambda rule: -abs(rule.weight or rule.value or 0))
    return replace(model, rules=tuple(rules), predictor="scorecard")


def _with_values(model: RuleSet, written: Written, counts: Counts) -> RuleSet:
    """What the text gives stands, and the rest is counted."""
    counted = target_of(model).with_predictions(counts.place_sums, counts.weight_sums.tested, falling=False)
    rules = (own if rule.value is None else rule for rule, own in zip(model.rules, counted.rules, strict=True))
    base = target_of(model).written_start(counted) if written.default_value is None else written.default_value
    return target_of(replace(model, rules=tuple(rules), default_value=base)).with_curves(counts.place_sums)


def with_rates(model: RuleSet, written: Written, counts: Counts) -> RuleSet:
    """Measured segments or a scorecard with the rates and cut that the text left out. Neither changes a figure."""
    if model.is_numeric:
        return _with_values(model, written, counts)
    if not model.predicts.ranks:
        return model
    rows, own = np.array(model.places).T
    if model.predicts.is_list:
        # One imagined row at the mean keeps a segment from being called certain.
        rest, *rates = ((own + own.sum() / rows.sum()) / (rows + 1)).round(9).tolist()
        rules = (replace(r, value=rate) if r.value is None else r for r, rate in zip(model.rules, rates, strict=True))
        rest = rest if written.default_value is None else written.default_value
        model = replace(model, rules=tuple(rules), default_value=rest)
    else:
        base = np.log(own.sum() / rows.sum()) - np.average(np.arange(len(rows)), weights=rows) * np.log(2) / DOUBLING
        for _ in range(3):
            base, _ = likeliest_base(Sums(rows, own), np.arange(len(rows)) * (np.log(2) / DOUBLING), base)
        model = replace(
            model, default_value=min(written.default_value or float(Sums.mean_of(np.array(base))), 1 - 1e-9)
        )
        model = replace(model, cut=1 if written.cut is None else written.cut)
    return replace(model, default=model.predicts.labels[0])


def _with_shares(model: RuleSet, written: Written, table: DecisionTable) -> RuleSet:
    """Without OTHERWISE, the rows that no rule matches get their commonest class among those that no rule names."""
    n, rule_ids = len(model.classes), model.with_readings({}).decide(table.frame)[1]
    cells = np.bincount(rule_ids * n + table.labels, table.row_weights, (len(model.rules) + 1) * n).reshape(-1, n)
    is_free = ~np.isin(np.arange(n), [rule.label for rule in model.rules])
    default = (
        int(((cells[0] + 1) * (is_free | ~is_free.any())).argmax()) if written.default is None else written.default
    )
    rules = (replace(r, shares=class_shares(own, ABSTAIN)) for r, own in zip(model.rules, cells[1:], strict=True))
    return replace(model, rules=tuple(rules), default=default, default_shares=class_shares(cells[0], ABSTAIN))
