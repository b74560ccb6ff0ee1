"""Work that nothing has to wait for. The threads of an executor would hold up the process's end."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread


def meanwhile[Result](work: Callable[[], Result]) -> Future[Result]:
    future = Future[Result]()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future
