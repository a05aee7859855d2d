"""Samples with true bodies, made once for all variants."""

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from oahuman.camera import FieldFrame
from oahuman.dataset.scenes import Studio
from oahuman.dataset.shots import Shot, shoot
from oahuman.geometry.inputs import Window
from oahuman.networks.backbone import Backbone
from oahuman.training.task import Batch
from oahuman.training.tasks.geometry_samples import sample_in

DINO_CHANNELS = 16
_STRIDE = 16
"""The completion halves its picture four times."""


def training_sample(studio: Studio, rng: np.random.Generator, size: int) -> Batch:
    """An upright strip that holds most of a standing person: empty columns cost as much as any."""
    shot = shoot(studio, studio.scene(rng), rng)
    frame, columns = _framed(shot, size)
    width = _STRIDE * int(np.ceil(3 / 8 * size / _STRIDE))
    start = int(np.clip(rng.choice(columns, 3).mean() - width / 2, 0, size - width))
    return sample_of(shot, Window(frame, slice(start, start + width)))


def whole_window(shot: Shot, size: int) -> Window:
    """All of the body, with room for clothes."""
    frame, columns = _framed(shot, size)
    reach = np.abs(columns - size / 2).max() + 0.1 * size
    half = min(size, _STRIDE * int(np.ceil(2 * reach / _STRIDE))) // 2
    return Window(frame, slice(size // 2 - half, size // 2 + half))


def _framed(shot: Shot, size: int) -> tuple[FieldFrame, Float[np.ndarray, " vertices"]]:
    body = shot.scene.figure.posed.vertices
    frame = FieldFrame.around(body, shot.camera.eye, size)
    return frame, frame.camera.project(body)[:, 0]


def sample_of(shot: Shot, window: Window) -> Batch:
    """A batch of one, as `Lesson` takes it."""
    arrays = sample_in(window, shot, shot.scene.figure.posed.vertices, exact=True)
    return {name: torch.tensor(part)[None] for name, part in arrays.items()}


def add_dino_features(training: list[Batch], others: list[Batch]) -> None:
    """Of the visible pixels, along the principal axes of the training samples alone."""
    backbone = Backbone().bfloat16()
    features = [_patches(backbone, sample) for sample in training + others]
    shown = [
        patches[functional.avg_pool2d(sample["visible"].float(), _STRIDE) > 0.1]
        for sample, patches in zip(training, features, strict=False)
    ]
    seen = torch.cat(shown).float()
    mean = seen.mean(dim=0)
    torch.manual_seed(0)
    _, spread, axes = torch.pca_lowrank(seen, DINO_CHANNELS, niter=4)
    for sample, patches in zip(training + others, features, strict=True):
        sample["dino"] = (patches - mean) @ axes * (len(seen) ** 0.5 / spread)


def _patches(backbone: Backbone, sample: Batch) -> Float[Tensor, "1 rows columns n"]:
    picture = (sample["picture"] * sample["visible"][..., None]).permute(0, 3, 1, 2) / 255
    grid = [side // _STRIDE for side in picture.shape[2:]]
    picture = functional.interpolate(picture, [14 * side for side in grid], mode="bilinear")
    return backbone(picture).unflatten(1, grid)
