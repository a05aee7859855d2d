"""Whether a garment in a photo is plain, and new patterns and prints for one that is."""

import numpy as np
from jaxtyping import UInt8
from PIL import Image
from scipy import ndimage

from oahuman.dataset.photos.covers import Mask, Picture
from oahuman.dataset.rendering import palettes, patterns, prints
from oahuman.mesh import sample
from oahuman.records import Pattern

QUIET, BUSY = 0.085, 0.155
"""Median local contrasts, in logarithms, under which cloth is plain and over which it is not."""
_ACROSS = 2.5
"""How much more stripes change down the picture than across it."""
_LEAST_PIXELS = 600


def pattern_of(picture: Picture, garment: Mask) -> Pattern | None:
    """None where its contrast leaves that open. The person is some 450 pixels tall."""
    inner = ndimage.minimum_filter(garment, 7)
    if inner.sum() < _LEAST_PIXELS:
        return None
    window = ndimage.find_objects(garment.astype(np.uint8))[0]
    tones, inner = np.log(picture[window].astype(np.float32) + 40), inner[window]
    mean, square = (ndimage.uniform_filter(it, (7, 7, 1))[inner] for it in (tones, tones**2))
    contrast = np.median(np.sqrt(np.maximum(square - mean**2, 0)).max(axis=1))
    if contrast < BUSY:
        return Pattern.PLAIN if contrast < QUIET else None
    down, across = (np.square(it[inner]).mean() for it in np.gradient(tones, axis=(0, 1)))
    return Pattern.STRIPED if down > _ACROSS * across else Pattern.PATTERNED


def repainted(
    picture: Picture, garment: Mask, metre: float, rng: np.random.Generator
) -> tuple[Picture, Pattern | None]:
    """A plain garment in a drawn pattern, under its own shading; `metre` is in pixels."""
    pattern = patterns.Pattern.draw(rng)
    ground, *inks = (palettes.to_srgb(palettes.TOPS.draw(rng)).astype(float) for _ in range(3))
    places = np.argwhere(garment)[:, ::-1].astype(np.float32)
    places += 2.5 * np.sin(places[:, ::-1] * rng.normal(0, 0.07, 2) + rng.uniform(0, 7, 2))
    tile = sample(pattern.tile(1 / metre), pattern.place(places / metre))
    colours = ground + tile @ (np.array(inks) - ground) / 255
    light = picture[garment].mean(axis=1, keepdims=True) + 25
    painted = picture.copy()
    painted[garment] = (colours * (light / np.median(light)).clip(0.3, 1.4)).clip(0, 255)
    if colours.std(axis=0).max() < 25 or pattern.kind == "blocks":
        return painted, None
    level = pattern.kind == "stripes" and pattern.angle == 0
    return painted, Pattern.STRIPED if level else Pattern.PATTERNED


def printed(picture: Picture, garment: Mask, photo: Picture, rng: np.random.Generator) -> Picture:
    """With lettering, a drawing or that `photo` on the middle of the garment."""
    room = ndimage.distance_transform_cdt(np.pad(garment, 1))[1:-1, 1:-1]
    row, column = np.unravel_index(room.argmax(), room.shape)
    if rng.random() < 0.5:
        design, reach = Image.fromarray(photo).convert("RGBA"), rng.uniform(0.5, 0.85, 2)
    else:
        design, reach = _straight(prints.draw_motif(rng)), rng.uniform(1.3, 2, 2)
    half = np.ceil(reach * room.max()).astype(int)
    design, image = design.resize((2 * half).tolist()), Image.fromarray(picture)
    image.paste(design, (int(column - half[0]), int(row - half[1])), design)
    return np.where(garment[..., None], np.asarray(image), picture)


def _straight(premultiplied: UInt8[np.ndarray, "h w 4"]) -> Image.Image:
    size = premultiplied.shape[1::-1]
    return Image.frombytes("RGBa", size, premultiplied.tobytes()).convert("RGBA")
