"""Folds too fine for the mesh, as slopes of the cloth that are the same from every view."""

import math

import numpy as np
from jaxtyping import Float
from numba import njit

from oahuman.dataset.garments.figure import Figure
from oahuman.dataset.rendering.spots import Spots
from oahuman.mannequin import Mannequin
from oahuman.mesh.threads import frozen
from oahuman.records import Covering
from oahuman.wear.creasing import Cloth, Creasing, Fabric


class Folds:
    """One fabric on one posed figure."""

    def __init__(self, figure: Figure, fabric: Fabric) -> None:
        mannequin = Mannequin.load()
        self._faces, self._rest = frozen(figure.faces, np.int32), frozen(figure.rest, np.float32)
        self._cloth = (figure.labels == Covering.TOP) | (figure.labels == Covering.BOTTOM)
        self._turns = _blend_turns(
            frozen(figure.anchors, np.int32),
            frozen(mannequin.skin_joints, np.int32),
            frozen(mannequin.skin_weights, np.float32),
            frozen(figure.posed.transforms[:, :3, :3].reshape(-1, 9), np.float32),
        )
        offsets = figure.vertices - figure.posed.vertices.take(figure.anchors, axis=0)
        cloth = Cloth(
            rest=self._rest,
            posed=figure.vertices,
            normals=figure.normals,
            faces=self._faces.compress(self._cloth, axis=0),
            anchors=figure.anchors,
            turns=self._turns,
            lift=np.einsum("vc,vc->v", offsets, figure.normals),
            hanging=figure.hanging,
        )
        self.creasing = Creasing(cloth, fabric)

    def bend(
        self, spots: Spots, normals: Float[np.ndarray, "n 3"]
    ) -> tuple[Float[np.ndarray, "n 3"], Float[np.ndarray, " n"]]:
        """The folded normals, and the cloth's height, which is about -1 in a deep valley."""
        chosen = np.flatnonzero(self._cloth[spots.faces])
        cloth = spots.only(chosen)
        rest, corners = cloth.blend(self._rest, self._faces), self._faces.take(cloth.faces, axis=0)
        slopes = self.creasing.at(rest, corners, cloth.barycentric)
        bent, height = normals.copy(), np.zeros(len(normals), np.float32)
        _tilt(chosen, slopes, cloth.blend(self._turns, self._faces), bent, height)
        return bent, height


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _blend_turns(
    anchors: np.ndarray, joints: np.ndarray, weights: np.ndarray, rotations: np.ndarray
) -> np.ndarray:
    """Each vertex's rotation from rest to posed, row by row."""
    turns = np.zeros((len(anchors), 9), np.float32)
    for vertex, anchor in enumerate(anchors):
        for slot in range(joints.shape[1]):
            weight, joint = weights[anchor, slot], joints[anchor, slot]
            if weight > 0:
                for entry in range(9):
                    turns[vertex, entry] += weight * rotations[joint, entry]
    return turns


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _tilt(
    chosen: np.ndarray,
    slopes: np.ndarray,
    turns: np.ndarray,
    normals: np.ndarray,
    height: np.ndarray,
) -> None:
    """Leans the chosen normals away from slopes that are given in the rest pose."""
    for index, spot in enumerate(chosen):
        s, t, n = slopes[index], turns[index], normals[spot]
        x = t[0] * s[0] + t[1] * s[1] + t[2] * s[2]
        y = t[3] * s[0] + t[4] * s[1] + t[5] * s[2]
        z = t[6] * s[0] + t[7] * s[1] + t[8] * s[2]
        out = 1 + x * n[0] + y * n[1] + z * n[2]
        x, y, z = out * n[0] - x, out * n[1] - y, out * n[2] - z
        size = math.sqrt(x * x + y * y + z * z) + 1e-12
        n[0], n[1], n[2] = x / size, y / size, z / size
        height[spot] = s[3]
