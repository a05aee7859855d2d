"""Whether a photo shows the same person in the same clothes, and under what change of light.

Both are told from the colours of some regions of the body. A front and a back share no pixel, so
two regions agree where either one's colours are mostly found in the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image
from scipy import ndimage
from scipy.spatial.distance import cdist

from oahuman.easing import linear_ramp
from oahuman.outfit.votes import PIXELS_PER_METRE, Overlay
from oahuman.records import CLOTHING, Covering, FittedBody
from oahuman.wear import bodymap
from oahuman.wear.colours import Colours, main_material, unlike

Gain = Float[np.ndarray, "3"]
"""A factor on each sRGB channel."""
Palette = dict[str, Colours]
"""A sample of the colours of each region that a photo shows."""

_WORN = (*CLOTHING, Covering.SKIN)
_REGIONS = {
    "chest": (bodymap.ARMPIT - 8, bodymap.NECK - 4, CLOTHING, 2.0),
    "belly": (bodymap.WAIST + 6, bodymap.ARMPIT - 8, CLOTHING, 2.0),
    "upper arms": (bodymap.SHOULDER + 2, bodymap.ELBOW - 4, _WORN, 1.0),
    "thighs": (bodymap.KNEE + 8, bodymap.CROTCH, _WORN, 2.0),
    "shins": (bodymap.ANKLE + 10, bodymap.KNEE - 6, _WORN, 1.5),
    "shoes": (0, bodymap.ANKLE + 3, (Covering.SHOES,), 0.5),
    "skin": (bodymap.NECK - 4, bodymap.ROWS, (Covering.SKIN,), 1.0),
    "hair": (bodymap.CHIN, bodymap.SHOULDER, (Covering.HAIR,), 1.0),
}
"""The rows of the body map, what covers them, and the region's weight."""
_ZONES = {
    "the clothes above the waist": ("chest", "belly", "upper arms"),
    "the clothes below the waist": ("thighs", "shins"),
    "the skin and the hair": ("skin", "hair"),
}
SAMPLES = 64
LEAST_AREA = 0.004
"""Square metres. A region that shows less is left out."""
EXPOSURE, TINT = 0.35, 0.07
"""The usual logarithms of a gain's brightness and of its colour; three times these are the most."""
LIFTS, USUAL_LIFT = (0.0, -12.0, -6.0, 8.0, 16.0, 24.0), 12.0
"""Levels. Haze, sheen and a camera's curve change dark cloth by more than any gain does."""
ALIKE, UNLIKE = 0.4, 0.7
"""The mismatches up to which a photo is surely, and may be, of the same person."""

HUE_SIGMA, LIGHT_SIGMA = 0.055, 0.3
"""Of the logarithms of one material's colours."""

_BLACK = 12.0
_VEIL = 0.4
_ENOUGH = 0.3  # the share of a region in which a colour must be found
_STRANGENESS = 0.02  # the mismatch that a gain of the usual size counts for


@dataclass(frozen=True, eq=False)
class Grade:
    """A change of black level, and then of exposure and white balance."""

    gain: Gain = field(default_factory=lambda: np.ones(3))
    lift: float = 0.0

    def __call__(self, colours: Colours) -> Colours:
        return self.gain * (colours + self.lift)

    def applied_to(self, pixels: UInt8[np.ndarray, "h w 3"]) -> UInt8[np.ndarray, "h w 3"]:
        table = np.rint(self(np.arange(256.0)[:, None]).T).clip(0, 255).astype(int)
        return np.array(Image.fromarray(pixels).point(table.ravel().tolist()))


@dataclass(frozen=True, eq=False)
class Match:
    grade: Grade
    """It takes this photo's colours to those of the others."""
    mismatch: float
    """From 0 to 1, in the zone that agrees least."""
    objection: str | None
    """Why it is not taken for the same person in the same clothes."""


def palette_of(pixels: UInt8[np.ndarray, "h w 3"], fitted: FittedBody) -> Palette:
    overlay = Overlay.of(fitted.body, fitted.camera)
    labels = fitted.camera.warp(fitted.labels, overlay.camera, smooth=False)
    # Blurred, so that a fine pattern looks alike from near and far.
    picture = ndimage.uniform_filter(fitted.camera.warp(pixels, overlay.camera), 3, axes=(0, 1))
    inner = ndimage.minimum_filter(labels, 3) == ndimage.maximum_filter(labels, 3)
    rows, palette = overlay.cells // bodymap.COLUMNS, {}
    for name, (low, high, coverings, _) in _REGIONS.items():
        within = (rows >= low) & (rows < high) & np.isin(labels, coverings)
        colours = picture[within & inner & (overlay.weights > 0)]
        if len(colours) > LEAST_AREA * PIXELS_PER_METRE**2:
            palette[name] = np.random.default_rng(0).choice(colours, SAMPLES).astype(np.float32)
    return palette


def match(palette: Palette, known: Sequence[Palette]) -> Match:
    """Against the photos that were taken before, whose palettes are in one light."""
    pairs = {
        name: (colours, np.concatenate(earlier))
        for name, colours in palette.items()
        if (earlier := [it[name] for it in known if name in it])
    }
    zones = {zone: [it for it in names if it in pairs] for zone, names in _ZONES.items()}
    if not any(zones.values()):
        return Match(Grade(), 1.0, "it shows no part of them that an earlier photo shows")
    weights = {name: _REGIONS[name][3] for name in pairs}

    def mean(values: dict[str, float], names: Sequence[str]) -> float:
        return float(np.average([values[it] for it in names], 0, [weights[it] for it in names]))

    def mismatches(grade: Grade) -> dict[str, float]:
        return {name: _mismatch(*pair, grade) for name, pair in pairs.items()}

    def cost(grade: Grade) -> float:
        return mean(mismatches(grade), list(pairs)) + _STRANGENESS * _strangeness(grade)

    ours, theirs = (
        np.array([main_material(pair[side], np.ones(len(pair[side]))) for pair in pairs.values()])
        for side in (0, 1)
    )

    def log_gains(lift: float) -> Float[np.ndarray, "regions 3"]:
        return np.log(theirs + 1) - np.log((ours + lift).clip(0) + 1)

    def start(lift: float, index: int) -> Grade:
        """By one region, by their median, or with no gain."""
        ratios = log_gains(lift)
        return Grade(_plausible([*ratios, np.median(ratios, axis=0), np.zeros(3)][index]), lift)

    def refined(grade: Grade) -> Grade:
        lifted, gain = (ours + grade.lift).clip(0), grade.gain
        agreeing = (1 - unlike(lifted * gain, theirs)) * list(weights.values())
        agreeing = agreeing[:, None] * np.minimum(lifted, theirs) / 255  # dark cloth tells little
        total = (agreeing * log_gains(grade.lift)).sum(0) + 0.01 * np.log(gain)
        return Grade(_plausible(total / (agreeing.sum(0) + 0.01)), grade.lift)

    best = min(range(len(pairs) + 2), key=lambda index: cost(start(0.0, index)))
    grades = [refined(start(lift, best)) for lift in LIFTS]
    # Judged without a lift, with which any two dark outfits would match.
    grade, found = min(grades, key=cost), mismatches(grades[0])
    worst, zone = max((mean(found, names), zone) for zone, names in zones.items() if names)
    return Match(grade, worst, f"{zone} have other colours" if worst > UNLIKE else None)


def _mismatch(ours: Colours, theirs: Colours, grade: Grade) -> float:
    ours = grade(ours)
    black = _BLACK * max(1.0, grade.gain.mean())  # a gain magnifies the noise in shadows
    alike = _likeness(ours, theirs, black)
    found = (float(linear_ramp(alike.mean(axis), 0, _ENOUGH).mean()) for axis in (0, 1))
    # Stripes that one photo resolves and another blurs share no colour but their mean.
    means = _likeness(ours.mean(axis=0, keepdims=True), theirs.mean(axis=0, keepdims=True), black)
    return 1 - max(*found, means.item())


def _likeness(ours: Colours, theirs: Colours, black: float) -> Float[np.ndarray, "ours theirs"]:
    return np.exp(-cdist(_tones(ours, black), _tones(theirs, black), "sqeuclidean") / 2)


def _tones(colours: Colours, black: float) -> Colours:
    """In sigmas of one material under one light."""
    colours = colours.clip(0, 255)
    # A vivid colour's weakest channel is whatever the camera's curve and the sheen make of it.
    logarithms = np.log(colours + black + _VEIL * colours.max(axis=1, keepdims=True))
    light = logarithms.mean(axis=1, keepdims=True)
    return (logarithms - light) / HUE_SIGMA + light / (3**0.5 * LIGHT_SIGMA)


def _plausible(logarithms: Float[np.ndarray, "3"]) -> Gain:
    light = logarithms.mean()
    tint = (logarithms - light).clip(-3 * TINT, 3 * TINT)
    return np.exp(light.clip(-3 * EXPOSURE, 3 * EXPOSURE) + tint)


def _strangeness(grade: Grade) -> float:
    logarithms = np.log(grade.gain)
    exposure, tint = logarithms.mean() / EXPOSURE, logarithms.std() / TINT
    return float(exposure**2 + tint**2 + (grade.lift / USUAL_LIFT) ** 2)
