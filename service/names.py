"""Names that do not collide. DuckDB ignores letter case in names, so these functions do too."""

from collections.abc import Container, Iterable
from itertools import chain, count


def free_name(wanted: str, taken: Container[str]) -> str:
    """The first of `wanted`, `wanted_2`, `wanted_3`, ... whose lower case is not taken."""
    candidates = chain([wanted], (f"{wanted}_{n}" for n in count(2)))
    return next(name for name in candidates if name.lower() not in taken)


def distinct_names(names: Iterable[str]) -> list[str]:
    """The names in order, with a number after each repeat."""
    distinct: dict[str, str] = {}
    for wanted in names:
        name = free_name(wanted, distinct)
        distinct[name.lower()] = name
    return list(distinct.values())
