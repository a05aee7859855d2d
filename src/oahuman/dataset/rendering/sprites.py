"""Cut-outs that are pasted over and behind a person: things, bystanders and backgrounds.

A sprite is RGB and a smooth ramp across its outline, so its edge is sharp at any size.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from jaxtyping import Bool, Float, UInt8
from numba import njit
from PIL import Image, ImageDraw, ImageFilter
from scipy.ndimage import distance_transform_edt, gaussian_filter

from oahuman.camera import Camera
from oahuman.dataset.rendering.palettes import THINGS, to_srgb
from oahuman.dataset.rendering.patterns import TILE, Pattern, clouds
from oahuman.dataset.rendering.scenes import Assets
from oahuman.mesh import sample
from oahuman.mesh.threads import frozen

Sprite = UInt8[np.ndarray, "size size 4"]

SIZE = 2 * TILE
EDGE = 127.5
"""The fourth channel is above this inside the outline."""
VARIANTS = 24
"""Sprites of one kind; each is drawn once in a process, and then stretched and tinted."""


@dataclass(frozen=True)
class Layer:
    """A sprite in a photo."""

    sprite: Sprite
    placement: Float[np.ndarray, "3 3"]
    """From the photo's pixels to the sprite's square, which spans 0 to 1. Its border extends."""
    tint: Float[np.ndarray, "3"]

    def covers(self, pixels: Float[np.ndarray, "n 2"]) -> Bool[np.ndarray, " n"]:
        placement = self.placement[:2] * len(self.sprite)
        return sample(self.sprite, pixels @ placement[:, :2].T + placement[:, 2])[:, 3] > EDGE

    def paste(
        self, picture: UInt8[np.ndarray, "h w 3"], to_photo: Float[np.ndarray, "3 3"]
    ) -> Bool[np.ndarray, "h w"]:
        """Paints on a picture whose pixels `to_photo` maps to the photo's; returns where."""
        size = len(self.sprite)
        to_sprite = np.diag([size, size, 1.0]) @ self.placement @ to_photo
        sprite = frozen(self.sprite, np.uint8)
        return _paste(picture, sprite, frozen(to_sprite, np.float64), frozen(self.tint, np.float32))


@cache
def thing(kind: str, variant: int) -> Sprite:
    rng = np.random.default_rng([variant, list(OUTLINES).index(kind)])
    outline = Image.new("1", (SIZE, SIZE))
    OUTLINES[kind](ImageDraw.Draw(outline), rng)
    return _cut_out(_clutter(rng, SIZE, int(rng.integers(0, 12))), np.array(outline))


@cache
def background(variant: int) -> Sprite:
    rng = np.random.default_rng(variant)
    picture = _clutter(rng, 4 * TILE, int(rng.integers(4, 120)))
    return np.dstack([picture, np.full(picture.shape[:2], 255, np.uint8)])


@lru_cache(maxsize=4 * VARIANTS)
def bystander(assets: Assets, variant: int) -> Sprite:
    rng = np.random.default_rng(variant)
    scene = assets.scene(rng, everyday=True)
    camera = Camera.orbiting(scene.figure.vertices, rng.uniform(0, 360), 2 * SIZE, 2 * SIZE, 0.96)
    rendering = scene.render(camera)
    nearest = distance_transform_edt(~rendering.mask, return_distances=False, return_indices=True)
    return _cut_out(rendering.colour[tuple(nearest)], rendering.mask)


def _cut_out(picture: UInt8[np.ndarray, "h w 3"], inside: Bool[np.ndarray, "h w"]) -> Sprite:
    ramp = gaussian_filter(np.where(inside, 1.0, -1.0), 1.0, mode="nearest")
    return np.dstack([picture, np.rint(EDGE * (1 + ramp)).clip(0, 255).astype(np.uint8)])


def _clutter(rng: np.random.Generator, size: int, count: int) -> UInt8[np.ndarray, "size size 3"]:
    """Patterned boxes, discs and rails on a wall and a floor, in uneven light."""
    picture = _material(rng, size)
    horizon = int(size * rng.uniform(0.45, 0.8))
    picture.paste(_material(rng, size), (0, horizon))
    pen = ImageDraw.Draw(picture)
    materials = [_material(rng, size) for _ in range(min(count, 3))]
    for _ in range(count):
        corner = rng.uniform(-0.1, 0.9, 2) * size
        extent = 1 + size * np.exp(rng.normal(-2.6, 0.9, 2))
        box = np.concatenate([corner, corner + extent]).astype(int).tolist()
        colour, shape = tuple(to_srgb(THINGS.draw(rng)).tolist()), rng.integers(5)
        if shape == 0:
            picture.paste(materials[rng.integers(len(materials))].crop(box), box[:2])
        elif shape == 1:
            pen.line(rng.uniform(0, size, 4).tolist(), colour, int(rng.integers(1, 5)))
        else:
            (pen.ellipse if shape == 2 else pen.rectangle)(box, colour)
    blurred = np.array(picture.filter(ImageFilter.GaussianBlur(rng.uniform(0.4, 1.3))))
    patches = Image.fromarray(clouds(rng, 24, 2.5).astype(np.float32))
    light = np.array(patches.resize((size, size), Image.Resampling.BICUBIC))
    shading = 0.95 + 0.1 * light + rng.uniform(0, 0.05) * clouds(rng, size, 0.8)
    return (blurred * shading[..., None]).clip(0, 255).astype(np.uint8)


def _material(rng: np.random.Generator, size: int) -> Image.Image:
    pattern = Pattern.draw(rng, "grain" if rng.random() < 0.6 else None)
    ground, *inks = (to_srgb(THINGS.draw(rng)).astype(float) for _ in range(3))
    contrast = rng.uniform(0.1, 0.7) / 255
    tile = ground + contrast * pattern.tile(pattern.repeat / TILE) @ (np.array(inks) - ground)
    step = int(rng.choice([1, 2, 4]))
    repeats = step * size // TILE
    tiled = np.tile(tile[::step, ::step].clip(0, 255).astype(np.uint8), (repeats, repeats, 1))
    return Image.fromarray(tiled)


def _things_on_top(pen: ImageDraw.ImageDraw, rng: np.random.Generator, top: float) -> None:
    for _ in range(rng.choice([0, 0, 2, 5, 9])):
        left, width, height = rng.uniform((20, 3, 3), (SIZE - 45, 24, 20))
        pen.rounded_rectangle(
            [left, top - height, left + width, top + 5], rng.uniform(0, 5), fill=1
        )


def _counter(pen: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    """Runs off the sprite's sides and bottom, and so has no end."""
    pen.rectangle([0, 24, SIZE, SIZE], fill=1)
    _things_on_top(pen, rng, 24)


def _table(pen: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    inset, bottom, leg = rng.uniform((4, 36, 4), (40, 80, 10))
    pen.polygon([inset, 24, SIZE - inset, 24, SIZE - 4, bottom, 4, bottom], fill=1)
    for left in rng.uniform((8, SIZE / 2), (SIZE / 2, SIZE - 20)):
        pen.rectangle([left, bottom, left + leg, SIZE - 4], fill=1)
    _things_on_top(pen, rng, 24)


def _bag(pen: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    pen.rounded_rectangle([12, 50, SIZE - 12, SIZE - 8], rng.uniform(2, 60), fill=1)
    if rng.random() < 0.6:
        pen.ellipse([55, 5, SIZE - 55, 120], outline=1, width=int(rng.integers(4, 10)))


def _poles(pen: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    """One post, or the bars of a railing."""
    count = rng.choice([1, 1, 2, 5])
    half = rng.uniform(4, 12) / np.sqrt(count)
    for middle in SIZE * (np.arange(count) + 0.5) / count:
        pen.rectangle([middle - half, 0, middle + half, SIZE], fill=1)


def _blob(pen: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    """An animal, a plant, a bicycle: lumps joined by strokes."""
    points = rng.uniform(45, SIZE - 45, (rng.integers(3, 9), 2))
    pen.line(points.ravel().tolist(), fill=1, width=int(rng.integers(4, 30)), joint="curve")
    for point in points:
        pen.circle(point.tolist(), rng.uniform(6, 40), fill=1)


OUTLINES: dict[str, Callable[[ImageDraw.ImageDraw, np.random.Generator], None]] = {
    "counter": _counter,
    "table": _table,
    "bag": _bag,
    "poles": _poles,
    "blob": _blob,
}


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _paste(picture: np.ndarray, sprite: np.ndarray, m: np.ndarray, tint: np.ndarray) -> np.ndarray:
    covered = np.zeros(picture.shape[:2], np.bool_)
    last = len(sprite) - 1.001
    for row in range(picture.shape[0]):
        for column in range(picture.shape[1]):
            px, py = column + 0.5, row + 0.5
            scale = 1 / max(m[2, 0] * px + m[2, 1] * py + m[2, 2], 1e-6)
            x = min(max((m[0, 0] * px + m[0, 1] * py + m[0, 2]) * scale - 0.5, 0.0), last)
            y = min(max((m[1, 0] * px + m[1, 1] * py + m[1, 2]) * scale - 0.5, 0.0), last)
            i, j = np.uint32(y), np.uint32(x)
            if sprite[i, j, 3] < 8:
                continue
            below, right = i + np.uint32(1), j + np.uint32(1)
            u, v = np.float32(x - j), np.float32(y - i)
            both = u * v
            weights = np.float32(1) - u - v + both, u - both, v - both, both
            for channel in (3, 0, 1, 2):
                value = weights[0] * sprite[i, j, channel] + weights[1] * sprite[i, right, channel]
                value += weights[2] * sprite[below, j, channel]
                value += weights[3] * sprite[below, right, channel]
                if channel < 3:
                    picture[row, column, channel] = min(value * tint[channel], np.float32(255))
                elif value > EDGE:
                    covered[row, column] = True
                else:
                    break
    return covered
