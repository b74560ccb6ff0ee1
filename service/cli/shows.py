"""Which function prints each verb's value for people."""

from collections.abc import Callable
from typing import Any

from service.cli import classic_screen, exact_screen, fuzzy_screen, live_screen, screen, verb_screen
from service.cli.page import Page
from service.outputs.options import SCREEN_ROWS
from service.outputs.wording import printable
from service.verbs.base import Verb

# Defaults for when a value is shown to people, by verb.
ON_SCREEN: dict[str, dict[str, Any]] = {"sql": {"max_rows": SCREEN_ROWS, "as_text": True}, "jobs": {"last": 30}}
_SHOWS: dict[str, Callable[[Any], None]] = {
    "mine": screen.show_mining,
    "import-rules": screen.show_mining,
    "try-rules": screen.show_mining,
    "discretise": classic_screen.show_cuts,
    "evaluate": live_screen.show_evaluation,
    "costs": classic_screen.show_costs,
    "reducts": exact_screen.show_reducts,
    "approximate": exact_screen.show_approximations,
    "bireducts": exact_screen.show_bireducts,
    "check": exact_screen.show_check,
    "fuzzy": fuzzy_screen.show_approximations,
    "audit": fuzzy_screen.show_audit,
    "stability": fuzzy_screen.show_stability,
    "load": verb_screen.show_load,
    "link": verb_screen.show_link,
    "drop": lambda done: Page().line(f"Dropped {done['table']}. Its runs stay."),
    "publish": verb_screen.show_publication,
    "predict": screen.show_prediction,
    "sql": verb_screen.show_result,
    "rules": screen.show_run,
    "diff": verb_screen.show_diff,
    "promote": live_screen.show_promotion,
    "rollback": live_screen.show_promotion,
    "token add": live_screen.show_token,
    "token list": screen.show_rows,
    "token remove": lambda token: print(f"The token of {token['name']} is revoked."),
    "prune": verb_screen.show_pruned,
    "snapshot": lambda done: print(f"Wrote {done['bytes']:,} bytes to {printable(done['out'])}."),
    "export": verb_screen.show_export,
    "explain": verb_screen.show_explanation,
    "report": lambda done: Page().line(f"Wrote the report of run {done['run_id']} to {done['out']}."),
    "jobs": verb_screen.show_jobs,
    "cancel": lambda job: print(f"Job {job['job_id']} is {job['state']}."),
    "schedule list": verb_screen.show_schedules,
    "schedule remove": lambda schedule: print("Removed. What it stored stays."),
}


def show(verb: Verb, value: Any) -> None:
    if "command" in value and (verb.is_job or verb.name == "wait"):
        _SHOWS[value["command"]](value)
    elif verb.is_job and "job_id" in value:
        print(f"Job {value['job_id']}. Follow it with: roughmine wait {value['job_id']}")
    elif verb.name.startswith("schedule ") and verb.name not in _SHOWS:
        verb_screen.show_schedules([value])
    else:
        _SHOWS[verb.name](value)
