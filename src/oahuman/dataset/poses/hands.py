"""Finger poses of the left hand."""

from enum import Enum
from functools import cache

import numpy as np
from jaxtyping import Float

from oahuman.camera import UP
from oahuman.dataset.poses.build import builds, joints_named
from oahuman.dataset.poses.kinematics import Matrices, cross, direction, turn
from oahuman.dataset.poses.posture import Posture
from oahuman.mannequin import JOINT

_DIGITS = ("Thumb", "Index", "Middle", "Ring", "Pinky")
FINGERS = joints_named(*(f"LeftHand{digit}" for digit in _DIGITS))


class Grip(Enum):
    """The range of curl, from 0 (as in the T-pose) to 1 (a fist)."""

    FLAT = (0.0, 0.12)
    RELAXED = (0.13, 0.45)
    HOLDING = (0.38, 0.72)
    FIST = (0.8, 1.0)


def set_left_fingers(posture: Posture, grip: Grip, rng: np.random.Generator) -> None:
    curls = rng.uniform(*grip.value) * np.array([1.0, 0.8, 0.95, 1.05, 1.1])
    curls += rng.normal(0, 0.03, len(curls))
    if grip is not Grip.FLAT and rng.random() < 0.07:  # pointing
        curls[1] = 0.0
    levels, table = _curl_table()
    steps = np.abs(curls[:, None] - levels).argmin(axis=1)
    posture.set(FINGERS, table[np.repeat(steps, 3), np.arange(len(FINGERS))])


@cache
def _curl_table() -> tuple[Float[np.ndarray, " levels"], Matrices]:
    """The rotations of the fifteen finger joints at each of many levels of curl."""
    rest = builds().joints[0]

    def pointing(digit: str) -> np.ndarray:
        return direction(rest[JOINT[f"LeftHand{digit}2"]] - rest[JOINT[f"LeftHand{digit}1"]])

    levels = np.linspace(0, 1.05, 41)
    table = np.empty((len(levels), len(FINGERS), 3, 3))
    middle = pointing("Middle")
    knuckles = rest[JOINT["LeftHandIndex1"]] - rest[JOINT["LeftHandPinky1"]]
    for digit in _DIGITS:
        first = FINGERS.index(JOINT[f"LeftHand{digit}1"])
        along = pointing(digit)
        # The T-pose's fingers are fanned out, and its thumb stands off, more than in life.
        if digit == "Thumb":
            axis, angles = cross(along, -direction(knuckles) - 0.4 * UP), (14, 30, 45)
            closed = turn(cross(along, pointing("Index")), 24)
        else:
            axis, angles = -knuckles, (72, 92, 55)
            closed = turn(UP, 0.7 * np.degrees(np.arcsin(cross(along, middle)[1])))
        for row, level in zip(table, levels, strict=True):
            row[first : first + 3] = [turn(axis, level * angle) for angle in angles]
            row[first] = row[first] @ closed
    return levels, table
