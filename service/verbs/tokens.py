"""Verbs that give people their own tokens, and take them back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from miner.options import Options, option
from service.jobs.call import Call
from service.options import argument
from service.verbs.base import verb
lazy from service.system import tokens


@dataclass(frozen=True, kw_only=True)
class OneToken(Options):
    name: str = argument("Whose token it is. The log of promotions shows this name.")


@dataclass(frozen=True, kw_only=True)
class AddToken(OneToken):
    role: Literal["reader", "editor"] = option("A reader changes nothing. An editor does all but tokens.", "reader")


@verb("token add", AddToken, writes=True, needs_full_token=True)
def add(call: Call, request: AddToken) -> Any:
    """Make a token, and show it this once."""
    return tokens.add(_path(call), request.name, request.role)


@verb("token list", Options, needs_full_token=True)
def listing(call: Call, request: Options) -> Any:
    """List the tokens' names and roles."""
    return [token.listed for token in tokens.stored(_path(call))]


@verb("token remove", OneToken, writes=True, needs_full_token=True)
def remove(call: Call, request: OneToken) -> Any:
    """Revoke a token, from the next request on."""
    return tokens.remove(_path(call), request.name)


def _path(call: Call) -> Path:
    assert call.database.path
    return call.database.path
