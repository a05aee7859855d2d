"""Large folds: cloth that a pose compresses keeps its length by buckling across the squeeze."""

from dataclasses import dataclass

import numba
import numpy as np
from jaxtyping import Float

from oahuman import mesh
from oahuman.dataset.anatomy import Scalars, ramp
from oahuman.dataset.hull import from_axis
from oahuman.dataset.tailoring import Fitted

MOST_STRAIN = 0.35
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

    @classmethod
    def of(cls, fitted: Fitted, rng: np.random.Generator) -> "Buckling":
        piece, points = fitted.piece, fitted.vertices
        limbs, hanging = piece.limbs, ramp(piece.skirt, 0.6, 1)
        wavelength = rng.uniform(0.065, 0.11)
        # Slow waves bend and break the rings that would otherwise go right round a limb.
        directions = mesh.unit(rng.normal(size=(4, 3))) * rng.uniform(18, 42, (4, 1))
        waves = np.sin(np.float32(directions) @ points.T + np.float32(rng.uniform(0, 7, (4, 1))))
        run = limbs.arm * (0.26 * limbs.along - 0.42) - (1 - limbs.arm) * points[:, 1]
        rings = np.sin(run * (2 * np.pi / wavelength) + 2.2 * waves[0] + 1.4 * waves[1])
        height = 0.2 * wavelength * (rings + 0.6) * (0.75 + 0.4 * waves[2])
        squeeze = np.where(limbs.arm[:, None] > 0.5, mesh.unit(limbs.bone), DOWN)
        # Loose cloth gathers above the cuffs.
        cuffs = ramp(limbs.along, 1.3, 1.85) * np.maximum(limbs.arm, limbs.leg)
        slack = rng.uniform(0, 0.02) + rng.uniform(0, 0.09) * cuffs
        if hanging.any():
            outward, radius = from_axis(points)
            turn = np.arctan2(outward[:, 0], outward[:, 2])
            count, bend = int(rng.integers(9, 17)), rng.uniform(0, 7)
            flutes = np.sin(count * turn + 1.5 * np.sin(3 * turn + bend) + 0.3 * waves[3])
            depth = 1.7 / count * radius * (flutes + 0.6) * ramp(points[:, 1], -0.05, -0.5)
            height += hanging * (depth - height)
            slack += hanging * (rng.uniform(0.01, 0.12) - slack)
            squeeze = np.where(hanging[:, None] > 0.5, np.cross(outward, DOWN), squeeze)
        height *= fitted.free * np.float32(rng.uniform(0.6, 1.2))
        return cls(squeeze, slack, height)

    def rise(self, rest: mesh.Vertices, posed: mesh.Vertices, cloth: mesh.Faces) -> Scalars:
        """How far each vertex moves outward. A sine of strain s is about sqrt(s) high."""
        strain = _compression(rest, posed, cloth, self.squeeze).clip(0, MOST_STRAIN)
        return self.height * np.sqrt(strain + self.slack)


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
