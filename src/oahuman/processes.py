"""Worker processes that share the cores, and do not outlive the one that started them."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import TypeVar

from oahuman.errors import OAHumanError

MOST_WORKERS = 4
"""By default; each may need 2.5 GB."""

Job = TypeVar("Job")
Done = TypeVar("Done")


def usable_cores() -> int:
    """Fewer than the machine has, where a scheduler or a container sets some aside for us."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_limits(threads: int) -> dict[str, str]:
    """For a child's environment: libraries size their pools before any code of ours runs."""
    return {f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


@contextmanager
def in_workers[Job, Done](
    work: Callable[[Job], Done], jobs: Sequence[Job], workers: int | None
) -> Iterator[Iterator[Done]]:
    """The results in order. One worker is this process; None means one a core, up to a few."""
    workers = min(workers or min(usable_cores(), MOST_WORKERS), len(jobs))
    if workers <= 1:
        yield map(work, jobs)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), initializer=_start)
    try:
        with _environment(thread_limits(max(1, usable_cores() // workers))):
            results = pool.map(work, jobs)
        yield results
    except BrokenProcessPool as error:
        raise OAHumanError("a worker died, perhaps for memory; go on with fewer workers") from error
    finally:
        pool.shutdown(cancel_futures=True)


def end_with_parent() -> None:
    """Call it in a worker, which would otherwise wait for ever after its parent is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    end_with_parent()


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
