"""All that a running job asks of the database's owner, whether that is its own process or a server."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from service.store.records import Fared, Job, Json, Part
lazy from miner.work import Sieve

Buffer = bytes | memoryview


@dataclass(frozen=True)
class Claim:
    """`backlog` is the number of other jobs that wait for a worker."""

    work: Job | Part
    heartbeat_seconds: float
    backlog: int


@dataclass(frozen=True)
class Growth:
    """A job's table is that of its earlier run, with rows appended. That run had the same options."""

    run_id: int
    rows_before: int
    row_filter: str
    estimate: Json | None


@dataclass(frozen=True)
class Described:
    """One of a job's tables. `empty` is an Arrow table with its columns, and `model` the JSON of the job's --run.

    A linked table has the `plan` of its pin, and DuckDB's `types` of its columns.
    """

    n_rows: int
    empty: Any
    model: str | None
    growth: Growth | None = None
    plan: Json | None = None
    types: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """A method's result, which the owner can store without knowing the method. `run` has the miner's part of a run.

    `verdict` says how that did against a `Rival`, and `fared` what its `Predecessor` did, by that run's id.
    """

    summary: Json
    tables: dict[str, Any]
    run: Json
    verdict: Json | None = None
    fared: dict[int, Fared] = field(default_factory=dict)


@dataclass(frozen=True)
class Predecessor:
    """The run before a job's on a linked table. `rows` is its fingerprint and its filter."""

    run_id: int
    model: str
    weight: str | None
    rows: tuple[str, str]
    new_files: list[str] | None


@dataclass(frozen=True)
class Rival:
    """A live run that a job's run may replace, with an Arrow table of the `rows` that `miner.contest` takes."""

    run_id: int
    model: str
    rows: Any


@dataclass(frozen=True)
class Steps:
    """A batch: the `step` of that name, for each item. With `columns`, an item is a range of the job's rows.

    Rows of a linked table are read by its `plan`, as columns of these `types`.
    """

    step: str
    items: Sequence[Any]
    shared: Any
    columns: Sequence[str] | None = None
    plan: Json | None = None
    types: dict[str, str] = field(default_factory=dict)


class JobStore(Protocol):
    """A call with a job's id and `attempt` raises `LostError` once the job is no longer that attempt's."""

    is_served: bool

    def claim(self, job_id: int, worker: str | None) -> Claim | None:
        """The job or part, if it was queued."""

    def heartbeat(self, job_id: int, attempt: int, stage: str, share: float) -> int:
        """Renew the lease, and return the backlog."""

    def fail(self, job_id: int, attempt: int, error: str, *, retry: bool) -> None: ...

    def finish(self, job_id: int, attempt: int, outcome: Outcome) -> None:
        """Store a job's results, and mark it done, in one transaction."""

    def describe(self, job_id: int, field: str) -> Described: ...
    def rival(self, job_id: int) -> Rival | None: ...
    def predecessor(self, job_id: int) -> Predecessor | None: ...

    def read(self, job_id: int, field: str, columns: Sequence[str] | None, start: int, stop: int) -> Any:
        """Pinned rows, as an Arrow table."""

    def sieve(self, job_id: int, columns: Sequence[str], sieve: Sieve, start: int, stop: int) -> tuple[Any, Any] | None:
        """What `miner.work.Shards.sieve` gives for a range of the job's rows."""

    def begin_stage(self, job_id: int, attempt: int, name: str, depends: Json) -> tuple[str, bytes | None]:
        """The stage's key, and its output if an earlier job or attempt has stored it."""

    def end_stage(self, job_id: int, attempt: int, name: str, key: str, seconds: float, output: Buffer) -> None:
        """The owner holds the output in memory, and a quick job's is stored with its result."""

    def save_batch(self, job_id: int, batch: Buffer) -> str:
        """Keep a batch of steps for parts to share, and return its name."""

    def offer(self, job_id: int, attempt: int, kind: str, batch: str, indexes: Sequence[int]) -> list[int]:
        """Queue a part for each index into a batch. Returns the parts' ids."""

    def collect(
        self, job_id: int, attempt: int, wanted: Sequence[int], ran: int | None
    ) -> tuple[list[int], int | None]:
        """Wait a little for a job's parts. Gives those that others have done, and one for the job to run itself.

        `ran` is the part that it ran last.
        """

    def fetch(self, job_id: int, name: str | int) -> bytes:
        """A batch by its name, or the output of a part by its id."""

    def finish_part(self, job_id: int, attempt: int, parent_id: int, output: Buffer) -> None: ...
