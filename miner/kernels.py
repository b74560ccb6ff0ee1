"""How the inner loops are compiled, and how work is spread over threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache
from itertools import pairwise
from os import getpid
from threading import current_thread
from typing import Any, TypeVar, cast

import numba
import polars as pl
from numba.core.caching import FunctionCache
from numba.core.event import Event, Listener, install_listener
from numba.core.runtime.nrt import rtsys
from numpy.typing import NDArray

Array = NDArray[Any]
Item = TypeVar("Item")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

# Below this many cells of work, handing over to a thread costs more than it saves.
_WORTH_A_THREAD = 100_000
_MOST_HELD = 6
_POOL_NAME = "miner-pool"


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports its whole compiler, for up to 0.3 seconds. Compiled code needs only the runtime."""
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)  # type: ignore[no-untyped-call]


def kernel(function: Function) -> Function:
    """Compile a function of arrays and scalars. It runs without the GIL and is cached on disk."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # Numba tries the package's folder and then the user's. If neither can be written, every process compiles.
    with suppress(RuntimeError):
        compiled._cache = _Cache(function)  # type: ignore
    return cast(Function, compiled)


def inner(function: Function) -> Function:
    """Compile a function that only kernels of the same module call, which spares its Python wrapper."""
    options = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options)(function))  # type: ignore[call-overload]


class _Announcer(Listener):
    def __init__(self, announce: Callable[[], None]) -> None:
        self.announce = announce

    def on_start(self, event: Event) -> None:
        self.announce()

    def on_end(self, event: Event) -> None:
        pass


def while_compiling(announce: Callable[[], None]) -> AbstractContextManager[object]:
    """Call `announce` whenever a kernel is not in the cache, as on the first run after installing."""
    return cast(AbstractContextManager[object], install_listener("numba:compile", _Announcer(announce)))


def read_only(array: Array) -> Array:
    """Polars lends its data read-only, and Numba would compile a kernel again for writable arrays."""
    view = array.view()
    view.flags.writeable = False
    return view


def threads() -> int:
    """As many as Polars uses, so that POLARS_MAX_THREADS limits the whole process."""
    return pl.thread_pool_size()


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One pool for each process, as threads do not survive a fork."""
    return ThreadPoolExecutor(threads(), _POOL_NAME)


def each(function: Callable[[Item], Result], items: Iterable[Item], cells: int) -> list[Result]:
    """`function` of every item, in order. `cells` is the size of the whole work."""
    items = list(items)
    is_nested = current_thread().name.startswith(_POOL_NAME)
    if cells < _WORTH_A_THREAD or len(items) < 2 or is_nested or threads() == 1:
        return [function(item) for item in items]
    return list(_pool(getpid()).map(function, items))


def each_streamed(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`each` for items that are large and made one by one. Only a few are held at a time."""
    if threads() == 1:
        yield from map(function, items)
        return
    running: deque[Future[Result]] = deque()
    for item in items:
        running.append(_pool(getpid()).submit(function, item))
        if len(running) > min(threads(), _MOST_HELD):
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def each_span(function: Callable[[slice], Result], length: int, cells: int) -> list[Result]:
    """`function` of one span of range(length) for each thread."""
    parts = max(1, min(length, threads() if cells >= _WORTH_A_THREAD else 1))
    ends = [length * part // parts for part in range(parts + 1)]
    return each(function, [slice(*span) for span in pairwise(ends)], cells)
