"""Trains the diffusion renderer with L1 and LPIPS on its predicted picture (Eq. 13)."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import torch
from jaxtyping import Float
from torch import Tensor, nn

from oahuman.networks.blocks import Maps
from oahuman.networks.lpips_vgg import Perceptual
from oahuman.texture.renderer import (
    Condition,
    Pictures,
    Renderer,
    RendererConfig,
    diffused,
)
from oahuman.texture.sheet import BLOCK
from oahuman.training.task import Batch, Figures, Task
from oahuman.training.tasks import texture_samples

PIXEL_WEIGHT = 5.0
PERCEPTUAL_WEIGHT = 5.0
PERCEPTUAL_SHARE = 0.5
"""Of a batch: LPIPS costs several times what the renderer does."""
PURE_NOISE = 0.55
"""The share of samples at level 1, where sampling starts and the most is decided."""
UNALIGNED = 0.08
"""The share of samples without the consistency module, so that its ablation is a fair one."""
BACKDROP = 0.5
ATTENTION = 4
STRIP = 96
"""The rows of a sheet that one step on a CPU learns from."""


class TextureTask(Task):
    network: Renderer
    batch_size = 16
    learning_rate = 1.1e-3

    def __init__(self, prepared: Path, initial: Path | None) -> None:
        super().__init__(prepared, initial)
        before = Renderer.load(initial) if initial else None
        config = before.config if before else RendererConfig()
        self.network = Renderer(replace(config, every_level=True, attention=ATTENTION))
        if before:
            self.network.load_state_dict(before.state_dict(), strict=False)
        self.frozen_perceptual = Perceptual.load(prepared)
        self.sample = texture_samples.sample

    def heavy_parts(self) -> list[nn.Module]:
        return [self.frozen_perceptual]

    def losses(self, batch: Batch) -> Figures:
        batch = _mirrored(batch) if torch.rand(()) < 0.5 else batch
        batch = batch if batch["target"].is_cuda else strips(batch)
        given, target = Condition.of(batch), _target(batch)
        starting, aligning = torch.rand(2, len(target), device=target.device)
        lower = torch.sigmoid(1.2 * torch.randn_like(starting) - 0.6)
        level = torch.where((starting < PURE_NOISE) | ~batch["rendered"], 1.0, lower)
        noisy = diffused(target - given.fill, torch.randn_like(target), level)
        made = self.network(given, noisy, level, (aligning > UNALIGNED).float())
        # The bake takes what is known from the photo itself, so the rest matters more.
        judged = batch["weight"][:, None] / 255
        weight = judged * (1 - 0.5 * given.known)
        some = slice(max(1, int(PERCEPTUAL_SHARE * len(target))))
        wanted = torch.lerp(made.detach(), target, judged)
        perceptual = self._perceptual(made[some], wanted[some], given.covered[some])
        return {
            "pixels": PIXEL_WEIGHT * _mean_error(made, target, weight),
            "perceptual": PERCEPTUAL_WEIGHT * perceptual,
        }

    def measures(self, batch: Batch) -> Figures:
        given, target = Condition.of(batch), _target(batch)
        hidden = given.covered * (1 - given.known)
        results = {
            "fill": torch.lerp(given.fill, given.photo, given.known),
            "one step": self._sampled(given, 1),
            "four steps": self._sampled(given, 4),
            "unaligned": self._sampled(given, 1, aligned=False),
        }
        figures = {}
        for name, made in results.items():
            figures[f"{name}: hidden error"] = _mean_error(made, target, hidden)
            figures[f"{name}: perceptual"] = self._perceptual(made, target, given.covered)
        return figures

    def pictures(self, batch: Batch) -> Float[Tensor, "batch 3 h w"]:
        given = Condition.of(batch)
        panels = given.photo * given.known, given.fill, self._sampled(given, 4), _target(batch)
        return torch.cat([panel + BACKDROP * (1 - given.covered) for panel in panels], dim=3)

    def _sampled(self, given: Condition, steps: int, aligned: bool = True) -> Pictures:
        return self.network.sample(given, steps, torch.Generator().manual_seed(0), aligned)

    def _perceptual(self, made: Pictures, target: Pictures, covered: Maps) -> Float[Tensor, ""]:
        backdrop = BACKDROP * (1 - covered)
        return self.frozen_perceptual(made + backdrop, target + backdrop)


def _mirrored(batch: Batch) -> Batch:
    mirrored = {name: part.flip(2) if part.ndim > 2 else part for name, part in batch.items()}
    for name in ("normals", "canonical"):
        mirrored[name][..., 0] *= -1
    return mirrored


def strips(batch: Batch) -> Batch:
    """A level strip of each sheet, without the emptier half of its columns: a seventh of the work.

    It crosses all the views, so a back still has its front to learn from.
    """
    height, width = batch["labels"].shape[1:]
    rows = min(STRIP, height)
    cut = defaultdict(list)
    for index, labels in enumerate(batch["labels"]):
        top = BLOCK * int(torch.randint((height - rows) // BLOCK + 1, ()))
        filled = (labels[top : top + rows] > 0).view(rows, -1, BLOCK).sum(dim=(0, 2))
        blocks = filled.topk(len(filled) // 2).indices.sort().values
        for name, parts in batch.items():
            part = parts[index]
            if part.ndim > 1 and not name.startswith("reference"):
                step = width // part.shape[1]
                part = part[top // step : (top + rows) // step].unflatten(1, (len(filled), -1))
                part = part[:, blocks].flatten(1, 2)
            cut[name].append(part)
    return {name: torch.stack(parts) for name, parts in cut.items()}


def _target(batch: Batch) -> Pictures:
    return batch["target"].permute(0, 3, 1, 2) / 255


def _mean_error(made: Pictures, target: Pictures, weight: Maps) -> Float[Tensor, ""]:
    return ((made - target).abs() * weight).mean() / weight.mean().clamp(min=1e-6)
