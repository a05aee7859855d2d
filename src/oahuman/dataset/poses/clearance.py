"""Moves a limb out of the rest of the body, by turning its root and bending its hinge."""

import numpy as np
from jaxtyping import Float, Int

from oahuman.animation.limbs import LEFT_ARM, LEFT_LEG, Limb
from oahuman.camera import UP
from oahuman.dataset.poses.build import points_on
from oahuman.dataset.poses.kinematics import (
    Points,
    Vector,
    cross,
    dot,
    kernel,
    nearest,
    turn,
)
from oahuman.dataset.poses.posture import TRUNK, Posture
from oahuman.mannequin import JOINT

CLOTHES = 0.02
"""Metres left between a forearm or hand and the skin."""
LOWER_BODY = ("LeftUpLeg", "LeftLeg", "LeftFoot", "LeftToe", "RightUpLeg", "RightLeg", "RightFoot")
_RIGHT_LEG = ("RightUpLeg", "RightLeg", "RightFoot", "RightToe")
_LAST_KNUCKLES = [JOINT[f"LeftHand{digit}3"] for digit in ("Thumb", "Middle", "Pinky")]
_STEPS = 16
_MOST_BEND = 150.0
_SETTLED = 0.003


def clear_left_arm(posture: Posture, also: tuple[str, ...], gap: float) -> float:
    """Keep the arm above the ground, off the body and off the parts named in `also`.

    Returns the metres of clearance that it still lacks.
    """
    shoulder, elbow, wrist = posture.joints[LEFT_ARM.upper : LEFT_ARM.end + 1]
    upper, lower = posture.radii[LEFT_ARM.upper], posture.radii[LEFT_ARM.lower]
    # Flesh gives way near the armpit, so the upper arm is taken as thinner than it is.
    probes = [
        (0.3 * shoulder + 0.7 * elbow, 0.6 * upper),
        (elbow, lower + 0.7 * gap),
        (0.67 * elbow + 0.33 * wrist, lower + gap),
        (0.33 * elbow + 0.67 * wrist, 0.8 * lower + gap),
        (wrist, 0.6 * lower + gap),
        (posture.joints[JOINT["LeftHandMiddle1"]], 0.015 + gap),
        *((_fingertip(posture, joint), 0.008 + 0.6 * gap) for joint in _LAST_KNUCKLES),
    ]
    skin = posture.skin()
    body = points_on(*TRUNK, *LOWER_BODY)
    obstacles = points_on(*TRUNK, *LOWER_BODY, *also)
    return _clear(posture, LEFT_ARM, probes, skin, obstacles, skin[0][body, 1].min() - CLOTHES)


def clear_left_leg(posture: Posture) -> float:
    """Keep the leg off the other; the foot keeps its direction."""
    hip, knee, ankle, toe = posture.joints[LEFT_LEG.upper : LEFT_LEG.end + 2]
    thigh, calf = posture.radii[LEFT_LEG.upper], posture.radii[LEFT_LEG.lower]
    probes = [
        (0.35 * hip + 0.65 * knee, 0.75 * thigh),
        (knee, 1.1 * calf),
        (0.65 * knee + 0.35 * ankle, 1.15 * calf),
        (0.3 * knee + 0.7 * ankle, 0.9 * calf),
        (ankle, 0.9 * calf),
        (toe, 0.045),
    ]
    foot = posture.world[LEFT_LEG.end]
    lacking = _clear(posture, LEFT_LEG, probes, posture.skin(), points_on(*_RIGHT_LEG), -np.inf)
    posture.orient(LEFT_LEG.end, foot)
    return lacking


def _fingertip(posture: Posture, joint: int) -> Vector:
    """The last bone of a finger is about as long as the one before."""
    before = posture.rest[joint] - posture.rest[joint - 1]
    return posture.joints[joint] + posture.world[joint] @ (0.8 * before)


def _clear(
    posture: Posture,
    limb: Limb,
    probes: list[tuple[Vector, float]],
    skin: tuple[Points, Points],
    obstacles: Int[np.ndarray, " m"],
    ground: float,
) -> float:
    """`probes` are balls along the limb: one in the upper bone, one at the hinge, then the rest."""
    upper = posture.world[limb.upper]
    # The columns of the upper bone's frame ride along, and so come back turned.
    hinge = upper @ limb.hinge
    riders = np.array([*upper.T, hinge])
    centres = np.array([centre for centre, _ in probes]) - posture.joints[limb.upper]
    radii = np.array([radius for _, radius in probes])
    root = posture.joints[limb.upper]
    bent, lacking = _push(
        root, centres, radii, riders, posture.bend(limb), *skin, obstacles, ground, UP
    )
    posture.local[limb.lower] = turn(limb.hinge, bent) @ posture.local[limb.lower]
    posture.orient(limb.upper, riders[:3].T)
    return lacking


@kernel
def _push(
    root: Vector,
    centres: Points,
    radii: Float[np.ndarray, " n"],
    riders: Float[np.ndarray, "4 3"],
    bend: float,
    points: Points,
    normals: Points,
    obstacles: Int[np.ndarray, " m"],
    ground: float,
    up: Vector,
) -> tuple[float, float]:
    """Lift the deepest ball out, again and again; returns the added bend and the last depth."""
    added, deepest, origin = 0.0, 0.0, np.zeros(3)
    for step in range(_STEPS + 1):
        deepest, ball, outward = 0.0, 0, up
        for i in range(len(centres)):
            place = root + centres[i]
            point, distance = nearest(place, points, normals, obstacles)
            if radii[i] - distance > deepest:
                deepest, ball, outward = radii[i] - distance, i, normals[point]
            if radii[i] - place[1] + ground > deepest:
                deepest, ball, outward = radii[i] - place[1] + ground, i, up
        if deepest < _SETTLED or step == _STEPS:
            break
        # The gradients of the ball's height over the root's rotation and over the bend.
        axis = cross(centres[ball], outward)
        by_bend = dot(riders[3], cross(centres[ball] - centres[1], outward)) if ball > 1 else 0.0
        if bend + added < 12:  # a straight limb stays straight
            by_bend = 0.0
        size = np.degrees(min(deepest, 0.05) / (dot(axis, axis) + by_bend**2 + 0.002))
        more = min(size * by_bend, max(_MOST_BEND - bend - added, 0.0))
        added += more
        _turn_all(centres[2:], centres[1], riders[3], more)
        _turn_all(centres, origin, axis, size * np.sqrt(dot(axis, axis)))
        _turn_all(riders, origin, axis, size * np.sqrt(dot(axis, axis)))
    return added, deepest


@kernel
def _turn_all(points: Points, pivot: Vector, axis: Vector, angle: float) -> None:
    rotation = turn(axis, angle)
    for point in points:
        offset = point - pivot
        for row in range(3):
            point[row] = pivot[row] + dot(rotation[row], offset)
