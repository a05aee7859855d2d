"""Lifts the arms sideways until they clear a wider body, or coat, than the actor's."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from oahuman.animation.feet import envelope
from oahuman.animation.limbs import ARMS, Limb
from oahuman.animation.rotations import AHEAD, Vectors, about, inverse, length, rotate
from oahuman.mannequin import JOINT, JOINT_PARTS, Part
from oahuman.mannequin.rigged import Animation, Rigged, forward_kinematics

_LIFTS = np.radians(np.arange(0, 41, 2.0))
_PRICE = 0.04
"""Metres inside the body that are as bad as a radian of lift; folded arms cannot be cleared."""
_BAND, _SECTORS = 0.04, 24
_ARM_PARTS = [part for part in Part if part.name.endswith(("ARM", "HAND"))]


def clear_arms(animation: Animation, rigged: Rigged) -> Animation:
    """`rigged` is in the T-pose."""
    world, joints = forward_kinematics(animation.rotations, animation.hips, rigged.offsets)
    outline, rotations = _outline(rigged), animation.rotations.copy()
    chest = world[:, JOINT["Spine2"]]
    for arm in ARMS:
        lifts, shoulder = about(arm.side * AHEAD, _LIFTS), joints[:, arm.upper]
        cost = np.tile(_PRICE * _LIFTS[:, None], len(world))
        for bone, along, beside, radius in _probes(rigged, arm):
            span = joints[:, bone] + world[:, bone] @ along - shoulder
            lifted = rotate(chest, rotate(inverse(chest), span) @ inverse(lifts)) + shoulder
            at_rest = rotate(inverse(world[:, beside]), lifted - joints[:, beside])
            cost += (radius + _depth(outline, at_rest + rigged.joints[beside], rigged)).clip(0)
        lift = envelope(_LIFTS[cost.argmin(axis=0)], 3 * animation.rate)
        turn = chest @ about(arm.side * AHEAD, lift) @ inverse(chest)
        rotations[:, arm.upper] = inverse(world[:, arm.upper - 1]) @ turn @ world[:, arm.upper]
    return replace(animation, rotations=rotations)


def _probes(rigged: Rigged, arm: Limb) -> list[tuple[int, Vectors, int, float]]:
    """Balls along an arm: each one's bone, its place on that, the trunk's bone by it, its radius.

    Sleeves give, so the elbow's is smaller than the sleeve.
    """
    forearm = rigged.offsets[arm.end]
    spans = rigged.vertices[rigged.skin_joints[:, 0] == arm.lower] - rigged.joints[arm.lower]
    thick = float(np.median(length(np.cross(spans, forearm))) / length(forearm))
    return [
        (arm.lower, 0 * forearm, JOINT["Spine1"], 0.4 * thick),
        (arm.lower, 0.5 * forearm, JOINT["Hips"], 0.8 * thick),
        (arm.end, 0 * forearm, JOINT["Hips"], 0.04),
        (arm.end, 0.4 * forearm, JOINT["Hips"], 0.04),
        (arm.end, 0.65 * forearm, JOINT["Hips"], 0.035),
    ]


def _cylindrical(points: Vectors, rigged: Rigged) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The band, the sector and the distance about the vertical through the hips."""
    x, z = points[..., 0] - rigged.joints[0, 0], points[..., 2] - rigged.joints[0, 2]
    return points[..., 1] / _BAND, np.arctan2(z, x) / (2 * np.pi) * _SECTORS, np.hypot(x, z)


def _outline(rigged: Rigged) -> Float[np.ndarray, "bands sectors"]:
    """How far out the trunk and the legs reach, up to the armpits."""
    points = rigged.vertices[rigged.shares @ np.isin(JOINT_PARTS, _ARM_PARTS) < 0.2]
    points = points[(points[:, 1] >= 0) & (points[:, 1] < rigged.joints[JOINT["Spine2"], 1])]
    band, sector, distance = _cylindrical(points, rigged)
    outline = np.zeros((round(band.max()) + 3, _SECTORS))
    np.maximum.at(outline, (band.round().astype(int), sector.round().astype(int)), distance)
    # A coarse mesh has no vertex in some cells.
    return ndimage.grey_closing(outline, (3, 3), mode="wrap")


def _depth(outline: Float[np.ndarray, "bands sectors"], at: Vectors, rigged: Rigged) -> np.ndarray:
    band, sector, distance = _cylindrical(at, rigged)
    cells = [band.clip(0, len(outline) - 1), sector]
    return ndimage.map_coordinates(outline, cells, order=1, mode="grid-wrap") - distance
