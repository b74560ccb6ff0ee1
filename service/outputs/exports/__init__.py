"""A run's rules in forms that other programs read. A writer is imported on use, so that `--help` is quick."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

lazy from service.outputs.exports.plain import as_json
lazy from service.outputs.exports.pmml import as_pmml
lazy from service.outputs.exports.sheets import as_csv, as_xlsx

# A dataclass evaluates its annotations, which would load a lazy import.
if TYPE_CHECKING:
    from miner.model.ruleset import RuleSet
    from miner.model.sql import Dialect
    from service.store.records import Run


@dataclass(frozen=True)
class Asked:
    run: Run
    model: RuleSet
    score: bool
    dialect: Dialect


@dataclass(frozen=True)
class Format:
    """The `suffixes` of --out choose it. One that `scores` takes --score, and one that `is_binary` needs --out."""

    write: Callable[[Asked], str | bytes]
    suffixes: tuple[str, ...]
    scores: bool = False
    is_binary: bool = False


def _as_sql(asked: Asked) -> str:
    return (asked.model.probability_sql if asked.score else asked.model.prediction_sql)(asked.dialect)


FORMATS = {
    "sql": Format(_as_sql, (".sql",), scores=True),
    "json": Format(lambda asked: as_json(asked.run, asked.model), (".json",)),
    "csv": Format(lambda asked: as_csv(asked.run, asked.model), (".csv",)),
    "xlsx": Format(lambda asked: as_xlsx(asked.run, asked.model), (".xlsx",), is_binary=True),
    "text": Format(lambda asked: asked.model.to_text(), (".txt",)),
    "pmml": Format(lambda asked: as_pmml(asked.model, score=asked.score), (".pmml", ".xml"), scores=True),
}
