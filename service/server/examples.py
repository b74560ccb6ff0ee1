"""The request that `/docs` fills in for each verb. Each works on the table of `roughmine demo`."""

from typing import Any

from miner.options.base import is_required
from service.verbs.base import Verb

_TABLE = "synthetic_loans"
_RUN = f"{_TABLE}.outcome"
# For the options that a verb cannot do without.
_VALUES: dict[str, Any] = {
    "source": _TABLE,
    "table": _TABLE,
    "target": "outcome",
    "file": {"upload": "The answer of POST /uploads"},
    "rules": "IF credit_score < 600 THEN outcome = default",
    "query": "SELECT text, strength, accuracy FROM mining.latest_rules",
    "cron": "0 3 * * *",
    "name": "nightly",
    "run": _RUN,
    "job": 1,
    "to": "warehouse",
    "pattern": "s3://lake/loans",
}
_FURTHER: dict[str, dict[str, Any]] = {
    "load": {"table": "uploaded", "replace": True},
    "link": {"table": "linked", "replace": True},
    "evaluate": {"target": "outcome"},
    "fuzzy": {"target": "outcome"},
    "approximate": {"target": "outcome"},
    "costs": {"target": "outcome", "decision": "default"},
    "check": {"formula": ["credit_score < 600 -> outcome = default"]},
    "drop": {"table": "uploaded"},
    "predict": {"run": _RUN, "out": "scored.csv"},
    "explain": {"run": _RUN, "row": 1},
    "export": {"run": _RUN},
    "report": {"out": "report.html"},
    "snapshot": {"out": "backup.duckdb"},
    "diff": {"old": _RUN, "new": _RUN},
    "rollback": {"name": _RUN},
    "prune": {"keep": 10, "dry_run": True},
    "import-rules": {"name": "written"},
    "token add": {"name": "dashboard"},
    "token remove": {"name": "dashboard"},
    "schedule add": {"replace": True},
}


def example(verb: Verb) -> dict[str, Any]:
    needed = [field.name for field in verb.options if is_required(field)]
    values = {name: _VALUES.get(name) for name in needed}
    if "cron" in needed and verb.name != "schedule add":
        values |= {"name": verb.name.replace("schedule ", "nightly-"), "replace": True}
    return values | _FURTHER.get(verb.name, _FURTHER.get(verb.name.removeprefix("schedule "), {}))
