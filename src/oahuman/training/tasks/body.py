"""Trains the body estimator: points, turns and maps, each with an honest spread."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from oahuman.body.network import CROP, BodyConfig, BodyInputs, BodyNetwork, Prediction
from oahuman.mannequin import LIMBS, Mannequin
from oahuman.networks.backbone import Backbone
from oahuman.training.task import Batch, Figures, Task
from oahuman.training.tasks.body_photos import UNLABELLED
from oahuman.training.tasks.body_samples import Truth, sample, varied

ADAPTED_BLOCKS = 8
PHOTOS_IN_SPACE = 0.25
"""The weight of a photo's depths and turns, which its fit knows less well than its places."""
MAPPED = 1 / 8
"""On a CPU, the share of a batch that the maps learn from. They cost more than all the rest."""
LABEL_COLOURS = [[0, 0, 0], [0.5, 0.3, 0], [1, 0.8, 0.6], [1, 0, 0], [0, 0.3, 1], [0, 0.8, 0]]


class BodyTask(Task):
    network: BodyNetwork
    batch_size, learning_rate = 128, 1.5e-3

    def __init__(self, prepared: Path, initial: Path | None) -> None:
        super().__init__(prepared, initial)
        before = BodyNetwork.load(initial) if initial else None
        config = before.config if before else BodyConfig()
        blocks = config.adapted_blocks or ADAPTED_BLOCKS
        self.network = BodyNetwork(replace(config, adapted_blocks=blocks))
        if before:
            self.network.load_state_dict(before.state_dict(), strict=False)
        self.frozen_backbone = Backbone.for_training(prepared)
        self.sample = sample
        mannequin = Mannequin.load()
        sizes = np.linalg.norm(mannequin.shape_basis, axis=2).mean(axis=1)
        self.shape_weights = nn.Buffer(torch.tensor(sizes / sizes.sum()))
        self.bones = nn.Buffer(torch.tensor(_bones_above_each_joint(), dtype=torch.float32))

    def heavy_parts(self) -> list[nn.Module]:
        layers = self.network.picture_layers[:-1]
        return [*self.frozen_backbone.blocks, *layers, self.network.pixel_layers]

    def keep(self, batch: Batch) -> Batch:
        """On a CPU the backbone is most of the cost, so its features are cached, unvaried.

        The adapters then stay as they are.
        """
        if batch["up"].is_cuda:
            return batch
        seen, _ = varied(batch, 0.0)
        adapters = self.network.learned_adapters()
        features = [
            self.frozen_backbone.on_person(picture, visible, adapters)
            for picture, visible in zip(seen.picture.split(1), seen.visible.split(1), strict=True)
        ]
        return batch | {"features": torch.cat(features)}

    def predict(self, batch: Batch) -> tuple[BodyInputs, Prediction, Truth]:
        cached = "features" in batch
        with torch.autocast(batch["up"].device.type, enabled=False):
            seen, truth = varied(batch, strength=float(self.training and not cached))
        if not cached:
            features = self.frozen_backbone(seen.picture, adapters=self.network.adapters)
            return seen, self.network(features, seen, merged=False), truth
        mapped = math.ceil(MAPPED * len(truth.up)) if self.training else None
        return seen, self.network(batch["features"], seen, mapped=mapped), truth

    def losses(self, batch: Batch) -> Figures:
        _, made, truth = self.predict(batch)
        with torch.autocast(batch["up"].device.type, enabled=False):
            return self._pose_losses(made, truth) | _pixel_losses(made, truth)

    def _pose_losses(self, made: Prediction, truth: Truth) -> Figures:
        place, depth = _point_errors(made, truth)
        axes = (made.rotations - truth.rotations[:, None]).norm(dim=3)
        joints = self._joint_errors(made, truth).mean(dim=2)
        # Only the nearest later hypothesis learns, so that they spread over the likely poses.
        costs = 6 * joints + 1.5 * axes.mean(dim=(2, 3))
        nearest, which = costs[:, 1:].min(dim=1)
        in_space = {
            "depths": _laplace_nll(depth, made.point_sigmas[..., 1]),
            "axes": 1.5 * _laplace_nll(axes[:, 0], made.axis_sigmas),
            "joints": costs[:, 0],
            "hypotheses": nearest + 0.03 * costs[:, 1:].mean(dim=1),
            "choice": 0.05
            * functional.cross_entropy(made.hypothesis_logits, which, reduction="none"),
            "shape": (made.shape - truth.shape).abs() @ (self.shape_weights + 0.03),
            "up": 4 * (made.up - truth.up).norm(dim=1),
        }
        weights = PHOTOS_IN_SPACE + (1 - PHOTOS_IN_SPACE) * truth.rendered
        losses = {name: (weights * loss).mean() for name, loss in in_space.items()}
        return losses | {"places": 2 * _laplace_nll(place, made.point_sigmas[..., 0]).mean()}

    def _joint_errors(
        self, made: Prediction, truth: Truth
    ) -> Float[Tensor, "batch hypotheses limbs"]:
        wrong = made.rotations - truth.rotations[:, None]
        return torch.einsum("bgpij,lpj->bgli", wrong, self.bones).norm(dim=3)

    def measures(self, batch: Batch) -> Figures:
        _, made, truth = self.predict(batch)
        with torch.autocast(batch["up"].device.type, enabled=False):
            place, depth = _point_errors(made, truth)
            joints = 100 * self._joint_errors(made, truth).mean(dim=2)
        place, shown = 100 * place * truth.metres_per_place[:, None], truth.shown > 0
        return {
            "shown_place_cm": place[shown].mean(),
            "shown_depth_cm": 100 * depth[shown].mean(),
            "joints_cm": joints[:, 0].mean(),
            "best_hypothesis_cm": joints.amin(dim=1).mean(),
            "up_degrees": (made.up - truth.up).norm(dim=1).rad2deg().mean(),
            "wrong_labels": (made.label_logits.argmax(1) != truth.labels)[
                truth.labels % UNLABELLED > 0
            ]
            .float()
            .mean(),
        }

    def pictures(self, batch: Batch) -> Float[Tensor, "batch 3 h w"]:
        seen, made, truth = self.predict(batch)
        colours = seen.picture.new_tensor(LABEL_COLOURS)
        picture = functional.avg_pool2d(seen.picture, 2)
        dots = ((made.points[..., :2] + 1) * CROP / 4).long().clamp(0, CROP // 2 - 1)
        picture[torch.arange(len(dots))[:, None], :, dots[..., 1], dots[..., 0]] = colours[-1]
        panels = [
            picture,
            colours[made.label_logits.argmax(dim=1)].permute(0, 3, 1, 2) * truth.visible,
            colours[truth.labels % UNLABELLED].permute(0, 3, 1, 2) * truth.visible,
            (made.canonical + 1) / 2 * truth.visible,
            (truth.canonical + 1) / 2 * truth.visible,
            torch.cat([made.silhouette_logits.sigmoid(), truth.silhouette, truth.visible], dim=1),
        ]
        return torch.cat(panels, dim=3)


def _bones_above_each_joint() -> Float[np.ndarray, "limbs limbs 3"]:
    """[joint, ancestor]: the T-pose bone by which that ancestor leads toward the joint."""
    mannequin = Mannequin.load()
    joints, row = mannequin.canonical_joints, {j: i for i, j in enumerate(LIMBS)}
    bones = np.zeros((len(LIMBS), len(LIMBS), 3))
    for joint in LIMBS[1:]:
        parent = mannequin.parents[joint]
        bones[row[joint]] = bones[row[parent]]
        bones[row[joint], row[parent]] = joints[joint] - joints[parent]
    return bones


def _point_errors(made: Prediction, truth: Truth) -> tuple[Tensor, Tensor]:
    wrong = made.points - truth.points
    # Depth has no origin, so it is measured from the middle of what is shown.
    weights = functional.normalize(truth.shown + 0.01, p=1)
    depth = wrong[..., 2] - (weights * wrong[..., 2]).sum(dim=1, keepdim=True)
    return wrong[..., :2].norm(dim=2), depth.abs()


def _laplace_nll(errors: Tensor, sigmas: Tensor) -> Float[Tensor, " batch"]:
    """Least when the spread is the expected error."""
    return (errors / sigmas + sigmas.log()).flatten(1).mean(dim=1)


def _pixel_losses(made: Prediction, truth: Truth) -> Figures:
    truth = Truth(*(part[: len(made.label_logits)] for part in truth))
    labels = functional.cross_entropy(
        made.label_logits, truth.labels, ignore_index=UNLABELLED, reduction="none"
    )
    canonical = (made.canonical - truth.canonical).abs().sum(dim=1) * (truth.labels > 0)
    canonical = canonical * truth.rendered[:, None, None]
    share = truth.visible[:, 0] / (truth.visible.sum() + 1)
    return {
        "silhouette": 3
        * functional.binary_cross_entropy_with_logits(made.silhouette_logits, truth.silhouette),
        "labels": 2 * (labels * share).sum(),
        "canonical": 4 * (canonical * share).sum(),
    }
