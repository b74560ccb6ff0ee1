"""The HTTP application: its routes, its errors, and what it tells of its health."""

import errno
from collections.abc import Iterator

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import ClientDisconnect

from miner.errors import InputError
from service import pages
from service.errors import FaultError, LostError
from service.jobs.store import Jobs
from service.server import page_routes, rule_metrics, transfers, verb_routes
from service.server.access import Gate, Visit
from service.server.spool import Spool
from service.server.upkeep import Upkeep
from service.store.records import State

_STATUSES = {LostError: 409, verb_routes.OptionError: 422, FaultError: 507}


def build(
    jobs: Jobs, spool: Spool, upkeep: Upkeep, tokens: tuple[str, str], queue_name: str, visit: Visit | None
) -> FastAPI:
    app = FastAPIOffline(
        title="roughmine",
        summary="Each command is a POST. A method gives a job's id, and /wait gives that job's result.",
        description="Press Authorize and give a token. The examples work once `roughmine demo` has stored its table.",
        redoc_url=None,
        static_url="/docs/static",
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Gauges(jobs, upkeep))
    seconds = Histogram("roughmine_request_seconds", "Time to answer.", ("route", "status"), registry=registry)
    assert jobs.database.path
    app.add_middleware(Gate, tokens=tokens, database=jobs.database.path, seconds=seconds, visit=visit)
    for kind in (InputError, LostError, OSError, OverflowError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _error)

    @app.get("/health", tags=["status"])
    def health(response: Response) -> dict[str, str]:
        """Needs no token. Without Redis the server is `ok`, and jobs wait. Without its snapshots it is `degraded`."""
        is_sound = jobs.database.is_sound()
        response.status_code = 200 if is_sound else 503
        is_degraded = upkeep.backups and upkeep.backups.is_failing
        return {
            "status": "failing" if not is_sound else "degraded" if is_degraded else "ok",
            "broker": "none" if visit else "up" if upkeep.dispatcher.is_up else "down",
            **({"snapshots": "failing" if is_degraded else "ok"} if upkeep.backups else {}),
        }

    status = APIRouter(tags=["status"])

    @status.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    # The gate checks the token. This tells the OpenAPI page of it.
    bearer = [Depends(HTTPBearer(auto_error=False))]
    for router in (verb_routes.router(jobs, spool), transfers.files(jobs, spool), status):
        app.include_router(router, dependencies=bearer)
    app.include_router(transfers.work(jobs, queue_name))
    app.include_router(page_routes.router(jobs, is_local=bool(visit)))
    app.include_router(pages.router)
    return app


async def _error(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        field = next((part for part in first["loc"][1:2] if isinstance(part, str)), "The body")
        return JSONResponse({"detail": f"{field}: {first['msg']}."}, 422)
    if isinstance(error, OSError):
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Nothing was stored. Free some space, and try again." if is_full else "See the server's disk."
        return JSONResponse({"detail": f"The server cannot write or read: {error.strerror}. {remedy}"}, 507)
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)
    # Users' text may hold halves of surrogate pairs.
    return JSONResponse({"detail": str(error).encode(errors="backslashreplace").decode()}, status)


class _Gauges(Collector):
    def __init__(self, jobs: Jobs, upkeep: Upkeep) -> None:
        self._jobs, self._dispatcher, self._backups = jobs, upkeep.dispatcher, upkeep.backups

    def collect(self) -> Iterator[Metric]:
        with self._jobs.database.transaction() as tx:
            of_rules = list(rule_metrics.collect(tx))
            states = dict(tx.sql("SELECT state, count(*) FROM mining.jobs GROUP BY state"))
            [(retries, waited, runs)] = tx.sql("""
                SELECT coalesce(sum(greatest(attempt - 1, 0)), 0),
                    coalesce(epoch(now() - min(created_at) FILTER (state = 'queued')), 0),
                    (SELECT count(*) FROM mining.runs)
                FROM mining.jobs""")
            schedules = tx.sql("""
                SELECT name, last_state = 'failed', (SELECT epoch(max(finished_at)) FROM mining.jobs
                    WHERE schedule = name AND state = 'done'
                        AND job_id > (SELECT after_job_id FROM mining._schedules s WHERE s.name = schedule))
                FROM mining.schedules""")
        by_state = GaugeMetricFamily("roughmine_jobs", "Jobs in each state.", labels=["state"])
        for state in State:
            by_state.add_metric([state], states.get(state, 0))
        failing = GaugeMetricFamily("roughmine_schedule_failing", "1 if its last job failed.", labels=["schedule"])
        done = GaugeMetricFamily("roughmine_schedule_done_seconds", "When it last succeeded.", labels=["schedule"])
        for name, has_failed, done_at in schedules:
            failing.add_metric([name], bool(has_failed))
            done.add_metric([name], done_at or 0)
        yield from (by_state, failing, done, *of_rules)
        yield GaugeMetricFamily("roughmine_job_retries", "Attempts after the first, over all jobs.", float(retries))
        yield GaugeMetricFamily("roughmine_queue_seconds", "The age of the oldest queued job.", waited)
        yield GaugeMetricFamily("roughmine_runs", "Stored runs.", runs)
        yield GaugeMetricFamily("roughmine_broker_up", "1 if Redis answers.", bool(self._dispatcher.is_up))
        if self._backups:
            meaning = "1 if --snapshot-dir cannot be written, or the last snapshot failed."
            yield GaugeMetricFamily("roughmine_snapshot_failing", meaning, self._backups.is_failing)
