"""Results as Markdown tables."""

from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join([line(header), "|---|" + "---:|" * (len(header) - 1), *map(line, rows)])


def line(cells: Sequence[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{float(f'{value:.3g}'):,.10g}"
