"""Closes a skirt or a coat about both legs where the photo hides it. The field has two there."""

import numpy as np
from jaxtyping import Bool
from scipy import ndimage
from scipy.special import logsumexp

from oahuman.mannequin import Mannequin
from oahuman.records import Outfit
from oahuman.surface.lattice import Lattice, Nodes
from oahuman.surface.spread import SpreadBody
from oahuman.wear import bodymap

FLARE = 0.05
"""Metres outward for each metre down."""
_ANGLES = np.linspace(0, 2 * np.pi, 20, endpoint=False)
_OUTWARD = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)
_HIPS = bodymap.CROTCH + 6
_ROUNDING = 0.006
_TURN_UP = 0.012  # keeps the cloth's edge within its label


def hanging_cloth(
    lattice: Lattice, body: SpreadBody, outfit: Outfit, filled: Bool[np.ndarray, "x y z"]
) -> Nodes:
    """A rough signed distance to a tube that spans what is `filled`, and falls from it.

    At heights that the photo shows, it is the back of that tube alone.
    """
    distance = np.ones(filled.shape, np.float32)
    if body.hem is None:
        return distance
    canonical = Mannequin.load().canonical
    legs = canonical[:, 1] < bodymap.WAIST / 100
    height_of = np.poly1d(np.polyfit(canonical[legs, 1], body.sheet.spread[legs, 1], 3))
    heights, row_heights = lattice.spread[0, :, 0, 1], height_of(np.arange(bodymap.WAIST) / 100)
    rows, hem = np.searchsorted(row_heights, heights), height_of(body.hem) + _TURN_UP
    layers = np.flatnonzero((rows < _HIPS) & (heights > hem - 2 * lattice.spacing))[::-1]
    hidden = (outfit.seen.sum(axis=1) < 2)[rows[layers]]
    reaches = lattice.spread[:, 0, :, ::2] @ _OUTWARD
    filled = filled & ~bodymap.is_arm(canonical)[lattice.anchors]
    sections = np.array([reaches[filled[:, layer]].max(axis=0, initial=-1) for layer in layers])
    for index in np.flatnonzero(hidden[1:]) + 1:
        sections[index] = np.maximum(sections[index], sections[index - 1] + FLARE * lattice.spacing)
    sections = ndimage.gaussian_filter1d(sections, 1.5, axis=0, mode="nearest")
    # A soft maximum rounds the corners between the directions.
    beyond = _ROUNDING * logsumexp((reaches[:, None] - sections[:, None]) / _ROUNDING, axis=3)
    beyond -= (0.6 * lattice.spacing * hidden)[:, None]
    middle = (sections[:, len(_ANGLES) // 4] - sections[:, -len(_ANGLES) // 4]) / 2
    ahead = lattice.spread[0, 0, :, 2] - np.where(hidden, np.inf, middle)[:, None]
    distance[:, layers] = np.maximum(beyond, np.maximum(ahead, hem - heights[layers, None]))
    return np.minimum(distance, 1)
