"""Results as HTML tables, which notebooks show. Users' text is always escaped."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from html import escape
from typing import Any

MAX_ROWS = 50

# The text of a rule says the same as its predicate, and its id is its rank.
_REPEATED_IN_RULES = ("run_id", "rank", "predicate")
_LEFT = ' style="text-align:left;vertical-align:top"'
# Beside many figures, a browser would give a rule's text one word to a line.
_LONG, _WIDE = 30, ' style="text-align:left;vertical-align:top;min-width:22em"'
_RIGHT = ' style="text-align:right;vertical-align:top;white-space:nowrap"'


class Displayed:
    """Makes a result, be it a dataclass, a dict or a list of rows, display as tables."""

    def _repr_html_(self) -> str:
        return html(self)


def html(value: Any) -> str:
    """Rows become a table, cut short after MAX_ROWS, and a record becomes a table of names and values."""
    if hasattr(value, "to_dicts"):
        return _rows(value.head(MAX_ROWS).to_dicts(), value.height)
    if hasattr(value, "_repr_html_") and not isinstance(value, Displayed):
        return str(value._repr_html_())
    if _is_record(value):
        shown = {name: member for name, member in _members(value).items() if not _is_empty(member)}
        return _table(f"<th{_LEFT}>{escape(str(name))}</th><td{_LEFT}>{html(m)}</td>" for name, m in shown.items())
    if isinstance(value, list | tuple) or (hasattr(value, "tolist") and value.ndim):
        return _sequence(value)
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1 else repr(round(float(value), 4))
    text = "" if value is None else escape(str(value))
    return f"<pre>{text}</pre>" if "\n" in text else text


def _is_record(value: Any) -> bool:
    return isinstance(value, Mapping) or is_dataclass(value)


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, list | tuple | dict) and not value)


def _members(record: Any) -> Mapping[str, Any]:
    if isinstance(record, Mapping):
        return record
    return {each.name: getattr(record, each.name) for each in fields(record) if each.repr}


def _sequence(values: Sequence[Any]) -> str:
    first = values[:MAX_ROWS]
    if all(map(_is_record, first)):
        return _rows([_members(record) for record in first], len(values))
    cells = [html(member) for member in first]
    separator = "<br>" if any(" " in cell for cell in cells) else ", "
    return separator.join(cells) + _more(len(values))


def _rows(rows: Sequence[Mapping[str, Any]], n_rows: int) -> str:
    if not rows:
        return "no rows"
    names = list(dict.fromkeys(name for row in rows for name in row))
    if {"text", "rule_id", "rank"} <= set(names):
        names = [n for n in names if n not in _REPEATED_IN_RULES and any(row.get(n) is not None for row in rows)]
    aligns = {n: _RIGHT if any(type(row.get(n)) in (int, float) for row in rows) else _LEFT for n in names}
    aligns |= {n: _WIDE for n in names if any(len(str(row.get(n))) > _LONG for row in rows) and aligns[n] == _LEFT}
    header = "".join(f"<th{align}>{escape(name)}</th>" for name, align in aligns.items())
    body = ("".join(f"<td{align}>{html(row.get(name))}</td>" for name, align in aligns.items()) for row in rows)
    return _table((header, *body)) + _more(n_rows)


def _table(rows: Iterable[str]) -> str:
    # The classes keep Jupyter from typesetting text between dollar signs.
    return '<table class="tex2jax_ignore mathjax_ignore">' + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def _more(count: int) -> str:
    return f"<p>... and {count - MAX_ROWS:,} more</p>" if count > MAX_ROWS else ""
