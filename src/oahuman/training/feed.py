"""Samples made by worker processes, and kept on the device to be drawn more than once.

Sample i depends on the seed and i alone, so a resumed run sees what an unbroken one does.
"""

import multiprocessing
from collections import deque
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from oahuman.dataset.items import Split
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.store import PreparedSet
from oahuman.mesh import threads
from oahuman.processes import end_with_parent
from oahuman.training.task import Batch, Sample, Sampler, Task

CHUNK = 4
"""Samples made in one job."""


class Maker:
    """Makes samples into memory that all processes share."""

    def __init__(self, sampler: Sampler, prepared: Path, seed: tuple[int, ...], slots: int) -> None:
        self.sampler, self.seed, self.slots = sampler, seed, slots
        self.prepared = PreparedSet.open(prepared)
        self.assets: dict[Split, Assets] = {}
        self.example = {name: np.asarray(part) for name, part in self.make(Split.TRAIN, 0).items()}
        self.memory = {
            name: multiprocessing.RawArray("b", slots * CHUNK * part.nbytes)
            for name, part in self.example.items()
        }

    def make(self, split: Split, index: int) -> Sample:
        if split not in self.assets:
            self.assets[split] = Assets(self.prepared, split)
        seed = self.seed if split == Split.TRAIN else ()
        return self.sampler(self.assets[split], np.random.default_rng([*seed, index]))

    def slot(self, chunk: int) -> Sample:
        return {
            name: np.frombuffer(self.memory[name], part.dtype).reshape(-1, CHUNK, *part.shape)[
                chunk % self.slots
            ]
            for name, part in self.example.items()
        }


_maker: Maker


def _start_worker(maker: Maker) -> None:
    global _maker
    _maker = maker
    threads.limit(1)
    threadpool_limits(1, "blas")
    torch.set_num_threads(1)
    end_with_parent()


def _fill(split: Split, chunk: int) -> None:
    slot = _maker.slot(chunk)
    for row in range(CHUNK):
        for name, part in _maker.make(split, chunk * CHUNK + row).items():
            slot[name][row] = part


class Feed:
    """Keeps the latest `capacity` samples of a split, from `first` on."""

    def __init__(
        self, pool: "Workers", split: Split, capacity: int, first: int = 0, last: float = np.inf
    ) -> None:
        self.pool, self.split, self.last = pool, split, last / CHUNK
        self.capacity = -(-capacity // CHUNK) * CHUNK
        self.first = self.count = first // CHUNK * CHUNK
        self.jobs: deque[Future[None]] = deque()
        self.kept = {
            name: part.new_empty(self.capacity, *part.shape[1:])
            for name, part in pool.example.items()
        }

    def fill(self, count: int, eager: bool = False) -> None:
        """Waits until `count` samples have been made; `eager` also takes any more that are done."""
        self._order()
        for_free = len(self.jobs) if eager else 0
        while self.count < count or (for_free > 0 and self.jobs[0].done()):
            self.jobs.popleft().result()
            start = self.count % self.capacity
            for name, parts in self.pool.kept(self.pool.maker.slot(self.count // CHUNK)).items():
                self.kept[name][start : start + CHUNK] = parts
            self.count += CHUNK
            for_free -= 1
            self._order()

    def _order(self) -> None:
        done = self.count // CHUNK
        while len(self.jobs) < self.pool.maker.slots and done + len(self.jobs) < self.last:
            self.jobs.append(self.pool.submit(_fill, self.split, done + len(self.jobs)))

    def take(self, indices: np.ndarray) -> Batch:
        rows = _sent(indices % self.capacity, self.pool.device)
        return {name: parts[rows] for name, parts in self.kept.items()}

    def draw(self, size: int, rng: np.random.Generator) -> Batch:
        oldest = max(self.first, self.count - self.capacity)
        return self.take(oldest + rng.choice(self.count - oldest, size, replace=False))


class Workers(ProcessPoolExecutor):
    """Serves one `Feed` at a time."""

    def __init__(self, task: Task, prepared: Path, seed: tuple[int, ...], count: int) -> None:
        self.task, self.device = task, task.network.device
        self.maker = Maker(task.sample, prepared, seed, slots=8 * count)
        self.example = self.kept({name: part[None] for name, part in self.maker.example.items()})
        super().__init__(count, initializer=_start_worker, initargs=(self.maker,))

    @torch.no_grad()
    def kept(self, samples: Sample) -> Batch:
        return self.task.keep({name: _sent(parts, self.device) for name, parts in samples.items()})


def _sent(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """From pinned memory, a copy does not wait for the GPU's work."""
    tensor, cuda = torch.from_numpy(np.ascontiguousarray(array)), device.type == "cuda"
    return (tensor.pin_memory() if cuda else tensor).to(device, non_blocking=cuda)
