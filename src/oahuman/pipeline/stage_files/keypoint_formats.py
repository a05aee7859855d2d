"""The JSON of each pose tool → its people, in the order of `mannequin.KEYPOINTS`.

A confidence of 1 means that a person placed the point, and makes the fit obey it. So it is kept
only in the formats that people write: ours, COCO's annotations, and plain rows in their order.
"""

from typing import Any

import numpy as np
from jaxtyping import Float

from oahuman.mannequin import KEYPOINTS

Keypoints = Float[np.ndarray, "23 3"]

SUREST_DETECTION, FAINTEST_DETECTION = 0.99, 0.1
"""Below the second, a detector's point is only where it puts what it cannot see."""

_LACKING = -1
_OPENPOSE_18 = (0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10)
_OPENPOSE_25 = (0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11, 19, 20, 21, 22, 23, 24)
_HALPE = (*range(17), 20, 22, 24, 21, 23, 25)
_MEDIAPIPE = (0, 2, 5, 7, 8, *range(11, 17), *range(23, 29), 31, _LACKING, 29, 32, _LACKING, 30)
_LAYOUTS = {
    17: range(17),
    18: _OPENPOSE_18,
    23: range(23),
    25: _OPENPOSE_25,
    26: _HALPE,
    33: _MEDIAPIPE,
    133: range(23),  # COCO-WholeBody
    136: _HALPE,
}
"""By the number of points, where each of ours is."""
_WRAPPERS = (
    *("people", "annotations"),  # OpenPose, COCO
    *("instance_info", "instances", "predictions"),  # MMPose
    *("pose_landmarks", "poseLandmarks", "landmarks", "landmark"),  # MediaPipe
)


class SeveralPhotosError(Exception):
    """The document is of a data set or a video."""


def people_in(document: Any) -> list[Keypoints]:
    """x, y and a confidence from 0 to 1. What is of no known format raises a built-in error."""
    if isinstance(document, dict):
        wrapper = next((key for key in _WRAPPERS if key in document), None)
        return people_in(document[wrapper]) if wrapper else [_from_entry(document)]
    if len(document) == 0:
        return []
    if isinstance(first := document[0], dict):
        if "x" in first:  # MediaPipe's landmarks
            rows = [(one["x"], one["y"], one.get("visibility", 1)) for one in document]
            return [_ours(rows, detected=True)]
        if len({(entry.get("image_id"), entry.get("frame_id")) for entry in document}) > 1:
            raise SeveralPhotosError
    elif np.ndim(first) == 0 or (np.ndim(first) == 1 and not isinstance(first[0], dict)):
        return [_ours(document)]
    return [person for part in document for person in people_in(part)]


def _from_entry(entry: dict[str, Any]) -> Keypoints:
    if "pose_keypoints_2d" in entry:  # OpenPose
        return _ours(entry["pose_keypoints_2d"], detected=True)
    points = entry["keypoints"]
    if isinstance(points, dict):  # YOLO
        columns = [points[key] for key in ("x", "y", "visible") if key in points]
        return _ours(np.column_stack(columns), detected=True)
    if "keypoint_scores" in entry:  # MMPose
        rows = np.column_stack([np.array(points)[:, :2], entry["keypoint_scores"]])
        return _ours(rows, detected=True)
    # COCO's results have a score, and its annotations do not.
    return _ours([*points, *entry.get("foot_kpts", ())], "score" in entry, "names" in entry)


def _ours(numbers: Any, detected: bool = False, saved: bool = False) -> Keypoints:
    """From flat numbers or rows. `saved` ones are oahuman's own, where all from 1 up is placed."""
    rows = np.array(numbers, float)
    if len(rows) == 33 and rows.shape[1:] in ((3,), (4,)):  # MediaPipe's may have a depth
        has_depth = rows.shape[1] == 4 or rows[:, 2].min() < 0
        rows = np.delete(rows, 2, axis=1) if has_depth else rows
    if rows.shape[1:] == (2,):
        rows, detected = np.column_stack([rows, np.ones(len(rows))]), True
    if rows.shape[1:] not in ((), (3,)):
        raise ValueError("rows of another length")
    rows = rows.reshape(-1, 3)
    rows[~(np.isfinite(rows).all(axis=1) & rows[:, :2].any(axis=1))] = 0  # missed ones lie at 0, 0
    order, keypoints = np.array(_LAYOUTS[len(rows)]), np.zeros((len(KEYPOINTS), 3))
    keypoints[: len(order)] = rows[order] * (order != _LACKING)[:, None]

    scores = keypoints[:, 2].clip(0, 1 if saved else None)
    flags = np.isin(scores, (0, 1, 2)).all()  # COCO's: 2 is visible, 1 is marked though hidden
    detected |= not flags and (scores.max() > 1 or len(rows) not in (17, 23))
    scores /= max(1, scores.max())
    if detected:
        scores = np.where(scores < FAINTEST_DETECTION, 0, scores.clip(max=SUREST_DETECTION))
    keypoints[:, 2] = scores
    return keypoints
