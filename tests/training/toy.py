"""A task that takes no time. As a script: toy.py PREPARED FOLDER [the step at which to die]."""

import os
import signal
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from oahuman.networks import Network
from oahuman.training.loop import Run, Schedule
from oahuman.training.task import Task

# The buffer is small enough to wrap round, as it does in long runs.
SCHEDULE = Schedule(
    steps=12, batch_size=6, buffer_bytes=16 * 64, validation_samples=6, workers=1, seed=5
)


@dataclass(frozen=True)
class ToyConfig:
    width: int = 16


class ToyNetwork(Network):
    name, Config = "toy", ToyConfig

    def __init__(self, config):
        super().__init__(config)
        self.hidden, self.head = nn.Linear(16, config.width), nn.Linear(config.width, 1)


def sample(assets, rng):
    return {"numbers": rng.standard_normal(16, np.float32)}


class ToyTask(Task):
    learning_rate = 0.1

    def __init__(self, prepared):
        super().__init__(prepared, None)
        torch.manual_seed(0)
        self.network, self.sample, self.drawn = ToyNetwork(ToyConfig()), sample, []

    def losses(self, batch):
        numbers = batch["numbers"]
        if self.training:
            self.drawn.append(numbers)
        made = self.network.head(self.network.hidden(numbers + 0.1 * torch.randn_like(numbers)))
        return {"error": (made[:, 0] - numbers[:, 0]).square().mean()}

    def pictures(self, batch):
        return batch["numbers"].view(-1, 1, 4, 4).expand(-1, 3, -1, -1)


def toy_run(prepared, folder, **changes):
    return Run("toy", ToyTask(prepared), prepared, folder, replace(SCHEDULE, **changes))


def main(prepared, folder, last_step=None):
    run = toy_run(Path(prepared), Path(folder), checkpoint_seconds=0 if last_step else 600)

    def report(progress, figures):
        if str(run.step) == last_step:
            os.kill(os.getpid(), signal.SIGKILL)

    run.train(report)
    ending = run.task.state_dict(), torch.cat(run.task.drawn)
    torch.save(ending, Path(folder).with_name(f"process-{run.accelerator.process_index}.pt"))


if __name__ == "__main__":
    main(*sys.argv[1:])
