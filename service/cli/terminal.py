"""Text, notices and progress on a terminal or in a pipe. Users' text is never taken as markup or escapes."""

import sys
from threading import Event, Thread
from typing import Self

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from service.outputs.wording import printable

_QUIET_SECONDS = 2


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def complain(message: str) -> None:
    print("Error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)


class Reporter:
    """Notices and progress on standard error: a bar on a terminal, else a line now and then."""

    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._status = ""
        self._ended = Event()
        self._narrator = Thread(target=self._narrate, daemon=True)

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
            self._bar = Progress(*columns, console=console(stderr=True), transient=True)
            self._task = self._bar.add_task("", total=1, visible=False)
        (self._bar or self._narrator).start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()
        else:
            self._ended.set()
            self._narrator.join()

    def notify(self, notice: str) -> None:
        if self._bar:
            self._bar.console.print(f"Note: {printable(notice)}", style="yellow", soft_wrap=True)
        else:
            sys.stderr.write(f"Note: {printable(notice)}\n")

    def progress(self, stage: str, share: float) -> None:
        self._status = f"{printable(stage)} ({share:.0%})"
        if self._bar:
            # A full bar would stop the spinner while the run is still being stored.
            self._bar.update(self._task, description=printable(stage), completed=min(share, 0.99), visible=True)

    def _narrate(self) -> None:
        told = ""
        while not self._ended.wait(_QUIET_SECONDS):
            if self._status != told:
                told = self._status
                sys.stderr.write(f"{told}\n")
