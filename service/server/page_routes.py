"""What the pages ask beside the verbs: who is signed in, what each verb takes, and a run's headline."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, Field, fields
from typing import Any, Literal, get_args, get_origin

from fastapi import APIRouter, Request

from miner.model.prose import phrase
from miner.model.ruleset import RuleSet
from miner.options.base import ValueOptions, is_required, without_none
from miner.values import to_text
from service.files.options import FileOptions
from service.jobs.store import Jobs
from service.json_values import jsonable
from service.outputs.report import content
from service.store import promotions, runs
from service.verbs import VERBS

_KINDS: dict[object, str] = {bool: "switch", int: "whole", float: "number", Sequence: "list", Mapping: "pairs"}
_OF_FILES = {each.name for each in fields(FileOptions)} - {each.name for each in fields(ValueOptions)}


def router(jobs: Jobs, *, is_local: bool) -> APIRouter:
    routes = APIRouter(include_in_schema=False)
    verbs = {
        name: {"help": verb.help, "is_job": verb.is_job, "options": list(map(_described, verb.options))}
        for name, verb in VERBS.items()
    }

    @routes.get("/pages/session")
    def session(http: Request) -> dict[str, Any]:
        assert jobs.database.path
        return {
            "user": http.state.token_name,
            "role": http.state.role,
            "key": http.state.key,
            "is_local": is_local,
            "database": jobs.database.path.name,
            "named": [{"section": section, "name": name} for section, name in jobs.config.places],
            "verbs": verbs,
        }

    @routes.get("/pages/run")
    def run(run: str) -> Any:
        with jobs.database.transaction() as tx:
            found = runs.find(tx, run)
            standing, live = promotions.not_undone(tx, found.name), runs.find(tx, found.name).run_id
        model = RuleSet.from_json(found.model)
        own = {
            "kind": model.target_kind,
            "classes": list(map(to_text, model.classes)),
            "text": model.to_text(),
            "how": model.predicts.in_words(),
            "phrases": [[(c.attribute, phrase(c)) for c in rule.conditions] for rule in model.rules],
            "live_run_id": live,
            "promoted": standing,
        }
        return jsonable(content.headline(found, model) | own)

    return routes


def _described(field: Field[Any]) -> dict[str, Any]:
    hint = without_none(field.type)
    return {
        "name": field.name,
        "help": field.metadata["help"],
        "kind": _KINDS.get(get_origin(hint) or hint, "text"),
        "choices": get_args(hint) if get_origin(hint) is Literal else None,
        "default": None if field.default is MISSING else field.default,
        "minimum": field.metadata["minimum"],
        "is_required": is_required(field),
        "is_of_files": field.name in _OF_FILES,
    }
