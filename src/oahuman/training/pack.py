"""Packs what one stage trains on, for a machine with no network and a narrow way in."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from oahuman.dataset.items import Split
from oahuman.dataset.photos.portraits import Portrait
from oahuman.dataset.store import Packed, PreparedSet
from oahuman.errors import InputError
from oahuman.networks import backbone, lpips_vgg

LONGEST, QUALITY = 400, 70
"""Of the photos for `body`, whose crops are smaller still."""
_SHELVES = {"parsing": ("photos", "objects"), "outfit": ("photos",)}
_SHELVES |= dict.fromkeys(("body", "texture"), ("fabrics",))
"""Copied as they are, beside the items and clips."""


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
    if stage == "body":
        for portrait in prepared.portraits(Split.TRAIN):
            packed.add(Packed.of(_shrunk(portrait), quality=QUALITY))
    if stage in ("body", "parsing"):
        backbone.write_carried(folder)
    if stage in ("geometry", "texture"):
        shutil.copy(source / lpips_vgg.CARRIED_FILE, folder)
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _shrunk(portrait: Portrait) -> Portrait:
    sides = np.array(portrait.allowed.shape[::-1])
    size = np.rint(sides * min(1, LONGEST / sides.max())).astype(int).tolist()
    return replace(
        portrait,
        pixels=np.asarray(Image.fromarray(portrait.pixels).resize(size, Image.Resampling.LANCZOS)),
        allowed=np.asarray(
            Image.fromarray(portrait.allowed).resize(size, Image.Resampling.NEAREST)
        ),
        camera=portrait.camera and portrait.camera.resized(*size),
    )
