"""Errors that are not the user's doing."""

from miner.errors import InputError


class FaultError(InputError):
    """The disk, the memory or a server failed. The message says what to mend, and trying again may then work."""


class LostError(Exception):
    """The job is no longer this attempt's: it was cancelled, or given to another worker."""


class UnreachableError(FaultError):
    """The server did not answer."""
