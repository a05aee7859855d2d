"""Real photos with COCO's labels, and how well a reconstruction lies on them."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from oahuman.dataset.photos.objects import ANNOTATIONS, polygons_mask
from oahuman.errors import InputError

LEAST_KEYPOINTS, LEAST_HEIGHT = 9, 150
TOLERANCE = 0.05
"""Of the box's long side: a keypoint nearer than this to its label is correct."""

_VISIBLE = 2
_LIMBS = slice(5, 17)

Mask = Bool[np.ndarray, "h w"]


@dataclass(frozen=True, eq=False)
class Labelled:
    """One person in a photo."""

    name: str
    path: Path
    box: Float[np.ndarray, "4"]
    """x, y, width and height."""
    keypoints: Float[np.ndarray, "17 3"]
    """x, y, and 0 for no label, 1 for hidden or 2 for visible."""
    outlines: list[Float[np.ndarray, "n 2"]]

    @property
    def unoccluded(self) -> bool:
        """Whether every joint from the shoulders to the ankles is visible."""
        return bool((self.keypoints[_LIMBS, 2] == _VISIBLE).all())

    def mask(self, width: int, height: int) -> Mask:
        return polygons_mask(self.outlines, (height, width))

    def pck(
        self, found: Float[np.ndarray, "17 2"], among: Bool[np.ndarray, "17"] | bool = True
    ) -> float:
        gaps = np.linalg.norm(found - self.keypoints[:, :2], axis=1)
        return float((gaps <= TOLERANCE * self.box[2:].max())[self.labelled & among].mean())

    @property
    def labelled(self) -> Bool[np.ndarray, "17"]:
        return self.keypoints[:, 2] > 0

    @property
    def visible(self) -> Bool[np.ndarray, "17"]:
        return self.keypoints[:, 2] == _VISIBLE


def read_people(folder: Path) -> list[Labelled]:
    """Those who are large enough and have enough keypoints."""
    path = folder / ANNOTATIONS
    if not path.is_file():
        raise InputError(f"{folder} has no {ANNOTATIONS}")
    try:
        document = json.loads(path.read_bytes())
        files = {image["id"]: folder / image["file_name"] for image in document["images"]}
        people = [
            Labelled(
                f"{files[entry['image_id']].stem}-{int(entry['id'])}",
                files[entry["image_id"]],
                np.array(entry["bbox"], float).reshape(4),
                np.array(entry["keypoints"], float).reshape(17, 3),
                [np.array(outline, float).reshape(-1, 2) for outline in entry["segmentation"]],
            )
            for entry in document["annotations"]
            if "keypoints" in entry and not entry.get("iscrowd") and entry.get("segmentation")
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not in COCO's format, with keypoints and polygons") from error
    people = [p for p in people if p.labelled.sum() >= LEAST_KEYPOINTS and p.box[3] >= LEAST_HEIGHT]
    for person in people:
        if not person.path.is_file():
            raise InputError(f"{person.path} is named in {ANNOTATIONS} but is not there")
    return sorted(people, key=lambda person: person.name)


def innermost(mask: Mask) -> tuple[float, float]:
    """Where a user would click: the point farthest from the mask's edges and the frame."""
    depth = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    row, column = np.unravel_index(depth.argmax(), mask.shape)
    return float(column + 0.5), float(row + 0.5)


def overlap(drawn: Mask, labelled: Mask) -> tuple[float, float]:
    """The share of the labelled mask that is covered, and the intersection over the union."""
    both = (drawn & labelled).sum()
    return float(both / labelled.sum()), float(both / (drawn | labelled).sum())
