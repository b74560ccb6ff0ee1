"""The options of the server and of workers."""

import os
import re
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from miner.errors import InputError
from miner.options import Options, option

DEFAULT_DATABASE = "roughmine.duckdb"
DEFAULT_BROKER = "redis://127.0.0.1:6379/0"
STAMP = "Roughmine"
"""A header that marks every answer of a server."""
REQUEST_KEY = "Roughmine-Request"
"""A header in which a client names a request, so that it can stop it."""
PRIVATE = "Roughmine-Private"
"""A header that marks a download from a database that not every user of the server's machine can read."""
_CONFIG_HELP = "A TOML file that names webhooks, sources, targets and locations. Default: ROUGHMINE_CONFIG."


@dataclass(frozen=True, kw_only=True)
class _BrokerSettings(Options):
    broker: str | None = option(f"The Redis URL. Default: ROUGHMINE_BROKER, else {DEFAULT_BROKER}.", None)

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            url = urlsplit(self.broker_url)
            is_plain = url.port != 0 and re.fullmatch(r"/?\d*", url.path) and url.scheme in ("redis", "rediss")
            # A ? or # in a password would turn the rest of it into something that errors repeat.
            is_plain = is_plain and "@" not in url.query + url.fragment
        except ValueError:
            is_plain = False
        if not (is_plain and all(key.startswith("ssl_") for key in parse_qs(url.query))):
            raise InputError(f"--broker must be a Redis URL, such as {DEFAULT_BROKER}. Percent-encode any password.")

    @property
    def broker_url(self) -> str:
        url = self.broker or os.environ.get("ROUGHMINE_BROKER") or DEFAULT_BROKER
        # Celery would otherwise trust any certificate.
        is_unchecked = url.startswith("rediss:") and "ssl_cert_reqs=" not in url
        return f"{url}{'&' if '?' in url else '?'}ssl_cert_reqs=required" if is_unchecked else url


@dataclass(frozen=True, kw_only=True)
class ServerSettings(_BrokerSettings):
    host: str = option("The address to listen on.", "127.0.0.1")
    port: int = option("The port to listen on, or 0 for any free one.", 8765, minimum=0)
    lease: float = option("Seconds without a heartbeat after which a job goes to another worker.", 15.0)
    max_attempts: int = option("How often a job is tried before it fails.", 5, minimum=1)
    max_upload_mb: int = option("The largest upload, in megabytes.", 20_000, minimum=1)
    snapshot_dir: str | None = option("A folder that gets a snapshot after each scheduled run.", None)
    config: str | None = option(_CONFIG_HELP, None)
    keep_snapshots: int = option("How many of those snapshots to keep.", 7, minimum=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0.5 <= self.lease < 1e6:
            raise InputError(f"--lease must be at least half a second, not {self.lease!r}.")
        if self.port > 65_535:
            raise InputError(f"--port must be at most 65535, not {self.port}.")


@dataclass(frozen=True, kw_only=True)
class UiSettings(Options):
    port: int = option("The port to listen on, or 0 for any free one.", 0, minimum=0)
    browser: bool = option("Open the workbench in the browser.", True)
    config: str | None = option(_CONFIG_HELP, None)


@dataclass(frozen=True, kw_only=True)
class WorkerSettings(_BrokerSettings):
    concurrency: int | None = option("Jobs to run at once. Default: one for each core.", None, minimum=1)
    config: str | None = option("A TOML file with the keys of locations in S3. Default: ROUGHMINE_CONFIG.", None)
    check: bool = option("Only check that the server and Redis answer, for a health check.", False)
