"""Which way is up, and how people who stand keep their balance and their feet on the floor.

Each tells of the other. So a stance's residuals are taken at the tilt of the world that suits them
best, as far as the doubt about that tilt allows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from jaxtyping import Float

from oahuman import mesh
from oahuman.body.settings import FitSettings
from oahuman.body.terms import Residuals, joined, taken
from oahuman.camera import Camera
from oahuman.mannequin import JOINT, KEYPOINTS, Body
from oahuman.mannequin.solver import Probes, Term, pose_prior

Vector = Float[np.ndarray, "3"]

_SIDES = ("left", "right")
_POINTS = (
    *(f"{side}_{name}" for side in _SIDES for name in ("hip", "knee", "ankle", "shoulder")),
    *(f"{side}_{name}" for side in _SIDES for name in ("heel", "big_toe", "small_toe")),
)
_TRUNK = ("Hips", "Spine2", "Head")
_AT = dict(zip(_POINTS + _TRUNK, np.eye(len(_POINTS) + len(_TRUNK)), strict=True))
"""Each point as weights over all of them, so that sums and differences are weights too."""
_WEIGHT = (
    0.3 * _AT["Hips"]
    + 0.26 * _AT["Spine2"]
    + 0.08 * _AT["Head"]
    + sum(0.05 * _AT[f"{side}_{name}"] for side in _SIDES for name in ("shoulder", "hip"))
    + sum(0.06 * _AT[f"{side}_knee"] + 0.02 * _AT[f"{side}_ankle"] for side in _SIDES)
)
_SUPPORT = sum(0.37 * _AT[f"{side}_heel"] + 0.13 * _AT[f"{side}_big_toe"] for side in _SIDES)
_KNEES = [JOINT["LeftLeg"], JOINT["RightLeg"]]
_HEEL_ABOVE_TOE = 0.02
_ROLL_BELIEVED = 0.3
"""The share of the estimated roll that we keep: most photos have none."""


@dataclass(frozen=True)
class Gravity:
    up: Vector
    doubt: Float[np.ndarray, "2 3"]
    """The axes of pitch and roll, each as long as that angle's spread in radians."""

    @classmethod
    def estimated(cls, up: Vector, camera: Camera, settings: FitSettings) -> "Gravity":
        right = camera.rotation[0]
        up = mesh.unit(up - (1 - _ROLL_BELIEVED) * (up @ right) * right).astype(np.float64)
        sigmas = np.radians([[settings.pitch_sigma], [settings.roll_sigma]])
        return cls(up, sigmas * np.stack([right, np.cross(right, up)]))

    @classmethod
    def known(cls, up: Vector) -> "Gravity":
        return cls(up, np.zeros((2, 3)))


class Stance:
    """Linear in the body's points, for bodies near `start`. It asks nothing of those who sit."""

    def __init__(self, start: Body, gravity: Gravity, weight: float) -> None:
        self.gravity = gravity
        points, up = _probes().linearise(start)[0], gravity.up
        mixes, directions, goals, sigmas = map(np.array, zip(*_habits(points, up), strict=True))
        self._mixes, self._directions, self._goals = mixes, directions, goals
        errors = self._errors(points)
        by_tilt = np.cross(directions, mixes @ points) @ gravity.doubt.T
        scale = plain = np.sqrt(weight * _standing(points, up)) / sigmas
        # A heel in the air or a lean on a wall is no news of the floor, so such rows fade.
        for _ in range(4):
            rows = scale[:, None] * by_tilt
            self._to_tilt = -np.linalg.solve(np.eye(2) + rows.T @ rows, rows.T * scale)
            left = errors + by_tilt @ self._to_tilt @ errors
            self._whiten = np.vstack([np.diag(scale) + rows @ self._to_tilt, self._to_tilt])
            scale = plain / np.sqrt(1 + (left / (1.5 * sigmas)) ** 2)

    def __call__(self, body: Body) -> Iterator[Term]:
        points, jacobian = _probes().linearise(body)
        rows = np.einsum("rc,rcu->ru", self._directions, np.tensordot(self._mixes, jacobian, 1))
        yield self._whiten @ self._errors(points), (self._whiten @ rows).astype(np.float32)

    def up(self, body: Body) -> Vector:
        tilt = self._to_tilt @ self._errors(_probes().linearise(body)[0]) @ self.gravity.doubt
        up = self.gravity.up + np.cross(tilt, self.gravity.up)
        return up / np.linalg.norm(up)

    def _errors(self, points: Float[np.ndarray, "points 3"]) -> Float[np.ndarray, " rows"]:
        return (self._mixes @ points * self._directions).sum(axis=1) - self._goals


def bent_knees(like: Body, stiffness: Float[np.ndarray, "2"]) -> Residuals:
    by_joint = np.zeros((len(JOINT), 3))
    by_joint[_KNEES, 0] = stiffness
    return lambda body: [pose_prior(body, like.rotations, by_joint)]


def _standing(points: Float[np.ndarray, "points 3"], up: Vector) -> float:
    """From 1 to 0 as either thigh, or both shins, go through 30 to 50 degrees off the vertical."""
    slant = _slants(points, up)
    return float(np.interp(max(slant[::2].max(), slant[1::2].min()), [30, 50], [1, 0]))


def _slants(points: Float[np.ndarray, "points 3"], up: Vector) -> Float[np.ndarray, "4"]:
    """The degrees off the vertical of each leg's thigh and shin."""
    bones = [
        _AT[f"{side}_{upper}"] - _AT[f"{side}_{lower}"]
        for side in _SIDES
        for upper, lower in (("hip", "knee"), ("knee", "ankle"))
    ]
    return np.degrees(np.arccos((mesh.unit(np.array(bones) @ points) @ up).clip(-1, 1)))


def _habits(
    points: Float[np.ndarray, "points 3"], up: Vector
) -> Iterator[tuple[np.ndarray, Vector, float, float]]:
    """A mix of points, a direction, and the usual value and spread of the one along the other."""
    between = _AT["left_ankle"] - _AT["right_ankle"]
    across = mesh.unit(np.cross(between @ points, up))
    along = np.cross(up, across)
    facing = mesh.unit(np.cross((_AT["left_hip"] - _AT["right_hip"]) @ points, up))
    stride = abs(between @ points @ facing)
    yield _WEIGHT - _SUPPORT, across, 0.0, 0.02 + 0.05 * stride
    yield _WEIGHT - _SUPPORT, along, 0.0, 0.02 + 0.15 * abs(between @ points @ along)
    yield between, up, 0.0, 0.012 + 0.1 * stride
    for side in _SIDES:
        big_toe = _AT[f"{side}_big_toe"]
        yield _AT[f"{side}_heel"] - big_toe, up, _HEEL_ABOVE_TOE, 0.015 + 0.12 * stride
        yield _AT[f"{side}_small_toe"] - big_toe, up, 0.0, 0.005 + 0.03 * stride


@cache
def _probes() -> Probes:
    keypoints = taken(Probes.keypoints(), [KEYPOINTS.index(name) for name in _POINTS])
    return joined(keypoints, taken(Probes.joints(), [JOINT[name] for name in _TRUNK]))
