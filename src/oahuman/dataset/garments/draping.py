"""Skirts and long coats: skinned across both legs, then left to settle under gravity.

A coarse cage about the cloth is what settles, so that linings and pockets all move alike.
"""

from dataclasses import dataclass

import numba
import numpy as np
from jaxtyping import Float, Int

from oahuman import mesh
from oahuman.dataset.garments.anatomy import LEGS, Joints, Scalars
from oahuman.dataset.garments.hull import AXIS, Hull
from oahuman.easing import ramp
from oahuman.mannequin import JOINT, Mannequin, Part, Posed, skin

SKIRT_JOINTS = np.array([JOINT["Hips"], *LEGS[:, :2].ravel()], np.int32)
ROWS, COLUMNS = 12, 24
STEPS = 16
FALL = 0.02  # metres a step, at most
CLEARANCE = 0.012  # between the skin and the cloth


def skirt_weights(
    points: mesh.Vertices, joints: Joints
) -> tuple[Int[np.ndarray, "v 5"], Float[np.ndarray, "v 5"]]:
    """Weights that pass from the hips to the thighs to the shins, and evenly from side to side."""
    hips, knees = joints[LEGS[0, :2], 1]
    leg = ramp(points[:, 1], hips + 0.07, hips - 0.13)
    shin = ramp(points[:, 1], knees + 0.05, knees - 0.1)
    left = ramp(points[:, 0], -0.16, 0.16)
    thigh, right = leg - shin, 1 - left
    weights = np.column_stack([1 - leg, thigh * left, shin * left, thigh * right, shin * right])
    return np.tile(SKIRT_JOINTS, (len(points), 1)), weights


@dataclass(frozen=True, eq=False)
class Drape:
    """The hanging vertices of an outfit, and their cage, in the bind pose."""

    chosen: Int[np.ndarray, " n"]
    share: Float[np.ndarray, " n"]
    points: Float[np.ndarray, "n 3"]
    cage: Float[np.ndarray, "rows columns 3"]
    joints: Joints
    radii: Float[np.ndarray, "2 2"]
    """Of a thigh and of a shin, at each end."""
    limpness: float
    """How far the cloth may fall from where the legs carry it, for each metre of its length."""

    @classmethod
    def of(
        cls,
        rest: mesh.Vertices,
        skirt: Scalars,
        body: mesh.Vertices,
        joints: Joints,
        limpness: float,
        padding: float,
    ) -> "Drape":
        """`padding` is the thickness of what the legs wear underneath."""
        chosen = np.flatnonzero(skirt > 0)
        points = rest.take(chosen, axis=0)
        angles = np.arange(COLUMNS) * (2 * np.pi / COLUMNS)
        outward = np.column_stack([np.sin(angles), np.zeros(COLUMNS), np.cos(angles)])
        levels = np.linspace(joints[LEGS[0, 0], 1], points[:, 1].min(), ROWS)
        axis = AXIS + levels[:, None, None] * np.array([0, 1, 0])
        radius = Hull.around(points, taper=0.1).radius((axis + outward).reshape(-1, 3))
        cage = (axis + outward * radius.reshape(ROWS, COLUMNS, 1)).astype(np.float32)
        radii = _leg_radii(body, joints) + padding
        return cls(chosen, skirt[chosen], points, cage, joints, radii, limpness)

    def settle(self, vertices: mesh.Vertices, posed: Posed) -> None:
        """Moves the hanging ones of the skinned `vertices`."""
        carried, cage = (
            skin(points, *skirt_weights(points, self.joints), posed.transforms)
            for points in (self.points, self.cage.reshape(-1, 3))
        )
        cage = cage.reshape(self.cage.shape)
        ends = posed.joints[np.stack([LEGS[:, :2], LEGS[:, 1:]], axis=-1).reshape(4, 2)]
        radii = np.tile(self.radii, (2, 1))[..., None] + CLEARANCE
        legs = np.concatenate([ends, radii], axis=-1, dtype=np.float32)
        floor = float(posed.vertices[:, 1].min())

        # Cloth on a lap sinks onto it and no further, and so does cloth on a seat.
        lifted = ramp(mesh.unit(ends[::2, 1] - ends[::2, 0])[:, 1], -0.85, -0.5)
        hips, knees = self.joints[LEGS[0, :2], 1]
        heights = self.cage[:, 0, 1]
        seat = ends[::2, :, 1].min() - self.radii[0, 0] - CLEARANCE
        on_seat = lifted.min() * ramp(heights, knees + 0.02, knees + 0.12)
        floors = floor + max(seat - floor, 0) * on_seat
        standing = self.limpness * (hips - heights)[:, None]
        sitting = (
            0.8 * self._standoff() + self.limpness * np.maximum(knees - heights, 0)[:, None] / 3
        )
        leash = standing + lifted.max() * (self.limpness > 0) * (sitting - standing)
        settled = cage.copy()
        _settle(settled, cage, self.cage, leash.astype(np.float32), legs, floors.astype(np.float32))
        _follow(carried, self.points, settled - cage, heights[0], heights[-1], legs, floor)
        skinned = vertices.take(self.chosen, axis=0)
        vertices[self.chosen] = skinned + self.share[:, None] * (carried - skinned)

    def _standoff(self) -> Float[np.ndarray, "rows columns"]:
        """How far the cage stands off the hips and legs in the bind pose."""
        x, y, z = np.moveaxis(self.cage, 2, 0)
        leg = self.joints[LEGS[0, ::-1]]
        radius = np.interp(y, leg[:, 1], (self.radii[1, 1], self.radii[0, 1], self.radii[0, 0]))
        across = np.maximum(np.abs(x) - np.interp(y, leg[:, 1], leg[:, 0]), 0)
        distance = np.hypot(across, z - np.interp(y, leg[:, 1], leg[:, 2]))
        return np.maximum(distance - radius - CLEARANCE, 0) * ramp(y, leg[2, 1], leg[2, 1] - 0.15)


def _leg_radii(body: mesh.Vertices, joints: Joints) -> Float[np.ndarray, "2 2"]:
    parts, radii = Mannequin.load().parts, []
    for part, start, end in zip(
        (Part.LEFT_THIGH, Part.LEFT_SHIN), joints[LEGS[0, :2]], joints[LEGS[0, 1:]], strict=True
    ):
        offsets, bone = body[parts == part] - start, end - start
        along = offsets @ bone / (bone @ bone)
        radius = np.linalg.norm(offsets - along[:, None] * bone, axis=1)
        slope = np.cov(along, radius)[0, 1] / along.var()
        level = radius - slope * along
        radii.append(level.mean() + np.array([0, slope + level.std()]))
    return np.array(radii)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _collide(points: np.ndarray, point: int, legs: np.ndarray, floor: float) -> None:
    """Moves a point out of the legs, which are tapered capsules, and up to the floor."""
    for leg in range(len(legs)):
        along, length = 0.0, 1e-9
        for axis in range(3):
            bone = legs[leg, 1, axis] - legs[leg, 0, axis]
            along += (points[point, axis] - legs[leg, 0, axis]) * bone
            length += bone * bone
        along = min(max(along / length, 0.3 if leg % 2 == 0 else 0.0), 1.0)
        x = points[point, 0] - legs[leg, 0, 0] - along * (legs[leg, 1, 0] - legs[leg, 0, 0])
        y = points[point, 1] - legs[leg, 0, 1] - along * (legs[leg, 1, 1] - legs[leg, 0, 1])
        z = points[point, 2] - legs[leg, 0, 2] - along * (legs[leg, 1, 2] - legs[leg, 0, 2])
        radius = legs[leg, 0, 3] + along * (legs[leg, 1, 3] - legs[leg, 0, 3])
        squared = x * x + y * y + z * z + 1e-12
        if squared < radius * radius:
            push = 0.85 * (radius / np.sqrt(squared) - 1)
            points[point, 0] += push * x
            points[point, 1] += push * y
            points[point, 2] += push * z
    points[point, 1] = max(points[point, 1], floor)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _distance(first: np.ndarray, a: int, second: np.ndarray, b: int) -> float:
    x, y, z = first[a, 0] - second[b, 0], first[a, 1] - second[b, 1], first[a, 2] - second[b, 2]
    return np.sqrt(x * x + y * y + z * z) + 1e-9


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _settle(
    grid: np.ndarray,
    carried_grid: np.ndarray,
    rest_grid: np.ndarray,
    leash: np.ndarray,
    legs: np.ndarray,
    floors: np.ndarray,
) -> None:
    """Position-based relaxation, from the pinned top row down."""
    cage, carried, rest = grid.reshape(-1, 3), carried_grid.reshape(-1, 3), rest_grid.reshape(-1, 3)
    for _ in range(STEPS):
        for point in range(COLUMNS, ROWS * COLUMNS):
            row, above = point // COLUMNS, point - COLUMNS
            beside = row * COLUMNS + (point + 1) % COLUMNS
            cage[point, 1] -= min(FALL, 0.15 * leash[row, point % COLUMNS])
            # Round the skirt, cloth resists stretching much more than it does gathering.
            slack = 1 - _distance(rest, point, rest, beside) / _distance(cage, point, cage, beside)
            pull = 0.4 * slack if slack > 0 else 0.08 * max(slack, -1.0)
            for axis in range(3):
                move = pull * (cage[beside, axis] - cage[point, axis])
                cage[point, axis] += move
                cage[beside, axis] -= move
            length = _distance(carried, point, carried, above)
            pull = 1 - length / _distance(cage, point, cage, above)
            for axis in range(3):
                cage[point, axis] += pull * (cage[above, axis] - cage[point, axis])
            pull = max(
                1 - leash[row, point % COLUMNS] / _distance(cage, point, carried, point), 0.0
            )
            for axis in range(3):
                cage[point, axis] += pull * (carried[point, axis] - cage[point, axis])
            _collide(cage, point, legs, float(floors[row]))


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _follow(
    points: np.ndarray,
    rest: np.ndarray,
    moves: np.ndarray,
    top: float,
    hem: float,
    legs: np.ndarray,
    floor: float,
) -> None:
    """Adds the cage's moves, blended at each point's place in it."""
    for point in range(len(points)):
        down = min(max((top - rest[point, 1]) / (top - hem), 0.0), 0.9999) * (ROWS - 1)
        turn = np.arctan2(rest[point, 0], rest[point, 2] - AXIS[2]) / (2 * np.pi) + 1
        row, column = int(down), int(turn * COLUMNS)
        v, u = down - row, turn * COLUMNS - column
        left, right = column % COLUMNS, (column + 1) % COLUMNS
        for axis in range(3):
            upper = (1 - u) * moves[row, left, axis] + u * moves[row, right, axis]
            lower = (1 - u) * moves[row + 1, left, axis] + u * moves[row + 1, right, axis]
            points[point, axis] += (1 - v) * upper + v * lower
        _collide(points, point, legs, floor)
