"""The files of SPSS, Stata and SAS, which `stats_to_csv` turns into text."""

from importlib.util import find_spec
from pathlib import Path

from miner.errors import InputError
from miner.names import distinct_names, fold
from service.files import apart
from service.files.grid import Grid
from service.files.limits import check_width
from service.files.options import FileOptions, ReadOptions
from service.files.regular import written
from service.files.source import some
from service.store.memory_limit import MAX_COLUMNS

PROGRAMS = {"sav": "SPSS", "por": "SPSS", "dta": "Stata", "sas7bdat": "SAS", "xpt": "SAS"}
_XPT_RECORD_BYTES = 80


def read(path: Path, type: str, options: FileOptions, folder: Path) -> Grid:
    if not find_spec("pyreadstat"):
        raise InputError(
            f"{PROGRAMS[type]} files such as {path.name} need a reader. Install it with: pip install 'roughmine[stats]'"
        )
    # Nothing else tells that such a file was cut short.
    if type == "xpt" and path.stat().st_size % _XPT_RECORD_BYTES:
        raise InputError(f"{path.name} is not a whole SAS transport file. Get it again.")
    # More rows for a table or a run get labels where it has them, whichever codes they happen to hold.
    families = options.wanted or {} if isinstance(options, ReadOptions) else {}
    as_labels = {name: family == "text" for name, family in families.items()}
    copy = folder / "rows"
    try:
        kinds = apart.run(
            "stats_to_csv.py",
            path=str(path),
            type=type,
            copy=str(copy),
            encoding=None if options.encoding == "utf-8" else options.encoding,
            as_labels=as_labels | {fold(name): True for name in options.text},
            most_columns=MAX_COLUMNS,
        )
    except apart.ReaderError as error:
        raise InputError(
            f"{path.name} is not a whole {PROGRAMS[type]} file, or its text needs --encoding. Get it again.\n{error}"
        ) from error
    check_width(len(kinds), path.name)
    names = distinct_names(kinds)

    def of(*wanted: str) -> list[str]:
        return [name for name, kind in zip(names, kinds.values(), strict=True) if kind in wanted]

    notices = [f"Read as their value labels: {some(of('labels'))}."] if of("labels") else []
    if of("codes"):
        notices.append(f"Read as numbers, as only some values have labels: {some(of('codes'))}. --text gives those.")
    relation = written(copy, names)
    return Grid(
        relation, names, text=of("text", "labels"), numbers=of("number", "codes"), exact=of("labels"), notices=notices
    )
