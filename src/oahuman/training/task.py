"""What the training loop needs to know of a stage."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

import numpy as np
from jaxtyping import Float
from torch import Tensor, nn

from oahuman.dataset.rendering.scenes import Assets
from oahuman.networks import Network

Sample = dict[str, np.ndarray]
Sampler = Callable[[Assets, np.random.Generator], Sample]
Batch = dict[str, Tensor]
Figures = dict[str, Float[Tensor, ""]]


class Task(nn.Module, ABC):
    """Holds the network in training, and any others that its losses use.

    Checkpoints leave out the attributes whose names start with `frozen`.
    """

    network: Network
    """What is saved."""
    sample: Sampler
    """Runs in worker processes, so it is a plain function or a partial; shapes must not vary."""
    batch_size: int = 16
    """On a GPU."""
    learning_rate: float = 1.1e-3
    variety: int = 1
    """How many different lessons it makes of one sample."""
    progress: float = 0.0
    """From 0 to 1 over the run; the loop sets it."""

    def __init__(self, prepared: Path, initial: Path | None) -> None:
        """`initial` is a folder of weights to go on from."""
        super().__init__()
        self.fine_tuning = initial is not None

    def heavy_parts(self) -> list[nn.Module]:
        """Those that a long run on a GPU compiles."""
        return []

    def keep(self, batch: Batch) -> Batch:
        """New samples, as they are stored for drawing: the place to cache frozen features."""
        return batch

    @abstractmethod
    def losses(self, batch: Batch) -> Figures:
        """Their sum is minimised. Draw random numbers from torch's global generator."""

    def measures(self, batch: Batch) -> Figures:
        """Figures on validation samples, where lower is better."""
        return self.losses(batch)

    @abstractmethod
    def pictures(self, batch: Batch) -> Float[Tensor, "batch 3 h w"]:
        """Inputs, results and truth side by side, from 0 to 1."""

    def forward(self, batch: Batch) -> Figures:
        return self.losses(batch)
