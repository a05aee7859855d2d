"""The rows of the table: the geometry task with parts left out or put in."""

from pathlib import Path

import torch
from torch.nn import functional

from oahuman.geometry import rays
from oahuman.geometry.completion import Coarse, Completion
from oahuman.geometry.network import GeometryConfig
from oahuman.geometry.refinement import CONTEXT, Normals
from oahuman.networks.blocks import beside, convolution, zeroed
from oahuman.training.task import Figures
from oahuman.training.tasks.geometry import GeometryTask
from oahuman.training.tasks.geometry_losses import GeometryBatch

NARROW = GeometryConfig((16, 32, 32, 64, 64), (16, 32, 32), (16, 32, 32))
_OUTLINE = slice(16, 21)
"""The photo's channels that say only what is visible and what is out of frame."""


class Full(GeometryTask):
    """VGCC, FLSR and DVNR with the losses of `oahuman train geometry`."""

    extra_inputs = 0
    following = 0.0  # frozen, as the paper's is

    def __init__(
        self, prepared: Path, start: Completion | None = None, supervisor: Completion | None = None
    ) -> None:
        """`start` is the supervisor early in its run, so that their channels correspond."""
        super().__init__(prepared, None, NARROW)
        self.fine_tuning = True  # skips the task's own unoccluded phase
        self.supervising.fill_(True)
        if start is not None and supervisor is not None:
            self.network.completion.load_state_dict(start.state_dict())
            self.supervisor.load_state_dict(supervisor.state_dict())
        self.network.read_outfit.requires_grad_(False)
        if self.extra_inputs:
            _widen(self.network.completion, self.extra_inputs)

    def logits(self, examples: GeometryBatch) -> rays.Volume:
        return self.network(examples.photo, examples.body).logits


class WithoutFlsr(Full):
    def complete(self, examples: GeometryBatch) -> Coarse:
        return self.network.completion(examples.photo, examples.body.maps)

    def logits(self, examples: GeometryBatch) -> rays.Volume:
        return examples.body.mould(self.complete(examples).controls)

    def learn(self, examples: GeometryBatch) -> Figures:
        return self.coarse_losses(examples, self.logits(examples))


class Supervisor(WithoutFlsr):
    def complete(self, examples: GeometryBatch) -> Coarse:
        return self.network.completion(examples.unoccluded, examples.body.maps)


class Vgcc(WithoutFlsr):
    def learn(self, examples: GeometryBatch) -> Figures:
        coarse = self.complete(examples)
        losses = self.coarse_losses(examples, examples.body.mould(coarse.controls))
        return losses | {"features": self.supervision(examples, coarse.features)}


class NormalCompletion(Full):
    """Normals from the photo alone, then fused with the body.

    The paper does not say how it fuses them. Here the completion network does, seeing the normals
    and the visible outline in place of the photo.
    """

    extra_inputs = 4 * 6

    def normals(self, examples: GeometryBatch) -> Normals:
        blank = torch.zeros_like(examples.photo[:, :1])
        facing = beside(blank, [0.0, 0, 1, 0, 0, -1])[:, None, None]
        flat = rays.Sides(blank, blank.repeat(1, 2, 1, 1), blank + facing)
        context, sides = blank.repeat(1, CONTEXT, 1, 1), (self.network.front, self.network.back)
        return torch.cat([side(examples.photo, context, flat) for side in sides], dim=1)

    def fused(self, examples: GeometryBatch, normals: Normals) -> rays.Volume:
        outline = torch.zeros_like(examples.photo)
        outline[:, _OUTLINE] = examples.photo[:, _OUTLINE]
        maps = torch.cat(
            [examples.body.maps, functional.pixel_unshuffle(normals.detach(), 2)], dim=1
        )
        return examples.body.mould(self.network.completion(outline, maps).controls)

    def logits(self, examples: GeometryBatch) -> rays.Volume:
        return self.fused(examples, self.normals(examples))

    def learn(self, examples: GeometryBatch) -> Figures:
        normals = self.normals(examples)
        logits = self.fused(examples, normals)
        depth, slopes = examples.surface_errors(logits)
        return self.coarse_losses(examples, logits) | {
            "normals": 10 * examples.normal_error(normals),
            "normals_lpips": 4 * self.frozen_perceptual(*examples.patches(normals)),
            "refined_depth": 0.3 * depth,
            "refined_normals": 5 * slopes,
        }


@torch.no_grad()
def _widen(completion: Completion, more: int) -> None:
    """Further input channels, which at first change nothing."""
    old = completion.unet.stem
    new = zeroed(convolution(old.in_channels + more, old.out_channels))
    new.weight[:, : old.in_channels], new.bias = old.weight, old.bias
    completion.unet.stem = new


VARIANTS: dict[str, type[Full]] = {
    "VGCC without FLSR": WithoutFlsr,
    "VGCC": Vgcc,
    "2D normal completion": NormalCompletion,
    "full": Full,
}
