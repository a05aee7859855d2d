"""Draws something to put before a person in a photo: real where the set has real things."""

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from oahuman.dataset.photos import covers
from oahuman.dataset.photos.annotations import NOBODY
from oahuman.dataset.photos.covers import Cover, Mask, Picture
from oahuman.dataset.rendering import sprites
from oahuman.dataset.rendering.palettes import THINGS, to_srgb
from oahuman.dataset.rendering.scenes import Assets


def draw_occluder(kind: str, assets: Assets, person: Mask, rng: np.random.Generator) -> Cover:
    """`kind` is "person", "disc" or "thing"."""
    places = np.argwhere(person)[:, ::-1]
    height = np.ptp(places[:, 1])
    centre = places[int(rng.uniform(0.15, 0.95) * len(places))] + rng.normal(0, 0.03 * height, 2)
    if kind == "person":
        thing = _bystander(assets, rng)
        centre += rng.choice([-1, 1]) * rng.uniform(0.1, 0.2) * height, 0.25 * height
    elif kind == "disc":
        thing = covers.disc(draw_texture(assets, rng))
    else:
        thing = _thing(assets, rng)
    share = rng.uniform(0.1, 0.55)
    return covers.placed(thing[:, :: rng.choice([-1, 1])], person, centre, share)


def _thing(assets: Assets, rng: np.random.Generator) -> UInt8[np.ndarray, "h w 4"]:
    """A real one; or its outline or a drawn one about another texture, as real ones are few."""
    real = [backdrop for backdrop in assets.backdrops if len(backdrop.outlines)]
    if real and rng.random() < 0.7:
        things = real[rng.integers(len(real))].things
        thing = things[rng.integers(len(things))]
        if rng.random() < 0.65:
            return thing
    else:
        thing = sprites.thing(rng.choice(["bag", "blob", "poles", "table"]), int(rng.integers(24)))
    return np.dstack([covers.fitted(draw_texture(assets, rng), *thing.shape[1::-1]), thing[..., 3]])


def _bystander(assets: Assets, rng: np.random.Generator) -> UInt8[np.ndarray, "h w 4"]:
    if not assets.portraits:
        return sprites.bystander(assets, int(rng.integers(sprites.VARIANTS)))
    other = assets.portraits[rng.integers(len(assets.portraits))]
    return np.dstack([other.pixels, (other.allowed != NOBODY) * np.uint8(255)])


def draw_texture(assets: Assets, rng: np.random.Generator) -> Picture:
    """A piece of a photo with no person in it, or one softly shaded colour."""
    chance = rng.random()
    if chance < 0.12:
        shade = np.exp(rng.normal(0, rng.uniform(0, 0.3), (3, 3, 1)))
        colours = Image.fromarray(to_srgb((THINGS.draw(rng) * shade).clip(0, 1)))
        return np.asarray(colours.resize((96, 96), Image.Resampling.BICUBIC))
    if chance < 0.4 and assets.portraits:
        other = assets.portraits[rng.integers(len(assets.portraits))]
        clear = np.argmax((other.allowed != NOBODY).any(axis=0))
        picture = other.pixels[:, : max(clear, 8)]
    elif assets.backdrops:
        picture = assets.backdrops[rng.integers(len(assets.backdrops))].pixels
    else:
        picture = sprites.background(int(rng.integers(2 * sprites.VARIANTS)))[..., :3]
    side = int(min(picture.shape[:2]) * rng.uniform(0.45, 1))
    top, left = rng.integers(np.subtract(picture.shape[:2], side) + 1)
    piece = picture[top : top + side, left : left + side, :: rng.choice([1, 1, -1])]
    return np.ascontiguousarray(piece)
