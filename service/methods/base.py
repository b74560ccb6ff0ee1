"""How a method is declared."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from miner.options import Options

# A dataclass evaluates its annotations, which would load a lazy import.
if TYPE_CHECKING:
    import polars as pl

Summary = dict[str, Any]


def without(result: Any, *left_out: str) -> Summary:
    """A result's fields, less the frames that are too long for a summary, which is stored and sent whole."""
    return {each.name: getattr(result, each.name) for each in fields(result) if each.name not in left_out}


@dataclass(frozen=True, kw_only=True, eq=False)
class Method:
    """A function of `miner` that runs as a job. It takes a frame, `progress` and the fields of `options`.

    `function` gives it, and so imports it only when a job runs.
    `summarise` turns its result into the verb's value, which by default is all its fields but `rows`.
    `tables` gives the frames to store, by the name of their table without its underscore. Each gets the column
    `analysis_id`, and a column `row` of positions in the frame becomes `row_id`. With `stores_run` the result is a
    `Mining`, and is stored as a run.
    With `streams` the function takes `Shards` for the frame, and with `takes_run` the keyword `model`: the `RuleSet`
    that `--run` names, or None. The options in `table_options` name further tables, and are passed as frames.
    """

    name: str
    help: str
    function: Callable[[], Callable[..., Any]]
    options: type[Options]
    summarise: Callable[[Any], Summary] = lambda result: without(result, "rows")
    tables: Callable[[Any], Mapping[str, pl.DataFrame]] = lambda result: {}
    stores_run: bool = False
    streams: bool = False
    takes_run: bool = False
    table_options: tuple[str, ...] = ()
