"""Prediction. It runs the SQL that `export` prints, inside DuckDB, so it streams."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from miner.errors import InputError
from miner.model.predictors.base import RANK_INSTEAD
from miner.model.ruleset import RuleSet
from miner.model.sql import DUCKDB, identifier
from miner.names import fold, free_name
from miner.options.base import ValueOptions
from service.files import formats, typed
from service.files.options import FileOptions, ReadOptions
from service.files.source import Source, select_list
from service.jobs import inputs
from service.jobs.call import Call
from service.jobs.linked_pins import Plan
from service.jobs.loading import with_recalled
from service.outputs import feeds, rule_inputs
from service.outputs.options import Predict
from service.store import links, recall, row_ids, runs, tables
from service.store.transaction import DatabaseError, Row, Transaction
lazy from service.jobs import part_folders
lazy from service.linked.locations import absolute

ADDED = ("prediction", "rule_id", "probability")


def predict(call: Call, request: Predict) -> Row:
    run = runs.current(call.database, call.notify, request.run, must_be_sole=True)
    model, into, file = RuleSet.from_json(run.model).at(request.horizon), request.into, call.files.get("source")
    # From text to text, cells are copied as they are spelt.
    verbatim = bool(file and call.out and formats.is_text(file.path) and formats.is_text(call.out))
    with call.database.changing_tables() if into else call.database.transaction() as tx:
        if into and tables.find(tx, into) and not request.replace:
            raise InputError(f"Table {into!r} exists. Pass --replace, or --into with a new name.")
        call.progress("Predicting", 0)
        rows = file.path if file else tables.require(tx, request.source)
        for source in read(call, tx, request, model, run.table_name, rows):
            tx.make_room(len(source.types))
            try:
                traits = {"feed_check": request.feed_check, "is_file": bool(file), "verbatim": verbatim}
                scored = query(tx, model, source, run.table_name, **traits)
                count = formats.write(tx, scored, call.out) if call.out else inputs.replace_table(tx, str(into), scored)
                break
            except DatabaseError as error:
                if not source.may_cause(error):
                    raise
                tx.restart()
        if into:
            row_ids.review(tx, into)
        _tell(call, run.run_id, model, source)
    return {"run_id": run.run_id, "rows": count, "out": request.out, "into": into}


def in_parts(call: Call, request: Predict) -> Row:
    """Queue the job in which workers run this same SQL, each on its own files."""
    run = runs.current(call.database, call.notify, request.run, must_be_sole=True)
    model = RuleSet.from_json(run.model).at(request.horizon)
    with call.database.transaction() as tx:
        if call.files or not (link := links.find(tx, tables.require(tx, request.source))):
            raise InputError("--parts is for a linked table. For other rows, pass --out FILE or --into TABLE.")
        files = links.listing(tx, link)
        source = _stored(tx, links.opened(tx, files), _options(request, model))
        values, read_once = (
            rule_inputs.values(tx, model, source, run.table_name, is_file=False),
            rule_inputs.once_read(model),
        )
        checked, counting = feeds.counting(read_once, values, source.relation)
        scoring = {"query": _query(read_once, source, values, verbatim=False), "feed_query": counting}
        plan = Plan(files, link.table_name, scoring=scoring | {"feed_columns": checked if request.feed_check else []})
    job_id = part_folders.submit(call.jobs, plan, run.run_id, absolute(str(request.parts)), replace=request.replace)
    _tell(call, run.run_id, model, source)
    return {"job_id": job_id}


def _tell(call: Call, run_id: int, model: RuleSet, source: Source) -> None:
    for notice in source.notices:
        call.notify(notice)
    if model.event and model.horizon is None:
        call.notify("The prediction is the relative hazard. For the probability of the event, pass --horizon.")
    elif (
        model.positive is not None
        and model.predicts.ranks
        and model.deciding
        and model.positive not in model.predicts.labels
    ):
        call.notify(f"Run {run_id} flags no row. {RANK_INSTEAD}")
    for old, new in renamed(source).items():
        call.notify(f"The input's own column {old!r} is {new!r} in the output.")


def read(
    call: Call, tx: Transaction, given: FileOptions, model: RuleSet, mined: str, rows: Path | str
) -> Iterable[Source]:
    """As `formats.read`, for a file or the table that a string names. `mined` is the run's table."""
    options = _options(given, model)
    if isinstance(rows, str):
        return [_stored(tx, links.rows(tx, rows, streamed=True), options)]
    of_rules = {name: model.reading(name).missing for name in model.attributes}
    options = with_recalled(tx, mined, options, call.notify)
    options = recall.with_earlier(options, ValueOptions(missing_in=of_rules))
    return formats.read(call.database, rows, replace(options, recalled=(*options.recalled, *of_rules)))


def _options(given: FileOptions, model: RuleSet) -> ReadOptions:
    wanted = {fold(name): kind for name, kind in model.attributes.items()}
    wanted |= {fold(name): "month" for name in model.attributes if model.reading(name).form == "months"}
    return ReadOptions.of(given, wanted=wanted)


def _stored(tx: Transaction, relation: str, options: ReadOptions) -> Source:
    source = Source(relation, tx.columns(relation))
    return typed.read(tx, source, options) if options.missing or options.named else source


def query(
    tx: Transaction,
    model: RuleSet,
    source: Source,
    mined: str,
    *,
    feed_check: bool,
    is_file: bool = False,
    verbatim: bool = False,
) -> str:
    """The SQL of the source's rows with their predictions. `mined` is the run's table."""
    values = rule_inputs.values(tx, model, source, mined, is_file=is_file)
    if feed_check:
        feeds.check(tx, rule_inputs.once_read(model), values, source.relation, is_file=is_file)
    return _query(rule_inputs.once_read(model), source, values, verbatim=verbatim)


def renamed(source: Source) -> dict[str, str]:
    """New names for the input's own columns of the names that are added."""
    taken = {fold(name) for name in source.types}
    return {name: free_name(f"input_{name}", taken) for name in source.types if fold(name) in ADDED}


def _query(model: RuleSet, source: Source, values: Mapping[str, str], *, verbatim: bool) -> str:
    """The source's rows in order, with the columns that are added. `verbatim` leaves its cells unparsed."""
    # The inner query holds each column twice: as it is shown, and as the rules read it.
    inner, outer, names = {}, [], renamed(source)
    for i, name in enumerate(source.types):
        shown = f"roughmine {i}"
        inner[shown] = identifier(name) if verbatim else source.value(name)
        outer.append(f"{identifier(shown)} AS {identifier(names.get(name, name))}")
    steps = {f"roughmine step {i}": step for i, step in enumerate(model.predicts.steps_sql(DUCKDB))}
    added = dict(zip(ADDED, model.predicts.outputs_sql(list(map(identifier, steps)), DUCKDB), strict=True))
    rows = f"SELECT {select_list({**inner, **values})} FROM {source.relation}"
    return f"SELECT {', '.join(outer)}, {select_list(added)} FROM (SELECT *, {select_list(steps)} FROM ({rows}))"
