"""Keypoints as COCO and OpenPose write them."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from oahuman.errors import InputError
from oahuman.mannequin import KEYPOINTS
from oahuman.stage_files.reading import read_json

Keypoints = Float[np.ndarray, "23 3"]

_COCO = 17
_OPENPOSE_18 = (0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10)
_OPENPOSE_25 = (0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11, 19, 20, 21, 22, 23, 24)
_LAYOUTS = {17: range(17), 18: _OPENPOSE_18, 23: range(23), 25: _OPENPOSE_25, 133: range(23)}
"""By the number of points, where each of ours is; 133 is COCO-WholeBody."""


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
        people = [one for one in map(_ours, _people(source, name)) if one[:, 2].any()]
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{name}: expected x, y and confidence of COCO's 17, 23 or 133 keypoints, "
            "or of OpenPose's 18 or 25"
        ) from error
    if not people:
        raise InputError(f"{name}: no keypoint is marked as seen")
    if max(np.abs(person[:, :2]).max() for person in people) <= 1.5:  # shares of the photo's size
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


def _people(document: Any, name: str) -> list[Any]:
    """Each person's numbers, flat or in rows."""
    if isinstance(document, dict):
        document = document.get("people", document.get("annotations", [document]))
    if len(document) == 0:
        return []
    if not isinstance(document[0], dict):
        return list(document) if np.ndim(document) == 3 else [document]
    if len({entry.get("image_id") for entry in document}) > 1:
        raise InputError(f"{name}: the keypoints are of several photos; keep only this one's")
    return [
        entry["pose_keypoints_2d"]
        if "pose_keypoints_2d" in entry
        else [*entry["keypoints"], *entry.get("foot_kpts", ())]
        for entry in document
    ]


def _ours(numbers: Any) -> Keypoints:
    rows = np.array(numbers, float)
    if rows.shape[1:] == (2,):
        rows = np.column_stack([rows, np.ones(len(rows))])
    rows = rows.reshape(-1, 3)
    rows[~(np.isfinite(rows).all(axis=1) & rows[:, :2].any(axis=1))] = 0  # missed ones lie at 0, 0
    order, keypoints = list(_LAYOUTS[len(rows)]), np.zeros((len(KEYPOINTS), 3))
    keypoints[: len(order)] = rows[order]
    # COCO's flags: 2 is visible, and 1 is marked though hidden.
    keypoints[:, 2] = keypoints[:, 2].clip(0) / max(1, keypoints[:, 2].max())
    return keypoints
