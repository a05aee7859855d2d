"""Packs what one stage trains on, for a machine with no network and a narrow way in."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from oahuman.dataset.items import Split
from oahuman.dataset.photos.portraits import Portrait
from oahuman.dataset.store import Packed, PreparedSet
from oahuman.errors import InputError
from oahuman.networks import backbone, lpips_vgg

_SHELVES = {"parsing": ("photos", "objects"), "outfit": ("photos",)}
_SHELVES |= dict.fromkeys(("body", "texture"), ("fabrics",))
"""Copied as they are, beside the items and clips."""
_PHOTOS: dict[str, tuple[Callable[[Portrait], bool], int, int]] = {
    "body": (lambda portrait: True, 400, 70),
    "geometry": (lambda portrait: portrait.labelled, 560, 75),
    "texture": (lambda portrait: portrait.drawable, 560, 90),
}
"""Which photos a stage reads, and the longest side and the quality that will do."""


def pack(stage: str, source: Path, folder: Path) -> int:
    """Writes a prepared set without the test split, and returns its bytes."""
    prepared = PreparedSet.open(source)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty")
    packed = PreparedSet.create(folder)
    for split in Split.TRAIN, Split.VALIDATION:
        for shelf in ("items", "clips", *_SHELVES.get(stage, ())):
            if (source / split / shelf).is_dir():
                shutil.copytree(source / split / shelf, folder / split / shelf)
    if stage in _PHOTOS:
        wanted, longest, quality = _PHOTOS[stage]
        for portrait in filter(wanted, prepared.portraits(Split.TRAIN)):
            packed.add(Packed.of(_shrunk(portrait, longest), quality=quality))
    if stage in ("body", "parsing"):
        backbone.write_carried(folder)
    if stage in ("geometry", "texture"):
        shutil.copy(source / lpips_vgg.CARRIED_FILE, folder)
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _shrunk(portrait: Portrait, longest: int) -> Portrait:
    sides = np.array(portrait.allowed.shape[::-1])
    size = np.rint(sides * min(1, longest / sides.max())).astype(int).tolist()

    def resized(picture: np.ndarray, how: int = Image.Resampling.NEAREST) -> np.ndarray:
        return np.asarray(Image.fromarray(picture).resize(size, how))

    return replace(
        portrait,
        pixels=resized(portrait.pixels, Image.Resampling.LANCZOS),
        allowed=resized(portrait.allowed),
        garments=None if portrait.garments is None else resized(portrait.garments),
        camera=portrait.camera and portrait.camera.resized(*size),
    )
