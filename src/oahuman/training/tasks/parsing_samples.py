"""Photos and renders of people, partly covered, with the masks that a segmenter might give."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import torch
from jaxtyping import Float, Int
from PIL import Image
from scipy import ndimage

from oahuman.dataset.garments.labels import allowed_on
from oahuman.dataset.photos import cloth, covers
from oahuman.dataset.photos.annotations import NOBODY, THING, Allowed, legwear_in, one_of, person_in
from oahuman.dataset.photos.covers import Mask, Picture
from oahuman.dataset.photos.occluders import draw_occluder, draw_texture
from oahuman.dataset.poses.activities import choose
from oahuman.dataset.rendering.flaws import CameraFlaws, MaskFlaws
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.rendering.shots import shoot
from oahuman.perception import boxes
from oahuman.perception.parsing import cut, window_about
from oahuman.perception.parsing_network import GRID
from oahuman.perception.segmentation import Segmenter
from oahuman.photo import read_photo
from oahuman.records import CLOTH, LEGWEAR, Label, Pattern
from oahuman.texture.evidence import cropped
from oahuman.training.task import Sample

RENDERS = 0.22
SEGMENTED = 0.12
"""The share of covered samples whose mask is SAM's own. It costs five times the rest."""
HIDING = {"nothing": 0.14, "frame": 0.18, "wall": 0.23, "disc": 0.13, "thing": 0.22, "person": 0.1}
UNKNOWN = -1

_RENDER_SIDE = 440


@dataclass(frozen=True)
class Annotated:
    pixels: Picture
    allowed: Allowed
    legwear: Label | None
    patterns: Int[np.ndarray, " labels"]
    """A `Pattern`, or `UNKNOWN`."""
    real: bool = False

    @property
    def metre(self) -> float:
        """Roughly, in pixels."""
        return boxes.long_side(boxes.of_mask(person_in(self.allowed))) / 1.7


def sample(assets: Assets, rng: np.random.Generator) -> Sample:
    real = assets.portraits and rng.random() > RENDERS
    whole = _turned(_photo(assets, rng) if real else _render(assets, rng), rng)
    pixels, allowed, cover = _hidden(whole, assets, rng)
    pixels = CameraFlaws.draw(rng).apply(pixels, 1 + rng.exponential(1.2) * (rng.random() < 0.3))
    if cover.any() and rng.random() < SEGMENTED:
        mask = _segmented(pixels, person_in(allowed), person_in(whole.allowed), rng)
    else:
        mask = _flawed_mask(whole, allowed, cover, rng)
    window = window_about(mask if mask.any() else ~mask, GRID)
    truth = Image.fromarray(allowed).crop(window)
    truth = truth.resize([7 * side for side in GRID], Image.Resampling.NEAREST)
    return {
        "layers": np.dstack([cut(layer, window, GRID) for layer in (pixels, mask)]),
        "allowed": np.maximum(np.asarray(truth), NOBODY).astype(np.int16),
        "legwear": np.array(LEGWEAR.index(whole.legwear) if whole.legwear else UNKNOWN),
        "patterns": whole.patterns,
        "colours": _hidden_colours(whole, allowed),
    }


def _photo(assets: Assets, rng: np.random.Generator) -> Annotated:
    portrait = assets.portraits[rng.integers(len(assets.portraits))]
    pixels, allowed, patterns = portrait.pixels, portrait.allowed, np.full(len(Label), UNKNOWN)
    photo = Annotated(pixels, allowed, legwear_in(allowed), patterns, real=True)
    for label in CLOTH:
        garment = allowed == one_of(label)
        pattern = cloth.pattern_of(pixels, garment)
        if pattern == Pattern.PLAIN and rng.random() < 0.1:
            pixels, pattern = cloth.repainted(pixels, garment, photo.metre, rng)
            photo = replace(photo, real=False)
        elif pattern == Pattern.PLAIN and label == Label.TOP and rng.random() < 0.25:
            pixels = cloth.printed(pixels, garment, draw_texture(assets, rng), rng)
        patterns[label] = UNKNOWN if pattern is None else pattern
    if rng.random() < 0.04:  # a cut-out
        pixels = np.where((allowed == NOBODY)[..., None], np.uint8(rng.uniform(200, 255)), pixels)
    return replace(photo, pixels=pixels)


def _render(assets: Assets, rng: np.random.Generator) -> Annotated:
    """Renders put skirts on anybody, so only their trousers say who wears what."""
    scene = assets.scene(rng, everyday=rng.random() < 0.7)
    yaw = rng.normal(0, 35) if rng.random() < 0.6 else None
    shot = shoot(assets, scene, rng, 0.0, yaw)
    side = boxes.long_side(np.array(shot.visible_box))
    box = np.add(shot.visible_box, 0.2 * side * np.array([-1, -1, 1, 1]))
    seen = scene.render(cropped(shot.camera, tuple(box), _RENDER_SIDE / 1.4 / side))
    behind = covers.fitted(draw_texture(assets, rng), seen.camera.width, seen.camera.height)
    pixels = np.where(seen.mask[..., None], seen.colour, behind)
    allowed = np.where(seen.mask, allowed_on(scene.figure)[seen.fragments.face], NOBODY)
    loose = any(item.loose for item in scene.figure.items)
    patterns = np.full(len(Label), UNKNOWN)
    return Annotated(pixels, allowed.astype(np.uint16), None if loose else Label.TROUSERS, patterns)


def _turned(whole: Annotated, rng: np.random.Generator) -> Annotated:
    """Mirrored, tilted and in other light."""
    angle = rng.uniform(-110, 110) if rng.random() < 0.04 else rng.normal(0, 7)
    step, tilted = rng.choice([-1, 1]), rng.random() < 0.5

    def turn(layer: np.ndarray, resampling: Image.Resampling) -> np.ndarray:
        image = Image.fromarray(layer[:, ::step])
        return np.asarray(image.rotate(angle * tilted, resampling, expand=abs(angle) > 25))

    tint = np.exp(rng.normal(-0.02, 0.1) + rng.normal(0, 0.03, 3)).astype(np.float32)
    pixels = (turn(whole.pixels, Image.Resampling.BILINEAR) * tint).clip(0, 255).astype(np.uint8)
    allowed = np.maximum(turn(whole.allowed, Image.Resampling.NEAREST), NOBODY)
    patterns = np.full_like(whole.patterns, UNKNOWN) if abs(angle) > 25 else whole.patterns
    return replace(whole, pixels=pixels, allowed=allowed, patterns=patterns)


def _hidden(
    whole: Annotated, assets: Assets, rng: np.random.Generator
) -> tuple[Picture, Allowed, Mask]:
    """The picture with a part of the person hidden, its labels, and where an occluder is."""
    person, kind = person_in(whole.allowed), choose(HIDING, rng)
    cover = np.zeros((*person.shape, 4), np.uint8)
    if kind == "frame":
        share = rng.uniform(0.2, 0.82)
        black = np.zeros((2, 2, 3), np.uint8)
        step = -1 if rng.random() < 0.1 and share < 0.4 else 1
        cover = covers.wall(black, person[::step], share)[::step]
    elif kind == "wall":
        share, slope = rng.triangular(0.2, 0.46, 0.72), rng.normal(0, 0.12) * rng.integers(2)
        cover = covers.wall(draw_texture(assets, rng), person, share, slope)
    elif kind != "nothing":
        cover = draw_occluder(kind, assets, person, rng)
    pixels, where = covers.pasted(whole.pixels, cover)
    if (person & ~where).sum() < 0.08 * person.sum():
        return whole.pixels, whole.allowed, np.zeros_like(where)
    return pixels, np.where(where, np.uint16(NOBODY), whole.allowed), where & (kind != "frame")


def _flawed_mask(whole: Annotated, allowed: Allowed, cover: Mask, rng: np.random.Generator) -> Mask:
    """With the errors that SAM makes: it fills in what hides a trunk, and may omit a garment."""
    person, metre = person_in(allowed), whole.metre
    mask = person | (allowed == THING) & (rng.random() < 0.6)
    # Not the hidden outline, which would give a skirt away.
    reach = metre * rng.uniform((0.2, 0), (1.2, 0.2)) + 1
    near = ndimage.maximum_filter(person, reach.astype(int))
    chance, patches = rng.random(), _patches(mask.shape, rng)
    if chance < 0.3:
        mask |= cover & near
    elif chance < 0.55:
        mask |= cover & near & patches
    elif chance < 0.65 and cover.sum() < 1.5 * person.sum():
        mask |= cover
    if rng.random() < 0.1:
        mask |= ndimage.maximum_filter(person, int(0.25 * metre) + 1) & patches
    omitted = allowed == one_of(int(rng.choice([*CLOTH, Label.SHOES, Label.HAT])))
    if rng.random() < 0.2 and omitted.sum() < 0.45 * person.sum():
        mask &= ~omitted
    flaws = MaskFlaws.draw(rng)
    return flaws.apply(mask, np.diag([1 / metre, 1 / metre, 1]), metre)


def _patches(shape: tuple[int, ...], rng: np.random.Generator) -> Mask:
    noise = Image.fromarray(rng.standard_normal((9, 7), np.float32))
    return np.asarray(noise.resize(list(shape[::-1]), Image.Resampling.BICUBIC)) > 0


def _segmented(pixels: Picture, visible: Mask, whole: Mask, rng: np.random.Generator) -> Mask:
    """SAM's mask, for a box between the one about what shows and the one about the person."""
    tight = boxes.of_mask(visible)
    box = tight + np.clip(rng.uniform(-1.5, 1), 0, 1) * (boxes.of_mask(whole) - tight)
    encoding = _segmenter().encode(read_photo(pixels), box)
    return encoding.mask(encoding.each([box])[0] + 0.5)


@cache
def _segmenter() -> Segmenter:
    return Segmenter(torch.device("cpu"))


def _hidden_colours(whole: Annotated, allowed: Allowed) -> Float[np.ndarray, "labels 3"]:
    """Of what is all but hidden, from 0 to 1; `UNKNOWN` for the rest, and for drawn colours."""
    colours = np.full((len(Label), 3), UNKNOWN, np.float32)
    for label in list(Label)[1:] if whole.real else []:
        region = whole.allowed == one_of(label)
        if region.sum() > 100 and (allowed[region] != NOBODY).mean() < 0.25:
            colours[label] = np.median(whole.pixels[region], axis=0) / 255
    return colours
