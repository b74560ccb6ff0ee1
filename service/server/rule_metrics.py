"""What `/metrics` tells of live runs, their scores on new rows, and alerts."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from prometheus_client.core import GaugeMetricFamily, Metric

from service import limits
from service.store.records import Alert, Drift, RuleChange, Schedule
from service.store.transaction import Transaction

# Each rule is a dozen series, and a vote has hundreds of rules.
_FIRST_RULES = 30
_ENDS = ("", "_low", "_high")
_SCORES = [f"new_{figure}{end}" for figure in limits.FIGURES + limits.NUMERIC_FIGURES for end in _ENDS]
_RULE_SCORES = [f"new_{figure}{end}" for figure in ("auc", "recall", "precision", "flagged", "mean") for end in _ENDS]


def collect(tx: Transaction) -> Iterator[Metric]:
    """Scores are those that were stored with each name's newest run. One that is null has no sample."""
    runs = tx.sql("SELECT name, run_id, newest_run_id FROM mining.live_runs")
    names = {newest: name for name, _, newest in runs}
    scores = {names[each.run_id]: each.on_new_rows or {} for each in Drift.select(tx, Drift.c.run_id.in_(names))}
    rules = RuleChange.select(tx, RuleChange.c.run_id.in_(names), RuleChange.c.previous_rule_id <= _FIRST_RULES)
    yield _gauge("live_run", "The id of the live run.", ["name"], (run[:2] for run in runs))
    for key in ("new_rows", *_SCORES):
        yield _gauge(key, f"mining.drift.{key}.", ["name"], ((name, own.get(key)) for name, own in scores.items()))
    for key in ("new_strength", *_RULE_SCORES):
        samples = ((names[rule.run_id], rule.previous_rule_id, (rule.on_new_rows or {}).get(key)) for rule in rules)
        yield _gauge(f"rule_{key}", f"mining.rule_changes.{key}.", ["name", "rule_id"], samples)
    firing = (
        (schedule.name, text, limits.Limit.parse(text) in limits.broken(texts, scores.get(schedule.name, {})))
        for schedule in Schedule.select(tx)
        for texts in [schedule.alert or []]
        for text in texts
    )
    yield _gauge("alert_firing", "1 if the limit was broken at the last run.", ["schedule", "limit"], firing)
    waiting = len(Alert.select(tx, Alert.c.next_attempt_at.is_not(None)))
    yield GaugeMetricFamily("roughmine_alerts_waiting", "Alerts that their webhook has yet to take.", waiting)


def _gauge(name: str, meaning: str, labels: list[str], samples: Iterable[Sequence[Any]]) -> Metric:
    family = GaugeMetricFamily(f"roughmine_{name}", meaning, labels=labels)
    for *values, value in samples:
        if value is not None:
            family.add_metric(list(map(str, values)), value)
    return family
