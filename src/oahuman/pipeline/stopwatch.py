"""Times the stages, and says which one is running."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

Progress = Callable[[str, float], object]
"""Hears the name of each stage as it starts, and the share of the work that is done."""

COSTS = {
    "perception": (0.23, 0.0),
    "body": (0.1, 0.0),
    "matching": (0.0, 0.33),
    "outfit": (0.02, 0.01),
    "geometry": (0.1, 0.1),
    "surface": (0.27, 0.04),
    "texture": (0.23, 0.07),
    "export": (0.05, 0.0),
}
"""About how long each stage takes for the first photo, and for each further one."""


@dataclass
class Stopwatch:
    progress: Progress | None = None
    further: int = 0
    """How many photos there are besides the first."""
    seconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        self.announce(stage)
        start = time.perf_counter()
        yield
        self.seconds[stage] = round(time.perf_counter() - start, 3)

    def announce(self, stage: str, done: float = 0.0) -> None:
        """`done` is a share of this stage."""
        if self.progress is not None:
            costs = [first + self.further * each for first, each in COSTS.values()]
            index = list(COSTS).index(stage)
            self.progress(stage, (sum(costs[:index]) + done * costs[index]) / sum(costs))


def part_of(progress: Progress | None, index: int, count: int) -> Progress | None:
    """The progress of one of `count` equal jobs."""
    return progress and (lambda stage, done: progress(stage, (index + done) / count))
