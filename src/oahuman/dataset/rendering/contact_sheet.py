"""A contact sheet of training samples, for judging a prepared set by eye."""

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from oahuman.camera import Camera
from oahuman.dataset.items import Split
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.rendering.shots import Shot, shoot
from oahuman.dataset.store import PreparedSet

_LABEL_COLOURS = np.array(
    [(255, 255, 255), (110, 70, 40), (240, 190, 150), (60, 130, 220), (70, 170, 90), (200, 60, 60)],
    np.uint8,
)


def contact_sheet(
    prepared: PreparedSet,
    split: Split = Split.TRAIN,
    rows: int = 6,
    columns: int = 3,
    height: int = 256,
    seed: int = 0,
) -> Image.Image:
    """Each sample as its photo, its visible pixels, and its whole colours, normals and labels."""
    assets = Assets(prepared, split)
    samples = []
    for index in range(rows * columns):
        rng = np.random.default_rng([seed, index])
        samples.append(_panels(shoot(assets, assets.scene(rng), rng), height // 2, height))
    lines = [np.hstack(samples[row * columns : (row + 1) * columns]) for row in range(rows)]
    return Image.fromarray(np.vstack(lines))


def _panels(shot: Shot, width: int, height: int) -> UInt8[np.ndarray, "h w 3"]:
    view = shot.view(Camera.framing(shot.scene.figure.vertices, shot.camera.eye, width, height))
    truth, white = view.truth, np.uint8(255)
    normals = np.rint(127.5 * (1 + truth.normals)).astype(np.uint8)
    return np.hstack(
        [
            view.picture,
            np.where(view.visible[..., None], view.picture, white),
            np.where(truth.mask[..., None], truth.colour, white),
            np.where(truth.mask[..., None], normals, white),
            _LABEL_COLOURS[truth.labels],
        ]
    )
