"""A batch of geometry samples, and how far a result is from its truth."""

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from oahuman.geometry import rays
from oahuman.geometry.inputs import BodyInput, body_input, mirrored, photo_input
from oahuman.networks.blocks import Maps
from oahuman.training.batch_random import BatchRandom
from oahuman.training.task import Batch
from oahuman.training.tasks.geometry_samples import mislabelled

LAYER_WEIGHTS = (0.05, 0.1, 0.2, 0.3, 0.35)
OCCLUDED_WEIGHT, VISIBLE_WEIGHT = 1.0, 0.3


class GeometryBatch:
    """A batch as the networks and the losses take it."""

    def __init__(self, batch: Batch, vary: bool) -> None:
        with torch.autocast(batch["lens"].device.type, enabled=False):
            self.batch = batch = mirrored(batch) if vary and torch.rand(()) < 0.5 else batch
            self.body: BodyInput = body_input(batch, batch["exact"])
            labels = mislabelled(batch["labels"])
            self.photo = photo_input(batch["picture"], batch["visible"], batch["in_frame"], labels)
            self.solid = rays.occupancy(batch["solid"] / 32767)
            self.sides = rays.outer_sides(batch["solid"] / 32767, batch["lens"])
            self.normals = batch["normals"].permute(0, 3, 1, 2) / 127
            self.silhouette = batch["silhouette"][:, None].float()
            self.visible = batch["visible"][:, None] * self.silhouette
            self.outlined = batch["outlined"].float()
            self.rendered = 1 - self.outlined.amax(dim=(1, 2))[:, None, None, None]
            self.rays = self.sides.mask.sum() + 1

    @property
    def unoccluded(self) -> Maps:
        labels = self.batch["labels"]
        with torch.autocast(labels.device.type, enabled=False):
            whole = self.batch["unoccluded"], self.batch["silhouette"]
            return photo_input(*whole, torch.ones_like(labels), labels)

    def occupancy_loss(self, logits: rays.Volume) -> Float[Tensor, ""]:
        """Cross-entropy, which only the steps near a surface add to."""
        errors = functional.binary_cross_entropy_with_logits(logits, self.solid, reduction="none")
        return 0.3 * self._per_ray(errors) + self._outline_loss(logits)

    def _outline_loss(self, logits: rays.Volume) -> Float[Tensor, ""]:
        """A photo tells only whether each ray meets the person."""
        hit = functional.avg_pool2d(self.silhouette, 2)[:, 0]
        errors = functional.binary_cross_entropy_with_logits(
            logits.max(dim=3).values, hit, self.outlined, reduction="sum"
        )
        return errors / (self.rays + (hit * self.outlined).sum())

    def _per_ray(self, errors: Float[Tensor, "batch h w n"]) -> Float[Tensor, ""]:
        return (errors.sum(dim=3, keepdim=True) * self.rendered).sum() / self.rays

    def coefficient_loss(self, logits: rays.Volume) -> Float[Tensor, ""]:
        """Eq. 3."""
        with torch.autocast(logits.device.type, enabled=False):
            return 15 * self._per_ray(rays.coefficients(logits.sigmoid() - self.solid).square())

    def feature_loss(self, features: list[Maps], supervised: list[Maps]) -> Float[Tensor, ""]:
        """Eq. 4–6, with each layer's error as a share of that layer's energy."""
        weights = OCCLUDED_WEIGHT * (self.silhouette - self.visible) + VISIBLE_WEIGHT * self.visible
        total = weights.new_zeros(())
        for layer_weight, own, wanted in zip(LAYER_WEIGHTS, features, supervised, strict=True):
            weights = functional.avg_pool2d(weights, 2)
            error, energy = (
                (torch.linalg.vector_norm(f, dim=1, dtype=torch.float32).square() * weights[:, 0])
                for f in (own - wanted, wanted)
            )
            total = total + layer_weight * error.sum() / (energy.sum() + 1e-6)
        return total

    def surface_errors(self, logits: rays.Volume) -> tuple[Tensor, Tensor]:
        """The front's and the back's mean error in centimetres, and that of their normals."""
        lens = self.body.lens
        made = rays.sides(logits, lens)
        both = made.mask * self.sides.mask
        metres = (made.z - self.sides.z).abs() * (lens[:, 3] - lens[:, 2])[:, None, None, None] / 2
        normals = (made.normals - functional.avg_pool2d(self.normals, 2)).abs()
        return 100 * _mean(metres.clamp(max=0.05), both), _mean(normals, both)

    def normal_error(self, normals: Maps) -> Float[Tensor, ""]:
        return _mean((normals - self.normals).abs(), self.silhouette * self.rendered)

    def patches(self, normals: Tensor) -> tuple[Tensor, Tensor]:
        """Squares of made and true normals, as colours, about a random point of each person."""
        side, random = normals.shape[2] // 4, BatchRandom(normals)
        mask = self.sides.mask[:, 0]
        chosen = (mask * random.between(0, 1, *mask.shape[1:])).flatten(1).argmax(dim=1)
        steps = torch.arange(side, device=normals.device) - side // 2
        rows, columns = (
            (2 * middle).clamp(side // 2, length - side // 2)[:, None] + steps
            for middle, length in zip(
                (chosen // mask.shape[2], chosen % mask.shape[2]), normals.shape[2:], strict=True
            )
        )
        where = torch.arange(len(mask), device=mask.device)[:, None, None], rows[..., None]
        made, truth = (
            maps.permute(0, 2, 3, 1)[(*where, columns[:, None])].permute(0, 3, 1, 2) / 2 + 0.5
            for maps in (normals * self.silhouette * self.rendered, self.normals)
        )
        return torch.cat(made.chunk(2, dim=1)), torch.cat(truth.chunk(2, dim=1))


def _mean(errors: Maps, mask: Maps) -> Float[Tensor, ""]:
    return (errors.mean(dim=1, keepdim=True) * mask).sum() / (mask.sum() + 1)
