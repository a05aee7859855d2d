"""The detector's keypoints, face mesh and hand landmarks, as terms of the fit."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from jaxtyping import Float

from oahuman.body.estimate import CERTAIN, KEYPOINT_ROWS, OTHER_SIDE, Estimate
from oahuman.body.terms import Residuals, joined, projected, relative, robust, taken
from oahuman.camera import Camera
from oahuman.mannequin import JOINT, KEYPOINTS, Body, Mannequin
from oahuman.mannequin.face import FaceModel
from oahuman.mannequin.solver import Probes, Term

_KEYPOINT_SIGMAS = np.array([0.012] * 3 + [0.02] * 2 + [0.025] * 6 + [0.05] * 2 + [0.025] * 10)
"""Metres between a detector's keypoints and the mannequin's; hips are least alike."""
SWAPPABLE = [
    [index for index, name in enumerate(KEYPOINTS) if name.endswith(endings)]
    for endings in (
        ("eye", "ear"),
        ("shoulder", "elbow", "wrist"),
        ("hip",),
        ("knee", "ankle", "toe", "heel"),
    )
]
_UNSURE = 0.3

_FACE = {
    0.003: (263, 33, 362, 133, 13),
    0.004: (291, 61, 4, 168),
    0.005: (358, 129),
    0.006: (280, 50, 199),
    0.007: (334, 105),
    0.008: (10,),
    0.01: (454, 234),
}
"""The few landmarks that place a head, by their metres from those of the average face."""
_DIGITS = ("Thumb", "Index", "Middle", "Ring", "Pinky")
_PALM = [0, 1, 5, 9, 13, 17]
_HAND_SIGMAS = np.array([0.014, 0.014] + [0.007] * 19)
_DEPTH_DOUBT = 2.5
"""How much less sure the landmark networks are of depth than of place."""


def keypoint_term(
    keypoints: Float[np.ndarray, "23 3"],
    camera: Camera,
    estimate: Estimate,
    pixel: float,
    weight: float,
) -> Residuals:
    """A detector often swaps left and right, so the estimator decides those for it."""
    crop = estimate.crop
    places, confidence = in_crop(np.nan_to_num(keypoints), camera, crop), keypoints[:, 2].copy()
    expected = estimate.points[KEYPOINT_ROWS, :2]
    for group in SWAPPABLE:
        twins = np.take(OTHER_SIDE, group)
        as_is, swapped = (
            confidence[rows] @ np.linalg.norm(places[rows] - expected[group], axis=1)
            for rows in (group, twins)
        )
        if swapped < as_is and confidence[group].max() < CERTAIN:
            places[group], confidence[group] = places[twins], confidence[twins]
    sure = np.flatnonzero(confidence > _UNSURE)
    if not len(sure):
        return lambda body: []
    probes = taken(_keypoints(), sure)
    sigmas = np.hypot(_KEYPOINT_SIGMAS[sure] / pixel, crop.focal / camera.focal)
    # Keypoints that a person placed are there to correct us, so they outvote the estimator.
    placed = confidence[sure] >= CERTAIN
    weights, outlier = weight * np.where(placed, 6, confidence[sure] ** 2), np.where(placed, 8, 2)

    def residuals(body: Body) -> Iterator[Term]:
        seen, jacobian = projected(probes, body, crop)
        errors = seen[:, :2] - places[sure]
        yield from robust(errors, jacobian[:, :2], sigmas, weights, outlier)

    return residuals


def face_term(
    face: Float[np.ndarray, "468 3"], camera: Camera, crop: Camera, pixel: float, weight: float
) -> Residuals:
    probes, rows, sigmas = _face()
    return _mesh_term(probes, face[rows], sigmas, camera, crop, pixel, weight)


def hand_term(
    side: str,
    hand: Float[np.ndarray, "21 3"],
    camera: Camera,
    crop: Camera,
    pixel: float,
    weight: float,
    fingers: bool,
) -> Residuals:
    """Without `fingers`, only the landmarks that the wrist alone moves."""
    rows = list(range(len(hand))) if fingers else _PALM
    probes = taken(_hand(side.title()), rows)
    return _mesh_term(probes, hand[rows], _HAND_SIGMAS[rows], camera, crop, pixel, weight)


def in_crop(
    landmarks: Float[np.ndarray, "n 3"], camera: Camera, crop: Camera
) -> Float[np.ndarray, "n 2"]:
    rays = np.column_stack([landmarks[:, :2], np.ones(len(landmarks))])
    return crop.project(camera.unproject(rays))[:, :2]


def _mesh_term(
    probes: Probes,
    landmarks: Float[np.ndarray, "n 3"],
    sigmas: Float[np.ndarray, " n"],
    camera: Camera,
    crop: Camera,
    pixel: float,
    weight: float,
) -> Residuals:
    photo_pixel = pixel * crop.focal / camera.focal
    places, depths = in_crop(landmarks, camera, crop), landmarks[:, 2] * photo_pixel
    sigmas = np.hypot(sigmas, 0.6 * photo_pixel)

    def residuals(body: Body) -> Iterator[Term]:
        seen, jacobian = projected(probes, body, crop)
        yield from robust(seen[:, :2] - places, jacobian[:, :2], sigmas / pixel, weight, 4.0)
        along = relative(seen[:, 2] - depths, jacobian[:, 2], sigmas)
        yield from robust(*along, _DEPTH_DOUBT * sigmas, weight, 2.0)

    return residuals


@cache
def _keypoints() -> Probes:
    return Probes.keypoints()


@cache
def _face() -> tuple[Probes, list[int], Float[np.ndarray, " n"]]:
    """Probes on the face, their landmarks, and their sigmas."""
    model, rows = FaceModel.load(), [row for rows in _FACE.values() for row in rows]
    corners = model.vertices[model.landmark_corners[rows]]
    sigmas = np.array([spread for spread, rows in _FACE.items() for _ in rows])
    return Probes.blending(corners, model.landmark_barycentrics[rows]), rows, sigmas


@cache
def _hand(side: str) -> Probes:
    """The wrist, then each digit's three joints and its tip."""
    mannequin, joints = Mannequin.load(), Probes.joints()
    probes = [taken(joints, [JOINT[f"{side}Hand"]])]
    for digit in _DIGITS:
        chain = [JOINT[f"{side}Hand{digit}{n}"] for n in "123"]
        last = np.flatnonzero(mannequin.skin_joints[:, 0] == chain[-1])
        reach = np.linalg.norm(
            mannequin.template[last] - mannequin.joint_template[chain[1]], axis=1
        )
        tip = last[np.argsort(reach)[None, -16:]]
        probes += [taken(joints, chain), Probes.blending(tip, np.full(tip.shape, 1 / 16))]
    return joined(*probes)
