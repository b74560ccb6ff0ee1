"""Telling whether two processes, or a process and a stored stage, rest on the same mathematics."""

import hashlib
from functools import cache
from pathlib import Path

import miner


@cache
def code_version() -> str:
    """A digest of `miner`'s source. The release number would miss a change between two installs from a clone."""
    digest = hashlib.sha256()
    for source in sorted(Path(miner.__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes().replace(b"\r", b""))
    return digest.hexdigest()[:16]
