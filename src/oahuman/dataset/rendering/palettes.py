"""Colours as often as people wear them. Tables are sRGB; draws are linear light, 0 to 1."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, UInt8
from PIL import ImageColor

from oahuman.dataset.poses.activities import choose

Colour = Float[np.ndarray, "3"]

_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)
TO_LINEAR = np.where(_LEVELS < 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
"""The linear light of each sRGB level."""
LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)

_STEPS = 8191
_TO_SRGB = np.rint(np.interp(np.linspace(0, 1, _STEPS + 1), TO_LINEAR, np.arange(256)))


def to_srgb(linear: Float[np.ndarray, "*any"]) -> UInt8[np.ndarray, "*any"]:
    return _TO_SRGB.take((linear * _STEPS + 0.5).astype(np.intp), mode="clip").astype(np.uint8)


@dataclass(frozen=True)
class Palette:
    weights: dict[str, float]
    vivid: float = 0.0
    """The share of draws that take any hue at all."""
    tint: float = 0.04
    """The spread of each channel's logarithm; brightness spreads three times as far."""

    def draw(self, rng: np.random.Generator) -> Colour:
        if rng.random() < self.vivid:
            hue, saturation, value = rng.uniform((0, 15, 25), (360, 95, 95))
            name = f"hsv({hue:.0f},{saturation:.0f}%,{value:.0f}%)"
        else:
            name = choose(self.weights, rng)
        scatter = np.exp(self.tint * (rng.normal(size=3) + 3 * rng.normal()))
        colour = TO_LINEAR[list(ImageColor.getrgb(name))] * scatter
        return (colour / max(1.0, colour.max() / 0.9)).astype(np.float32)


# fmt: off
TOPS = Palette({
    "#1c1c1f": 16, "#e9e8e4": 15, "#8d8e90": 6, "#45464a": 6, "#c2c3c4": 3, "#222b47": 8,
    "#9dbbdc": 4, "#2f58a8": 4, "#b3222a": 6, "#63202c": 2, "#555a3a": 2, "#cbb999": 3,
    "#57402f": 2, "#e6a3b4": 2, "#e7c535": 1.5, "#2e7147": 1.5, "#e0702a": 1.5, "#4f6c8f": 2,
}, vivid=0.16)
BOTTOMS = Palette({
    "#1b1b1e": 24, "#212a40": 12, "#34486a": 13, "#59779c": 8, "#93abc4": 3, "#3f4044": 9,
    "#85868a": 6, "#b5a17c": 7, "#e4e2dc": 7, "#4f5238": 3, "#54402f": 3, "#9c242b": 1.5,
}, vivid=0.07)
SUITS = Palette({
    "#19191c": 8, "#1f2740": 5, "#3b3c41": 5, "#7d7f84": 2, "#b9a98c": 1, "#e6e4df": 1,
})
SHIRTS = Palette({"#ecebe8": 10, "#a9c3e2": 3, "#1c1c1f": 3, "#8d8e90": 1.5}, vivid=0.25)
SHOES = Palette({"#19191b": 9, "#e6e5e1": 5, "#4d3322": 4, "#94683f": 2, "#77787c": 2}, vivid=0.12)
HAIR = Palette({
    "#181514": 12, "#2e211a": 10, "#4d3524": 6, "#7a5a3a": 3, "#b99a66": 3, "#7d3c1e": 1,
    "#7d7a76": 1.5, "#c5c2bc": 1,
}, vivid=0.02)
SKINS = Palette({
    "#e4bba6": 2, "#d9a78f": 3, "#ce9a7c": 3, "#c79873": 2, "#bb8863": 2, "#a3704f": 2,
    "#86573c": 2, "#67412e": 2, "#4b3025": 1.5,
}, tint=0.025)
THINGS = Palette({
    "#e2e0da": 5, "#9a9a98": 5, "#58595b": 4, "#222224": 3, "#8b6540": 4, "#503723": 3,
    "#c7b596": 4, "#55703a": 3, "#9db9d8": 2,
}, vivid=0.22, tint=0.08)
# fmt: on
