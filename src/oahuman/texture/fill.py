"""The unlearned completion: each region in the colours of its own visible patches.

It is the baseline of the evaluation, and so is fixed; `materials.py` improves on it.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Integer, UInt8
from numba import njit
from scipy import ndimage

from oahuman.camera import Points
from oahuman.easing import linear_ramp
from oahuman.mesh import sample
from oahuman.records import Covering
from oahuman.texture.evidence import Evidence
from oahuman.texture.palette import Palette, as_skin
from oahuman.wear import bodymap
from oahuman.wear.bodymap import BEARINGS, COLUMNS, ROWS, SHOULDER
from oahuman.wear.regions import LabelMap, complete_labels

LEAST_PIXELS = 20
"""A region with fewer trusted pixels counts as unseen."""
AMPLE_SKIN = 300
SAME_COLOUR = 45.0
"""The distance in sRGB within which two patches are taken for one material."""

_ZONES = (slice(0, bodymap.CROTCH), slice(bodymap.CROTCH, SHOULDER), slice(SHOULDER, ROWS))
"""Legs; trunk and head; arms."""


@dataclass(frozen=True, eq=False)
class Fill:
    scores: LabelMap
    colours: Float[np.ndarray, "rows labels 3"]
    """What each label looks like on each ring of the body."""
    seen: Bool[np.ndarray, " labels"]
    """The regions whose colour is the photo's, not the palette's."""

    @classmethod
    def of(cls, evidence: Evidence, palette: Palette) -> "Fill":
        area, means = tally(evidence)
        seen = area.sum(axis=(0, 1)) >= LEAST_PIXELS
        area *= seen
        votes = area / np.maximum(area.sum(axis=-1, keepdims=True), 1)
        colours = np.tile(palette.astype(np.float32), (ROWS, 1, 1))
        for label in np.flatnonzero(seen).tolist():
            say = say_of(Covering(label))
            patches = np.ascontiguousarray(means[:, :, label])
            colours[:, label] = _main_colours(patches, area[..., label] * say)
            if label != Covering.SKIN:
                _add_bands(colours[:, label], patches, votes[..., label] * say)
        if seen[Covering.SKIN]:
            # A sliver of neck in a collar's shadow is too little to colour a whole face by.
            doubt = 1 - linear_ramp(area[..., Covering.SKIN].sum(), LEAST_PIXELS, AMPLE_SKIN)
            colours[:, Covering.SKIN] += doubt * (
                as_skin(colours[:, Covering.SKIN]) - colours[:, Covering.SKIN]
            )
        if not seen[Covering.HAIR] and area[bodymap.BROW + 4 : SHOULDER].sum() >= LEAST_PIXELS / 2:
            colours[:, Covering.HAIR] = colours[:, Covering.SKIN]  # bald
            seen[Covering.HAIR] = True
        return cls(complete_labels(votes), colours.clip(0, 255), seen)

    def at(
        self, canonical: Points
    ) -> tuple[UInt8[np.ndarray, "*points"], Float[np.ndarray, "*points 3"]]:
        """The label and the colour at points of the canonical body."""
        places = bodymap.locate(canonical)
        labels = sample(self.scores, places).argmax(axis=-1).astype(np.uint8)
        return labels, self.colour_of(labels, places[..., 1])

    def colour_of(
        self, labels: Integer[np.ndarray, "*points"], rows: Float[np.ndarray, "*points"]
    ) -> Float[np.ndarray, "*points 3"]:
        return sample(self.colours, np.stack([labels + np.float32(0.5), rows], axis=-1))


def tally(evidence: Evidence) -> tuple[LabelMap, Float[np.ndarray, "rows columns labels 3"]]:
    """The trusted area of each label in each cell, and its mean colour."""
    shape = (ROWS, COLUMNS, len(Covering))
    trusted = evidence.trust > 0
    trust, pixels = evidence.trust[trusted], evidence.cutout.pixels[trusted]
    bins = evidence.cells[trusted] * len(Covering) + evidence.cutout.labels[trusted]
    area, *sums = (
        np.bincount(bins, weights, np.prod(shape)).astype(np.float32).reshape(shape)
        for weights in (trust, *(trust * pixels.T))
    )
    return area, np.stack(sums, axis=-1) / np.maximum(area, 1e-6)[..., None]


def say_of(label: Covering) -> Float[np.ndarray, "rows columns"]:
    """How well a cell stands for the rest of its region: ties, prints and beards do not."""
    say = np.ones((ROWS, COLUMNS), np.float32)
    if label == Covering.TOP:
        say[:SHOULDER] = np.interp(BEARINGS, [15, 55, 125, 165], [0.15, 1, 1, 0.4])
    elif label == Covering.HAIR:
        say[: bodymap.BROW - 5, BEARINGS < 60] = 0.1
        say[: bodymap.NECK] = say[SHOULDER:] = 0.05
    return say


def _main_colours(
    patches: Float[np.ndarray, "rows columns 3"], area: Float[np.ndarray, "rows columns"]
) -> Float[np.ndarray, "rows 3"]:
    """The commonest colour of a region in each zone, which the other zones help to choose."""
    colours = np.empty((ROWS, 3), np.float32)
    present = area > 0
    for zone in _ZONES:
        weights = 0.4 * area
        weights[zone] = area[zone]
        colours[zone] = commonest(patches[present], weights[present])[:3]
    colours[:SHOULDER] = ndimage.uniform_filter1d(colours[:SHOULDER], 25, axis=0)
    return colours


def _add_bands(
    colours: Float[np.ndarray, "rows 3"],
    patches: Float[np.ndarray, "rows columns 3"],
    votes: Float[np.ndarray, "rows columns"],
) -> None:
    """A colour that runs across all that is seen of a ring (a stripe, a belt) goes round it."""
    extent = votes.sum(axis=1)
    rings = np.zeros((ROWS, 4), np.float32)
    for row in np.flatnonzero(extent > 3):
        rings[row] = commonest(patches[row], votes[row])
    belief = (linear_ramp(rings[:, 3], 0.7, 0.9) * linear_ramp(extent, 3, 8))[:, None]
    # A ring that is only somewhat lighter or darker is a fold or a shadow, not a band.
    difference = rings[:, :3] - colours
    shade = difference.mean(axis=1, keepdims=True)
    tint = np.linalg.norm(
        difference - shade * colours / (colours.mean() + 1), axis=1, keepdims=True
    )
    distinct = linear_ramp(np.abs(shade) / (colours.mean() + 60) + tint / 80, 0.22, 0.45)
    weighted = np.hstack([belief * distinct * difference, belief])
    for block in (slice(0, SHOULDER), slice(SHOULDER, ROWS)):
        near, far = (ndimage.gaussian_filter1d(weighted[block], s, axis=0) for s in (0.7, 3))
        total = near + 0.15 * far
        colours[block] += total[:, :3] / (total[:, 3:] + 0.15)


@njit(cache=True, nogil=True, fastmath=True)
def commonest(
    colours: Float[np.ndarray, "n 3"], weights: Float[np.ndarray, " n"]
) -> tuple[float, float, float, float]:
    """The densest colour, by mean shift from a few starts, and the share of the weight near it."""
    best = (0.0, 0.0, 0.0, 0.0)
    total = 1e-9
    for index in range(len(weights)):
        total += weights[index]
    for start in range(0, len(weights), 1 + len(weights) // 12):
        if weights[start] == 0:
            continue
        red, green, blue = 1.0 * colours[start, 0], 1.0 * colours[start, 1], 1.0 * colours[start, 2]
        near = 0.0
        for _ in range(3):
            near, reds, greens, blues = 1e-12, 0.0, 0.0, 0.0
            for index in range(len(weights)):
                r, g, b = colours[index, 0], colours[index, 1], colours[index, 2]
                apart = ((r - red) ** 2 + (g - green) ** 2 + (b - blue) ** 2) / SAME_COLOUR**2
                weight = weights[index] * min(max(1.5 - 0.5 * apart, 0.0), 1.0)
                near += weight
                reds, greens, blues = reds + weight * r, greens + weight * g, blues + weight * b
            red, green, blue = reds / near, greens / near, blues / near
        if near / total > best[3]:
            best = (red, green, blue, near / total)
    return best
