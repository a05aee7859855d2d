"""How cloth folds on a posed body.

Each vertex has two vectors in the rest pose, each across its folds and as long as they are
steep. Creases follow the compression of the mesh, and gather at cuffs, waist and joints; drapes
run down slack cloth. They steer single curved folds, one for each point of a lattice, which cross
and fade into each other.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from jaxtyping import Bool, Float, Int
from numba import njit

from oahuman.mannequin import JOINT, Mannequin
from oahuman.mesh import Faces, Vertices, unit
from oahuman.mesh.threads import frozen

_GATHERS = (  # a bone, the place along it, the reach in metres, and the slope
    ("{}ForeArm", "{}Hand", 0.75, 0.08, 0.8),
    ("{}Arm", "{}ForeArm", 1.0, 0.09, 0.9),
    ("{}Arm", "{}ForeArm", 0.1, 0.10, 0.4),
    ("{}Leg", "{}Foot", 0.85, 0.11, 1.0),
    ("{}UpLeg", "{}Leg", 1.0, 0.10, 0.55),
    ("{}UpLeg", "{}Leg", 0.15, 0.10, 0.4),
    ("Hips", "Spine1", 0.6, 0.17, 0.6),
)
_STEPS = 256
_ACROSS = np.linspace(-3, 3, _STEPS)  # in half widths of a fold
_HEIGHT = ((1 - 0.9 * _ACROSS**2) * np.exp(-(_ACROSS**2))).astype(np.float32)
_SLOPE = np.gradient(_HEIGHT, _ACROSS).astype(np.float32)
_DICE = np.random.default_rng(0).uniform(-1, 1, (1021, 8)).astype(np.float32)


@dataclass(frozen=True)
class Fabric:
    """How readily clothes fold. Depths are slopes; widths are in metres."""

    crease_depth: float
    crease_width: float
    gather_depth: float
    drape_depth: float
    drape_width: float
    seed: int

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Fabric":
        low, high = (0.5, 0.026, 0.3, 0.15, 0.05), (1.1, 0.05, 1.1, 0.6, 0.09)
        creases, spacing, gathers, drapes, width = rng.uniform(low, high)
        return cls(creases, spacing, gathers, drapes, width, int(rng.integers(1 << 20)))


@dataclass(frozen=True)
class Cloth:
    """A posed mesh, with what decides its folds."""

    rest: Vertices
    posed: Vertices
    normals: Vertices
    faces: Faces
    anchors: Int[np.ndarray, " v"]
    turns: Float[np.ndarray, "v 9"]
    """From the rest pose, row by row."""
    lift: Float[np.ndarray, " v"]
    """Metres above the skin."""
    hanging: Bool[np.ndarray, " v"]


class Creasing:
    """One fabric on one cloth."""

    def __init__(self, cloth: Cloth, fabric: Fabric) -> None:
        self.fabric = fabric
        slack = (0.4 + cloth.lift / 0.03).clip(0.4, 1.2)
        poses = frozen(cloth.rest, np.float32), frozen(cloth.posed, np.float32)
        self.creases = _strongest(
            _compression(*poses, frozen(cloth.faces, np.int32)),
            _gathers().take(cloth.anchors, axis=0),
            frozen(fabric.gather_depth * slack * ~cloth.hanging, np.float32),
            fabric.crease_depth,
        )
        # Level and along the surface; it vanishes where the cloth lies on something.
        depth = (slack + cloth.hanging) * np.float32(fabric.drape_depth)
        x, z, turns = depth * cloth.normals[:, 0], depth * cloth.normals[:, 2], cloth.turns
        self.drapes = np.column_stack([z * turns[:, i] - x * turns[:, 6 + i] for i in range(3)])

    def at(
        self, rest: Vertices, corners: Int[np.ndarray, "n 3"], shares: Float[np.ndarray, "n 3"]
    ) -> Float[np.ndarray, "n 5"]:
        """At points between some `corners` of the cloth: the slope in the rest pose, the height as
        a share of a deep fold's, and the height in metres."""
        fabric, folds = self.fabric, np.zeros((len(rest), 5), np.float32)
        for field, width, elongation, scatter in (
            (self.creases, fabric.crease_width, 3.2, 0.6),
            (self.drapes, fabric.drape_width, 4.2, 0.3),
        ):
            steering = _blend_unsigned(frozen(field, np.float32), corners, shares)
            _add_folds(rest, steering, width, elongation * width, scatter, fabric.seed, folds)
        return folds


@cache
def _gathers() -> Float[np.ndarray, "v 3"]:
    """For each vertex of the mannequin, the crease vector of cloth that bunches along a limb."""
    mannequin = Mannequin.load()
    gathers = np.zeros_like(mannequin.template)
    for side in ("Left", "Right"):
        for first, second, along, reach, slope in _GATHERS:
            start, end = (mannequin.joint_template[JOINT[n.format(side)]] for n in (first, second))
            distance = np.linalg.norm(mannequin.template - start - along * (end - start), axis=1)
            strength = slope * np.exp(-0.5 * (distance / reach) ** 2)
            stronger = strength > np.linalg.norm(gathers, axis=1)
            gathers[stronger] = strength[stronger, None] * unit(end - start)
    return gathers


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _compression(rest: np.ndarray, posed: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """At each vertex, the mean over its edges of (shortening) x (rest direction)², as 3 x 3."""
    tensors = np.zeros((len(rest), 10), np.float32)  # the last is the count of edges
    for face in range(len(faces)):
        for corner in range(3):
            a, b = faces[face, corner], faces[face, (corner + 1) % 3]
            edge = (rest[a, 0] - rest[b, 0], rest[a, 1] - rest[b, 1], rest[a, 2] - rest[b, 2])
            before, after = 1e-10, 0.0
            for axis in range(3):
                before += edge[axis] ** 2
                after += (posed[a, axis] - posed[b, axis]) ** 2
            tensors[a, 9] += 1
            if after < 0.98 * before:
                shortening = (1 - math.sqrt(after / before)) / before
                for row in range(3):
                    for column in range(3):
                        tensors[a, 3 * row + column] += shortening * edge[row] * edge[column]
    return tensors


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _strongest(
    squeeze: np.ndarray, gathers: np.ndarray, bunching: np.ndarray, depth: float
) -> np.ndarray:
    """The main axis of compression and gathering together, by power iteration."""
    creases = np.zeros((len(squeeze), 3), np.float32)
    for vertex in range(len(squeeze)):
        t, g = squeeze[vertex], gathers[vertex]
        if t[9] == 0:
            continue
        # Cloth that keeps its length buckles to a slope of about twice the root of its shortening.
        gain = 8 * depth**2 / t[9]
        x, y, z, size = 0.3, 0.9, 0.2, 0.0
        for _ in range(3):
            along = (g[0] * x + g[1] * y + g[2] * z) * bunching[vertex] ** 2
            x, y, z = (
                gain * (t[0] * x + t[1] * y + t[2] * z) + along * g[0],
                gain * (t[3] * x + t[4] * y + t[5] * z) + along * g[1],
                gain * (t[6] * x + t[7] * y + t[8] * z) + along * g[2],
            )
            size = math.sqrt(x * x + y * y + z * z) + 1e-12
            x, y, z = x / size, y / size, z / size
        slope = min(math.sqrt(size), depth)
        creases[vertex, 0], creases[vertex, 1], creases[vertex, 2] = slope * x, slope * y, slope * z
    return creases


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _blend_unsigned(field: np.ndarray, corners: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Interpolates vectors whose signs mean nothing."""
    blended = np.zeros((len(corners), 3), np.float32)
    for spot in range(len(corners)):
        total = blended[spot]
        for corner in range(3):
            vector, weight = field[corners[spot, corner]], weights[spot, corner]
            if total[0] * vector[0] + total[1] * vector[1] + total[2] * vector[2] < 0:
                weight = -weight
            for axis in range(3):
                total[axis] += weight * vector[axis]
    return blended


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _add_folds(
    rest: np.ndarray,
    steering: np.ndarray,
    width: float,
    cell: float,
    scatter: float,
    seed: int,
    slopes: np.ndarray,
) -> None:
    """Adds the gradient and height of a fold for each corner of the spot's cell in a lattice."""
    for spot in range(len(rest)):
        dx, dy, dz = steering[spot, 0], steering[spot, 1], steering[spot, 2]
        slope = math.sqrt(dx * dx + dy * dy + dz * dz)
        if slope < 0.02:
            continue
        dx, dy, dz = dx / slope, dy / slope, dz / slope
        x, y, z = rest[spot, 0] / cell + 64.3, rest[spot, 1] / cell + 64, rest[spot, 2] / cell + 64
        gx = gy = gz = height = 0.0
        for corner in range(8):
            i, j, k = int(x) + (corner & 1), int(y) + (corner >> 1 & 1), int(z) + (corner >> 2)
            random = _DICE[((i * 73856093 ^ j * 19349663 ^ k * 83492791) + seed) % len(_DICE)]
            ox, oy, oz = x - i, y - j, z - k
            weight = (1 - ox * ox) * (1 - oy * oy) * (1 - oz * oz) * slope
            weight *= random[3] + (0.3 if random[3] > 0 else -0.3)  # a ridge or a furrow
            # Every term of `across` is odd in `steering` and the profile is even: no sign is left.
            kx = dx + scatter * (random[1] * dz - random[2] * dy)
            ky = dy + scatter * (random[2] * dx - random[0] * dz)
            kz = dz + scatter * (random[0] * dy - random[1] * dx)
            lean = dx * random[4] + dy * random[5] + dz * random[6]
            curve = 0.45 - scatter * (ox * ox + oy * oy + oz * oz)
            across = (kx * ox + ky * oy + kz * oz + lean * curve) * (1 + 0.4 * random[7])
            step = int(min(max((across * cell / (3 * width) + 0.5) * _STEPS, 0), _STEPS - 1))
            rise = weight * _SLOPE[step]
            gx, gy, gz = gx + rise * kx, gy + rise * ky, gz + rise * kz
            height += weight * _HEIGHT[step]
        for entry, amount in enumerate((gx, gy, gz, height, height * width / 2)):
            slopes[spot, entry] += amount
