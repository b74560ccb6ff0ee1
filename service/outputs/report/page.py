"""Renders a report's content. The page may run its own two scripts, and may load nothing."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from service.outputs.report.shares import percent, rate
from service.outputs.wording import count

FOLDER = Path(__file__).parent


@cache
def scripts() -> tuple[str, ...]:
    # Plotly's basic bundle draws only bars, lines and points, and is a quarter the size of the whole.
    names = ("vendor/plotly/plotly-basic.min.js", "report.js")
    return tuple((FOLDER / name).read_text(encoding="utf-8") for name in names)


@cache
def script_hashes() -> str:
    """The scripts as the sources of a content security policy."""
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts())
    return " ".join(f"'sha256-{digest}'" for digest in digests)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "rate": rate, "number": "{:,}".format, "of": count}
    return environment


def render(content: dict[str, Any]) -> str:
    return _templates().get_template("report.html").render(content, scripts=scripts(), hashes=script_hashes())
