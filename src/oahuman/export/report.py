"""What a report says of a person: the figures, and the reasons to doubt them."""

from typing import Any

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from oahuman import mesh
from oahuman.camera import Camera
from oahuman.export.character import Character
from oahuman.export.sighting import Sighting, in_crop
from oahuman.mannequin import KEYPOINTS

FORMAT_VERSION = 2
COCO_KEYPOINTS = 17

SMALL = 150
"""Pixels along the long side of the person's box."""
MOSTLY_HIDDEN = 0.7
POORLY_COVERED = 0.8
DOUBTFUL_POSE = "the pose may be wrong; look at the preview, and correct it with --joint"
_SIZE = 256


def camera_entry(camera: Camera) -> dict[str, Any]:
    return {
        "intrinsics": camera.intrinsics.tolist(),
        "world_to_camera": camera.world_to_camera.tolist(),
        "width": camera.width,
        "height": camera.height,
    }


def keypoints_entry(character: Character) -> dict[str, list[float]]:
    points = character.keypoints[:COCO_KEYPOINTS].astype(float).round(5).tolist()
    return dict(zip(KEYPOINTS[:COCO_KEYPOINTS], points, strict=True))


def overlap(
    character: Character, camera: Camera, sighting: Sighting, more_photos: bool = False
) -> tuple[float, float]:
    """The share of the model's silhouette that is hidden, and of the mask that it covers.

    With `more_photos`, a part is not hidden if one of them shows its near or its far side.
    """
    it = character.surface
    close = Camera.framing(it.vertices[::8], camera.eye, _SIZE, _SIZE, fill=0.8)
    screen = close.project(it.vertices)
    whole = mesh.rasterize(screen, it.faces, _SIZE, _SIZE).mask
    visible = in_crop(camera, sighting.crop).warp(sighting.mask * np.uint8(255), close) > 127
    # Outlines that are a little apart are neither hidden nor missed.
    shown = visible & ndimage.binary_dilation(whole, iterations=2)
    covered = shown.sum() / max(1, visible.sum())
    for farthest in (False, True) if more_photos else ():
        side = mesh.rasterize(screen, it.faces, _SIZE, _SIZE, farthest)
        shown |= whole & (_observed(character, side.interpolate(it.uv, it.uv_faces)) > 0.5)
    return float(1 - min(1, shown.sum() / max(1, whole.sum()))), float(covered)


def seen_fraction(character: Character) -> float:
    """The share of the whole surface that has a photo's own colours."""
    it = character.surface
    observed = _observed(character, it.uv[it.uv_faces].mean(axis=1))
    return float(np.average(observed, weights=mesh.face_areas(it.vertices, it.faces)))


def _observed(character: Character, uv: Float[np.ndarray, "*n 2"]) -> Float[np.ndarray, "*n"]:
    observed = character.textures.observed
    return mesh.sample(observed, len(observed) * uv) / 255


def warnings(box: list[float], hidden: float, covered: float, doubtful: bool) -> list[str]:
    found, side = [], max(box[2] - box[0], box[3] - box[1])
    if side < SMALL:
        found.append(
            f"the person is very small ({side:.0f} pixels), so the face and details are a guess"
        )
    if hidden > MOSTLY_HIDDEN:
        found.append(f"{hidden:.0%} of the person is hidden, so the result is mostly a guess")
    elif doubtful:
        found.append(DOUBTFUL_POSE)
    if covered < POORLY_COVERED:
        found.append(
            f"the model covers only {covered:.0%} of the person in the photo; "
            "look at the preview, and correct the mask or the keypoints"
        )
    return found
