"""Trains the geometry networks (Eq. 3–6 and 9).

The completion first learns alone, on unoccluded people. A running mean of it, which still sees them
unoccluded, then supervises its features under occlusion (FLSR). The refinement networks learn too.
"""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from oahuman.geometry import rays
from oahuman.geometry.inputs import SIZE
from oahuman.geometry.network import GeometryConfig, GeometryNetwork
from oahuman.networks.blocks import Maps
from oahuman.networks.lpips_vgg import Perceptual
from oahuman.training.task import Batch, Figures, Task
from oahuman.training.tasks.geometry_losses import GeometryBatch
from oahuman.training.tasks.geometry_samples import sample

SUPERVISOR_SHARE = 0.12
"""Of the run."""


class GeometryTask(Task):
    network: GeometryNetwork
    following = 0.005
    """The share of the way that the supervisor moves toward its pupil in a step."""

    def __init__(
        self,
        prepared: Path,
        initial: Path | None,
        config: GeometryConfig = GeometryConfig(),  # noqa: B008
        size: int = SIZE,
    ) -> None:
        super().__init__(prepared, initial)
        before = GeometryNetwork.load(initial) if initial else None
        self.network = GeometryNetwork(
            replace(before.config if before else config, reads_outfit=True)
        )
        if before:
            self.network.load_state_dict(before.state_dict(), strict=False)
        self.supervisor = deepcopy(self.network.completion).requires_grad_(False)
        self.supervising = nn.Buffer(torch.tensor(self.fine_tuning))
        self.frozen_perceptual = Perceptual.load(prepared)
        self.sample = partial(sample, size=size)

    def heavy_parts(self) -> list[nn.Module]:
        return [self.frozen_perceptual]

    def losses(self, batch: Batch) -> Figures:
        return self.learn(GeometryBatch(batch, vary=self.training))

    def learn(self, examples: GeometryBatch) -> Figures:
        if self.progress < SUPERVISOR_SHARE and not self.fine_tuning:
            coarse = self.network.completion(examples.unoccluded, examples.body.maps)
            return self.coarse_losses(examples, examples.body.mould(coarse.controls))
        if not self.supervising:
            self.supervisor.load_state_dict(self.network.completion.state_dict())
            self.supervising.fill_(True)
        shaped = self.network(examples.photo, examples.body)
        depth, slopes = examples.surface_errors(shaped.logits)
        return self.coarse_losses(examples, shaped.coarse_logits) | {
            "features": self.supervision(examples, shaped.coarse.features),
            "normals": 10 * examples.normal_error(shaped.normals),
            "normals_lpips": 4 * self.frozen_perceptual(*examples.patches(shaped.normals)),
            "refined_occupancy": examples.occupancy_loss(shaped.logits),
            "refined_depth": 0.3 * depth,
            "refined_normals": 5 * slopes,
        }

    def coarse_losses(self, examples: GeometryBatch, logits: rays.Volume) -> Figures:
        return {
            "coefficients": examples.coefficient_loss(logits),
            "occupancy": examples.occupancy_loss(logits),
        }

    def supervision(self, examples: GeometryBatch, features: list[Maps]) -> Float[Tensor, ""]:
        """It fades out, so that the last steps serve the shape alone."""
        with torch.no_grad():
            if self.following:
                ours: list[Tensor] = list(self.supervisor.parameters())
                theirs: list[Tensor] = list(self.network.completion.parameters())
                torch._foreach_lerp_(ours, theirs, self.following)
            outfit = self.network.read_outfit(examples.body.outfit)
            wanted = self.supervisor(examples.unoccluded, examples.body.maps, outfit).features
        return 0.5 * (1 - self.progress) ** 2 * examples.feature_loss(features, wanted)

    def measures(self, batch: Batch) -> Figures:
        examples = GeometryBatch(batch, vary=False)
        shaped = self.network(examples.photo, examples.body)
        unlearned = examples.body.mould(torch.zeros_like(shaped.coarse.controls))
        volumes = {"body": unlearned, "coarse": shaped.coarse_logits, "refined": shaped.logits}
        figures = {"normals": examples.normal_error(shaped.normals)}
        for name, logits in volumes.items():
            errors = examples.surface_errors(logits)
            figures[f"{name}_depth_cm"], figures[f"{name}_normals"] = errors
        return figures

    def pictures(self, batch: Batch) -> Float[Tensor, "batch 3 h w"]:
        examples = GeometryBatch(batch, vary=False)
        shaped = self.network(examples.photo, examples.body)
        surface = rays.sides(shaped.logits, examples.body.lens)
        coarse = functional.interpolate(
            torch.cat([surface.normals, surface.mask], 1), scale_factor=2
        )
        maps = torch.cat([coarse[:, :6], shaped.normals * coarse[:, 6:], examples.normals], dim=1)
        photo = (batch["picture"] * batch["visible"][..., None]).permute(0, 3, 1, 2) / 255
        return torch.cat([photo, *(maps / 2 + 0.5).split(3, dim=1)], dim=3)
