"""Reconstructs two photos at a time on a CPU.

A third of a reconstruction runs on one core, and leaves the others to a second photo. Threads share
the models, so that photo costs only its own working memory.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack


class Lanes(ExitStack):
    """One lane, which is the caller's own thread, until it is widened."""

    def __init__(self) -> None:
        super().__init__()
        self.count = 1
        self._pool: ThreadPoolExecutor | None = None
        self._abandoned = False

    def widen(self) -> None:
        """To two lanes with half of torch's threads each, if it has two."""
        import torch

        threads = torch.get_num_threads()
        if threads > 1:
            self.callback(torch.set_num_threads, threads)
            torch.set_num_threads(threads // 2)
            self.count, self._pool = 2, self.enter_context(ThreadPoolExecutor(2))
            self.callback(setattr, self, "_abandoned", True)

    def start[T, *Given](self, work: Callable[[*Given], T], *given: *Given) -> Future[T]:
        return self._pool.submit(work, *given) if self._pool else finished(work(*given))

    def check(self) -> None:
        """Ends a lane's work once nobody waits for it. Ctrl+C itself reaches the caller alone."""
        if self._abandoned:
            raise KeyboardInterrupt


def finished[T](result: T) -> Future[T]:
    future: Future[T] = Future()
    future.set_result(result)
    return future
