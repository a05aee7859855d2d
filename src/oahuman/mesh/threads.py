"""Runs `nogil` numba kernels on several threads.

numba's own `parallel=True` compiles slowly, and its threading layers survive either a fork or
concurrent callers, not both. A plain pool does.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

import numba
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

_threads: int = vars(numba.config)["NUMBA_NUM_THREADS"]


def limit(threads: int) -> None:
    """Use this many threads from now on, in place of NUMBA_NUM_THREADS (for worker processes)."""
    global _threads
    _threads = threads


def in_bands(kernel: Callable[..., Any], count: int, *arguments: Any, grain: int = 1) -> list[Any]:
    """Splits range(count) into bands; returns each one's `kernel(start, stop, *arguments)`.

    There is one band a thread, of at least `grain` items. The caller's thread takes the first.
    """
    bands = max(1, min(_threads, count // grain))
    first, *others = pairwise(count * band // bands for band in range(bands + 1))
    running = [_pool(os.getpid(), _threads).submit(kernel, *band, *arguments) for band in others]
    return [kernel(*first, *arguments), *(future.result() for future in running)]


def frozen(array: ArrayLike, dtype: DTypeLike) -> np.ndarray:
    """A read-only, contiguous view or copy, so that a kernel is compiled once for every input."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One pool a process: a forked child inherits its parent's pool without the threads."""
    return ThreadPoolExecutor(threads - 1, thread_name_prefix=f"kernels-{process}")
