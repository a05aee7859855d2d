"""Soles for the hidden side of shoes, laces for wholly hidden ones, and toes for bare feet."""

from functools import cache

import numpy as np

from oahuman.easing import ramp
from oahuman.records import Label, Outfit, Surface
from oahuman.texture.bake import Layers, Shade
from oahuman.texture.layout import Layout

_SCALE, _HEIGHT, _WIDTH = 800, 256, 96
"""Pixels per metre, and the size of each of the drawing's three panels."""
_BEHIND = 0.08  # metres of a panel that lie behind the ankle
_SOLE = 0.021
_TOES = [(-0.017, 0.168), (0.001, 0.168), (0.016, 0.16), (0.03, 0.148)]
"""The clefts: how far outward each is, and how far forward it starts."""


@cache
def footwear_drawing() -> Shade:
    """Side by side: a sole by its height, a shoe from above, and a bare foot from above."""
    along, x = (np.indices((_HEIGHT, _WIDTH), np.float32) + 0.5) / _SCALE
    x, z = x - _WIDTH / _SCALE / 2, along - _BEHIND

    def line(distance: np.ndarray, width: float) -> Shade:
        return np.exp(-np.square(distance / width))

    sole = 0.5 * ramp(along, _SOLE, _SOLE - 0.002) - 0.45 * line(along - _SOLE - 0.001, 0.0014)
    sole -= 0.7 * ramp(along, 0.005, 0.003)
    laced = ramp(z, 0.125, 0.12) * ramp(z, 0.02, 0.03)
    rungs = np.maximum(*(line((z + way * x) % 0.016 - 0.008, 0.002) for way in (0.45, -0.45)))
    shoe = laced * ramp(np.abs(x), 0.017, 0.014) * (0.65 * rungs - 0.25)
    shoe -= 0.3 * laced * line(np.abs(x) - 0.024, 0.0012)
    shoe -= 0.25 * line(z - 0.165 + 6 * x * x, 0.0012)
    clefts = sum(
        line(x - out, 0.0016) * ramp(z, start - 0.01, start + 0.005) for out, start in _TOES
    )
    return np.hstack([sole, shoe, -0.5 * np.asarray(clefts)])


def shod(surface: Surface, layout: Layout, outfit: Outfit) -> Layers:
    """Lays `footwear_drawing` on the feet: the sole, then what is seen from above."""
    x, y, z = layout.spread.T
    feet = surface.canonical[:, 1] < 0.04
    if feet.sum() < 10:  # a gown hides them
        return np.zeros((len(x), 2, 3), np.float32)
    ahead = surface.canonical[feet, 2]
    scale = ahead.std() / z[feet].std()
    shoes = ramp(surface.labels[:, Label.SHOES], 0.3, 0.6)
    height = y - y[feet].min()
    across = np.zeros_like(x)
    for side in x > 0, x < 0:
        if (own := side & feet).any():
            across[side] = np.abs(x[side]) - np.abs(x[own]).mean()
    along = _BEHIND + scale * (z - z[feet].mean()) + ahead.mean()

    worn = outfit.garments.get(Label.SHOES)
    laced = worn is not None and not worn.seen
    above = shoes if laced else surface.labels[:, Label.SKIN] * (surface.canonical[:, 1] < 0.04)
    above = above * ramp(height, 0.14, 0.12) * (ramp(height, 0.025, 0.035) if laced else 1)
    columns = (_SCALE * across).clip(1 - _WIDTH / 2, _WIDTH / 2 - 1) + _WIDTH * (2.5 - laced)
    sole = np.full_like(x, _WIDTH / 2), _SCALE * height, shoes * (height < 0.1)
    return np.stack([sole, (columns, _SCALE * along, above)]).transpose(2, 0, 1)
