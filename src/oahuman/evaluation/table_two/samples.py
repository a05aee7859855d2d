"""Samples with true bodies, made once for all variants."""

from functools import cache
from pathlib import Path

import numpy as np
from jaxtyping import Float

from oahuman.camera import FieldFrame
from oahuman.dataset.items import Split
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.rendering.shots import Shot, shoot
from oahuman.dataset.store import PreparedSet
from oahuman.geometry.inputs import Window
from oahuman.training.task import Sample
from oahuman.training.tasks.geometry_samples import sample_in

_STRIDE = 16
"""The completion halves its picture four times."""


@cache
def _assets(prepared: Path) -> Assets:
    return Assets(PreparedSet.open(prepared), Split.TRAIN)


def training_sample(prepared: Path, size: int, seed: int) -> Sample:
    """An upright strip that holds most of a standing person: empty columns cost as much as any."""
    assets, rng = _assets(prepared), np.random.default_rng(seed)
    shot = shoot(assets, assets.scene(rng), rng)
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


def sample_of(shot: Shot, window: Window) -> Sample:
    return sample_in(window, shot, shot.scene.figure.posed.vertices, exact=True)
