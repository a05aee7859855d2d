"""The canonical body unrolled into a small picture, in which a hem or a cuff is a row.

Rows are centimetres: first from the soles up to the crown, then from the shoulders out to the
fingertips. Columns turn from the back, by the right side to the front, and by the left side to the
back again. Each limb has its own side's half, in which its inner and outer faces coincide.
"""

import numpy as np
from jaxtyping import Bool, Float, Int

from oahuman.camera import Points

LabelMap = Float[np.ndarray, "rows columns labels"]
Places = Float[np.ndarray, "*points 2"]
"""Column and row, with cell centres at +0.5 like a picture's pixels."""

# The landmarks of `Mannequin.canonical`, as rows.
ANKLE, KNEE, CROTCH, WAIST, ARMPIT, NECK, CHIN, BROW = 9, 50, 83, 95, 129, 148, 151, 165
SHOULDER, ELBOW, WRIST, KNUCKLES, ROWS = 176, 202, 225, 234, 248

TURNS = 12
COLUMNS = 2 * TURNS
BEARINGS = np.abs(np.arange(COLUMNS) + 0.5 - TURNS) * 180 / TURNS
"""Each column's degrees from the front."""

_ARM_START, _ARM_HEIGHT, _ARM_DEPTH, _UNDER_ARM = 0.18, 1.38, 0.018, 1.25
_HEIGHTS = np.arange(SHOULDER)
_AXIS_X = np.interp(_HEIGHTS, [45, 80, 92], [0.113, 0.1, 0.0]).astype(np.float32)
_AXIS_Z = np.interp(
    _HEIGHTS,
    [0, 10, 35, 55, 92, 115, 142, 150, 158],
    [0.04, 0.0, 0.0, 0.035, 0.015, 0.035, 0.0, 0.03, 0.05],
).astype(np.float32)


def is_arm(canonical: Points) -> Bool[np.ndarray, "*points"]:
    return (np.abs(canonical[..., 0]) > _ARM_START) & (canonical[..., 1] > _UNDER_ARM)


def locate(canonical: Points) -> Places:
    """Where points of the canonical body lie on the map."""
    x, y, z = np.moveaxis(canonical.astype(np.float32, copy=False), -1, 0)
    out = np.abs(x)
    height = np.clip(100 * y, 0.5, SHOULDER - 0.5)
    level = height.astype(np.intp)
    on_arm = is_arm(canonical)
    across = np.where(on_arm, y - _ARM_HEIGHT, out - _AXIS_X[level])
    forward = z - np.where(on_arm, np.float32(_ARM_DEPTH), _AXIS_Z[level])
    turn = np.clip(np.arctan2(np.abs(across), forward) * (TURNS / np.pi), 0.5, TURNS - 0.5)
    reach = np.clip(SHOULDER + 100 * (out - _ARM_START), SHOULDER + 0.5, ROWS - 0.5)
    return np.stack([TURNS + np.copysign(turn, x), np.where(on_arm, reach, height)], axis=-1)


def cells(places: Places) -> Int[np.ndarray, "*points"]:
    """Flat indices into a (ROWS, COLUMNS) map."""
    return places[..., 1].astype(np.intp) * COLUMNS + places[..., 0].astype(np.intp)
