"""Strands for hidden hair. They run down from the crown, as bold and as curly as the seen ones."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from oahuman.easing import linear_ramp, ramp
from oahuman.mesh import sample
from oahuman.records import Label, Outfit, Surface
from oahuman.texture.bake import SHEEN, Layers, Shade
from oahuman.texture.evidence import Cutout, scale_of
from oahuman.texture.layout import Layout
from oahuman.wear.bodymap import CHIN, NECK
from oahuman.wear.colours import LUMA

_SCALE, _HEIGHT, _WIDTH = 800, 320, 512
"""Pixels per metre of the strands' picture, and its size. Its width goes once round the head."""
_READING_SCALE = 500
_LEAST_PIXELS = 300
_SKULL = np.array([0.0, 1.63, 0.035])
_RADIUS = 0.1
_TUFT, _EVEN = 0.3, 0.6
"""The length and the contrast of short hair's strands, against long hair's."""


class Style(NamedTuple):
    contrast: float = 0.12
    """The standard deviation of the brightness, as a share of it."""
    curl: float = 0.1
    """0 for straight hair, and 1 for hair without a direction."""


def style_of(head: Cutout | None, surface: Surface) -> Style:
    """From the structure tensor of the hair in the photo; the default if little of it shows."""
    if head is None:
        return Style()
    head = head.zoomed(_READING_SCALE / scale_of(surface, head.camera))
    hair = ndimage.minimum_filter(head.labels == Label.HAIR, 7)
    if hair.sum() < _LEAST_PIXELS:
        return Style()

    def local(values: np.ndarray, side: int) -> np.ndarray:
        sums, area = (ndimage.uniform_filter(it, side) for it in (values * hair, hair.astype("f4")))
        return sums[hair] / area[hair]

    light = np.log(head.pixels @ LUMA + SHEEN)
    contrast = 1.5 * np.median(np.abs(light[hair] - local(light, 15)))
    down, across = np.gradient(light)
    turning = np.hypot(local(across**2 - down**2, 17), local(2 * across * down, 17))
    coherence = np.median(turning / (local(across**2 + down**2, 17) + 1e-6))
    # Where a pixel is wider than a lock, all hair seems to have no direction.
    curl = linear_ramp(-coherence, -0.62, -0.32) * np.interp(head.pixel_size, [1.0, 1.6], [1, 0.3])
    return Style(float(np.clip(contrast, 0.07, 0.22)), float(curl))


def strands(style: Style, outfit: Outfit, seed: int) -> Shade:
    """Strands and locks that run down the picture, bent by a random flow. Short hair has tufts."""
    rng = np.random.default_rng(seed)

    def noise(across: float, along: float) -> Shade:
        coarse = rng.standard_normal((round(_HEIGHT / along), round(_WIDTH / across)), np.float32)
        return np.asarray(
            Image.fromarray(coarse).resize((_WIDTH, _HEIGHT), Image.Resampling.BICUBIC)
        )

    worn = outfit.garments.get(Label.HAIR)
    long = float(np.interp((worn and worn.end) or CHIN, [NECK - 2, CHIN + 2], [1, 0]))
    length = min(1 - 0.9 * style.curl, _TUFT + long)
    straight = noise(1.6, 45 * length) + 0.8 * noise(5, 70 * length) + 0.5 * noise(16, 90 * length)
    places = np.moveaxis(np.indices(straight.shape, np.float32)[::-1], 0, 2) + 0.5
    places[..., 0] += 5 * noise(40, 60) + 5 * style.curl**2 * noise(10, 10)
    shade = sample(straight, places)
    return (_EVEN + (1 - _EVEN) * long) * style.contrast / shade.std() * shade


def combed(surface: Surface, layout: Layout) -> Layers:
    """Two ways to lay `strands` on the hair: one has its seam in front, and the other covers it."""
    head = surface.canonical[:, 1] > 1.55
    x, y, z = (layout.spread - (layout.spread - surface.canonical)[head].mean(axis=0) - _SKULL).T
    along = _RADIUS * np.arctan2(np.hypot(x, z), y.clip(0)) - y.clip(max=0)
    row = _HEIGHT - np.abs(_SCALE * along % (2 * _HEIGHT) - _HEIGHT)
    bearings = np.column_stack([np.arctan2(x, -z), np.arctan2(x, z)])
    front = ramp(np.abs(bearings[:, 0]), 2.0, 2.6)
    weights = np.sqrt(np.column_stack([1 - front, front]))
    weights *= ramp(surface.labels[:, Label.HAIR], 0.3, 0.55)[:, None]
    return np.dstack([_WIDTH * (0.5 + bearings / (2 * np.pi)), np.tile(row[:, None], 2), weights])
