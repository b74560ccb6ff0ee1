"""The verbs of the command line, for Python. Each returns what its command prints with `--json`."""

import logging
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import miner
from miner.errors import InputError
from miner.options import TableOptions
from service import SQL_MAX_ROWS, SQL_TIMEOUT, exports, prediction
from service.files.source import ReadOptions
from service.json_values import jsonable
from service.methods import METHODS, Method, Summary
from service.store import runs, tables
from service.store.database import Database, Notify, open_database, scratch_database
from service.store.loading import Loader
from service.store.query import select
from service.store.transaction import Row, Transaction

if TYPE_CHECKING:
    from miner.results import Progress

AnyPath = str | os.PathLike[str]
RunKey = int | str | None

_LOG = logging.getLogger("roughmine")


class Client:
    """Each call locks and opens the database, and closes it again, so a client never blocks other programs.

    `mine`, `evaluate` and the other methods take a source and their options: see `run_method`.
    `notify` gets each notice as a sentence, and `progress` a stage's name and the share that is done.
    """

    def __init__(
        self,
        path: AnyPath,
        *,
        notify: Notify = _LOG.warning,
        progress: "Progress" = lambda stage, share: None,
    ) -> None:
        self.path = Path(path).expanduser().resolve()
        self.notify = notify
        self.progress = progress

    def __getattr__(self, verb: str) -> Callable[..., Summary]:
        if verb not in METHODS:
            raise AttributeError(f"The client has no verb {verb!r}.")
        return partial(self.run_method, METHODS[verb])

    def load(
        self,
        file: AnyPath,
        *,
        table: str | None = None,
        replace: bool = False,
        append: bool = False,
        header: bool | None = None,
    ) -> Summary:
        """Store a file as a table, named after the file unless `table` is given."""
        if replace and append:
            raise InputError("Pass either --replace or --append, not both.")
        if table is not None and not table.strip():
            raise InputError("--table needs a name.")
        path = self._input_file(Path(file))
        with self._open(write=True, create=True) as database, database.transaction() as tx:
            loader = self._loader(tx, path, ReadOptions(header=header))
            existing = tables.find(tx, table or loader.default_table)
            table = existing or table or loader.default_table
            if existing and not (replace or append):
                raise InputError(f"Table {table!r} exists. Pass --replace, --append, or --table with a new name.")
            if existing and append:
                loader.append(table)
            else:
                loader.store(table)
            types = tx.columns(tables.qualified(table))
            columns = [{"name": name, "type": type} for name, type in types.items()]
            return {"table": table, "rows": tables.count(tx, table), "columns": columns}

    def run_method(
        self,
        method: Method,
        source: AnyPath,
        /,
        *,
        name: str | None = None,
        header: bool | None = None,
        **options: Any,
    ) -> Summary:
        """Run a method on a file or a stored table. Its run, and the file's table, commit together."""
        settings = method.options(**options)
        if name is not None and (not name.strip() or name.isdecimal()):
            raise InputError(f"--name must not be blank or a number, as --run would take {name!r} for an id.")
        file, store = self._file_of(source), method.stores_run
        reading = ReadOptions(
            header=header,
            label=None if settings.target_bins else settings.target,
            label_is_categorical=settings.target in settings.categorical,
        )
        opened = scratch_database() if file and not store else self._open(write=store, create=bool(file))
        with opened as database, database.transaction() as tx:
            if not store:
                staged = file and self._loader(tx, file, reading).stage()
                relation = staged or tables.qualified(tables.require(tx, str(source)))
                return dict(jsonable(method.summarise(self._apply(method, settings, tx, relation))))
            if file:
                table, fingerprint = self._loader(tx, file, reading).mirror()
            else:
                table = tables.require(tx, str(source))
                fingerprint = tables.fingerprint(tx, table)
            result = self._apply(method, settings, tx, tables.qualified(table))
            self.progress("Storing the run", 1)
            name = name or f"{table}.{settings.target}"
            run_id = runs.save(tx, result, settings, name=name, table=table, fingerprint=fingerprint)
            run = {"run_id": run_id, "name": name, "table_name": table}
            return dict(jsonable(run | method.summarise(result) | {"rules": runs.rules(tx, run_id)}))

    def run(self, run: RunKey = None) -> Summary:
        """A row of `mining.runs`, with its `rules`. `run` is an id or a name, or else the newest."""
        with self._open() as database:
            found = self._find_run(database, run)
        del found["model"]
        return dict(jsonable(found))

    def rules(self, run: RunKey = None) -> list[Row]:
        """A run's rows of `mining.rules`."""
        return list(self.run(run)["rules"])

    def sql(self, query: str, *, max_rows: int = SQL_MAX_ROWS, timeout: float = SQL_TIMEOUT) -> list[Row]:
        """The rows of one read-only statement. A notice tells if there were more than `max_rows`."""
        if max_rows < 1 or not 0 < timeout < 1e9:
            raise InputError("--max-rows and --timeout must be finite and above 0.")
        with self._open() as database:
            rows = select(database, query, limit=max_rows + 1, timeout=timeout)
        if len(rows) > max_rows:
            self.notify(f"The result is cut off after {max_rows:,} rows. Raise --max-rows for more.")
        return list(jsonable(rows[:max_rows]))

    def predict(
        self,
        source: AnyPath,
        *,
        run: RunKey = None,
        out: AnyPath | None = None,
        into: str | None = None,
        replace: bool = False,
        header: bool | None = None,
    ) -> Summary:
        """Write the source's rows with `prediction` and `rule_id`, to the file `out` or the table `into`."""
        if bool(out) == bool(into):
            raise InputError("Say where the predictions go, with either --out FILE or --into TABLE.")
        file = self._file_of(source)
        out_file = self._output_file(Path(out), file) if out else None
        with self._open(write=bool(into)) as database:
            found = self._find_run(database, run, must_be_sole=True)
            model = miner.RuleSet.from_json(found["model"])
            with database.transaction() as tx:
                if into and tables.find(tx, into) and not replace:
                    raise InputError(f"Table {into!r} exists. Pass --replace, or --into with a new name.")
                self.progress("Predicting", 0)
                rows = file or tables.require(tx, str(source))
                count = prediction.write(tx, model, rows, out_file or str(into), header, self.notify)
        return {"run_id": found["run_id"], "rows": count, "out": out and str(out), "into": into}

    def export(self, *, run: RunKey = None, format: str = "sql") -> Summary:
        """A run's rules as the text of one of `exports.FORMATS`, under the key `content`."""
        if format not in exports.FORMATS:
            raise InputError(f"--format must be one of {', '.join(exports.FORMATS)}, not {format!r}.")
        with self._open() as database:
            found = self._find_run(database, run, must_be_sole=True)
        content = exports.FORMATS[format](miner.RuleSet.from_json(found["model"]), found["rules"])
        return {"run_id": found["run_id"], "format": format, "content": content}

    def _open(self, *, write: bool = False, create: bool = False) -> AbstractContextManager[Database]:
        return open_database(self.path, self.notify, write=write, create=create)

    def _loader(self, tx: Transaction, file: Path, options: ReadOptions) -> Loader:
        self.progress(f"Reading {file.name}", 0)
        return Loader(tx, file, options, self.path.parent, self.notify)

    def _apply(self, method: Method, settings: TableOptions, tx: Transaction, relation: str) -> Any:
        self.progress("Reading the table", 0)
        frame = tables.frame(tx, relation)
        self.progress("Starting the miner", 0)
        options = {declared.name: getattr(settings, declared.name) for declared in fields(settings)}
        result = getattr(miner, method.function)(frame, progress=self.progress, **options)
        for notice in result.notices:
            self.notify(notice)
        return result

    def _find_run(self, database: Database, run: RunKey, *, must_be_sole: bool = False) -> Row:
        with database.transaction() as tx:
            found = runs.find(tx, run, must_be_sole=must_be_sole)
            found["rules"] = runs.rules(tx, found["run_id"])
        if notice := runs.staleness(database, found):
            self.notify(notice)
        return found

    def _file_of(self, source: AnyPath) -> Path | None:
        """The file that `source` names, or None if it can only be a table's name."""
        path = Path(source)
        if path.is_file() or not isinstance(source, str):
            return self._input_file(path)
        if not self.path.exists():
            raise InputError(f"There is no file {source!r}, and no database at {self.path} with such a table.")
        return None

    def _input_file(self, path: Path) -> Path:
        if not path.is_file():
            raise InputError(f"There is no file {str(path)!r}. Give the path of a CSV or Parquet file.")
        # Besides making no sense, reading it would drop DuckDB's lock on it.
        if _is_same_file(path, self.path):
            raise InputError(f"{path.name} is the database itself. Name one of its tables instead.")
        return path

    def _output_file(self, path: Path, input_file: Path | None) -> Path:
        for other, role in ((input_file, "input"), (self.path, "database")):
            if other and _is_same_file(path, other):
                raise InputError(f"--out {path} would overwrite the {role}. Name another file.")
        return path


def _is_same_file(one: Path, other: Path) -> bool:
    return one.exists() and other.exists() and one.samefile(other)
