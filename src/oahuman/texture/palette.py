"""Everyday colours for the regions of which a photo shows nothing."""

import numpy as np
from jaxtyping import Float, Real

from oahuman.records import Covering

Palette = Float[np.ndarray, "labels 3"]
"""An sRGB colour, from 0 to 255, for each `Covering`."""

LUMA = np.array([0.3, 0.59, 0.11], np.float32)

_USUAL = {
    Covering.HAIR: ("1d1816", "2e221b", "463023", "5f4630"),
    Covering.SKIN: ("dcae94", "c8977a", "b07d5c", "8a5a40", "66422f"),
    Covering.TOP: ("d8d8d4", "2b2d33", "33476b", "7c8087", "7a3036", "46604a"),
    Covering.BOTTOM: (
        "324a70",
        "a8946f",
        "202024",
        "587599",
        "4b5238",
        "707379",
        "1c2744",
        "66402e",
    ),
    Covering.SHOES: ("1c1b1c", "4a3224", "cfcdc8", "2c2a2b", "6b4a30"),
}


def draw_palette(seed: int) -> Palette:
    """Seeds that follow each other never share their legwear."""
    rng = np.random.default_rng(seed)
    palette = np.zeros((len(Covering), 3), np.float32)
    for label, colours in _USUAL.items():
        choice = seed % len(colours) if label == Covering.BOTTOM else rng.integers(len(colours))
        palette[label] = np.array(list(bytes.fromhex(colours[choice]))) * rng.uniform(0.92, 1.08)
    return palette


def as_skin(colours: Float[np.ndarray, "n 3"]) -> Float[np.ndarray, "n 3"]:
    """The everyday skin colours that are nearest in brightness."""
    tones = np.array([list(bytes.fromhex(colour)) for colour in reversed(_USUAL[Covering.SKIN])])
    brightness = colours.mean(axis=1)
    return np.column_stack([np.interp(brightness, tones.mean(axis=1), tone) for tone in tones.T])


def in_grey(colours: Real[np.ndarray, "*any 3"]) -> Real[np.ndarray, "*any 3"]:
    return (colours @ LUMA)[..., None].repeat(3, axis=-1).astype(colours.dtype)
