"""Carries the weave or checks of a region from its visible part to its hidden part.

Typical patches of the photo are quilted into a swatch (Efros and Freeman), which is laid on the
surface from the front and from the side.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import fft, ndimage

from oahuman.easing import linear_ramp
from oahuman.mesh import sample
from oahuman.records import CLOTH, Garment, Label, Outfit, Pattern
from oahuman.texture.atlas import GRAIN_STEP, Projection, signed_picture
from oahuman.texture.evidence import PIXELS_PER_METRE, Cutout, Evidence
from oahuman.texture.layout import Layout, from_sides
from oahuman.wear import bodymap

FINENESS = 2
"""A swatch's pixels to one of the evidence's."""
SWATCH = 192
PATCHES = (12, 20, 32, 48)
"""Sides to try."""
FAINT = 4.0
"""The most contrast, in levels, that is carried over from cloth without an all-over pattern."""
BOLD = (11.0, 18.0)
"""The contrasts, in levels, between which a pattern takes over from the renderer's views."""
WEARINESS = 0.15
"""What each use of a patch adds to its mismatch, so that no motif comes round and round."""
CANDIDATES, FEWEST = 128, 12

Swatch = Float[np.ndarray, "side side 3"]
Patches = Float[np.ndarray, "n patch patch 3"]
Mask = Bool[np.ndarray, "h w"]


class Grain(NamedTuple):
    projection: Projection
    boldness: Float[np.ndarray, " labels"]
    """0 on plain cloth; 1 where the pattern is so strong that it is all there is to the look."""


def carry_grain(
    layout: Layout,
    evidence: Evidence,
    fine: Cutout,
    outfit: Outfit,
    rng: np.random.Generator,
    others: Sequence[tuple[Evidence, Cutout]] = (),
) -> Grain:
    """`fine` is the evidence's cutout with all of the photo's pixels.

    `others` are further photos, for the garments that they show much more of.
    """
    photos = [(evidence, fine), *others]
    areas = [
        np.bincount(it.cutout.labels.ravel(), it.trust.ravel(), len(Label)) for it, _ in photos
    ]
    sources = np.argmax([2 * areas[0], *areas[1:]], axis=0)
    swatches = np.zeros((len(Label), SWATCH, SWATCH, 3), np.float32)
    for label, garment in outfit.garments.items():
        if label in (Label.HAT, *CLOTH):
            evidence, fine = photos[sources[label]]
            swatches[label] = _swatch(evidence, fine, garment, rng)
    boldness = linear_ramp(swatches.std(axis=(1, 2, 3)), *BOLD)
    pixels = PIXELS_PER_METRE * FINENESS * from_sides(layout.spread - [0, 1.3, 0]) + SWATCH / 2
    # The swatch repeats in mirror image, which needs no seam.
    span = SWATCH - 2
    layers = np.dstack([1 + span - np.abs(pixels % (2 * span) - span), layout.sides])
    picture = signed_picture(np.hstack(list(swatches)) / GRAIN_STEP)
    return Grain(Projection.of(picture, layers), boldness)


def _swatch(evidence: Evidence, fine: Cutout, garment: Garment, rng: np.random.Generator) -> Swatch:
    pattern = garment.pattern
    sizes = [] if garment.recoloured else _patches_by_size(evidence, fine, garment, rng)
    if not sizes:
        return _plain(rng)
    # Stripes that are too broad for the smallest patches go round in the fill.
    broad = pattern == Pattern.STRIPED and np.median(_contrast(sizes[0])) < BOLD[1]
    if pattern != Pattern.PLAIN and not broad:
        contrast = _contrast(sizes[-1])
        return _quilt(sizes[-1][contrast <= np.quantile(contrast, 0.85)], pattern, rng)
    contrast = _contrast(sizes[-1])
    return _mottle(_faint(sizes[-1][contrast <= np.quantile(contrast, 0.3)]), rng)


def _patches_by_size(
    evidence: Evidence, fine: Cutout, garment: Garment, rng: np.random.Generator
) -> list[Patches]:
    """From the smallest size up, for as long as the garment has room for them."""
    region = (evidence.cutout.labels == garment.label) & (evidence.trust > 0.2)
    room, rows, found = _room(region), evidence.cells // bodymap.COLUMNS, []
    for side in PATCHES[:2] if garment.pattern == Pattern.PLAIN else PATCHES:
        centres = np.argwhere(room > side / FINENESS / 2 + 0.5)
        if len(centres) < 4 * FEWEST:
            break
        centres = centres[rng.integers(len(centres), size=2 * CANDIDATES)]
        patches = _cut(fine, region, *_aligned(centres, rows, side // FINENESS // 2), side, rng)
        if len(patches) < FEWEST:
            break
        found.append(patches)
    return found


def _contrast(patches: Patches) -> Float[np.ndarray, " n"]:
    return np.sqrt(np.einsum("nhwc,nhwc->n", patches, patches) / patches[0].size)


def _faint(patches: Patches) -> Patches:
    return patches * (FAINT / np.maximum(patches.std(axis=(1, 2, 3), keepdims=True), FAINT))


def _room(region: Mask) -> Int[np.ndarray, "h w"]:
    return ndimage.distance_transform_cdt(np.pad(region, 1))[1:-1, 1:-1]


def _cut(
    fine: Cutout,
    region: Mask,
    centres: Int[np.ndarray, "n 2"],
    axes: Float[np.ndarray, "2 2"],
    side: int,
    rng: np.random.Generator,
) -> Patches:
    """Those patches about the centres that lie within the region, less their shading."""
    ticks = (np.arange(side, dtype=np.float32) - (side - 1) / 2) / FINENESS
    grid = np.dstack(np.meshgrid(ticks, ticks))
    middles = (centres[:, ::-1] + rng.random(centres.shape))[:, None, None]
    offsets = grid @ axes
    corners = middles + offsets[:: side - 1, :: side - 1]
    middles = middles[(sample(region, corners) > 0.5).all(axis=(1, 2))]
    zoom = np.divide(fine.labels.shape, region.shape)[::-1]
    places = (middles * zoom).astype(np.float32) + (offsets * zoom).astype(np.float32)
    patches = sample(fine.pixels, places).reshape(-1, side * side, 3)
    planes = np.linalg.qr(np.dstack([grid, np.ones_like(grid[..., 0])]).reshape(-1, 3))[0]
    return (patches - planes @ (planes.T @ patches)).reshape(-1, side, side, 3)


def _aligned(
    centres: Int[np.ndarray, "n 2"], rows: Int[np.ndarray, "h w"], reach: int
) -> tuple[Int[np.ndarray, "m 2"], Float[np.ndarray, "2 2"]]:
    """The centres at which the body runs the commonest way, and axes across and along that way."""
    y, x = centres.T
    rise = (rows[y + reach, x] - rows[y - reach, x]) + 1j * (
        rows[y, x + reach] - rows[y, x - reach]
    )
    doubled = np.exp(2j * np.angle(rise))  # up and down are one way
    agreeing = np.abs(doubled[:, None] - doubled) < 0.6
    chosen = agreeing[agreeing.sum(axis=1).argmax()]
    angle = np.angle(doubled[chosen].mean()) / 2
    axes = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return centres[chosen][:CANDIDATES], axes


def _quilt(patches: Patches, pattern: Pattern, rng: np.random.Generator) -> Swatch:
    """Lays patches in rows, each one among those that best continue what it overlaps."""
    side = patches.shape[1]
    overlap = side // 4
    flat = patches.reshape(len(patches), -1)
    squares, uses = flat * flat, np.zeros(len(flat))
    canvas = np.zeros((SWATCH + side, SWATCH + side, 3), np.float32)
    fade_in = linear_ramp(np.arange(side, dtype=np.float32) + 0.5, 0, overlap)
    for top in range(0, SWATCH, side - overlap):
        for left in range(0, SWATCH, side - overlap):
            window = canvas[top : top + side, left : left + side]
            share = np.outer(np.maximum(fade_in, top == 0), np.maximum(fade_in, left == 0))
            laid = (share < 1).repeat(3).astype(np.float32)
            mismatch = squares @ laid - 2 * (flat @ (window.ravel() * laid))
            mismatch += WEARINESS * uses * (squares @ laid).mean()
            choice = np.argsort(mismatch)[rng.integers(min(3, len(flat)))]
            uses[choice] += 1
            window += share[..., None] * (patches[choice] - window)
    swatch = canvas[:SWATCH, :SWATCH]
    if pattern == Pattern.STRIPED:
        # Stripes that slip from one patch to the next would swirl.
        swatch = swatch[:, : side - overlap].mean(axis=1, keepdims=True).repeat(SWATCH, axis=1)
    # Fading patches into each other has cost contrast.
    return swatch * (patches.std() / (swatch.std() + 1e-6))


def _mottle(patches: Patches, rng: np.random.Generator) -> Swatch:
    """Grey noise with the patches' spectrum: a faint grain in which nothing repeats."""
    window = np.hanning(patches.shape[1] + 2)[1:-1]
    grey = patches[: FEWEST * 2].mean(axis=3) * np.outer(window, window).astype(np.float32)
    power = np.square(np.abs(fft.rfft2(grey, (SWATCH, SWATCH)))).mean(axis=0)
    # One slanting fold must not hatch the whole garment.
    power = np.minimum(power, np.roll(power[::-1], 1, axis=0))
    noise = fft.irfft2(np.sqrt(power) * fft.rfft2(rng.standard_normal((SWATCH, SWATCH))))
    noise *= min(patches.std(), 2 * FAINT) / (noise.std() + 1e-6)
    # Broad noise would look like dirt; folds are left to the creases.
    return (noise - ndimage.gaussian_filter(noise, 3))[..., None].repeat(3, axis=2)


def _plain(rng: np.random.Generator) -> Swatch:
    """A faint weave, for a region that shows too little of its own."""
    noise = ndimage.gaussian_filter(rng.standard_normal((SWATCH, SWATCH), np.float32), (1.0, 0.5))
    return (2.0 / noise.std() * noise)[..., None].repeat(3, axis=2)
