"""Times the stages, and says which one is running."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

Progress = Callable[[str, float], object]
"""Hears the name of each stage as it starts, and the share of the work that is done."""

STARTS = {"perception": 0, "body": 0.23, "outfit": 0.33, "geometry": 0.35, "surface": 0.45}
STARTS |= {"texture": 0.72, "export": 0.95}
"""About how far through a reconstruction each stage starts."""


@dataclass
class Stopwatch:
    progress: Progress | None = None
    seconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        if self.progress is not None:
            self.progress(stage, STARTS[stage])
        start = time.perf_counter()
        yield
        self.seconds[stage] = round(self.seconds.get(stage, 0) + time.perf_counter() - start, 3)


def part_of(progress: Progress | None, index: int, count: int) -> Progress | None:
    """The progress of one of `count` equal jobs."""
    return progress and (lambda stage, done: progress(stage, (index + done) / count))
