"""Names and values as SQL text."""

import math
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from miner.values import to_text


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str):
        quoted = "'" + value.replace("'", "''") + "'"
        # A NUL character would end the statement.
        return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in value else quoted
    if isinstance(value, datetime):
        return f"{'TIMESTAMPTZ' if value.tzinfo else 'TIMESTAMP'} '{value}'"
    if isinstance(value, date):
        return f"DATE '{value}'"
    if isinstance(value, time):
        # Left untyped, it compares with times of any precision.
        return f"'{value}'"
    if isinstance(value, float):
        if not math.isfinite(value):
            return f"CAST('{value}' AS DOUBLE)"
        # A plain literal is a DECIMAL, which converts to DOUBLE exactly only up to 15 digits.
        text = repr(value)
        return f"{text}e0" if len(Decimal(text).as_tuple().digits) > 15 and "e" not in text else text
    return to_text(value)
