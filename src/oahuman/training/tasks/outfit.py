"""Trains the network that completes the labels over the body.

Real photos teach it where garments end behind a cover. Renders teach it backs.
"""

from pathlib import Path

import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn import functional

from oahuman.outfit.network import FORBIDDEN, GUESSED, LabelMaps, OutfitConfig, OutfitNetwork
from oahuman.records import LEGWEAR
from oahuman.training.batch_random import BatchRandom
from oahuman.training.task import Batch, Figures, Task
from oahuman.training.tasks.outfit_samples import sample
from oahuman.training.tasks.parsing import painted
from oahuman.wear.bodymap import (
    SHOULDER,
)


class OutfitTask(Task):
    network: OutfitNetwork
    batch_size, learning_rate, variety = 128, 3e-3, 4

    def __init__(self, prepared: Path, initial: Path | None) -> None:
        super().__init__(prepared, initial)
        self.network = OutfitNetwork.load(initial) if initial else OutfitNetwork(OutfitConfig())
        self.sample = sample

    def predict(self, batch: Batch) -> tuple[LabelMaps, LabelMaps, LabelMaps]:
        """The logits, the truth as far as the outfit allows it, and the votes that were left."""
        votes = batch["votes"] / 255 * ~_covered(batch["places"])
        worn = votes.sum(dim=(2, 3)) > 10
        worn[:, list(GUESSED)] = True
        legwear = torch.tensor(LEGWEAR, device=worn.device)[batch["legwear"]]
        worn[:, list(LEGWEAR)] = False
        worn.scatter_(1, legwear[:, None], True)
        logits = self.network(votes, batch["legwear"], worn)
        return logits, batch["truth"] / 255 * (logits > FORBIDDEN / 2), votes

    def losses(self, batch: Batch) -> Figures:
        logits, truth, _ = self.predict(batch)
        return {"labels": 4 * functional.cross_entropy(logits, truth)}

    def measures(self, batch: Batch) -> Figures:
        logits, truth, votes = self.predict(batch)
        hidden = truth * (votes.sum(dim=1, keepdim=True) < 0.1)
        right = hidden.gather(1, logits.argmax(dim=1, keepdim=True)).sum()
        wrong = truth.sum(dim=1) - truth.gather(1, logits.argmax(dim=1, keepdim=True))[:, 0]
        return {
            "hidden_wrong": 1 - right / hidden.sum(),
            "all_wrong": wrong.sum() / truth.sum(),
            "arms_wrong": wrong[:, SHOULDER:].sum() / truth[:, :, SHOULDER:].sum(),
        }

    def pictures(self, batch: Batch) -> Float[Tensor, "batch 3 h w"]:
        logits, truth, votes = self.predict(batch)
        maps = torch.cat([painted(it.argmax(dim=1)) for it in (votes, logits, truth)], dim=3)
        return maps.flip(2).repeat_interleave(3, dim=3)


def _covered(places: Float[Tensor, "batch 2 rows columns"]) -> Bool[Tensor, "batch 1 rows columns"]:
    """The cells behind a wall or a disc; `places` are in heights of the picture."""
    random, (x, y) = BatchRandom(places), places.float().split(1, dim=1)

    def between(low: float, high: float) -> Float[Tensor, "batch 1 1 1"]:
        return random.between(low, high, 1, 1, 1)

    middle = x.amax(dim=(2, 3), keepdim=True) * between(0.3, 0.9)
    disc = torch.hypot(x - middle, y - between(0.1, 0.85)) < between(0.05, 0.22)
    wall = (y > between(0.2, 0.85)) & random.chance(0.45, 1, 1, 1)
    above = (y < between(0.1, 0.4)) & random.chance(0.04, 1, 1, 1)
    return wall | above | disc & random.chance(0.4, 1, 1, 1)
