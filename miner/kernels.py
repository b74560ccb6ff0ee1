"""How the inner loops are compiled, and how work is spread over threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from itertools import pairwise
from os import getpid
from threading import current_thread
from typing import Any, cast

import numba
import numpy as np
import polars as pl
from numba.core.event import Event, Listener, install_listener
from numba.extending import register_jitable
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Array = NDArray[Any]
Arrays = tuple[Array, ...]
Floats = tuple[float, ...]

# Below this many cells of work, handing over to a thread costs more than it saves.
_WORTH_A_THREAD = 100_000
_MOST_HELD = 6
_POOL_NAME = "miner-pool"


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function of arrays and scalars. It runs without the GIL and is cached on disk.

    The cache notices changes to the kernel's own file only, so values from other files must come as arguments.
    """
    try:
        return cast(Function, numba.njit(nogil=True, error_model="numpy", cache=True)(function))
    except RuntimeError:
        # Neither the package's folder nor the user's can be written, so every process compiles.
        return cast(Function, numba.njit(nogil=True, error_model="numpy")(function))


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels of the same module call a function."""
    return register_jitable(error_model="numpy")(function)


def floats(*values: float) -> Floats:
    """Numbers for a kernel, which is then compiled only once. Its cache would not survive a renamed record class."""
    return tuple(map(float, values))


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


def sorted_with_order(keys: Array, bits: int) -> tuple[Array, Array]:
    """Whole numbers of so many bits, sorted, and where each stood.

    Sorting is far quicker than argsort, so row numbers ride in the low bits, in place of any that do not fit.
    """
    row_bits = len(keys).bit_length()
    order = (keys >> max(0, bits + row_bits - 63)).view(np.int64)
    order <<= row_bits
    order |= np.arange(len(keys), dtype=np.int32)
    order.sort()
    order &= (1 << row_bits) - 1
    keys = keys.take(order)
    if (keys[1:] < keys[:-1]).any():
        finer = np.argsort(keys, kind="stable")
        keys, order = keys.take(finer), order.take(finer)
    return keys, order


def threads() -> int:
    """As many as Polars uses, so that POLARS_MAX_THREADS limits the whole process."""
    return pl.thread_pool_size()


def unthreaded_algebra() -> AbstractContextManager[Any]:
    """The search multiplies small matrices. Beside other work, BLAS's threads make that several times slower."""
    return cast(AbstractContextManager[Any], _libraries().limit(limits=1, user_api="blas"))


_libraries = cache(ThreadpoolController)


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One pool for each process, as threads do not survive a fork."""
    return ThreadPoolExecutor(threads(), _POOL_NAME)


def each[Item, Result](function: Callable[[Item], Result], items: Iterable[Item], cells: int) -> list[Result]:
    """`function` of every item, in order. `cells` is the size of the whole work."""
    items = list(items)
    is_nested = current_thread().name.startswith(_POOL_NAME)
    if cells < _WORTH_A_THREAD or len(items) < 2 or is_nested or threads() == 1:
        return [function(item) for item in items]
    return list(_pool(getpid()).map(function, items))


def each_streamed[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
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


def each_span[Result](function: Callable[[slice], Result], length: int, cells: int) -> list[Result]:
    """`function` of one span of range(length) for each thread."""
    parts = max(1, min(length, threads() if cells >= _WORTH_A_THREAD else 1))
    ends = [length * part // parts for part in range(parts + 1)]
    return each(function, [slice(*span) for span in pairwise(ends)], cells)
