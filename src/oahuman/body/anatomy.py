"""What any body obeys: its joints' ranges, its stature, and no part inside another."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial.transform import Rotation

from oahuman.body.terms import Residuals
from oahuman.mannequin import JOINT, JOINTS, MIRRORED_JOINTS, SHAPES, Body, Mannequin, Part
from oahuman.mannequin.model import Rotations
from oahuman.mannequin.solver import SHAPE, TURNS, UNKNOWNS, Probes, Term

# For the left side and the middle, by a name's ending: about x, y and z of the rotation vector,
# the least, the usual and the most, in degrees.
_KNUCKLE = ((-22, -5, 10), (-20, 0, 20), (-88, -20, 25))
_RANGES = {
    "Hips": ((-200, 0, 200),) * 3,
    "UpLeg": ((-135, 0, 35), (-40, 5, 75), (-50, 0, 65)),
    "Leg": ((0, 8, 155), (-10, 0, 10), (-6, 0, 6)),
    "Foot": ((-38, 0, 65), (-18, 0, 18), (-18, 0, 18)),
    "ToeBase": ((-50, 0, 8), (-2, 0, 2), (-2, 0, 2)),
    "Spine": ((-18, 0, 42), (-18, 0, 18), (-18, 0, 18)),
    **dict.fromkeys(("Spine1", "Spine2"), ((-12, 0, 18), (-14, 0, 14), (-12, 0, 12))),
    "Shoulder": ((-6, 0, 6), (-24, -2, 16), (-12, -3, 36)),
    "ForeArm": ((-40, 0, 45), (-152, -40, 2), (-58, 0, 52)),
    "Arm": ((-130, 10, 95), (-115, -15, 50), (-105, -65, 80)),
    "Hand": ((-65, 0, 65), (-50, 0, 50), (-70, 0, 70)),
    "Neck": ((-28, 0, 32), (-38, 0, 38), (-18, 0, 18)),
    "Head": ((-35, 0, 35), (-45, 0, 45), (-25, 0, 25)),
    "Thumb1": ((-15, 4, 40), (-35, 17, 30), (-10, 17, 30)),
    "Thumb2": ((-5, 10, 40), (-5, 3, 25), (-18, -4, 5)),
    "Thumb3": ((-15, 13, 55), (-8, 4, 15), (-20, -5, 5)),
    "Index1": (_KNUCKLE[0], (-20, 4, 20), (-88, -16, 25)),
    "Pinky1": (_KNUCKLE[0], (-20, -5, 25), (-88, -24, 25)),
    "1": _KNUCKLE,
    "2": ((-24, -7, 4), (-3, 0, 3), (-100, -27, 3)),
    "3": ((-16, -4, 3), (-3, 0, 3), (-70, -16, 5)),
}
_OVERSTRETCH = np.radians(2.0)
_OVERLAP = 0.008  # metres by which flesh gives way
_STATURE_SIGMA = 0.002
_ADULTS = 2.5
"""Standard deviations of stature past which the shape stays as it is; scaling does the rest."""


@cache
def _ranges() -> Float[np.ndarray, "3 joints 3"]:
    """The least, the usual and the most rotation vector of each joint, in radians."""
    rows = [next(r for end, r in _RANGES.items() if name.endswith(end)) for name in JOINTS]
    ranges = np.radians(rows)
    right = [name.startswith("Right") for name in JOINTS]
    ranges[right, 1:] = -ranges[MIRRORED_JOINTS][right, 1:, ::-1]
    return ranges.transpose(2, 0, 1)


@cache
def relaxed() -> Rotations:
    """Each joint's usual turn; the fingers are loosely curled."""
    return Rotation.from_rotvec(_ranges()[1]).as_matrix()


def joint_limits(body: Body) -> Iterator[Term]:
    least, _, most = _ranges()
    turns = Rotation.from_matrix(body.rotations, assume_valid=True).as_rotvec()
    excess = turns - turns.clip(least, most)
    joints, axes = np.nonzero(excess)
    # How a rotation vector changes with a turn about the joint's own axes, to second order.
    turn, axis = turns[joints], np.eye(3)[axes]
    once = np.cross(axis, turn)
    slopes = axis + once / 2 + np.cross(once, turn) / 12
    jacobian = np.zeros((len(joints), UNKNOWNS), np.float32)
    columns = TURNS.start + 3 * joints[:, None] + np.arange(3)
    np.put_along_axis(jacobian, columns, slopes / _OVERSTRETCH, axis=1)
    yield excess[joints, axes] / _OVERSTRETCH, jacobian


def stature_term(height: float) -> Residuals:
    mean, slopes = _stature()
    reach = _ADULTS * np.linalg.norm(slopes)
    above_mean = np.clip(height - mean, -reach, reach)
    jacobian = np.zeros((1, UNKNOWNS), np.float32)
    jacobian[0, SHAPE] = slopes / _STATURE_SIGMA
    return lambda body: [(np.array([slopes @ body.shape - above_mean]) / _STATURE_SIGMA, jacobian)]


@cache
def _stature() -> tuple[float, Float[np.ndarray, " shapes"]]:
    """The mean shape's height, and what each standard deviation adds to it."""
    heights = Mannequin.load().canonical[:, 1]
    ends = Probes.vertices(np.array([heights.argmin(), heights.argmax()]))
    points, jacobian = ends.linearise(Body.t_pose(np.zeros(SHAPES)))
    return float(points[1, 1] - points[0, 1]), (jacobian[1] - jacobian[0])[1, SHAPE]


def clearance_term(start: Body) -> Residuals:
    """Keeps the balls inside the limbs out of those inside the trunk, and out of each other."""
    balls, rings, pairs = _balls()
    skin = Mannequin.load().bind(start.shape)[0][rings]
    radii = np.quantile(
        np.linalg.norm(skin - skin.mean(axis=1, keepdims=True), axis=2), 0.1, axis=1
    )
    first, second = pairs.T

    def residuals(body: Body) -> Iterator[Term]:
        centres, jacobian = balls.linearise(body)
        offsets = centres[first] - centres[second]
        distances = np.linalg.norm(offsets, axis=1) + 1e-6
        depths = radii[first] + radii[second] - distances
        near = np.flatnonzero(depths > 0)
        inward = -offsets[near] / (_OVERLAP * distances[near, None])
        moves = jacobian[first[near]] - jacobian[second[near]]
        yield depths[near] / _OVERLAP, inward[:, None].astype(np.float32) @ moves

    return residuals


@cache
def _balls() -> tuple[Probes, Int[np.ndarray, "balls ring"], Int[np.ndarray, "pairs 2"]]:
    """Centres, the vertices about each, and the pairs that may not overlap."""
    mannequin = Mannequin.load()
    joints = mannequin.canonical_joints

    def along(start: str, end: str, *shares: float) -> list[np.ndarray]:
        return [(1 - s) * joints[JOINT[start]] + s * joints[JOINT[end]] for s in shares]

    trunk = [Part.HIPS, Part.CHEST]
    seeds = [("trunk", [Part.HEAD], np.array([0.0, 1.63, 0.05]))]
    for side, sign in (("Left", 1), ("Right", -1)):
        part = {name: Part[f"{side.upper()}_{name}"] for name in ("THIGH", "SHIN", "FOOT", "HAND")}
        leg = [part["THIGH"], part["SHIN"], part["FOOT"]]
        arm = [Part[f"{side.upper()}_UPPER_ARM"], Part[f"{side.upper()}_FOREARM"], part["HAND"]]
        places = along(f"{side}UpLeg", f"{side}Leg", 0.45, 0.72, 1.0)
        places += along(f"{side}Leg", f"{side}Foot", 0.25, 0.5, 0.75, 1.0)
        seeds += [(f"{side} leg", leg, place) for place in places]
        places = along(f"{side}ForeArm", f"{side}Hand", 0.0, 0.33, 0.67, 1.0, 1.35)
        seeds += [(f"{side} arm", arm, place) for place in places]
        for height in (0.92, 1.01, 1.1, 1.19, 1.28, 1.35):
            seeds.append(("trunk", trunk + leg, np.array([0.05 * sign, height, 0.03])))

    # Each ball is ringed by the nearest skin in a fan of directions across its limb.
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    rings = []
    for group, parts, place in seeds:
        fan = np.zeros((len(angles), 3))
        fan[:, 1 if "arm" in group else 0], fan[:, 2] = np.cos(angles), np.sin(angles)
        vertices = np.flatnonzero(np.isin(mannequin.parts, parts))
        offsets = mannequin.canonical[vertices] - place
        reach = offsets @ fan.T
        astray = np.linalg.norm(offsets, axis=1, keepdims=True) - 0.9 * reach
        rings.append(vertices[astray.argmin(axis=0)])
    groups = np.array([group for group, _, _ in seeds])
    is_arm, is_leg = (np.char.endswith(groups, limb) for limb in ("arm", "leg"))
    apart = (groups[:, None] != groups) & (is_arm[:, None] | is_arm | (is_leg[:, None] & is_leg))
    ring = np.array(rings)
    centres = Probes.blending(ring, np.full(ring.shape, 1 / len(angles), np.float32))
    return centres, ring, np.argwhere(np.triu(apart))
