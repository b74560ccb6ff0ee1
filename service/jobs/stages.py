"""The stages of a job, whose outputs later jobs and attempts use again."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
lazy import pyarrow as pa

from service.jobs.protocol import Buffer
from service.jobs.version import code_version
from service.json_values import jsonable
from service.store.records import Job, Json, Pin, Stage, StageOutput, State
from service.store.schema import job_ids
from service.store.transaction import Transaction

_KEPT_A_TABLE = 60


@dataclass(frozen=True)
class Ended:
    """A stage that is not stored yet. It has a compressed `output`, unless it was `reused_from` an earlier job."""

    kind: str
    key: str
    began: datetime
    ended: datetime
    output: bytes | None = None
    reused_from: int | None = None


def key_of(job: Job, name: str, depends: Json) -> str:
    identity = json.dumps([name, job.digest, jsonable(depends), code_version()], sort_keys=True)
    return hashlib.sha256(identity.encode()).hexdigest()


def compressed(output: Buffer) -> bytes:
    return bytes(pa.compress(output, "zstd", asbytes=True))


def find(tx: Transaction, key: str) -> tuple[int, bytes] | None:
    """The job that stored a stage's output, and the output."""
    for job_id, output in tx.sql("SELECT job_id, output FROM mining._stage_outputs WHERE key = ? LIMIT 1", key):
        return job_id, pa.input_stream(pa.py_buffer(output), "zstd").read()
    return None


def save(tx: Transaction, job: Job, stages: Sequence[Ended]) -> None:
    if not stages:
        return
    own = {"job_id": job_ids.next_value(), "parent_id": job.job_id, "state": State.DONE, "worker": job.worker}
    rows = (
        {"kind": s.kind, "key": s.key, "reused_from": s.reused_from, "created_at": s.began, "finished_at": s.ended}
        for s in stages
    )
    tx.execute(Stage.table.insert().values([own | row for row in rows]))
    if outputs := [{"key": s.key, "output": s.output, "job_id": job.job_id} for s in stages if s.output is not None]:
        [pin] = Pin.select(tx, job_id=job.job_id, field="source")
        table = {"table_name": job.table_name, "fingerprint": pin.fingerprint}
        newest = sa.select(StageOutput.c.job_id).filter_by(**table).order_by(StageOutput.c.job_id.desc())
        StageOutput.delete(tx, StageOutput.c.job_id.not_in(newest.limit(_KEPT_A_TABLE)), table_name=job.table_name)
        tx.execute(StageOutput.table.insert().values([table | output for output in outputs]))
