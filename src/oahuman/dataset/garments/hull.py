"""The outline that cloth takes about a trunk or a pair of legs: convex at every height."""

from dataclasses import dataclass

import numba
import numpy as np
from jaxtyping import Float

from oahuman import mesh

SIDES = 24
STEP = 0.025
TOP = 0.75  # above the hips joint
LEVELS = 80
AXIS = np.array([0.0, 0.0, 0.025], np.float32)  # a point of the vertical through the trunk

_ANGLES = np.arange(SIDES) * (2 * np.pi / SIDES)
DIRECTIONS = np.stack([np.sin(_ANGLES), np.cos(_ANGLES)]).astype(np.float32)


def from_axis(points: mesh.Vertices) -> tuple[mesh.Vertices, Float[np.ndarray, " v"]]:
    """The level direction from the axis to each point, and the distance."""
    x, z = points[:, 0] - AXIS[0], points[:, 2] - AXIS[2]
    radius = np.sqrt(x * x + z * z + 1e-12)
    return np.column_stack([x / radius, np.zeros_like(x), z / radius]), radius


@dataclass(frozen=True, eq=False)
class Hull:
    support: Float[np.ndarray, "levels sides"]
    """How far the outline reaches from the axis in each direction; levels run downward."""

    @classmethod
    def around(cls, points: mesh.Vertices, taper: float) -> "Hull":
        """Below what is widest it narrows by at most `taper` metres a metre; less than 0 flares."""
        support = _support(np.ascontiguousarray(points, np.float32), DIRECTIONS)
        fall = STEP * np.arange(LEVELS, dtype=np.float32)[:, None]
        support = np.maximum.accumulate(support + taper * fall) - taper * fall
        # No ledge on top either: cloth slopes down onto what it rests on.
        support = np.maximum.accumulate((support - 0.7 * fall)[::-1])[::-1] + 0.7 * fall
        return cls(np.ascontiguousarray(support, np.float32))

    def radius(self, points: mesh.Vertices) -> Float[np.ndarray, " v"]:
        """The outline's distance from the axis, at each point's height and in its direction."""
        return _radius(np.ascontiguousarray(points, np.float32), self.support, DIRECTIONS)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _support(points: np.ndarray, directions: np.ndarray) -> np.ndarray:
    support = np.full((LEVELS, SIDES), -1.0, np.float32)
    for point in range(len(points)):
        x, z = points[point, 0] - AXIS[0], points[point, 2] - AXIS[2]
        level = min(max(int((TOP - points[point, 1]) / STEP + 0.5), 0), LEVELS - 1)
        for side in range(SIDES):
            reach = x * directions[0, side] + z * directions[1, side]
            support[level, side] = max(support[level, side], reach)
    return support


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _radius(points: np.ndarray, support: np.ndarray, directions: np.ndarray) -> np.ndarray:
    radius = np.empty(len(points), np.float32)
    for point in range(len(points)):
        x, z = points[point, 0] - AXIS[0], points[point, 2] - AXIS[2]
        place = min(max((TOP - points[point, 1]) / STEP, 0.0), LEVELS - 1.001)
        level = int(place)
        share, fullest = np.float32(place - level), np.float32(1e-6)
        for side in range(SIDES):
            above = support[level, side]
            limit = max(above + share * (support[level + 1, side] - above), np.float32(0.01))
            fullest = max(fullest, (x * directions[0, side] + z * directions[1, side]) / limit)
        radius[point] = np.sqrt(x * x + z * z) / fullest
    return radius
