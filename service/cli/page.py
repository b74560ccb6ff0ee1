"""Lines, paragraphs and tables that fit the terminal."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence

lazy from rich.cells import cell_len

from service.cli.terminal import console
from service.outputs.wording import printable

_MAX_WIDTH = 110
_LEAST_ROOM = 24
_LONGEST_WORD = 40


class Page:
    """Standard output, on which users' text is never taken as markup or escapes."""

    def __init__(self) -> None:
        self._console = console()
        self._width = max(40, min(self._console.width, _MAX_WIDTH))

    def line(self, text: str = "", style: str | None = None) -> None:
        self._console.print(printable(text), style=style, soft_wrap=True)

    def paragraph(self, text: str, style: str | None = None, indent: int = 0) -> None:
        # Printable text holds no NUL, which here keeps `churned = yes` on one line.
        glued = printable(text).replace(" = ", "\0=\0")
        for line in textwrap.wrap(glued, self._width - indent, break_on_hyphens=False):
            self.line(" " * indent + line.replace("\0", " "), style)

    def heading(self, text: str) -> None:
        self.line()
        self.paragraph(text, "bold")

    def clauses(self, label: str, clauses: Iterable[str], style: str | None = None) -> None:
        """Clauses after a label, broken between clauses wherever they fit on a line."""
        for i, line in enumerate(_wrapped(clauses, self._width - len(label))):
            self.line((" " * len(label) if i else label) + line, style)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[bool]) -> None:
        """Aligned columns. Cells are never shortened, so a pipe gets them whole."""
        lines = [[printable(cell) for cell in row] for row in (header, *rows)]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        for i, line in enumerate(lines):
            pads = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
            cells = (p + c if right else c + p for c, p, right in zip(line, pads, numeric, strict=True))
            self.line(f"  {'  '.join(cells)}".rstrip(), None if i else "dim")

    def wrapped_table(
        self,
        title: str,
        header: Sequence[str],
        rows: Sequence[tuple[str, Sequence[str], Sequence[str]]],
        marks: Mapping[int, str] = {},
    ) -> None:
        """Each row is a label, clauses that may take several lines, and figures. `marks` rule a line under some."""
        header = list(map(printable, header))
        widths = [max(map(cell_len, column)) + 2 for column in zip(header, *(row[2] for row in rows), strict=True)]
        # A column's name is not split, even if the table then grows wider than the terminal.
        longest = max((len(word) for row in rows for clause in row[1] for word in clause.split()), default=0)
        least = max(_LEAST_ROOM, min(longest, _LONGEST_WORD) + len("  AND "))
        wrapped = [_wrapped(row[1], max(self._width - 5 - sum(widths), least), "  ") for row in rows]
        room = max(map(cell_len, (title, *(line for lines in wrapped for line in lines))))

        def joined(label: str, text: str, cells: Sequence[str]) -> str:
            figures = "".join(" " * (width - cell_len(c)) + c for c, width in zip(cells, widths, strict=False))
            return f"{label:>4} {text}{' ' * (room - cell_len(text))}{figures}".rstrip()

        self.line(joined("", title, header), "dim")
        for i, ((label, _, figures), (first, *others)) in enumerate(zip(rows, wrapped, strict=True)):
            for line in (joined(label, first, figures), *(joined("", other, ()) for other in others)):
                self.line(line)
            if i in marks:
                self.line("     " + f"- {marks[i]} ".ljust(room + sum(widths), "-"), "cyan")


def _wrapped(clauses: Iterable[str], room: int, indent: str = "") -> list[str]:
    """Lines that are broken between clauses wherever those fit. All but the first get the `indent`."""
    lines: list[str] = []
    for clause in map(printable, clauses):
        if lines and len(lines[-1]) + 1 + len(clause) <= room:
            lines[-1] += f" {clause}"
        else:
            first = indent if lines else ""
            lines += textwrap.wrap(
                clause, room, initial_indent=first, subsequent_indent=indent + "    ", break_on_hyphens=False
            )
    return lines
