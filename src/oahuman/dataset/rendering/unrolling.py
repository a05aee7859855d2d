"""Flat coordinates on clothes, as if they were cut as tubes for the trunk, arms and legs."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from jaxtyping import Float
from numba import njit

from oahuman.dataset.garments.figure import Figure
from oahuman.dataset.rendering.spots import Spots
from oahuman.mannequin import JOINT, JOINT_PARTS, Mannequin, Part
from oahuman.mesh import Faces, unit
from oahuman.mesh.threads import frozen

FRONT_SIDE = 0.68
"""The side, in metres, of the square on the chest that a print fills."""

_TUBES = (  # the two ends of its axis, and its radius
    ("Neck", "Hips", 0.15),
    ("LeftArm", "LeftHand", 0.05),
    ("LeftUpLeg", "LeftFoot", 0.08),
)


@dataclass(frozen=True)
class Cut:
    faces: Faces
    vertices: Float[np.ndarray, "v 5"]
    """The rest position, and how far each vertex belongs to a sleeve and to a trouser leg."""
    tubes: Float[np.ndarray, "3 7"]
    """A point on each left tube's axis, the axis, and the radius."""

    @classmethod
    def of(cls, figure: Figure) -> "Cut":
        joints = Mannequin.load().bind_joints(figure.body.shape)
        tubes = np.array(
            [
                [*joints[JOINT[top]], *unit(joints[JOINT[end]] - joints[JOINT[top]]), radius]
                for top, end, radius in _TUBES
            ]
        )
        tubes[0, 2:6] = joints[JOINT["Hips"], 2] + 0.02, 0, -1, 0  # upright: stripes lie level
        limbs = _limb_shares().take(figure.anchors, axis=0)
        limbs[:, 1] *= ~figure.hanging
        return cls(figure.faces, np.concatenate([figure.rest, limbs], axis=1), tubes)

    def places(self, spots: Spots) -> tuple[Float[np.ndarray, "n 2"], Float[np.ndarray, "n 2"]]:
        """Metres round and down the cloth; and the place on the chest's square, from 0 to 1.

        Spots on the back and on sleeves lie outside that square.
        """
        points = spots.blend(self.vertices, self.faces)
        return _unroll(frozen(points, np.float32), frozen(self.tubes, np.float32))


@cache
def _limb_shares() -> Float[np.ndarray, "v 2"]:
    mannequin = Mannequin.load()
    parts = JOINT_PARTS[mannequin.skin_joints]
    leg = parts >= Part.LEFT_THIGH
    arm = (parts >= Part.LEFT_UPPER_ARM) & ~leg
    return np.column_stack([(mannequin.skin_weights * limb).sum(axis=1) for limb in (arm, leg)])


@njit(cache=True, nogil=True, fastmath=True)
def _unroll(points: np.ndarray, tubes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cloth = np.empty((len(points), 2), np.float32)
    chest = np.zeros((len(points), 2), np.float32)
    for spot in range(len(points)):
        index = 1 if points[spot, 3] > 0.5 else 2 if points[spot, 4] > 0.5 else 0
        tube = tubes[index]
        x = (abs(points[spot, 0]) if index else points[spot, 0]) - tube[0]
        y, z = points[spot, 1] - tube[1], points[spot, 2] - tube[2]
        along = x * tube[3] + y * tube[4] + z * tube[5]
        across, forward = y * tube[3] - x * tube[4], z - along * tube[5]
        # Measured from the middle of the front or of the back, so that seams run down the sides.
        cloth[spot, 0] = tube[6] * math.atan2(across, abs(forward))
        cloth[spot, 1] = along + tubes[0, 1] - tube[1] if index == 2 else along
        if index != 1 and points[spot, 2] > tubes[0, 2]:
            chest[spot, 0] = 0.5 + points[spot, 0] / FRONT_SIDE
            chest[spot, 1] = (tubes[0, 1] - points[spot, 1]) / FRONT_SIDE
    return cloth, chest
