"""Large folds: cloth that a pose compresses keeps its length by buckling across the squeeze."""

from dataclasses import dataclass
from functools import lru_cache

import numba
import numpy as np
from jaxtyping import Float

from oahuman import mesh
from oahuman.dataset.garments.anatomy import Scalars
from oahuman.dataset.garments.hull import AXIS, from_axis
from oahuman.dataset.garments.pieces import KEPT, Piece
from oahuman.dataset.garments.tailoring import Fitted
from oahuman.easing import ramp

MOST_STRAIN = 0.35
ARM_BONE, SHOULDER_HEIGHT = 0.26, 0.42  # typical; they only keep folds in step over the shoulder
DOWN = np.array([0, -1, 0], np.float32)


@dataclass(frozen=True, eq=False)
class Buckling:
    """The folds that one garment makes when squeezed, laid out in the bind pose."""

    squeeze: mesh.Vertices
    """The direction whose compression counts: along the limbs and trunk, and round a skirt."""
    slack: Scalars
    """The spare length that the cloth has before any pose, as a strain."""
    height: Scalars
    """Of the folds at a strain of 1."""
    fall: Scalars
    """The height of the upright folds in which spare width hangs, whatever the pose."""

    @classmethod
    def of(cls, fitted: Fitted, rng: np.random.Generator) -> "Buckling":
        piece, points = fitted.piece, fitted.vertices
        squeeze, run, cuffs, hanging = _grain(piece)
        wavelength = rng.uniform(0.07, 0.12)
        # Slow waves bend and break the rings that would otherwise go right round a limb.
        directions = mesh.unit(rng.normal(size=(3, 3))) * rng.uniform(18, 42, (3, 1))
        phases = rng.uniform(0, 2 * np.pi, (3, 1))
        waves = np.sin(directions.astype(np.float32) @ points.T + phases.astype(np.float32))
        rings = np.sin(run * (2 * np.pi / wavelength) + 2.2 * waves[0] + 1.4 * waves[1])
        height = 0.2 * wavelength * (rings + 0.6) * (0.75 + 0.4 * waves[2])
        slack = rng.uniform(0, 0.01) + rng.uniform(0, 0.09) * cuffs
        if piece.item.loose:
            x, y, z = (points - AXIS).T
            turn = np.arctan2(0.6 * x, z)  # a skirt is wider than it is deep
            count, bend = int(rng.integers(7, 14)), rng.uniform(0, 2 * np.pi)
            flutes = np.sin(count * turn + 1.2 * np.sin(3 * turn + bend) + 0.3 * waves[0])
            height += hanging * (0.35 / count * (flutes + 0.6) * ramp(y, -0.05, -0.5) - height)
            slack += hanging * (rng.uniform(0.01, 0.12) - slack)
        height *= fitted.free * np.float32(rng.uniform(0.7, 1.5))
        return cls(squeeze, slack, height, _upright_folds(fitted, waves, rng) * (1 - hanging))

    def rise(self, rest: mesh.Vertices, posed: mesh.Vertices, cloth: mesh.Faces) -> Scalars:
        """How far each vertex moves outward. A sine of strain s is about sqrt(s) high."""
        strain = _compression(rest, posed, cloth, self.squeeze).clip(0, MOST_STRAIN)
        return self.fall + self.height * np.sqrt(strain + self.slack)


def _upright_folds(
    fitted: Fitted, waves: Float[np.ndarray, "3 v"], rng: np.random.Generator
) -> Scalars:
    """They run across x on the front and the back, and across z on the sides."""
    (x, y, z), piece = fitted.vertices.T, fitted.piece
    pitch, lean = 2 * np.pi / rng.uniform(0.08, 0.13), rng.normal(0, 12)
    wander = lean * y + 1.3 * waves[2]
    facing, sideways = np.sin(pitch * x + wander), np.sin(pitch * z + wander)
    folds = facing + piece.outward[:, 0] ** 2 * (sideways - facing)
    depth = rng.uniform(0.08, 0.28) * fitted.spare.clip(0, 0.03) * (0.8 + 0.4 * waves[1])
    return folds * depth * fitted.free * (1 - piece.limbs.arm)


@lru_cache(KEPT)
def _grain(piece: Piece) -> tuple[mesh.Vertices, Scalars, Scalars, Scalars]:
    """The direction of squeeze, the distance along it, and where cloth gathers and hangs."""
    limbs, points, hanging = piece.limbs, piece.fine.vertices, ramp(piece.skirt, 0.6, 1)
    squeeze = np.where(limbs.arm[:, None] > 0.5, mesh.unit(limbs.bone), DOWN)
    squeeze[hanging > 0.5] = np.cross(from_axis(points[hanging > 0.5])[0], DOWN)
    run = limbs.arm * (ARM_BONE * limbs.along - SHOULDER_HEIGHT) - (1 - limbs.arm) * points[:, 1]
    return squeeze, run, ramp(limbs.along, 1.3, 1.85) * np.maximum(limbs.arm, limbs.leg), hanging


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _compression(
    rest: np.ndarray, posed: np.ndarray, faces: np.ndarray, squeeze: np.ndarray
) -> Float[np.ndarray, " v"]:
    """The share by which the faces about each vertex have shortened along `squeeze`."""
    strain = np.zeros(len(rest), np.float32)
    weight = np.full(len(rest), 1e-20, np.float32)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        uu, uv, vv, us, vs = 0.0, 0.0, 0.0, 0.0, 0.0
        for axis in range(3):
            u, v = rest[b, axis] - rest[a, axis], rest[c, axis] - rest[a, axis]
            uu, uv, vv = uu + u * u, uv + u * v, vv + v * v
            us, vs = us + u * squeeze[a, axis], vs + v * squeeze[a, axis]
        # The direction in the face's own axes, up to scale, and then its length before and after.
        s, t = vv * us - uv * vs, uu * vs - uv * us
        before, after = s * s * uu + 2 * s * t * uv + t * t * vv, 0.0
        for axis in range(3):
            step = s * (posed[b, axis] - posed[a, axis]) + t * (posed[c, axis] - posed[a, axis])
            after += step * step
        if before > 1e-30:
            shortening, size = 1 - np.sqrt(after / before), uu * vv - uv * uv
            for corner in range(3):
                strain[faces[face, corner]] += size * shortening
                weight[faces[face, corner]] += size
    for vertex in range(len(rest)):
        strain[vertex] /= weight[vertex]
    return strain
