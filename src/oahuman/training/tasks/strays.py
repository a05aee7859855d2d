"""Trains the network that finds occluders within a person's mask."""

from pathlib import Path

import numpy as np
import torch
from jaxtyping import Bool, Float, UInt8
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from oahuman.body.estimator import crop_camera
from oahuman.dataset.palettes import THINGS, to_srgb
from oahuman.dataset.scenes import Studio
from oahuman.dataset.shots import Shot, View, shoot
from oahuman.networks.backbone import Backbone
from oahuman.networks.blocks import Maps
from oahuman.perception.strays import (
    DEPTHS,
    StraysConfig,
    StraysNetwork,
    as_inputs,
    cut,
    window_about,
)
from oahuman.training.task import Batch, Figures, Sample, Task

MOST_TAKEN = 1.3
"""As a share of the person's own pixels."""
REPAINTED = 0.35


def sample(studio: Studio, rng: np.random.Generator) -> Sample:
    shot = shoot(studio, studio.scene(rng), rng, rng.uniform(0.1, 0.65))
    view, taken = _with_an_occluder(shot, rng)
    picture = _repainted(view.picture, taken, rng) if rng.random() < REPAINTED else view.picture
    mask = view.visible | taken | (ndimage.maximum_filter(taken, 7) & view.true_visible)
    window = window_about(mask if mask.any() else ~mask)
    return {"layers": np.dstack([cut(layer, window) for layer in (picture, mask, taken)])}


def _with_an_occluder(shot: Shot, rng: np.random.Generator) -> tuple[View, Bool[np.ndarray, "h w"]]:
    """A view, and what a segmenter might take in of one occluder: as much as lies in its box."""
    whole = shot.camera.project(shot.scene.figure.vertices[::16])[:, :2]
    whole = whole.clip(0, (shot.camera.width, shot.camera.height))
    box = np.reshape(shot.visible_box, (2, 2))
    box += np.clip(rng.uniform(-0.5, 1.2), 0, 1) * ([whole.min(axis=0), whole.max(axis=0)] - box)
    crop = crop_camera(shot.camera, tuple(box.ravel()))
    view = shot.view(crop)
    taken = np.zeros_like(view.visible)
    if shot.occluders:
        corners = crop.project(shot.camera.unproject(np.column_stack([box, np.ones(2)])))
        (left, top), (right, bottom) = np.rint(corners[:, :2]).astype(int).clip(0)
        taken[top:bottom, left:right] = True
        occluder = shot.occluders[rng.integers(len(shot.occluders))]
        taken &= occluder.paste(view.picture.copy(), crop.homography_to(shot.camera))
        if rng.random() < 0.5:  # or only where the person would be, were it not there
            taken &= ndimage.maximum_filter(view.truth.mask, int(rng.integers(1, 25)))
    taken &= view.in_frame
    return view, taken & (taken.sum() < MOST_TAKEN * view.visible.sum())


def _repainted(
    picture: UInt8[np.ndarray, "h w 3"], region: Bool[np.ndarray, "h w"], rng: np.random.Generator
) -> UInt8[np.ndarray, "h w 3"]:
    """In one softly shaded colour, as many real things are, and none of the sprites."""
    rows, columns = np.nonzero(region)
    waves = np.column_stack([rows, columns]) @ rng.normal(0, 0.04, (2, 4)) + rng.uniform(0, 7, 4)
    shade = np.exp(rng.uniform(0, 0.25) * np.sin(waves).sum(axis=1, keepdims=True))
    shade *= 1 + rng.exponential(0.03) * rng.normal(size=shade.shape)
    picture = picture.copy()
    picture[region] = to_srgb((THINGS.draw(rng) * shade).clip(0, 1))
    return picture


class StraysTask(Task):
    network: StraysNetwork
    batch_size, learning_rate, variety = 128, 2e-3, 3

    def __init__(self, prepared: Path, initial: Path | None) -> None:
        super().__init__(prepared, initial)
        self.network = StraysNetwork.load(initial) if initial else StraysNetwork(StraysConfig())
        self.frozen_backbone = Backbone.for_training()
        self.sample = sample

    def keep(self, batch: Batch) -> Batch:
        return batch | {"features": self.frozen_backbone(as_inputs(batch["layers"])[0], DEPTHS)}

    def predict(self, batch: Batch) -> tuple[Maps, Maps, Maps]:
        """The logits, the truth, and the mask within which they count."""
        picture, mask = as_inputs(batch["layers"])
        # Whole features are dropped, so that no few of them, which renders alone show, decide.
        features = functional.dropout1d(batch["features"].float().mT, 0.2, self.training).mT
        truth = functional.avg_pool2d(batch["layers"][:, None, ..., 4] / 255, 2)
        return self.network(features, picture, mask), truth, functional.avg_pool2d(mask, 2)

    def losses(self, batch: Batch) -> Figures:
        logits, truth, mask = self.predict(batch)
        total = functional.binary_cross_entropy_with_logits(logits, truth, mask, reduction="sum")
        return {"strays": total / (mask.sum() + 1)}

    def measures(self, batch: Batch) -> Figures:
        """Shares of the mask. Without the network, all strays are kept and nothing is dropped."""
        logits, truth, mask = self.predict(batch)
        shares, dropped = mask / (mask.sum() + 1), logits > 0
        return {
            "all_strays": (shares * truth).sum(),
            "strays_kept": (shares * truth * ~dropped).sum(),
            "person_dropped": (shares * (1 - truth) * dropped).sum(),
        }

    def pictures(self, batch: Batch) -> Float[Tensor, "batch 3 h w"]:
        logits, truth, mask = self.predict(batch)
        picture = functional.avg_pool2d(as_inputs(batch["layers"])[0], 2)
        marks = (maps.expand_as(picture) for maps in (logits.sigmoid() * mask, truth))
        return torch.cat([picture, *marks], dim=3)
