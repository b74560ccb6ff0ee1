"""People's own tokens. Their hashes lie in a file beside the database, which no query or snapshot can reach."""

import hashlib
import json
import re
import secrets
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock

from miner.errors import InputError, nearest
from service.system import sidecars

_NAME = re.compile(r"\w[\w.@+-]{0,63}")
# Only the database's owner writes the file, but it may do so from several threads.
_LOCK = Lock()


@dataclass(frozen=True)
class Token:
    name: str
    role: str
    created_at: str
    hash: str

    @property
    def listed(self) -> dict[str, str]:
        return {"name": self.name, "role": self.role, "created_at": self.created_at}


def stored(database: Path) -> list[Token]:
    try:
        return [Token(**entry) for entry in json.loads(sidecars.read(database, sidecars.HASHES) or "[]")]
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{database.name}.{sidecars.HASHES} is damaged. Delete it, and add the tokens again."
        ) from error


def find(database: Path, secret: str) -> Token | None:
    wanted = _hash(secret)
    return next((token for token in stored(database) if secrets.compare_digest(token.hash, wanted)), None)


def add(database: Path, name: str, role: str) -> dict[str, str]:
    """The new token, which nothing can show again."""
    if not _NAME.fullmatch(name):
        raise InputError("A token's name may have up to 64 letters, digits and the signs _ . @ + -, and no space.")
    secret = f"rm_{secrets.token_urlsafe(32)}"
    token = Token(name, role, datetime.now(UTC).isoformat(timespec="seconds"), _hash(secret))
    with _LOCK:
        others = stored(database)
        if any(other.name == name for other in others):
            raise InputError(f"Token {name!r} exists. Remove it first, or choose another name.")
        _write(database, [*others, token])
    return token.listed | {"token": secret}


def remove(database: Path, name: str) -> dict[str, str]:
    with _LOCK:
        known = {token.name: token for token in stored(database)}
        if name not in known:
            # The name is not repeated, as it may be the token itself.
            hint = f" The nearest is {nearest(name, known)!r}." if known else ""
            raise InputError(f"There is no token of that name.{hint}")
        removed = known.pop(name)
        _write(database, list(known.values()))
    return removed.listed


def _write(database: Path, tokens: list[Token]) -> None:
    sidecars.write(database, sidecars.HASHES, json.dumps(list(map(asdict, tokens)), indent=1))


def _hash(secret: str) -> str:
    """256 random bits cannot be guessed, so they need no salt and no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()
