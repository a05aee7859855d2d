"""Tells one material from another, whatever light is on them. Colours are sRGB, up to 255."""

import numpy as np
from jaxtyping import Bool, Float, Real

from oahuman.easing import linear_ramp

Colours = Float[np.ndarray, "*any 3"]

LUMA = np.array([0.3, 0.59, 0.11], np.float32)

_BLACK = 24.0
"""Levels added before taking logarithms, so that the noise in shadows has no hue."""
_SAME_HUE, _SAME_LIGHT = 0.24, 0.6
"""The differences in logarithms that one material spans."""
_CANDIDATES = 24
_WARMER, _FAIR = 0.75, (70.0, 130.0)  # a quantile, and levels
_GREY = 3
"""The levels by which the channels of a grey pixel differ at most, after compression."""


def unlike(colours: Colours, other: Colours) -> Float[np.ndarray, "*any"]:
    """0 for one material, in light or in shade; 1 for two."""
    return linear_ramp(_distance(colours, other), 1.0, 1.6)


def nearly(colours: Colours, other: Colours) -> Bool[np.ndarray, "*any"]:
    """Far nearer than `unlike` asks: beige cloth is not nearly the skin beside it."""
    return _distance(colours, other) < 0.35


def main_material(
    colours: Float[np.ndarray, "n 3"], weights: Float[np.ndarray, " n"]
) -> Float[np.ndarray, "3"]:
    """The median colour of the commonest material."""
    candidates = colours[:: 1 + len(colours) // _CANDIDATES, None]
    alike = weights * (1.001 - unlike(colours, candidates))
    best = alike[alike.sum(axis=1).argmax()]
    return np.quantile(colours, 0.5, axis=0, weights=best, method="inverted_cdf")


def without_sheen(
    colour: Float[np.ndarray, "3"], pixels: Float[np.ndarray, "n 3"]
) -> Float[np.ndarray, "3"]:
    """Fair hair mirrors the sky and seems grey, so it takes the hue of its warmer `pixels`."""
    own = pixels[unlike(pixels, colour) < 1]
    if not len(own):
        return colour
    tints = np.log(own + _BLACK) - np.log(in_grey(own) + _BLACK)
    warmth = tints[:, 0] - tints[:, 2]
    tint = np.median(tints[warmth >= np.quantile(warmth, _WARMER)], axis=0)
    warmed = ((colour @ LUMA + _BLACK) * np.exp(tint) - _BLACK).clip(0, 255)
    return colour + linear_ramp(colour @ LUMA, *_FAIR) * (warmed - colour)


def is_colourless(pixels: Real[np.ndarray, "n 3"]) -> bool:
    """Whether they are of a black-and-white photo."""
    return bool(np.quantile(np.ptp(pixels, axis=1), 0.99) <= _GREY)


def in_grey(colours: Real[np.ndarray, "*any 3"]) -> Real[np.ndarray, "*any 3"]:
    return (colours @ LUMA)[..., None].repeat(3, axis=-1).astype(colours.dtype)


def _distance(colours: Colours, other: Colours) -> Float[np.ndarray, "*any"]:
    return np.linalg.norm(_tones(colours) - _tones(other), axis=-1)


def _tones(colours: Colours) -> Colours:
    """Coordinates in which one material lies within a distance of 1."""
    logarithms = np.log(np.maximum(colours, 0, dtype=np.float32) + _BLACK)
    light = logarithms.mean(axis=-1, keepdims=True)
    return (logarithms - light) / _SAME_HUE + light / (3**0.5 * _SAME_LIGHT)
