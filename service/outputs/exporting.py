"""The verb `export`. No export is ever cut short."""

from miner.errors import InputError
from miner.model.ruleset import RuleSet
from miner.model.sql import DIALECTS
from service.jobs.call import Call
from service.outputs.exports import FORMATS, Asked
from service.outputs.options import Export
from service.store import runs
from service.store.transaction import Row


def export(call: Call, request: Export) -> Row:
    run = runs.current(call.database, call.notify, request.run, must_be_sole=True)
    model = RuleSet.from_json(run.model).at(request.horizon)
    if request.score and model.is_numeric and model.horizon is None:
        remedy = "Say by when, with --horizon." if model.event else "Leave out --score."
        raise InputError(f"The rules of a {model.target_kind} give no probability. {remedy}")
    content = FORMATS[str(request.format)].write(Asked(run, model, request.score, DIALECTS[request.dialect]))
    done = {"run_id": run.run_id, "format": request.format}
    if not call.out:
        return done | {"content": content}
    call.out.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
    return done
