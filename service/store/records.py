"""What the store holds. Each record is a row of a table, whose columns are its fields, in their order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from enum import StrEnum
from types import NoneType, UnionType
from typing import Any, ClassVar, Self, get_args

import sqlalchemy as sa

from service.store.schema import INSTANT, JSON, metadata
from service.store.tables import is_named
from service.store.transaction import Transaction

Json = dict[str, Any]


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (State.QUEUED, State.RUNNING)


@dataclass(frozen=True)
class Request:
    """What a job is asked: a method's `options`, the rows, the `name` of its run, and the `run` that it reads.

    `computed` has the SQL of the options whose values become further columns. It is known once the table was seen.
    """

    options: Json
    where: str | None
    computed: list[str] | None = None
    name: str | None = None
    run: int | None = None

    def as_json(self) -> Json:
        return {name: part for name, part in vars(self).items() if part is not None or name == "where"}


class _RequestAsJson(sa.TypeDecorator[Request]):
    impl, cache_ok = sa.JSON, True

    def process_bind_param(self, value: Request | None, dialect: sa.Dialect) -> Json:
        assert value
        return value.as_json()

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Request:
        return Request(**value)


_COLUMN_TYPES: dict[object, Any] = {
    **{int: sa.BigInteger, float: sa.Double, bool: sa.Boolean, str: sa.String, datetime: INSTANT},
    **{bytes: sa.LargeBinary, list[str]: sa.ARRAY(sa.String), list[Any]: JSON, Json: JSON, Request: _RequestAsJson},
    State: sa.Enum(State, native_enum=False, values_callable=lambda states: [state.value for state in states]),
}


@dataclass(frozen=True)
class Record:
    table: ClassVar[sa.Table]
    c: ClassVar[sa.ColumnCollection[str, sa.Column[Any]]]

    @classmethod
    def of_table(cls, name: str) -> sa.ColumnElement[bool]:
        """Whether a record's `table_name` is this one, in any of its spellings."""
        return is_named(cls.c.table_name, name)

    @classmethod
    def fetch(cls, tx: Transaction, statement: sa.Executable) -> list[Self]:
        return [cls(**row) for row in tx.execute(statement)]

    @classmethod
    def select(cls, tx: Transaction, *conditions: sa.ColumnElement[bool], **equal: object) -> list[Self]:
        return cls.fetch(tx, cls.table.select().where(*conditions).filter_by(**equal))

    @classmethod
    def update(cls, tx: Transaction, *conditions: sa.ColumnElement[bool], **values: object) -> None:
        tx.execute(cls.table.update().where(*conditions).values(values))

    @classmethod
    def delete(cls, tx: Transaction, *conditions: sa.ColumnElement[bool], **equal: object) -> None:
        tx.execute(cls.table.delete().where(*conditions).filter_by(**equal))

    def insert(self, tx: Transaction) -> None:
        tx.execute(self.table.insert().values(vars(self)))


def _stored_in[Kind: Record](table: str, key: str | None = None) -> Callable[[type[Kind]], type[Kind]]:
    def column(name: str, type: Any) -> sa.Column[Any]:
        type, *others = get_args(type) if isinstance(type, UnionType) else [type]
        return sa.Column(name, _COLUMN_TYPES[type], nullable=NoneType in others, primary_key=name == key)

    def declare(kind: type[Kind]) -> type[Kind]:
        kind.table = sa.Table(table, metadata, *(column(field.name, field.type) for field in fields(kind)))
        kind.c = kind.table.c
        return kind

    return declare


@dataclass(frozen=True, kw_only=True)
class Work(Record):
    """What a worker can claim. Jobs, parts and stages draw their ids from one sequence."""

    job_id: int
    kind: str
    state: State = State.QUEUED
    attempt: int = 0
    worker: str | None = None
    stage: str | None = None
    progress: float = 0
    error: str | None = None
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None


@_stored_in("_jobs", key="job_id")
@dataclass(frozen=True, kw_only=True)
class Job(Work):
    """One use of the method `kind`. It has the `digest` of its rows once they are pinned, and a `result` if it stored
    a run or an analysis. `reserved_id` is the id that this will have. `notices` tell of a schedule's steps before
    and after the method.
    """

    table_name: str
    request: Request
    run_id: int | None = None
    analysis_id: int | None = None
    schedule: str | None = None
    due_at: datetime | None = None
    digest: str | None = None
    result: Json | None = None
    reserved_id: int | None = None
    notices: list[str] | None = None
    awaits_follow_up: bool | None = None
    follow_up_error: str | None = None


@_stored_in("_parts", key="job_id")
@dataclass(frozen=True, kw_only=True)
class Part(Work):
    """One item of a job's batch of steps, which any worker may run."""

    parent_id: int
    batch: str
    index: int


@_stored_in("_stages", key="job_id")
@dataclass(frozen=True, kw_only=True)
class Stage(Record):
    """A stretch of a job whose output is stored under `key`, or was `reused_from` an earlier job."""

    job_id: int
    parent_id: int
    kind: str
    state: State
    worker: str | None
    key: str
    reused_from: int | None
    created_at: datetime
    finished_at: datetime | None


@_stored_in("_inputs")
@dataclass(frozen=True, kw_only=True)
class Pin(Record):
    """The rows that a job reads for one `field` of its request: a `copy`, or `n_rows` of the table from `first_row`.

    `fingerprint` is the whole table's, and `digest` that of these rows. A linked table has a `plan` with its files,
    and `n_rows` counts all that they hold.
    """

    job_id: int
    field: str
    table_name: str
    copy: str | None = None
    first_row: int = 0
    n_rows: int
    fingerprint: str
    digest: str
    table_version: int | None
    plan: Json | None = None


@_stored_in("_links")
@dataclass(frozen=True, kw_only=True)
class Link(Record):
    """A table of the Parquet files that match a pattern. `columns` is the Arrow schema that each must fit."""

    table_name: str
    pattern: str
    columns: str
    created_at: datetime


@_stored_in("_schedules")
@dataclass(frozen=True, kw_only=True)
class Schedule(Record):
    """The jobs up to `after_job_id` belong to an earlier schedule of the name."""

    name: str
    kind: str
    table_name: str
    target: str | None
    options: Json
    row_filter: str | None
    cron: str
    timezone: str
    paused: bool = False
    next_due: datetime | None
    created_at: datetime
    after_job_id: int | None
    alert: list[str] | None = None
    webhook: str | None = None
    promote: str | None = None
    refresh: str | None = None
    source_table: str | None = None
    since: str | None = None
    key: list[str] | None = None
    score_into: str | None = None
    publish: str | None = None


@_stored_in("_publications")
@dataclass(frozen=True, kw_only=True)
class Publication(Record):
    """The `stamp` of the store as schedules last published it to a target, and why any later attempt failed."""

    target: str
    stamp: str | None = None
    published_at: datetime | None = None
    error: str | None = None


@_stored_in("_loads")
@dataclass(frozen=True, kw_only=True)
class Load(Record):
    """Which file a table came from, and how it was read. A table that `is_kept` was asked for by name.

    `taken` has the digest of each file whose rows it got, and `fetched` the versions of those that a schedule saw.
    """

    table_name: str
    path: str = ""
    version: str = ""
    is_kept: bool = False
    fingerprint: str = ""
    missing: list[Any]
    reading: Json
    taken: list[Any] | None = None
    fetched: Json | None = None


@_stored_in("_file_tables")
@dataclass(frozen=True, kw_only=True)
class FileTable(Record):
    """A table that a job has made of a file, with the rows and loads to put back if the job fails."""

    job_id: int
    table_name: str
    fingerprint: str
    earlier_copy: str | None
    earlier_loads: list[Any]


@_stored_in("_runs", key="run_id")
@dataclass(frozen=True, kw_only=True)
class Run(Record):
    """A rule set, as JSON in `model`, with what it was mined from."""

    run_id: int
    name: str
    table_name: str
    target: str
    options: Json
    row_filter: str
    fingerprint: str
    n_rows: int
    predictor: str
    default_decision: str | None
    estimated_accuracy: float | None
    baseline: float | None
    estimate_rows: int | None
    estimate_method: str | None
    notices: list[str]
    model: str
    created_at: datetime
    estimate: Json | None
    positive: str | None


@_stored_in("_promotions")
@dataclass(frozen=True, kw_only=True)
class Promotion(Record):
    """A decision that the run is live. The `action` is promote or rollback."""

    promotion_id: int
    name: str
    action: str
    run_id: int
    previous_run_id: int | None
    promoted_by: str
    reason: str | None
    created_at: datetime


@_stored_in("_seen")
@dataclass(frozen=True, kw_only=True)
class Seen(Record):
    """The `batches` of `_seen_rows` that hold the hashes of a run's rows, which add up to `total`.

    `families` has the columns that were hashed, and `hasher` tells the function. A linked table has its `files` too.
    """

    run_id: int
    batches: list[Any]
    families: Json
    hasher: str
    last_row_id: int
    total: str
    files: Json | None = None


@_stored_in("_alerts")
@dataclass(frozen=True, kw_only=True)
class Alert(Record):
    """A broken limit or a failure of a schedule. It has a `next_attempt_at` while it waits for its webhook."""

    alert_id: str
    schedule: str
    event: str
    job_id: int | None
    text: str
    details: Json
    webhook: str | None
    attempts: int = 0
    error: str | None = None
    created_at: datetime
    next_attempt_at: datetime | None
    delivered_at: datetime | None = None


@dataclass(frozen=True)
class Fared:
    """What a run's rules did on a later run's rows: their `accuracy` and `figures` on all, and scores on the new."""

    accuracy: float | None = None
    figures: Sequence[Any] = ()
    scores: Json | None = None
    rule_scores: Sequence[Json] = ()


@_stored_in("_drift")
@dataclass(frozen=True, kw_only=True)
class Drift(Record):
    """The earlier run's accuracy as it was estimated and as it is on the later run's rows, and its other scores."""

    run_id: int
    previous_run_id: int
    previous_accuracy: float | None
    previous_accuracy_now: float | None
    on_new_rows: Json | None


@_stored_in("_rule_changes")
@dataclass(frozen=True, kw_only=True)
class RuleChange(Record):
    """A rule that came, went, shifted or was kept in the run. Figures that end in `now` are on that run's rows."""

    run_id: int
    change: str
    decision: str
    rule_id: int | None
    text: str | None
    strength: int | None
    accuracy: float | None
    previous_rule_id: int | None
    previous_text: str | None
    previous_strength: int | None
    previous_accuracy: float | None
    previous_strength_now: int | None
    previous_accuracy_now: float | None
    on_new_rows: Json | None


@_stored_in("_analyses", key="analysis_id")
@dataclass(frozen=True, kw_only=True)
class Analysis(Record):
    """The result of a method that makes no run. Its frames are in tables that have its id."""

    analysis_id: int
    kind: str
    table_name: str
    options: Json
    row_filter: str
    fingerprint: str
    summary: Json
    created_at: datetime
    table_version: int | None


@_stored_in("_table_versions")
@dataclass(frozen=True, kw_only=True)
class TableVersion(Record):
    """A version of a table that has ended: see `row_ids`."""

    table_name: str
    version: int
    last_row_id: int | None = None
    digest: str | None = None
    holds: bool = False


@_stored_in("_stage_outputs")
@dataclass(frozen=True, kw_only=True)
class StageOutput(Record):
    key: str
    table_name: str
    fingerprint: str
    output: bytes
    job_id: int
