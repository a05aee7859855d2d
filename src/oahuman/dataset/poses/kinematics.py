"""Compiled arithmetic on one skeleton, where NumPy's cost per call would dominate."""

import numba
import numpy as np
from jaxtyping import Float, Int

Vector = Float[np.ndarray, "3"]
Matrix = Float[np.ndarray, "3 3"]
Matrices = Float[np.ndarray, "joints 3 3"]
Points = Float[np.ndarray, "n 3"]

SPACING = 0.045
"""Metres between the points that stand for the skin."""
_DEEPEST = 0.15
"""No place in a body is further from the skin."""

kernel = numba.njit(cache=True, nogil=True)


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return np.array(
        (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])
    )


@kernel
def direction(a: Vector) -> Vector:
    length = np.sqrt(dot(a, a)) + 1e-12
    return np.array((a[0] / length, a[1] / length, a[2] / length))


@kernel
def turn(axis: Vector, angle: float) -> Matrix:
    """The rotation by `angle` about `axis`, which may have any length."""
    x, y, z = direction(axis)
    sine, cosine = np.sin(np.radians(angle)), np.cos(np.radians(angle))
    rest = 1 - cosine
    return np.array(
        (
            (cosine + x * x * rest, x * y * rest - z * sine, x * z * rest + y * sine),
            (y * x * rest + z * sine, cosine + y * y * rest, y * z * rest - x * sine),
            (z * x * rest - y * sine, z * y * rest + x * sine, cosine + z * z * rest),
        )
    )


@kernel
def frame(first: Vector, second: Vector) -> Matrix:
    """Orthonormal rows: along `first`, as near to `second` as may be, and across both."""
    a = direction(first)
    c = direction(cross(a, second))
    b = cross(c, a)
    return np.array(((a[0], a[1], a[2]), (b[0], b[1], b[2]), (c[0], c[1], c[2])))


@kernel
def angle_between(a: Vector, b: Vector) -> float:
    across = cross(a, b)
    return np.degrees(np.arctan2(np.sqrt(dot(across, across)), dot(a, b)))


@kernel
def forward(
    local: Matrices, rest: Points, parents: Int[np.ndarray, " joints"]
) -> tuple[Matrices, Points]:
    """World rotations and positions of the joints, with the root at the origin."""
    world, joints = np.zeros_like(local), np.zeros_like(rest)
    for row in range(3):
        for column in range(3):
            world[0, row, column] = local[0, row, column]
    for joint in range(1, len(parents)):
        parent = parents[joint]
        for row in range(3):
            joints[joint, row] = joints[parent, row]
            for k in range(3):
                joints[joint, row] += world[parent, row, k] * (rest[joint, k] - rest[parent, k])
                for column in range(3):
                    world[joint, row, column] += world[parent, row, k] * local[joint, k, column]
    return world, joints


@kernel
def carry(
    points: Points,
    normals: Points,
    bones: Int[np.ndarray, "n 2"],
    weights: Float[np.ndarray, "n 2"],
    rest: Points,
    world: Matrices,
    joints: Points,
) -> tuple[Points, Points]:
    """Points and their normals, moved from the T-pose with their bones."""
    moved, turned = np.zeros_like(points), np.zeros_like(normals)
    for i in range(len(points)):
        for slot in range(bones.shape[1]):
            bone, weight = bones[i, slot], weights[i, slot]
            for row in range(3):
                position, normal = joints[bone, row], 0.0
                for k in range(3):
                    position += world[bone, row, k] * (points[i, k] - rest[bone, k])
                    normal += world[bone, row, k] * normals[i, k]
                moved[i, row] += weight * position
                turned[i, row] += weight * normal
    return moved, turned


@kernel
def nearest(
    place: Vector, points: Points, normals: Points, among: Int[np.ndarray, " m"]
) -> tuple[int, float]:
    """Which of the skin's points is nearest, and the distance to the skin: negative inside."""
    best, squared = 0, np.inf
    for i in among:
        x, y, z = place[0] - points[i, 0], place[1] - points[i, 1], place[2] - points[i, 2]
        if x * x + y * y + z * z < squared:
            best, squared = i, x * x + y * y + z * z
    height = dot(place, normals[best]) - dot(points[best], normals[best])
    # Each point stands for a small disc. A place far beside the disc is past an edge, not inside.
    beside = np.sqrt(max(squared - height * height, 0.0)) - SPACING
    if beside > max(-height, 0.0) or height < -_DEEPEST:
        return best, np.hypot(height, beside)
    return best, height


def tilt(pitch: float = 0.0, yaw: float = 0.0, roll: float = 0.0) -> Matrix:
    """Lean forward by `pitch` and to the right by `roll`, then turn to the left by `yaw`."""
    return _tilt(float(pitch), float(yaw), float(roll))


@kernel
def _tilt(pitch: float, yaw: float, roll: float) -> Matrix:
    sp, cp = np.sin(np.radians(pitch)), np.cos(np.radians(pitch))
    sy, cy = np.sin(np.radians(yaw)), np.cos(np.radians(yaw))
    sr, cr = np.sin(np.radians(roll)), np.cos(np.radians(roll))
    return np.array(
        (
            (cy * cr + sy * sp * sr, sy * sp * cr - cy * sr, sy * cp),
            (cp * sr, cp * cr, -sp),
            (cy * sp * sr - sy * cr, sy * sr + cy * sp * cr, cy * cp),
        )
    )


def align(first: Vector, second: Vector, to_first: Vector, to_second: Vector) -> Matrix:
    """The rotation that takes one pair of directions to another; the first pair exactly."""
    return frame(to_first, to_second).T @ frame(first, second)


def arc(start: Vector, end: Vector) -> Matrix:
    """The least rotation that takes one direction to another."""
    return turn(cross(start, end), angle_between(start, end))


def heading(rotation: Matrix) -> float:
    """How far a rotation turns about the vertical, whatever its lean."""
    return np.degrees(np.arctan2(rotation[0, 2] - rotation[2, 0], rotation[0, 0] + rotation[2, 2]))
