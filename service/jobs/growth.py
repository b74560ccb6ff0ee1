"""The earlier run that a job rests on, and what its table has gained since."""

from service.jobs import inputs
from service.jobs.protocol import Growth
from service.store import runs, seen
from service.store.records import Job, Json, Pin, Run
from service.store.transaction import Transaction


def earlier_run(tx: Transaction, job: Job) -> Run | None:
    """A schedule starts from whichever run is live when its job begins, and from none at first."""
    wanted = str(job.request.run or job.request.options.get("start_from") or "")
    if wanted.isdecimal():
        return next(iter(Run.select(tx, run_id=int(wanted))), None)
    return runs.live(tx, wanted) if wanted else None


def sighting(tx: Transaction, pin: Pin) -> seen.Sighting:
    return seen.Sighting(
        tx, seen.Rows(inputs.rows(pin), inputs.ROW_ID, None if pin.copy else pin.table_name, pin.n_rows)
    )


def since(tx: Transaction, run: Run, job: Job, pin: Pin) -> Growth | None:
    """None unless the job starts from the run, and asks the same of its rows and some more."""

    def asked(options: Json) -> Json:
        return {name: value for name, value in options.items() if name != "start_from"}

    if not job.request.options.get("start_from") or asked(job.request.options) != asked(run.options):
        return None
    rows_before = sighting(tx, pin).rows_before(run)
    has_grown = rows_before and rows_before < pin.n_rows
    return Growth(run.run_id, rows_before, run.row_filter, run.estimate) if rows_before and has_grown else None
