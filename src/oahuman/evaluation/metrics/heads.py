"""A head against the true one, once the faces are aligned by rotation, translation and scale."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from oahuman import mesh
from oahuman.camera import Points
from oahuman.evaluation.metrics.alignment import matching
from oahuman.evaluation.metrics.surfaces import Shell
from oahuman.mannequin.extremities import best_turn

FACE_RADIUS = 0.08
"""Metres from the tip of the nose."""

_STEPS = 8
_EYE_CORNERS = [33, 263]


@dataclass(frozen=True)
class Similarity:
    matrix: Float[np.ndarray, "3 3"]
    offset: Float[np.ndarray, "3"]

    @classmethod
    def matching(cls, source: Points, target: Points) -> "Similarity":
        turn = best_turn(source, target)
        placement = matching(source @ turn.T, target)
        return cls(placement.scale * turn, placement.offset)

    def __call__(self, points: Points) -> Points:
        return points @ self.matrix.T + self.offset


def aligned(made: Shell, face: Points, start: Similarity) -> Similarity:
    """What brings `made` nearest to points of the true face, by point-to-plane ICP."""
    centre, fit = face.mean(axis=0), start
    for _ in range(_STEPS):
        nearest = made.moved(fit).nearest(face)
        normals, levers = mesh.unit(face - nearest), nearest - centre
        rows = np.column_stack([np.cross(levers, normals), normals, (levers * normals).sum(axis=1)])
        step = np.linalg.lstsq(rows, np.linalg.norm(face - nearest, axis=1))[0]
        change = np.exp(step[6]) * Rotation.from_rotvec(step[:3]).as_matrix()
        fit = Similarity(change @ fit.matrix, change @ (fit.offset - centre) + centre + step[3:6])
    return fit


def millimetres(points: Points, shell: Shell) -> float:
    """The mean distance from the points to the surface."""
    return float(1000 * np.linalg.norm(shell.nearest(points) - points, axis=1).mean())


def landmark_error(made: Float[np.ndarray, "468 3"], photo: Float[np.ndarray, "468 3"]) -> float:
    """The mean distance in the picture, in percent of that between the eyes' outer corners."""
    eyes = np.linalg.norm(np.diff(photo[_EYE_CORNERS, :2], axis=0))
    return float(100 * np.linalg.norm((made - photo)[:, :2], axis=1).mean() / eyes)
