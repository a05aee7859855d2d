"""Small pictures of one result, side by side."""

from collections.abc import Iterable

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageOps

from oahuman.evaluation.metrics.surfaces import Shell, Truth

SIDE = 192


def strip(pictures: Iterable[UInt8[np.ndarray, "h w 3"]]) -> Image.Image:
    tiles = [ImageOps.pad(Image.fromarray(one), (SIDE, SIDE), color="white") for one in pictures]
    return Image.fromarray(np.hstack([np.asarray(tile) for tile in tiles]))


def shape_strip(photo: UInt8[np.ndarray, "h w 3"], truth: Truth, made: Shell) -> Image.Image:
    """The photo; then the truth and the result, from the front and from the side."""
    views = [camera.resized(SIDE, SIDE) for camera in truth.cameras[:2]]
    maps = (shell.normals_over(255, view) for view in views for shell in (truth.surface, made))
    return strip([photo, *maps])
