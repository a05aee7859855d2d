"""The weave of hidden cloth: noise with the spectrum of the photo's quiet patches of it.

Each garment's swatch is laid on the surface from the front and from the side.
"""

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import fft, ndimage

from oahuman.mesh import sample
from oahuman.records import CLOTH, Garment, Label, Outfit, Pattern
from oahuman.texture.bake import WEAVE_STEP, Projection, signed_picture
from oahuman.texture.evidence import PIXELS_PER_METRE, Cutout, Evidence
from oahuman.texture.layout import Layout, from_sides
from oahuman.wear import bodymap

FINENESS = 2
"""A swatch's pixels to one of the evidence's."""
SWATCH = 192
PATCHES = (20, 12)
"""Sides to try."""
FAINT = 4.0
"""The most contrast, in levels, that is carried over."""
CANDIDATES, FEWEST = 128, 12

Swatch = Float[np.ndarray, "side side 3"]
Patches = Float[np.ndarray, "n patch patch 3"]
Mask = Bool[np.ndarray, "h w"]


def carry_weave(
    layout: Layout, evidence: Evidence, fine: Cutout, outfit: Outfit, rng: np.random.Generator
) -> Projection:
    """`fine` is the evidence's cutout with all of the photo's pixels."""
    swatches = np.zeros((len(Label), SWATCH, SWATCH, 3), np.float32)
    for label, garment in outfit.garments.items():
        if label in (Label.HAT, *CLOTH):
            swatches[label] = _swatch(evidence, fine, garment, rng)
    pixels = PIXELS_PER_METRE * FINENESS * from_sides(layout.spread - [0, 1.3, 0]) + SWATCH / 2
    # The swatch repeats in mirror image, which needs no seam.
    span = SWATCH - 2
    layers = np.dstack([1 + span - np.abs(pixels % (2 * span) - span), layout.sides])
    return Projection.of(signed_picture(np.hstack(list(swatches)) / WEAVE_STEP), layers)


def _swatch(evidence: Evidence, fine: Cutout, garment: Garment, rng: np.random.Generator) -> Swatch:
    if garment.recoloured or garment.pattern != Pattern.PLAIN:
        return _plain(rng)
    region = (evidence.cutout.labels == garment.label) & (evidence.trust > 0.2)
    room, rows = _room(region), evidence.cells // bodymap.COLUMNS
    for side in PATCHES:
        centres = np.argwhere(room > side / FINENESS / 2 + 0.5)
        if len(centres) < 4 * FEWEST:
            continue
        centres = centres[rng.integers(len(centres), size=2 * CANDIDATES)]
        patches = _cut(fine, region, *_aligned(centres, rows, side // FINENESS // 2), side, rng)
        if len(patches) >= FEWEST:
            contrast = _contrast(patches)
            return _mottle(_faint(patches[contrast <= np.quantile(contrast, 0.3)]), rng)
    return _plain(rng)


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
