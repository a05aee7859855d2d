"""Trains the parser: the labels of what shows, and the kinds and colours of what does not."""

from dataclasses import replace
from pathlib import Path

import torch
from jaxtyping import Bool, Float
from matplotlib import colormaps
from torch import Tensor
from torch.nn import functional

from oahuman.networks.backbone import PATCH, Backbone
from oahuman.networks.blocks import Maps
from oahuman.perception.parsing import as_inputs
from oahuman.perception.parsing_network import (
    CLASSES,
    DEPTHS,
    GRID,
    ParsingConfig,
    ParsingNetwork,
    Prediction,
)
from oahuman.records import CARRIED, CLOTH, Label
from oahuman.training.task import Batch, Figures, Task
from oahuman.training.tasks.parsing_samples import UNKNOWN, sample

GARMENT_LAYERS = 2
COLOUR_SCALE = 0.05
"""Of the Laplace distribution about each choice of colour, from 0 to 1."""
_STRIP = 4
"""The rows of patches that the pixel layers learn from in one step."""


def painted(labels: Tensor) -> Maps:
    colours = torch.tensor([(0, 0, 0), *colormaps["Paired"](range(CLASSES - 1))[:, :3].tolist()])
    return colours.to(labels.device)[labels].permute(0, 3, 1, 2)


class ParsingTask(Task):
    network: ParsingNetwork
    batch_size, learning_rate, variety = 128, 2e-3, 4

    def __init__(self, prepared: Path, initial: Path | None) -> None:
        super().__init__(prepared, initial)
        before = ParsingNetwork.load(initial) if initial else None
        config = before.config if before else ParsingConfig()
        layers = config.garment_layers or GARMENT_LAYERS
        self.network = ParsingNetwork(replace(config, garment_layers=layers))
        if before:
            self.network.load_state_dict(before.state_dict(), strict=False)
            self.fine_tuning = config.garment_layers > 0
        self.frozen_backbone = Backbone.for_training(prepared)
        self.sample = sample

    def keep(self, batch: Batch) -> Batch:
        picture = as_inputs(batch["layers"])[0]
        return batch | {"features": self.frozen_backbone.tokens(picture, DEPTHS)}

    def predict(self, batch: Batch, rows: slice = slice(None)) -> tuple[Prediction, Maps, Maps]:
        """Also which classes each pixel may be, and the mask, both of the logits' full size."""
        picture, mask = as_inputs(batch["layers"])
        # Whole features are dropped, so that no few of them decide: real photos are few.
        features = functional.dropout1d(batch["features"].float().mT, 0.2, self.training).mT
        bits = 1 << torch.arange(CLASSES, dtype=torch.int16, device=mask.device)[:, None, None]
        allowed = batch["allowed"][:, None] & bits > 0
        return self.network(features, picture, mask, rows), allowed, mask[..., ::2, ::2]

    def losses(self, batch: Batch) -> Figures:
        top = int(torch.randint(-1, GRID[1] - _STRIP + 2, ()).clamp(0, GRID[1] - _STRIP))
        rows = slice(top * PATCH // 2, (top + _STRIP) * PATCH // 2)
        made, allowed, mask = self.predict(batch, slice(top, top + _STRIP))
        # Most of a window is plain background.
        weights = 0.25 + 0.75 * torch.maximum(mask[:, 0], ~allowed[:, 0])
        fine = _set_nll(made.logits, allowed[:, :, rows]) * weights[:, rows]
        size = 2 * GRID[1], 2 * GRID[0]
        small = functional.interpolate(allowed.byte(), size, mode="nearest-exact").bool()
        weights = functional.adaptive_avg_pool2d(weights, size)
        return {
            "pixels": 3 * fine.mean(),
            "patches": 3 * (_set_nll(made.coarse_logits, small) * weights).mean(),
            **{name: 0.12 * it for name, it in _outfit_losses(made, allowed, batch).items()},
        }

    def measures(self, batch: Batch) -> Figures:
        """The first three are shares of the mask. Without the network, all strays are kept."""
        made, allowed, mask = self.predict(batch)
        own = made.logits.softmax(dim=1)[:, 1:CARRIED].sum(dim=1) > 0.5
        person, stray = (
            ~allowed[:, Label.NONE] & ~allowed[:, CARRIED],
            ~allowed[:, 1:CARRIED].any(1),
        )
        best = made.logits[:, 1:CARRIED].argmax(dim=1, keepdim=True) + 1
        shares, known = mask[:, 0] / (mask.sum() + 1), batch["legwear"] != UNKNOWN
        wrong = (made.legwear_logits.argmax(dim=1) > 0) != (batch["legwear"] > 0)
        return {
            "all_strays": (shares * stray).sum(),
            "strays_kept": (shares * stray * own).sum(),
            "person_dropped": (shares * person * ~own).sum(),
            "wrong_labels": (person & ~allowed.gather(1, best)[:, 0]).sum() / (person.sum() + 1),
            "wrong_legwear": (wrong & known).sum() / known.sum().clamp(min=1),
            **_outfit_losses(made, allowed, batch),
        }

    def pictures(self, batch: Batch) -> Float[Tensor, "batch 3 h w"]:
        made, allowed, _ = self.predict(batch)
        picture = functional.avg_pool2d(as_inputs(batch["layers"])[0], 2)
        truth = made.logits.masked_fill(~allowed, -torch.inf)
        return torch.cat([picture, *(painted(it.argmax(1)) for it in (made.logits, truth))], dim=3)


def _set_nll(logits: Maps, allowed: Bool[Tensor, "batch classes h w"]) -> Tensor:
    """The negative log-likelihood of being any of the allowed classes."""
    return -((logits.softmax(dim=1) * allowed).sum(dim=1) + 1e-7).log()


def _outfit_losses(made: Prediction, allowed: Maps, batch: Batch) -> Figures:
    legwear = functional.cross_entropy(
        made.legwear_logits, batch["legwear"], ignore_index=UNKNOWN, reduction="sum"
    )
    cloth = list(CLOTH)
    regions = functional.avg_pool2d(allowed[:, cloth].float(), PATCH // 2).flatten(2)
    pooled = functional.normalize(regions, 1, 2) @ made.pattern_logits.flatten(2).mT
    truth = batch["patterns"][:, cloth].masked_fill(regions.sum(dim=2) < 4, UNKNOWN)
    patterns = functional.cross_entropy(pooled.mT, truth, ignore_index=UNKNOWN, reduction="sum")
    gaps = (made.colours - batch["colours"][:, :, None]).abs().sum(dim=3) / COLOUR_SCALE
    colours = -(made.colour_logits.log_softmax(dim=2) - gaps).logsumexp(dim=2)
    colours = (colours * (batch["colours"][..., 0] != UNKNOWN)).sum()
    parts = {"legwear": legwear / 2, "patterns": patterns, "colours": colours / 3}
    return {name: total / len(allowed) for name, total in parts.items()}
