"""Text, notices and progress on a terminal or in a pipe. Users' text is never taken as markup or escapes."""

import sys
import unicodedata
from threading import Event, Thread
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.console import Console

_QUIET_SECONDS = 2


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """The text with control characters spelt out, as `\\x1b`, so that it cannot steer the terminal."""
    if text.isprintable():
        return text
    hidden = ("Cc", "Cs", "Zl", "Zp")
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in hidden or "\u202a" <= c <= "\u202e" else c for c in text
    )


def complain(message: str) -> None:
    print("Error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)


class Reporter:
    """Notices and progress on standard error: a bar on a terminal, else a line now and then."""

    def __init__(self) -> None:
        from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        self._console = console(stderr=True)
        stage = TextColumn("{task.description}", markup=False)
        self._bar = Progress(
            SpinnerColumn(),
            stage,
            BarColumn(),
            TimeElapsedColumn(),
            console=self._console,
            transient=True,
        )
        self._task = self._bar.add_task("", total=1, visible=False)
        self._status = ""
        self._ended = Event()
        self._narrator = Thread(target=self._narrate, daemon=True)

    def __enter__(self) -> Self:
        (self._bar if self._console.is_terminal else self._narrator).start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._bar.stop()
        else:
            self._ended.set()
            self._narrator.join()

    def notify(self, notice: str) -> None:
        self._console.print(f"Note: {printable(notice)}", style="yellow", soft_wrap=True)

    def progress(self, stage: str, share: float) -> None:
        self._status = f"{printable(stage)} ({share:.0%})"
        # A full bar would stop the spinner while the run is still being stored.
        self._bar.update(self._task, description=printable(stage), completed=min(share, 0.99), visible=True)

    def _narrate(self) -> None:
        told = ""
        while not self._ended.wait(_QUIET_SECONDS):
            if self._status != told:
                told = self._status
                self._console.print(told, soft_wrap=True)
