"""A real photo of one person, as a prepared set keeps it."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from oahuman.camera import Camera
from oahuman.dataset.photos.annotations import (
    NOBODY,
    THING,
    WORN,
    Allowed,
    map_of,
    person_in,
    read_map,
)
from oahuman.errors import InputError
from oahuman.mannequin import Body
from oahuman.photo import Photo, read_photo

if TYPE_CHECKING:
    from oahuman.body.fitter import BodyFitter
    from oahuman.outfit.dresser import Dresser
    from oahuman.perception import Perceiver

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".heic", ".avif")
LONGEST = 560
"""Pixels along the longer side."""
MARGIN = 0.2


@dataclass(frozen=True, eq=False)
class Portrait:
    name: str
    source: str
    pixels: UInt8[np.ndarray, "h w 3"]
    allowed: Allowed
    body: Body | None = None
    """As the body stage fits it."""
    camera: Camera | None = None
    garments: UInt8[np.ndarray, "h w"] | None = None
    """Each pixel's `Label`, as the outfit stage gives it."""
    outfit: UInt8[np.ndarray, "rows columns"] | None = None
    """The same for each cell of the body map."""
    drawable: bool = False
    """Whether the renderer may learn from its pixels."""

    @property
    def labelled(self) -> bool:
        return not np.isin(self.allowed, [NOBODY, WORN | THING]).all()


def find_portraits(folder: Path) -> list[Path]:
    """All photos under a folder, but for the maps of labels."""
    files = [path for path in sorted(folder.rglob("[!.]*")) if path.suffix.lower() in SUFFIXES]
    maps = set(map(map_of, files))
    return [path for path in files if path not in maps]


def read_portrait(path: Path, source: str, drawable: bool = False) -> Portrait:
    """Without a map of labels, it is the most prominent person, with the segmenter's mask."""
    photo, (perceiver, fitter, dresser) = read_photo(path), _stages()
    if (labels := map_of(path)) is None:
        crop, mask = perceiver.segment(photo)
        allowed = np.where(mask, WORN | THING, NOBODY).astype(np.uint16)
        portrait = _cut(path.stem, source, crop, allowed)
    else:
        allowed = read_map(labels)
        if allowed.shape != photo.pixels.shape[:2] or not person_in(allowed).any():
            raise InputError(f"{labels} is empty, or not of the photo's size")
        portrait = _cut(path.stem, source, photo, allowed)
    small = read_photo(portrait.pixels)
    crop, seen = perceiver.observe(small, mask=person_in(portrait.allowed))
    fitted = fitter(crop, seen)
    intrinsics = crop.placement @ fitted.camera.intrinsics
    camera = Camera(intrinsics, fitted.camera.world_to_camera, small.width, small.height)
    assert seen.parsing is not None
    dressed = dresser(crop.pixels, fitted, seen.parsing)
    return replace(
        portrait,
        body=fitted.body,
        camera=camera,
        garments=fitted.camera.warp(dressed.garments, camera, smooth=False),
        outfit=dressed.outfit.labels.argmax(axis=2).astype(np.uint8),
        drawable=drawable,
    )


def _cut(name: str, source: str, photo: Photo, allowed: Allowed) -> Portrait:
    places = np.argwhere(person_in(allowed))[:, ::-1]
    margin = MARGIN * np.ptp(places, axis=0).max() + 2
    corners = np.clip([places.min(0) - margin, places.max(0) + margin], 0, allowed.shape[::-1])
    box, sides = tuple(corners.ravel().tolist()), corners[1] - corners[0]
    size = np.ceil(sides * min(1, LONGEST / sides.max())).astype(int).tolist()
    pixels = Image.fromarray(photo.pixels).resize(size, Image.Resampling.BICUBIC, box)
    labels = Image.fromarray(allowed).resize(size, Image.Resampling.NEAREST, box)
    return Portrait(name, source, np.asarray(pixels), np.asarray(labels))


@cache
def _stages() -> tuple["Perceiver", "BodyFitter", "Dresser"]:
    """Imported here, so that workers that prepare only meshes never load torch."""
    from oahuman.body.fitter import BodyFitter
    from oahuman.outfit.dresser import Dresser
    from oahuman.perception import Perceiver

    return Perceiver(), BodyFitter(), Dresser()
