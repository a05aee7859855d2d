"""Crops of real garments' fronts, to dress figures in."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image, ImageOps

from oahuman.dataset.photos.portraits import find_portraits
from oahuman.errors import InputError
from oahuman.mesh import sample
from oahuman.photo import read_photo

SWATCHES = "fabrics.train"
"""Their source. Held-out views keep their drawn patterns, and so stay the same."""
WIDTH, HEIGHT, MOST = 80, 96, 1500
PIXELS_PER_METRE = 240
_CORNER = np.array([24, 32])
_CHEST_TOP = 0.1
"""Metres below the neck."""

Swatch = UInt8[np.ndarray, "h w 3"]
Metres = Float[np.ndarray, "n 2"]


@dataclass(frozen=True, eq=False)
class Swatches:
    name: str
    source: str
    pixels: UInt8[np.ndarray, "n h w 3"]


def read_swatches(folder: Path, source: str) -> Swatches:
    if not (paths := find_portraits(folder)):
        raise InputError(f"{folder} is not a folder with photos")
    chosen = np.unique(np.linspace(0, len(paths) - 1, MOST).astype(int))
    photos = (Image.fromarray(read_photo(paths[index]).pixels) for index in chosen)
    crops = [np.asarray(ImageOps.fit(photo, (WIDTH, HEIGHT))) for photo in photos]
    return Swatches(folder.name, source, np.array(crops))


def all_over(swatch: Swatch, cloth: Metres) -> Float[np.ndarray, "n 3"]:
    """sRGB from its most typical corner, repeated in mirror image: prints and zips are central."""
    width, height = _CORNER
    corners = [swatch[::y, ::x][2 : height + 2, 2 : width + 2] for y in (1, -1) for x in (1, -1)]
    usual = np.median(corners, axis=(0, 1, 2))
    corner = min(corners, key=lambda pixels: np.abs(pixels - usual).mean())
    places = np.abs(cloth * PIXELS_PER_METRE % (2 * _CORNER) - _CORNER)
    return sample(np.ascontiguousarray(corner), places.astype(np.float32))


def on_chest(swatch: Swatch, chest: Metres) -> tuple[Float[np.ndarray, "n 3"], np.ndarray]:
    """sRGB at metres right of the breastbone and below the neck, and its share: 0 beyond it."""
    places = ((chest - [0, _CHEST_TOP]) * PIXELS_PER_METRE + [WIDTH / 2, 0]).astype(np.float32)
    margin = np.minimum(places, [WIDTH, HEIGHT] - places).min(axis=1)
    return sample(swatch, places), np.clip(margin / 8, 0, 1)
