"""What is measured, how it is timed, and how it is written down."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Row:
    name: str
    value: float
    unit: str = "s"
    baseline: str | None = None
    baseline_value: float | None = None
    most: float | None = None
    """The target's upper limit: of the ratio if there is a baseline, else of the value."""
    least: float | None = None
    stages: dict[str, float] = field(default_factory=dict)

    @property
    def ratio(self) -> float | None:
        return None if self.baseline_value is None else self.value / self.baseline_value

    @property
    def met(self) -> bool | None:
        figure = self.value if self.ratio is None else self.ratio
        if self.most is not None:
            return figure <= self.most
        return None if self.least is None else figure >= self.least

    def beside(self, baseline: "Row") -> "Row":
        return replace(self, baseline=baseline.name, baseline_value=baseline.value)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"ratio": self.ratio, "met": self.met}

    def lines(self) -> list[str]:
        line = f"{self.name}: {self.value:.3g} {self.unit}".rstrip()
        if self.ratio is not None:
            line += f", {_times(self.ratio)} {self.baseline} ({self.baseline_value:.3g} s)"
        if (limit := self.least if self.most is None else self.most) is not None:
            target = f"{limit:g}" if self.ratio is None else _times(limit).removesuffix(" than")
            line += f"; target {target}: {'met' if self.met else 'MISSED'}"
        stages = ", ".join(f"{name} {seconds:.2f}" for name, seconds in self.stages.items())
        return [line, f"    {stages}"] if stages else [line]


def _times(ratio: float) -> str:
    return f"{ratio:.3g}×" if ratio >= 0.5 else f"{1 / ratio:.3g}× faster than"


def in_turn(repeats: int, *measures: Callable[[], Row]) -> list[Row]:
    """The median of each. They take turns, so that a machine's drifting speed slows all alike."""
    runs = [[measure() for measure in measures] for _ in range(repeats)]
    return [_median(rows) for rows in zip(*runs, strict=True)]


def _median(rows: Sequence[Row]) -> Row:
    stages = {name: statistics.median(it.stages[name] for it in rows) for name in rows[0].stages}
    return replace(rows[0], value=statistics.median(it.value for it in rows), stages=stages)


def seconds(work: Callable[[], object], repeats: int = 1, warm_ups: int = 0) -> float:
    """The median, by the wall clock."""
    times = []
    for _ in range(warm_ups + repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[warm_ups:])
