"""Keypoints as a file, and the person whom a file of several means."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from oahuman.errors import InputError
from oahuman.mannequin import KEYPOINTS
from oahuman.pipeline.stage_files.keypoint_formats import Keypoints, SeveralPhotosError, people_in
from oahuman.pipeline.stage_files.reading import read_json

_COCO = 17


def keypoints_document(keypoints: Keypoints) -> dict[str, Any]:
    """As a person of COCO-WholeBody, with confidences from 0 to 1 in place of flags."""
    numbers = keypoints.astype(float).round(4)
    return {
        "names": list(KEYPOINTS),
        "keypoints": numbers[:_COCO].ravel().tolist(),
        "foot_kpts": numbers[_COCO:].ravel().tolist(),
    }


def read_keypoints(
    source: Any, size: tuple[int, int], near: Float[np.ndarray, "2"] | None = None
) -> Keypoints:
    """Of several people in a file, the one closest to the pixel `near`, or else the largest."""
    name = "the keypoints"
    if isinstance(source, str | PathLike):
        name, source = str(source), read_json(Path(source))
    try:
        people = [one for one in people_in(source) if one[:, 2].any()]
    except SeveralPhotosError as error:
        raise InputError(
            f"{name}: the keypoints are of several photos; keep only this one's"
        ) from error
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(
            f"{name}: expected x, y and confidence of COCO's 17, 23 or 133 keypoints, "
            "OpenPose's 18 or 25, Halpe's 26 or 136, or MediaPipe's 33"
        ) from error
    if not people:
        raise InputError(f"{name}: no keypoint is marked as seen")
    # Shares of the photo's size run to a few where the person goes on out of frame.
    if max(np.abs(person[person[:, 2] > 0, :2]).max() for person in people) < 5:
        people = [person * (*size, 1) for person in people]

    def unlikeliness(person: Keypoints) -> float:
        seen = person[person[:, 2] > 0, :2]
        if near is None:
            return -np.ptp(seen, axis=0).max()
        distances = np.linalg.norm(seen - near, axis=1)
        return distances.min() + distances.mean() / 4

    chosen = min(people, key=unlikeliness)
    seen = chosen[chosen[:, 2] > 0, :2]
    if ((seen >= 0) & (seen <= size)).all(axis=1).mean() < 0.25:
        raise InputError(f"{name}: the points lie outside the {size[0]}×{size[1]} photo")
    return chosen
