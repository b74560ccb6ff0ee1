"""Values as JSON can hold them."""

import math
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any


def jsonable(value: Any) -> Any:
    """NaN becomes null, and a frame its rows. What JSON cannot hold exactly, and every other type, becomes text."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): jsonable(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(member) for member in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, Decimal):
        if value == value.to_integral_value():
            return int(value)
        return float(value) if Decimal(repr(float(value))) == value else str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.hex()
    if hasattr(value, "to_dicts"):
        return jsonable(value.to_dicts())
    # NumPy's scalars.
    return jsonable(value.item()) if hasattr(value, "item") else str(value)
