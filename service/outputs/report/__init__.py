"""A run's report: one HTML file that needs no network. `content` works out what it says, and `page` renders it."""

from service.jobs.call import Call
from service.outputs.options import Report
from service.outputs.report import content, page
from service.store import drift, runs
from service.store.transaction import Row


def report(call: Call, request: Report) -> Row:
    assert call.out
    run = runs.current(call.database, call.notify, request.run)
    call.progress("Writing the report", 0)
    with call.database.transaction() as tx:
        previous = drift.previous(tx, run)
        diff = drift.between(call.notify, tx, previous, run) if previous else None
    call.out.write_bytes(page.render(content.content(call.database, run, diff)).encode())
    return {"run_id": run.run_id}
