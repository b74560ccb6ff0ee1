"""Logs of the server and of workers: one JSON object a line, on standard error."""

import logging
import re
from collections.abc import Iterable

import structlog

_URL_PASSWORD = re.compile(r"(?<=://)[^/@\s]*@")


def configure(secrets: Iterable[str] = (), level: int = logging.INFO) -> None:
    """Nothing logs a secret on purpose. Scrubbing every line covers what libraries and tracebacks may say."""
    # Anything shorter would garble ordinary words, and protects nothing.
    hidden = [secret for secret in secrets if len(secret) >= 8]

    def scrub(logger: object, level: str, event: structlog.typing.EventDict) -> structlog.typing.EventDict:
        for key, value in event.items():
            if isinstance(value, str):
                for secret in hidden:
                    value = value.replace(secret, "***")
                event[key] = _URL_PASSWORD.sub("***@", value)
        return event

    formatter = structlog.stdlib.ProcessorFormatter(
        processors=[
            structlog.stdlib.ExtraAdder(),
            structlog.stdlib.add_log_level,
            structlog.processors.TimeStamper("iso"),
            structlog.processors.format_exc_info,
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            scrub,
            structlog.processors.JSONRenderer(default=str),
        ]
    )
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("roughmine").setLevel(level)
    logging.captureWarnings(True)
