"""Photos without people, whose outlined things serve as occluders."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from jaxtyping import Bool, UInt8
from PIL import Image

from oahuman.errors import InputError
from oahuman.photo import read_photo

ANNOTATIONS = "annotations.json"
LEAST_AREA = 2500
"""Pixels; a smaller thing would be all blur at a person's size."""


@dataclass(frozen=True, eq=False)
class Backdrop:
    name: str
    source: str
    pixels: UInt8[np.ndarray, "h w 3"]
    outlines: Bool[np.ndarray, "things h w"]

    @cached_property
    def things(self) -> list[UInt8[np.ndarray, "h w 4"]]:
        """Each cut out, with alpha."""
        cut = (np.dstack([self.pixels, mask * np.uint8(255)]) for mask in self.outlines)
        return [np.asarray(it.crop(it.getbbox())) for it in map(Image.fromarray, cut)]


def find_backdrops(folder: Path) -> dict[Path, list[list[list[float]]]]:
    """Each photo in the folder's COCO annotations, with the polygons of each large thing."""
    path = folder / ANNOTATIONS
    if not path.is_file():
        raise InputError(f"{folder} has no {ANNOTATIONS}")
    try:
        document = json.loads(path.read_bytes())
        files = {image["id"]: folder / image["file_name"] for image in document["images"]}
        found: dict[Path, list] = {file: [] for file in sorted(files.values())}
        for entry in document["annotations"]:
            if entry["area"] >= LEAST_AREA and not entry.get("iscrowd"):
                found[files[entry["image_id"]]].append(entry["segmentation"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not in COCO's format, with polygons") from error
    return found


def read_backdrop(things: list[list[list[float]]], path: Path, source: str) -> Backdrop:
    pixels = read_photo(path).pixels
    masks = [polygons_mask(polygons, pixels.shape[:2]) for polygons in things]
    outlines = np.array([mask for mask in masks if mask.any()], bool)
    return Backdrop(path.stem, source, pixels, outlines.reshape(-1, *pixels.shape[:2]))


def polygons_mask(polygons: list, shape: tuple[int, ...]) -> Bool[np.ndarray, "h w"]:
    """COCO's polygons, each a run of x and y."""
    from skimage.draw import polygon2mask  # Training runs without scikit-image.

    corners = (np.reshape(polygon, (-1, 2))[:, ::-1] - 0.5 for polygon in polygons)
    return np.any([np.zeros(shape, bool), *(polygon2mask(shape, it) for it in corners)], axis=0)
