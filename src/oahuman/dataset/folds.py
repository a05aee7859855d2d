"""Folds too fine for the mesh, as slopes of the cloth that are the same from every view.

Each vertex has two vectors in the rest pose, each across its folds and as long as they are
steep. Creases follow the compression of the mesh, and gather at cuffs, waist and joints; drapes
run down slack cloth. They steer single curved folds, one for each point of a lattice, which cross
and fade into each other.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from jaxtyping import Float
from numba import njit

from oahuman.dataset.figure import Figure
from oahuman.dataset.spots import Spots
from oahuman.mannequin import JOINT, Mannequin
from oahuman.mesh import unit
from oahuman.mesh.threads import frozen
from oahuman.records import Label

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
    """How readily a scene's clothes fold. Depths are slopes; widths are in metres."""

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


class Folds:
    """One fabric on one posed figure."""

    def __init__(self, figure: Figure, fabric: Fabric) -> None:
        mannequin = Mannequin.load()
        self._figure, self._fabric = figure, fabric
        self._faces, self._rest = frozen(figure.faces, np.int32), frozen(figure.rest, np.float32)
        self._cloth = (figure.labels == Label.TOP) | (figure.labels == Label.BOTTOM)
        vertices = frozen(figure.vertices, np.float32)
        self._turns = _blend_turns(
            frozen(figure.anchors, np.int32),
            frozen(mannequin.skin_joints, np.int32),
            frozen(mannequin.skin_weights, np.float32),
            frozen(figure.posed.transforms[:, :3, :3].reshape(-1, 9), np.float32),
        )
        anchors, cloth_faces = figure.anchors, self._faces.compress(self._cloth, axis=0)
        lift = figure.vertices - figure.posed.vertices.take(anchors, axis=0)
        slack = (0.4 + np.einsum("vc,vc->v", lift, figure.normals) / 0.03).clip(0.4, 1.2)
        self.creases = _strongest(
            _compression(self._rest, vertices, cloth_faces),
            _gathers().take(anchors, axis=0),
            frozen(fabric.gather_depth * slack * ~figure.hanging, np.float32),
            fabric.crease_depth,
        )
        # Level and along the surface; it vanishes where the cloth lies on something.
        depth = (slack + figure.hanging) * np.float32(fabric.drape_depth)
        x, z, turns = depth * figure.normals[:, 0], depth * figure.normals[:, 2], self._turns
        self.drapes = np.column_stack([z * turns[:, i] - x * turns[:, 6 + i] for i in range(3)])

    def bend(
        self, spots: Spots, normals: Float[np.ndarray, "n 3"]
    ) -> tuple[Float[np.ndarray, "n 3"], Float[np.ndarray, " n"]]:
        """The folded normals, and the cloth's height, which is about -1 in a deep valley."""
        chosen = np.flatnonzero(self._cloth[spots.faces])
        cloth, fabric = spots.only(chosen), self._fabric
        rest = cloth.blend(self._rest, self._faces)
        corners = self._faces.take(cloth.faces, axis=0)
        slopes = np.zeros((len(chosen), 4), np.float32)
        for field, width, elongation, scatter in (
            (self.creases, fabric.crease_width, 3.2, 0.6),
            (self.drapes, fabric.drape_width, 4.2, 0.3),
        ):
            steering = _blend_unsigned(frozen(field, np.float32), corners, cloth.barycentric)
            _add_folds(rest, steering, width, elongation * width, scatter, fabric.seed, slopes)
        turns = cloth.blend(self._turns, self._faces)
        bent, height = normals.copy(), np.zeros(len(normals), np.float32)
        _tilt(chosen, slopes, turns, bent, height)
        return bent, height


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
            dice = _DICE[((i * 73856093 ^ j * 19349663 ^ k * 83492791) + seed) % len(_DICE)]
            ox, oy, oz = x - i, y - j, z - k
            weight = (1 - ox * ox) * (1 - oy * oy) * (1 - oz * oz) * slope
            weight *= dice[3] + (0.3 if dice[3] > 0 else -0.3)  # a ridge or a furrow
            # Every term of `across` is odd in `steering` and the profile is even: no sign is left.
            kx = dx + scatter * (dice[1] * dz - dice[2] * dy)
            ky = dy + scatter * (dice[2] * dx - dice[0] * dz)
            kz = dz + scatter * (dice[0] * dy - dice[1] * dx)
            lean = dx * dice[4] + dy * dice[5] + dz * dice[6]
            curve = 0.45 - scatter * (ox * ox + oy * oy + oz * oz)
            across = (kx * ox + ky * oy + kz * oz + lean * curve) * (1 + 0.4 * dice[7])
            step = int(min(max((across * cell / (3 * width) + 0.5) * _STEPS, 0), _STEPS - 1))
            rise = weight * _SLOPE[step]
            gx, gy, gz = gx + rise * kx, gy + rise * ky, gz + rise * kz
            height += weight * _HEIGHT[step]
        for entry, amount in enumerate((gx, gy, gz, height)):
            slopes[spot, entry] += amount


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
