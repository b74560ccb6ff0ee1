"""What a user should be told about a run's rules."""

from typing import cast

import numpy as np

from miner import tuning
from miner.cuts.discretise import Coded
from miner.model.conditions import words
from miner.model.predictors.base import RANK_INSTEAD
from miner.model.rules import ABSTAIN
from miner.model.ruleset import RuleSet
from miner.options import MineOptions
from miner.pipeline import Reduced
from miner.results import Estimate, NumericEstimate
from miner.tables.roles import Attribute
from miner.tables.table import DecisionTable, listing
from miner.values import NUMBERS, amount

_CALENDARS = {"a year": (1900, 2100), "a month": (190001, 210012), "a date": (19000101, 21001231)}


def _give_aways(table: DecisionTable, coded: Coded) -> list[str]:
    """The columns that alone remove nine tenths of the majority class's errors, leaving each row out."""
    # The few rows drawn from such a table repeat its heaviest ones.
    if not table.weight_sums.are_whole and table.class_rows.sum() < tuning.TINY_TABLE:
        return []
    sample, names = coded.sample, []
    weights = sample.class_weights
    class_rows = np.bincount(sample.labels, minlength=sample.n_classes) * weights
    if class_rows.sum() == class_rows.max():
        return []
    for bins, codes in zip(coded.bins, coded.codes, strict=True):
        cells = codes.astype(np.int64) * sample.n_classes + sample.labels
        counts = np.bincount(cells, minlength=bins.size * sample.n_classes).reshape(bins.size, -1) * weights
        most, second = np.sort(counts, axis=1)[:, :-3:-1].T
        right = most[most - weights[counts.argmax(axis=1)] > second].sum()
        if class_rows.sum() - right <= tuning.GIVE_AWAY * (class_rows.sum() - class_rows.max()):
            names.append(bins.attribute.name)
    return names


def leaks(reduced: Reduced, model: RuleSet) -> list[str]:
    """Notices for columns that give away the target, or that make a rare class certain for some rows."""
    names, advice = _give_aways(reduced.table, reduced.coded), "If it is not known before the decision, leave it out"
    subject = f"{names[0]} alone" if len(names) == 1 else f"Each of {listing(names)} alone"
    notices = [f"{subject} all but gives away {model.target}. {advice} with --ignore."] if names else []
    for rule, figures in zip(model.deciding, model.figures, strict=False):
        if len(rule.conditions) != 1 or rule.label != model.positive or rule.conditions[0].attribute in names:
            continue
        share, accuracy = model.rows_for(rule) / sum(model.class_rows), figures.accuracy or 0
        if accuracy >= max(tuning.LEAK_ACCURACY, tuning.LEAK_LIFT * share) and figures.tested >= tuning.LEAK_ROWS:
            names.append(rule.conditions[0].attribute)
            notices.append(
                f"{names[-1]} may be a leak: it gives away part of {model.target}. Where {rule.premise}, "
                f"{accuracy:.0%} of {figures.strength:,.0f} rows are {words(model.classes[rule.label])}. "
                f"{advice} with --ignore."
            )
    return notices


def clocks(table: DecisionTable, model: RuleSet, options: MineOptions) -> list[str]:
    """A notice for the columns that rules lean on and that may only say when a row was written."""
    used = [a for a in table.attributes if a.name in model.attributes and a.ordered]
    found = {a.name: kind for a in used if (kind := _clock(a, float(table.class_weights.max())))}
    if not found:
        return []
    named, first = listing([f"{name} ({kind})" for name, kind in found.items()]), next(iter(found))
    remedy = "--ignore" if options.time else "--time"
    effect = "leaves it out of the rules" + ("" if options.time else " and tests them on the latest rows")
    return [
        f"The rules lean on {named}. If that says when a row came, new rows will lie beyond what was seen. "
        f"{remedy} {first} {effect}."
    ]


def _clock(attribute: Attribute, step: float) -> str | None:
    """`step` is the number of the table's rows for each one that is held."""
    if attribute.type in ("date", "timestamp", "timestamptz") or attribute.reading.form in ("months", "quarters"):
        return "a date"
    if attribute.type not in NUMBERS or attribute.reading.is_scale:
        return None
    numbers = (
        attribute.data.drop_nans().drop_nulls() if attribute.data.dtype.is_float() else attribute.data.drop_nulls()
    )
    if not len(numbers) or (numbers.dtype.is_float() and (numbers.head(1000) % 1 != 0).any()):
        return None
    least, most = (cast(float, end) for end in (numbers.min(), numbers.max()))
    for kind, (first, last) in _CALENDARS.items():
        if first <= least and most <= last:
            return kind
    if len(numbers) < tuning.MANY_IDS or most - least < len(numbers) * tuning.UNIQUE_NUMBERS:
        return None
    is_running = numbers.is_sorted() or (most - least < 2 * len(numbers) * step)
    return "a running number" if is_running and numbers.n_unique() >= tuning.UNIQUE_NUMBERS * len(numbers) else None


def in_days(model: RuleSet) -> list[str]:
    is_duration = model.target_kind == "time" and model.target_type == "duration"
    return [f"The durations of {model.target} count in days, as do the medians and --horizon."] * is_duration


def capped(table: DecisionTable, model: RuleSet) -> list[str]:
    if table.outcomes is None or not model.caps:
        return []
    (low, high), numbers = model.caps, table.outcomes[:, 0]
    sides = ((numbers > high, high, numbers.max(), "up"), (numbers < low, low, numbers.min(), "down"))
    notices = []
    for beyond, cap, end, way in sides:
        if n_rows := round(beyond.sum() * table.class_weights[0]):
            notices.append(
                f"{model.target} lies far out in {'about ' * table.is_sample}{n_rows:,} of the rows, {way} to "
                f"{amount(end)}. In the predictions such a value counts as {amount(float(f'{cap:.3g}'))}."
            )
    return notices


def unflagged(model: RuleSet, options: MineOptions) -> list[str]:
    """A notice if segments or a scorecard flag no row, or far fewer than the budget."""
    if model.is_numeric or not (model.predicts.ranks and model.deciding):
        return []
    labels, budget = model.predicts.labels, options.budget_share
    flagged = sum(rows for (rows, _), label in zip(model.places, labels, strict=True) if label == model.positive)
    share = flagged / sum(model.class_rows)
    if options.min_precision:
        return [] if flagged else [f"No row is flagged: none has a probability of {float(options.min_precision):.0%}."]
    if budget:
        ties = (
            f"Only {share:.1%} of rows are flagged, of the {100 * budget:g}% allowed. The next riskiest rows are tied, "
        )
        return [f"{ties}and flagging them all would pass that."] if share < tuning.NOTED_BUDGET * budget else []
    reason = (
        "flagging pays for no row at these costs" if options.cost or options.balance else "none is more likely than not"
    )
    return [] if flagged else [f"No row is flagged, as {reason}. {RANK_INSTEAD}"]


def strained_beta(model: RuleSet, estimate: Estimate | NumericEstimate | None, beta: float | None) -> list[str]:
    found = estimate.rule_accuracy if isinstance(estimate, Estimate) else None
    if beta is None or not model.deciding or found is None or found >= 1 - beta - tuning.BETA_SLACK:
        return []
    return [
        f"On unseen rows such rules are only {found:.0%} accurate, so they reach --beta {beta} partly by luck. "
        "The table is noisier than that: try a larger beta."
    ]


def missing_rules(reduced: Reduced, model: RuleSet, options: MineOptions) -> list[str]:
    """Notices that say why there are no rules, or which classes have none."""
    limits = [
        f"--{name.replace('_', '-')} {getattr(options, name)}"
        for name in ("beta", "min_strength", "max_length", "max_rules")
        if getattr(options, name) != getattr(MineOptions, name)
    ]
    within = f" within {' and '.join(limits)}" if limits else ""
    always = (
        "No row gets a prediction."
        if model.default == ABSTAIN
        else f"Every prediction is {words(model.default_decision)}."
    )
    always = "Every row has the same hazard." if model.event else always
    if not reduced.table.attributes and not model.rules:
        return [f"No rules: every column was set aside. {always}"]
    if reduced.found and not reduced.superreduct and not model.rules:
        if reduced.found[0].is_precise and not reduced.found[0].attributes:
            return [f"No rules: at --beta {options.beta} the reduct is empty, as {reduced.found[0].stopped}. {always}"]
        return [f"No rules: no attribute predicts {model.target} better than chance. {always}"]
    if model.predicts.ranks:
        return [] if model.rules else [f"No rules: none{within} sets enough rows apart. {always}"]
    without = sorted(set(range(len(model.classes))) - {rule.label for rule in model.rules})
    names = listing([words(model.classes[label]) for label in without], most=50)
    notices = [f"No rule{within} was found for {model.target} = {names}."] if without else []
    if not model.deciding:
        start = "No rule decides" if model.rules else "No rules"
        rival = "a constant answer" if options.cost or options.balance or options.defer else "the majority class"
        reason = f"predicts better than {rival}" if options.method == "default" else "was found"
        notices.insert(0, f"{start}: none{within} {reason}. {always}")
    return notices
