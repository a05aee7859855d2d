"""The one training loop: any stage, on any number of processes and machines."""

import io
import os
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import broadcast

from oahuman.dataset.items import Split
from oahuman.errors import InputError
from oahuman.files import write_atomically
from oahuman.networks.hub import quick_dtype
from oahuman.networks.network import channels_last
from oahuman.pipeline.loading import best_device
from oahuman.processes import usable_cores
from oahuman.training.feed import CHUNK, Feed, Workers
from oahuman.training.log import History, write_history, write_pictures
from oahuman.training.optimiser import optimisers
from oahuman.training.task import Figures, Task

CHECKPOINT_VERSION = 2


@dataclass(frozen=True)
class Schedule:
    steps: int | None = None
    """A run of so many steps gives the same weights each time, however often it is resumed."""
    minutes: float | None = None
    """Or a run of so long, which takes samples as fast as they come."""
    batch_size: int | None = None
    """For each process; the stage's own if not given."""
    learning_rate: float | None = None
    """At its peak; the stage's own if not given, or less for fine-tuning."""
    reuse: float = 2.0
    """The most times that a sample is drawn, on average, for each of the task's `variety`."""
    buffer_bytes: float = 1e8
    validation_samples: int = 16
    mixed_precision: bool = False
    compiled: bool = False
    seed: int = 0
    checkpoint_seconds: float = 120.0
    workers: int | None = None
    """For each process; all the cores but one if not given."""


PRESETS = {
    "cpu": Schedule(
        steps=20_000,
        batch_size=4,
        buffer_bytes=2e9,
        mixed_precision=quick_dtype(torch.device("cpu")) == torch.bfloat16,
    ),
    "gpu": Schedule(
        minutes=30,
        reuse=8.0,
        buffer_bytes=1.6e10,
        validation_samples=192,
        mixed_precision=True,
        compiled=True,
    ),
}


def learning_rate_share(step: int, progress: float) -> float:
    """A short rise, a plateau, and a long straight fall."""
    return min(1.0, (step + 1) / 100) * min(1.0, 0.01 + (1 - progress) / 0.65)


def _read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        state = torch.load(io.BytesIO(path.read_bytes()), map_location="cpu")
    except (EOFError, RuntimeError, UnpicklingError, ValueError) as error:
        raise InputError(f"{path} is damaged; delete it to start again") from error
    if state["format_version"] > CHECKPOINT_VERSION:
        raise InputError(f"{path} was made by a later release of oahuman")
    return state


class Run:
    """Writes the stage's weights, checkpoint, curves and samples into `folder`, and resumes."""

    def __init__(
        self, stage: str, task: Task, prepared: Path, folder: Path, schedule: Schedule
    ) -> None:
        self.stage, self.task, self.prepared, self.folder = stage, task, prepared, folder
        self.schedule, self.batch_size = schedule, schedule.batch_size or task.batch_size
        self.accelerator = Accelerator(
            # Unless told so, processes on CPUs do not find each other, and each trains alone.
            cpu=best_device() == "cpu",
            mixed_precision="bf16" if schedule.mixed_precision else "no",
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        )
        self.model = self.accelerator.prepare(channels_last(task))
        rate = task.learning_rate
        if task.fine_tuning:
            # The noise of small batches would undo what a long run's end has settled.
            batch = self.batch_size * self.accelerator.num_processes
            rate *= min(1.0, batch / task.batch_size) ** 0.5 / 5
        self.optimisers = optimisers(task, schedule.learning_rate or rate)
        self.step, self.seconds, self.samples = 0, 0.0, 0
        self.history: History = []
        self.checkpoint = folder / f"{stage}.checkpoint"
        if self.checkpoint.exists():
            self._resume()
        elif (former := folder / f"{task.network.former_name}.checkpoint").exists():
            self._grow_from(former)

    @property
    def progress(self) -> float:
        if self.schedule.minutes is None:
            return self.step / (self.schedule.steps or 1)
        return self.seconds / (60 * self.schedule.minutes)

    def train(self, report: Callable[[float, dict[str, float]], None]) -> None:
        """`report` hears the progress after each step, with the latest figures."""
        torch.backends.cudnn.benchmark = self.schedule.minutes is not None
        torch.backends.cuda.matmul.allow_tf32 = self.schedule.mixed_precision
        accelerator, schedule = self.accelerator, self.schedule
        if schedule.compiled and accelerator.device.type == "cuda":
            for part in self.task.heavy_parts():
                part.compile(dynamic=False)
        cores = usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        seed = (schedule.seed, accelerator.process_index + 1)
        count = schedule.workers or max(1, cores - 1)
        with Workers(self.task, self.prepared, seed, count) as workers:
            held_out = schedule.validation_samples
            validation = Feed(workers, Split.VALIDATION, held_out, last=held_out)
            validation.fill(held_out)
            size = sum(part.nbytes for part in workers.example.values())
            capacity = max(2 * self.batch_size, int(schedule.buffer_bytes / size)) // CHUNK * CHUNK
            timed = schedule.minutes is not None
            first = self.samples if timed else max(0, self.samples - capacity)
            feed = Feed(workers, Split.TRAIN, capacity, first)
            while self.progress < 1:
                losses = self._train_until_checkpoint(feed, seed, report)
                self._record(losses, validation)
            workers.shutdown(cancel_futures=True)
        accelerator.end_training()

    def _train_until_checkpoint(
        self, feed: Feed, seed: tuple[int, int], report: Callable[[float, dict[str, float]], None]
    ) -> dict[str, float]:
        self.task.train()
        seen: dict[str, list[torch.Tensor]] = defaultdict(list)
        start, before = time.monotonic(), self.seconds
        while self.progress < 1:
            due = int(self.step * self.batch_size / self.schedule.reuse / self.task.variety)
            due = max(due, feed.first) + self.batch_size
            feed.fill(due, eager=self.schedule.minutes is not None)
            for name, loss in self._learn(feed, np.random.default_rng([*seed, self.step])).items():
                seen[name].append(loss.detach())
            self.step, self.samples = self.step + 1, feed.count
            self.seconds = before + self._agreed(time.monotonic() - start)
            if self.accelerator.is_main_process:
                report(min(self.progress, 1.0), self.history[-1] if self.history else {})
            if self.seconds - before >= self.schedule.checkpoint_seconds:
                break
        return {name: torch.stack(values).nanmean().item() for name, values in seen.items()}

    def _agreed(self, seconds: float) -> float:
        """All processes go by the first one's clock, so that they stop together."""
        if self.accelerator.num_processes == 1:
            return seconds
        return float(broadcast(torch.tensor(seconds, device=self.accelerator.device)))

    def _learn(self, feed: Feed, rng: np.random.Generator) -> Figures:
        torch.manual_seed(int(rng.integers(2**62)))
        self.task.progress = self.progress
        losses: Figures = self.model(feed.draw(self.batch_size, rng))
        self.accelerator.backward(torch.stack(list(losses.values())).sum())
        torch.nn.utils.clip_grad_norm_(self.task.parameters(), 1.0)
        # One bad sample must not end a run. To ask whether there was one would stall a GPU.
        for weight in self.task.parameters():
            if weight.grad is not None:
                weight.grad.nan_to_num_(0, 0, 0)
        for optimiser in self.optimisers:
            share = learning_rate_share(self.step, self.progress)
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * share
            optimiser.step()
        self.task.zero_grad()
        return losses

    @torch.no_grad()
    def _record(self, losses: dict[str, float], validation: Feed) -> None:
        if not self.accelerator.is_main_process:
            return
        self.task.eval()
        torch.manual_seed(0)
        rows = np.arange(self.schedule.validation_samples)
        batches = np.array_split(rows, -(-len(rows) // self.batch_size))
        with self.accelerator.autocast(), torch.compiler.set_stance("force_eager"):
            measures = [self.task.measures(validation.take(batch)) for batch in batches]
            pictures = self.task.pictures(validation.take(batches[0]))[:8]
        entry = {"step": self.step, "seconds": self.seconds, "samples": self.samples}
        entry |= {f"training/{name}": value for name, value in losses.items()}
        for name in measures[0]:
            entry[f"validation/{name}"] = float(np.mean([float(one[name]) for one in measures]))
        self.history.append(entry)
        self.task.network.save(self.folder)
        self._save()
        write_history(self.history, self.folder, self.stage)
        write_pictures(pictures, self.folder, self.stage)

    def _learned(self) -> dict[str, torch.Tensor]:
        state = self.task.state_dict()
        return {name: value for name, value in state.items() if not name.startswith("frozen")}

    def _save(self) -> None:
        contents = io.BytesIO()
        state = {
            "format_version": CHECKPOINT_VERSION,
            "schedule": asdict(self.schedule),
            "task": self._learned(),
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
            "clock": (self.step, self.seconds, self.samples),
            "history": self.history,
        }
        torch.save(state, contents)
        write_atomically(self.checkpoint, contents.getvalue())

    def _grow_from(self, checkpoint: Path) -> None:
        """A run of the smaller network that ours replaced: its weights go on, at a new step 0."""
        self.task.load_state_dict(_read_checkpoint(checkpoint)["task"], strict=False)

    def _resume(self) -> None:
        state = _read_checkpoint(self.checkpoint)
        for setting in ("seed", "batch_size", "reuse"):
            if state["schedule"][setting] != getattr(self.schedule, setting):
                raise InputError(
                    f"{self.folder} holds a run with another {setting.replace('_', ' ')}; "
                    "repeat its options to resume it, or choose another folder"
                )
        try:
            self.task.load_state_dict(self.task.state_dict() | state["task"])
        except RuntimeError as error:
            raise InputError(
                f"{self.folder} holds a run of another network; "
                "repeat its --weights to resume it, or choose another folder"
            ) from error
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            # Layers that the network has gained since come last, and start with no state.
            saved["param_groups"][0]["params"] = optimiser.state_dict()["param_groups"][0]["params"]
            optimiser.load_state_dict(saved)
        (self.step, self.seconds, self.samples), self.history = state["clock"], state["history"]
