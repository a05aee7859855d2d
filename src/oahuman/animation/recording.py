"""A motion as its file has it: on its own skeleton, in its own units and axes."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from oahuman.animation.rotations import Matrices, Vectors, rotate
from oahuman.errors import InputError
from oahuman.gltf import continuous

RATE = 30
"""Frames a second, of all that is written."""
LONGEST = 600
"""Seconds."""


@dataclass(frozen=True, eq=False)
class Poses:
    """Each bone against its parent."""

    quaternions: Float[np.ndarray, "frames bones 4"]
    """x, y, z, w."""
    translations: Float[np.ndarray, "frames bones 3"]

    def in_world(self, parents: list[int]) -> tuple[Matrices, Vectors]:
        matrices = Rotation.from_quat(self.quaternions.reshape(-1, 4)).as_matrix()
        world, places = matrices.reshape(*self.translations.shape, 3), self.translations.copy()
        for bone, parent in enumerate(parents):
            if parent >= 0:
                places[:, bone] = places[:, parent] + rotate(world[:, parent], places[:, bone])
                world[:, bone] = world[:, parent] @ world[:, bone]
        return world, places


@dataclass(frozen=True, eq=False)
class Recording:
    path: Path
    name: str
    bones: list[str]
    parents: list[int]
    """Before their children; -1 for a root."""
    rest: Poses
    """One frame."""
    poses: Poses
    seconds: float
    """From the first frame to the last."""

    def resampled(self) -> "Recording":
        """At `RATE`, on a spline through the frames."""
        quaternions, translations = self.poses.quaternions, self.poses.translations
        at = np.linspace(0, len(quaternions) - 1, frame_count(self.path, self.seconds))
        poses = Poses(spline(continuous(quaternions), at), spline(translations, at))
        return replace(self, poses=poses)


def frame_count(path: Path, seconds: float) -> int:
    if not 0 <= seconds <= LONGEST:
        raise InputError(f"{path} lasts {seconds:.0f} seconds; a clip may last up to {LONGEST}")
    return round(seconds * RATE) + 1


def spline(values: Float[np.ndarray, "frames *rest"], at: Float[np.ndarray, " n"]) -> np.ndarray:
    """Catmull-Rom, at fractional frames."""
    last, whole = len(values) - 1, at.astype(int)
    t = (at - whole).reshape(-1, *[1] * (values.ndim - 1))
    a, b, c, d = (values[(whole + step).clip(0, last)] for step in (-1, 0, 1, 2))
    a[whole == 0], d[whole >= last - 1] = (2 * b - c)[whole == 0], (2 * c - b)[whole >= last - 1]
    return b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))
