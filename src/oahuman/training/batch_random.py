"""Random numbers on a device, one row for each sample of a batch."""

import torch
from jaxtyping import Bool
from torch import Tensor


class BatchRandom:
    def __init__(self, like: Tensor) -> None:
        self.rows, self.device = len(like), like.device

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(self.rows, *shape, device=self.device)

    def between(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(self.rows, *shape, device=self.device).uniform_(low, high)

    def chance(self, share: float, *shape: int) -> Bool[Tensor, "batch ..."]:
        return self.between(0, 1, *shape) < share
