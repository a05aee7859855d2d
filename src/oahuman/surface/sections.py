"""The level sections of cloth that hangs from the hips: as wide as the photo's outline, and round.

A section is convex, and is held as its support function: how far it reaches in each direction.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import ndimage

from oahuman.camera import Points
from oahuman.easing import ramp
from oahuman.wear.bodymap import CROTCH, WAIST

DIRECTIONS = 48
SIDES = [0, DIRECTIONS // 2]
"""The directions across the rays, in which a section meets the outline."""
FLARE = 0.09
"""Metres outward for each metre down, where the photo shows none to go by."""

_ALONG_RAYS = [DIRECTIONS // 4, 3 * DIRECTIONS // 4]
_EASE = 0.012  # between the skin and the outside of the cloth
_TAPER = 0.25  # the most that cloth comes in for each metre down
_FLARES = 0.03, 0.4
_CURL = 0.1  # metres above a hem over which the field turns under
_DENT = 0.2  # the tallest gap in an outline that is taken for a bag or an arm in front

Supports = Float[np.ndarray, "levels directions"]
Sides = Float[np.ndarray, "levels 2"]


@dataclass(frozen=True, eq=False)
class Levels:
    """Layers of the lattice, from the top down."""

    heights: Float[np.ndarray, " levels"]
    rows: Int[np.ndarray, " levels"]
    """Of the body map."""
    hem: float
    outward: Float[np.ndarray, "2 directions"]
    """The x and z of each direction."""

    @property
    def spacing(self) -> float:
        return float(self.heights[0] - self.heights[1])

    @property
    def waist(self) -> float:
        return float(self.heights[np.argmax(self.rows <= WAIST)])

    @property
    def hips(self) -> int:
        """The level by which the body is at its widest."""
        return int(np.argmax(self.rows <= CROTCH + 3))

    def hung(self, reaches: np.ndarray, taper: float | np.ndarray) -> np.ndarray:
        """Cloth falls from what holds it out, and comes in by no more than `taper`."""
        drop = np.cumsum(np.broadcast_to(taper, self.heights.shape))[:, None] * self.spacing
        return np.maximum.accumulate(reaches + drop, axis=0) - drop

    def uncurled(self, reaches: np.ndarray) -> np.ndarray:
        return self.hung(reaches, _TAPER * ramp(self.heights - self.hem, _CURL, 2 * _CURL))

    def centres(self, supports: Supports) -> Float[np.ndarray, "levels 2"]:
        """Steiner's points, as x and z."""
        return supports @ self.outward.T * (2 / DIRECTIONS)

    def radii(self, supports: Supports) -> Supports:
        """From the centres to the wall, in each direction."""
        about = supports - self.centres(supports) @ self.outward
        return (about[:, None] / (self.outward.T @ self.outward).clip(1e-3)).min(axis=2)


def spanning(levels: Levels, legs: Supports, field: Supports) -> Supports:
    """Cloth that is drawn taut about the legs and about all that the field has there."""
    return _smoothed(levels.uncurled(np.maximum(legs + _EASE / 2, field)))


def falling(
    levels: Levels,
    legs: Supports,
    field: Supports,
    outline: Sides,
    shown: Bool[np.ndarray, "levels 2"],
    legs_known: bool,
) -> Supports:
    """On a standing person. What stands off the hips at the outline does so all round."""
    tube = levels.hung(legs + _EASE, 0.05)
    sides = _sides(levels, tube[:, SIDES], np.maximum(outline, field[:, SIDES]), shown)
    hips = tube[levels.hips]
    hip_width, hip_depth = hips[SIDES].mean(), hips[_ALONG_RAYS].mean()

    width = sides.mean(axis=1)
    slack = width - hip_width
    if legs_known:  # a stride pulls cloth one way only
        slack -= 0.7 * np.minimum(legs[:, SIDES].mean(axis=1) - hip_width, slack).clip(0)
    depth = np.minimum(hip_depth + np.maximum(slack, 0.6 * slack), np.maximum(hip_depth, width))
    depth = np.minimum(depth, hip_depth + _FLARES[1] * (levels.waist - levels.heights).clip(0))

    angles = np.linspace(0, 2 * np.pi, DIRECTIONS, endpoint=False)
    across, along = np.cos(angles), np.sin(angles)
    oval = np.hypot(np.outer(width, across), np.outer(depth, along))
    oval += np.outer(sides @ [0.5, -0.5], across)
    oval += np.outer(tube[:, _ALONG_RAYS] @ [0.5, -0.5], along)
    return spanning(levels, legs, np.maximum(oval, field))


def clear_of(levels: Levels, supports: Supports, least: Supports, points: Points) -> Supports:
    """Pressed in, as far as `least`, so that the points stay outside: hands lie on a skirt."""
    apart = np.abs(points[:, 1] - levels.heights[:, None])
    reaches = points[:, ::2] @ levels.outward
    nearest = levels.outward[:, (reaches - supports[apart.argmin(axis=0)]).argmax(axis=1)]
    limits = reaches + 0.6 * (1 - nearest.T @ levels.outward)
    limits = (limits + 0.5 * apart[..., None]).min(axis=1)
    return supports - _smoothed((supports - np.maximum(limits, least)).clip(0))


def _sides(
    levels: Levels, tube: Sides, outline: Sides, shown: Bool[np.ndarray, "levels 2"]
) -> Sides:
    """The outline, bridged where it is hidden, and continued below with the flare that it has."""
    window = 2 * round(_DENT / levels.spacing / 2) + 1
    outline = levels.uncurled(np.where(shown, outline, -1))
    outline = ndimage.grey_closing(outline, (window, 1), mode="nearest")
    shown = shown & (levels.heights > levels.hem)[:, None]

    slack, lasts = np.zeros_like(tube), [levels.hips] * 2
    for side, known in enumerate(map(np.flatnonzero, shown.T)):
        if len(known):
            measured = np.append(0, (outline - tube)[known, side])
            slack[:, side] = np.interp(np.arange(len(tube)), np.append(-1, known), measured)
            lasts[side] = max(known[-1], levels.hips)
    # A line through the waist, drawn to the usual flare if little shows.
    drops = (levels.waist - levels.heights[lasts]) * shown.any(axis=0)
    flare = (drops @ slack[lasts, [0, 1]] + 0.03 * FLARE) / (drops @ drops + 0.03)
    below = (levels.heights[lasts] - levels.heights[:, None]).clip(0)
    sides = tube + slack
    return np.where(below > 0, sides[lasts, [0, 1]] + np.clip(flare, *_FLARES) * below, sides)


def _smoothed(supports: Supports) -> Supports:
    return ndimage.gaussian_filter(supports, (1.5, 1.0), mode=("nearest", "wrap"))
