"""Renders a report's content. The page may run its own two scripts, and may load nothing."""

import base64
import hashlib
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import jinja2

from service.outputs.report.shares import percent, rate
from service.outputs.wording import count

FOLDER = Path(__file__).parent


@cache
def scripts() -> tuple[str, ...]:
    # Found through its package's files, as importing Plotly is slow and its Python is not needed.
    plotly = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
    return tuple(path.read_text(encoding="utf-8") for path in (plotly, FOLDER / "report.js"))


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
