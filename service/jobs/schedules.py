"""Schedules. A due time and the job that it fires commit together, so each fires once."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import sqlalchemy as sa
from cronsim import CronSim, CronSimError

from miner.errors import InputError, nearest
from miner.names import fold
from miner.options.fuzzy import FuzzyOptions
from service.jobs import inputs, merging, requests
from service.jobs.call import Call
from service.jobs.queue import add_job, own_jobs
from service.jobs.refreshing import Refresh, is_database
from service.jobs.store import Jobs
from service.json_values import jsonable
from service.methods import METHODS
from service.options import Watching, values_of
from service.store import promotions, runs, tables
from service.store.database import Database
from service.store.records import UNFINISHED, Job, Request, Schedule
from service.store.transaction import Row, Transaction
from service.system import stopping

SCORED = ("scored_by_run", "scored_at")
"""The columns that a table of scores has beside those of `predict`."""
_VIEW = sa.text("FROM mining.schedules").columns(options=sa.JSON)


def add(call: Call, request: Any) -> Row:
    name, options = request.name, jsonable(values_of(request, METHODS[request.job].options))
    next_due = due_after(request.cron, request.timezone, datetime.now(UTC))
    if next_due is None:
        raise InputError(f"--cron {request.cron!r} is never due.")
    if request.webhook is not None:
        call.jobs.config.find("webhooks", request.webhook)
    watching = values_of(request, Watching) if isinstance(request, Watching) else {}
    with call.database.transaction() as tx:
        table, steps = request.table, _steps(call, tx, request)
        if not request.refresh or tables.find(tx, table):
            table = tables.require(tx, table)
            options = requests.with_columns(options, tx.columns(tables.qualified(table)))
            inputs.select(tx, table, request.where)
            merging.spelt(tx, tables.qualified(table), steps["key"], "--key")
            merging.spelt(tx, tables.qualified(table), [request.since] if request.since else [], "--since")
        if options.get("start_from") not in (None, name):
            runs.find(tx, options["start_from"])
    if not getattr(request, "fresh", True):
        options["start_from"] = options["start_from"] or name
    with call.database.changing_jobs() as tx:
        replaced = Schedule.select(tx, name=name)
        if replaced and not request.replace:
            raise InputError(f"Schedule {name!r} exists. Pass --replace, or choose another name.")
        # With only its times changed, it is still the same schedule.
        asked = request.job, table, options, request.where
        if any((old.kind, old.table_name, old.options, old.row_filter) == asked for old in replaced):
            after_job_id = replaced[0].after_job_id
        else:
            [(after_job_id,)] = tx.sql("SELECT coalesce(max(job_id), 0) FROM mining._jobs")
            if tx.sql("FROM mining.runs WHERE name = ? LIMIT 1", name):
                call.notify(f"Earlier runs are named {name!r} too. They stay, and the schedule's will be newer.")
        Schedule.delete(tx, name=name)
        call.jobs.may_have_schedules = True
        Schedule(
            name=name,
            kind=request.job,
            table_name=table,
            target=options.get("target"),
            options=options,
            row_filter=request.where,
            cron=request.cron,
            timezone=request.timezone,
            next_due=next_due,
            created_at=tx.now(),
            after_job_id=after_job_id,
            webhook=request.webhook,
            **jsonable(watching | steps),
        ).insert(tx)
        if watching.get("promote") and not promotions.promoted(tx, name):
            call.notify(f"Until a run of {name!r} is promoted by hand, each new one is live at once, better or not.")
        if not call.jobs.is_served:
            call.notify("Schedules fire only while `roughmine serve` or `roughmine ui` is running.")
        return _listed(tx, name)


def _steps(call: Call, tx: Transaction, request: Any) -> Row:
    """The checked options of what comes before and after the method."""
    table, into = tables.find(tx, request.table), getattr(request, "score_into", None)
    # The --key of `fuzzy` is its own, and names the rows of its relation.
    key = () if isinstance(request, FuzzyOptions) else request.key
    if request.publish is not None:
        call.jobs.config.find("targets", request.publish)
    if request.refresh is not None:
        url = call.jobs.config.find("sources", request.refresh).url
        if not is_database(url) and (request.since or request.source_table):
            raise InputError(
                "That source has files, each of which is taken once. Leave out --since and --source-table."
            )
        if not request.table.strip() or (table and tables.oid(tx, table) is None):
            raise InputError(
                f"--refresh fills a table, and {request.table!r} cannot be one. Name another with --table."
            )
    elif key and not into:
        raise InputError("--key is for --refresh or --score-into. Pass one of those, or leave it out.")
    if into is not None:
        others = Schedule.select(tx, Schedule.c.name != request.name)
        if not into.strip() or fold(into) in map(fold, (request.table, *(each.score_into or "" for each in others))):
            raise InputError("--score-into needs a table of its own, which no other schedule scores into.")
        require_scores(tx, into)
    named = {name: getattr(request, name) for name in ("refresh", "source_table", "since", "publish")}
    return named | {"key": key, "score_into": into}


def require_scores(tx: Transaction, name: str) -> str | None:
    """The table of scores, if it exists. Any other table of that name is refused."""
    found = tables.find(tx, name)
    if found and (tables.oid(tx, found) is None or set(SCORED) - tx.columns(tables.qualified(found)).keys()):
        raise InputError(f"{found!r} exists, and holds no schedule's scores. Give --score-into a new name.")
    return found


def refresh(call: Call, name: str) -> None:
    """Without a server, this comes before the job's one transaction. A server's `Pinner` does it as part of the job."""
    with call.database.transaction() as tx:
        schedule = _find(tx, name)
    if schedule.refresh:
        call.progress("Refreshing the table", 0)
        # The job that follows can be stopped, although this has committed.
        with stopping.heeding(stopping.Stop()):
            Refresh(call.database, call.jobs.config, schedule, call.notify).run()


def listing(call: Call) -> list[Row]:
    with call.database.transaction() as tx:
        return tx.execute(_VIEW) if tx.has_store else []


def run(call: Call, name: str) -> Row:
    with call.database.changing_jobs() as tx:
        schedule = _find(tx, name)
        for job in Job.select(tx, own_jobs(name), Job.c.state.in_(UNFINISHED)):
            raise InputError(f"Schedule {name!r} has job {job.job_id} under way. Wait for it, or cancel it.")
        job_id = submit(tx, schedule)
    call.jobs.pinner.start(job_id)
    return {"job_id": job_id}


def pause(call: Call, name: str) -> Row:
    with call.database.changing_jobs() as tx:
        Schedule.update(tx, Schedule.c.name == _find(tx, name).name, paused=True, next_due=None)
        return _listed(tx, name)


def resume(call: Call, name: str) -> Row:
    with call.database.changing_jobs() as tx:
        schedule = _find(tx, name)
        next_due = schedule.next_due or due_after(schedule.cron, schedule.timezone, datetime.now(UTC))
        Schedule.update(tx, Schedule.c.name == name, paused=False, next_due=next_due)
        return _listed(tx, name)


def remove(call: Call, name: str) -> Row:
    with call.database.changing_jobs() as tx:
        listed = _listed(tx, _find(tx, name).name)
        Schedule.delete(tx, name=name)
        return listed


def _find(tx: Transaction, name: str) -> Schedule:
    known = {schedule.name: schedule for schedule in Schedule.select(tx)}
    if name not in known:
        hint = f" The nearest is {nearest(name, sorted(known))!r}." if known else ""
        raise InputError(f"There is no schedule {name!r}.{hint}")
    return known[name]


def _listed(tx: Transaction, name: str) -> Row:
    return next(schedule for schedule in tx.execute(_VIEW) if schedule["name"] == name)


def _times(cron: str, timezone: str, start: datetime, *, reverse: bool = False) -> Iterator[datetime]:
    """The due times, from those in the minute of `start` onwards or backwards."""
    try:
        zone = ZoneInfo(timezone)
    except (KeyError, ValueError, OSError) as error:
        hint = nearest(timezone, available_timezones())
        raise InputError(f"There is no time zone {timezone!r}. The nearest is {hint!r}.") from error
    try:
        seconds = sorted(CronSim(cron, start).seconds, reverse=reverse)
    except CronSimError as error:
        raise InputError(
            f"--cron {cron!r} is no cron expression: {str(error).lower()}. "
            'It has a minute, hour, day, month and weekday, as in "0 3 * * *".'
        ) from error
    # cronsim allows for summer time only if it is given no seconds.
    start = start + timedelta(seconds=1) if reverse else start - timedelta(minutes=1)
    minutes = CronSim(" ".join(cron.split()[-5:]), start.astimezone(zone), reverse)
    return (minute.astimezone(UTC) + timedelta(seconds=second) for minute in minutes for second in seconds)


def due_after(cron: str, timezone: str, now: datetime) -> datetime | None:
    # In the hour that the end of summer time repeats, the next time on the wall may lie in the past.
    return next((due for due in _times(cron, timezone, now) if due > now), None)


def _must_move(schedule: Schedule, now: datetime) -> bool:
    if not (stored := schedule.next_due):
        return False
    # If the clock was put back, the stored time may lie far ahead.
    return stored <= now or (due_after(schedule.cron, schedule.timezone, now) or stored) < stored


def fire(queue: Jobs, now: datetime) -> list[int]:
    """Queue a job for each schedule that is due, and return their ids. However many times were missed, it is one."""
    with queue.database.transaction() as tx:
        moving = [schedule.name for schedule in Schedule.select(tx) if _must_move(schedule, now)]
    fired = [job_id for name in moving if (job_id := _fire(queue.database, name, now))]
    for job_id in fired:
        try:
            queue.pinner.start(job_id)
        except InputError as error:
            queue.pinner.fail(job_id, str(error))
    return fired


def _fire(database: Database, name: str, now: datetime) -> int | None:
    with database.changing_jobs() as tx:
        schedule, job_id = next(iter(Schedule.select(tx, name=name)), None), None
        # While its last job runs, a schedule stays due.
        if not (schedule and schedule.next_due) or Job.select(tx, own_jobs(name), Job.c.state.in_(UNFINISHED)):
            return None
        if schedule.next_due <= now:
            passed = (due for due in _times(schedule.cron, schedule.timezone, now, reverse=True) if due <= now)
            due = max(next(passed, schedule.next_due), schedule.next_due)
            if not Job.select(tx, own_jobs(name), due_at=due):
                job_id = submit(tx, schedule, due)
        Schedule.update(tx, Schedule.c.name == name, next_due=due_after(schedule.cron, schedule.timezone, now))
        return job_id


def submit(tx: Transaction, schedule: Schedule, due: datetime | None = None) -> int:
    request = Request(schedule.options, schedule.row_filter, name=schedule.name)
    origin = {
        "schedule": schedule.name,
        "due_at": due,
        "awaits_follow_up": bool(schedule.score_into or schedule.publish),
    }
    return add_job(tx, schedule.kind, schedule.table_name, request, **origin)
