"""A run's rules in forms that other programs read. No export is ever cut short."""

from miner.errors import InputError
from miner.model.ruleset import RuleSet
from miner.model.sql import DIALECTS
from service.jobs.call import Call
from service.outputs.exports import plain, pmml, sheets
from service.outputs.options import Export
from service.store import runs
from service.store.records import Run
from service.store.transaction import Row


def export(call: Call, request: Export) -> Row:
    run = runs.current(call.database, call.notify, request.run, must_be_sole=True)
    content = _content(run, RuleSet.from_json(run.model).at(request.horizon), request)
    done = {"run_id": run.run_id, "format": request.format}
    if not call.out:
        return done | {"content": content}
    call.out.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
    return done


def _content(run: Run, model: RuleSet, request: Export) -> str | bytes:
    if request.score and model.is_numeric and model.horizon is None:
        remedy = "Say by when, with --horizon." if model.event else "Leave out --score."
        raise InputError(f"The rules of a {model.target_kind} give no probability. {remedy}")
    match request.format:
        case "json":
            return plain.as_json(run, model)
        case "text":
            return model.to_text()
        case "csv":
            return sheets.as_csv(run, model)
        case "xlsx":
            return sheets.as_xlsx(run, model)
        case "pmml":
            return pmml.as_pmml(model, score=request.score)
    return (model.probability_sql if request.score else model.prediction_sql)(DIALECTS[request.dialect])
