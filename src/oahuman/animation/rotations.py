"""Arithmetic on many rotation matrices at once. Angles are in radians."""

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

Vectors = Float[np.ndarray, "*batch 3"]
Matrices = Float[np.ndarray, "*batch 3 3"]
Scalars = Float[np.ndarray, "*batch"]

LEFT, AHEAD = np.eye(3)[::2]


def dot(a: Vectors, b: Vectors) -> Scalars:
    return np.einsum("...i,...i->...", a, b)


def length(vectors: Vectors) -> Scalars:
    return np.sqrt(dot(vectors, vectors))


def direction(vectors: Vectors) -> Vectors:
    return vectors / (length(vectors)[..., None] + 1e-12)


def angle_between(a: Vectors, b: Vectors) -> Scalars:
    return np.arctan2(length(np.cross(a, b)), dot(a, b))


def inverse(rotations: Matrices) -> Matrices:
    return rotations.swapaxes(-1, -2)


def rotate(rotations: Matrices, vectors: Vectors) -> Vectors:
    return np.einsum("...ab,...b->...a", rotations, vectors)


def from_rotvecs(vectors: Vectors) -> Matrices:
    return Rotation.from_rotvec(vectors.reshape(-1, 3)).as_matrix().reshape(*vectors.shape, 3)


def to_rotvecs(rotations: Matrices) -> Vectors:
    flat = Rotation.from_matrix(rotations.reshape(-1, 3, 3))
    return flat.as_rotvec().reshape(rotations.shape[:-1])


def about(axis: Vectors, angle: Scalars | float) -> Matrices:
    """`axis` may have any length."""
    return from_rotvecs(direction(axis) * np.asarray(angle)[..., None])


def arc(start: Vectors, end: Vectors) -> Matrices:
    """The least rotation that takes one direction to another."""
    return about(np.cross(start, end), angle_between(start, end))


def align(first: Vectors, second: Vectors, to_first: Vectors, to_second: Vectors) -> Matrices:
    """The rotation that takes one pair of directions to another; the first pair exactly."""

    def frame(along: Vectors, toward: Vectors) -> Matrices:
        along, across = direction(along), direction(np.cross(along, toward))
        return np.stack(np.broadcast_arrays(along, np.cross(across, along), across), axis=-1)

    return frame(to_first, to_second) @ inverse(frame(first, second))


def halfway(a: Matrices, b: Matrices) -> Matrices:
    return a @ from_rotvecs(to_rotvecs(inverse(a) @ b) / 2)


def heading(rotations: Matrices) -> Scalars:
    """How far each turns about the vertical, whatever its lean."""
    r = rotations
    return np.arctan2(r[..., 0, 2] - r[..., 2, 0], r[..., 0, 0] + r[..., 2, 2])
