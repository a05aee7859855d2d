"""Real photos of one moment from calibrated cameras, and the joints that they agree on."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float

from oahuman.camera import Camera, Points
from oahuman.errors import InputError
from oahuman.mannequin import Body, Mannequin
from oahuman.photo import read_photo
from oahuman.pipeline.stage_files import read_keypoints

CAMERAS = "cameras.txt"
JOINTS = slice(5, 17)
"""COCO's keypoints from the shoulders to the ankles."""
LEAST_VIEWS, LEAST_CONFIDENCE = 3, 0.3
TOLERANCE = 0.04
"""Of the person's extent in a photo: a detection that is farther from a joint is an outlier."""

_BONES = np.array([[0, 2], [1, 3], [2, 4], [3, 5], [6, 8], [7, 9], [8, 10], [9, 11]])
_SHOULDERS, _HIPS = [0, 1], [6, 7]


@dataclass(frozen=True, eq=False)
class Calibrated:
    """One of the photos."""

    name: str
    path: Path
    camera: Camera
    joints: Float[np.ndarray, "12 3"]
    """In metres, in the camera's world; NaN where too few photos agree."""

    @property
    def chest(self) -> tuple[float, float]:
        """Where a user would click."""
        point = 0.75 * self.joints[_SHOULDERS].mean(axis=0) + 0.25 * self.joints[_HIPS].mean(axis=0)
        x, y, _ = self.camera.project(point).tolist()
        return x, y


def read_views(folder: Path) -> list[Calibrated]:
    """The folder has `CAMERAS`, and N.jpg and N_keypoints.json for each camera N in it."""
    cameras = _read_cameras(folder)
    detections = [
        read_keypoints(folder / f"{name}_keypoints.json", (camera.width, camera.height))[JOINTS]
        for name, camera in cameras.items()
    ]
    joints = triangulate(list(cameras.values()), np.array(detections))
    lengths = _bone_lengths(joints)
    if np.isnan(joints[_SHOULDERS + _HIPS]).any() or np.isnan(lengths).all():
        raise InputError(f"{folder}: fewer than {LEAST_VIEWS} photos agree on the trunk and a limb")
    # A calibration has no unit, so the limbs are given the average adult's length.
    usual = _bone_lengths(Mannequin.load().pose(Body.t_pose()).keypoints[JOINTS])
    scale = usual[~np.isnan(lengths)].sum() / np.nansum(lengths)
    return [
        Calibrated(
            f"{folder.resolve().name}-{name}",
            folder / f"{name}.jpg",
            camera.moved(np.zeros(3), scale),
            scale * joints,
        )
        for name, camera in cameras.items()
    ]


def triangulate(cameras: list[Camera], detections: Float[np.ndarray, "views joints 3"]) -> Points:
    """Each joint from the most views that agree with a pair, since detectors swap sides."""
    sure = [it[it[:, 2] > LEAST_CONFIDENCE, :2] for it in detections]
    limits = np.array([TOLERANCE * np.ptp(it, axis=0).max() if len(it) else 0 for it in sure])
    joints = np.full((detections.shape[1], 3), np.nan)
    for joint, found in enumerate(detections.swapaxes(0, 1)):
        usable, agreeing = found[:, 2] > LEAST_CONFIDENCE, np.zeros(len(cameras), bool)
        for pair in combinations(np.flatnonzero(usable), 2):
            point = _nearest_to_rays(cameras, found, np.isin(range(len(cameras)), pair))
            pixels = np.array([camera.project(point)[:2] for camera in cameras])
            inliers = usable & (np.linalg.norm(pixels - found[:, :2], axis=1) < limits)
            agreeing = max(agreeing, inliers, key=found[:, 2].dot)
        if agreeing.sum() >= LEAST_VIEWS:
            joints[joint] = _nearest_to_rays(cameras, found, agreeing)
    return joints


def _nearest_to_rays(
    cameras: list[Camera], found: Float[np.ndarray, "views 3"], chosen: Bool[np.ndarray, " views"]
) -> Points:
    """By least squares, weighted by the confidences."""
    rows, sides = [], []
    for view in np.flatnonzero(chosen):
        camera, (x, y, confidence) = cameras[view], found[view]
        ray = camera.unproject(np.array([x, y, 1.0])) - camera.eye
        rows.append(confidence * (np.eye(3) - np.outer(ray, ray) / (ray @ ray)))
        sides.append(rows[-1] @ camera.eye)
    return np.linalg.lstsq(np.concatenate(rows), np.concatenate(sides))[0]


def _bone_lengths(joints: Points) -> Float[np.ndarray, " bones"]:
    return np.linalg.norm(joints[_BONES[:, 0]] - joints[_BONES[:, 1]], axis=1)


def _read_cameras(folder: Path) -> dict[str, Camera]:
    """Each is its number, its intrinsics, two terms of distortion, and [R | t] in OpenCV's axes."""
    try:
        rows = np.array((folder / CAMERAS).read_text().split(), float).reshape(-1, 24)
    except ValueError as error:
        raise InputError(f"{folder / CAMERAS} must have 24 numbers for each camera") from error
    if len(rows) < LEAST_VIEWS or rows[:, 10:12].any():
        raise InputError(f"{folder / CAMERAS} needs {LEAST_VIEWS} cameras or more, undistorted")
    return {
        name: Camera(
            row[1:10].reshape(3, 3),
            np.vstack([row[12:].reshape(3, 4), [0, 0, 0, 1]]),
            *read_photo(folder / f"{name}.jpg").original_size,
        )
        for row in rows
        for name in [f"{row[0]:.0f}"]
    }
