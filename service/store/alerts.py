"""Raising alerts. Each is stored in the transaction of what caused it, so none is lost or raised twice."""

from uuid import uuid4

from service import limits
from service.store.records import Alert, Drift, Json, Schedule
from service.store.transaction import Transaction


def of_failure(tx: Transaction, schedule: Schedule, job_id: int, error: str) -> None:
    _raise(tx, schedule, "job_failed", job_id, f"Job {job_id} of {schedule.name} failed: {error}", {"error": error})


def of_follow_up(tx: Transaction, schedule: Schedule, event: str, job_id: int | None, error: str) -> None:
    _raise(tx, schedule, event, job_id, f"Schedule {schedule.name}: {error}", {"error": error})


def of_drift(tx: Transaction, schedule: Schedule, job_id: int, drift: Drift) -> list[str]:
    """Raise one alert for all the limits that the live run has broken. Gives notices of it, and of unchecked limits."""
    scores, live, texts = drift.on_new_rows or {}, drift.previous_run_id, schedule.alert or []
    notices = []
    if blind := [text for text in texts if scores.get(f"new_{limits.Limit.parse(text).figure}") is None]:
        n_rows = scores.get("new_rows")
        cause = f"the {n_rows:,} rows that are new to run {live} give no such figure"
        if n_rows is None:
            cause = f"it cannot be told which rows are new to run {live}"
        notices.append(f"Not checked: {', '.join(blind)}, as {cause}.")
    if not (broken := limits.broken(texts, scores)):
        return notices
    found: list[Json] = [
        {"limit": str(limit), "figure": limit.figure}
        | {key: scores[f"new_{limit.figure}{end}"] for key, end in (("value", ""), ("low", "_low"), ("high", "_high"))}
        for limit in broken
    ]
    wording = "{figure} is {value:.3f} (95% interval {low:.3f} to {high:.3f}), which trips the alert {limit}"
    said = "; ".join(wording.format(**each) for each in found)
    text = f"Run {live} of {schedule.name}, on {scores['new_rows']:,} new rows: {said}."
    details = {"live_run_id": live, "run_id": drift.run_id, "new_rows": scores["new_rows"], "broken": found}
    _raise(tx, schedule, "limit_broken", job_id, text, details)
    return [f"Alert. {text}", *notices]


def _raise(tx: Transaction, schedule: Schedule, event: str, job_id: int | None, text: str, details: Json) -> None:
    now = tx.now()
    Alert(
        alert_id=str(uuid4()),
        schedule=schedule.name,
        event=event,
        job_id=job_id,
        text=text,
        details=details,
        webhook=schedule.webhook,
        created_at=now,
        next_attempt_at=now if schedule.webhook else None,
    ).insert(tx)
