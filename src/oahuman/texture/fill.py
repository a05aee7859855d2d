"""The unlearned completion: each garment in its own colour, with what runs round it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Integer
from scipy import ndimage

from oahuman.easing import linear_ramp
from oahuman.mesh import sample
from oahuman.records import CLOTH, Label, Outfit, Pattern
from oahuman.texture.evidence import Evidence
from oahuman.wear.bodymap import COLUMNS, ROWS, SHOULDER, LabelMap
from oahuman.wear.colours import unlike
from oahuman.wear.garments import typicality

AGREEMENT = 0.7
"""The share of what is seen of a ring that one material must fill to go round the back."""
STRIPES = 6
"""Changes of colour up a garment."""
GRADUAL = 3.0
"""Rows over which a change of shade is averaged."""

Rings = Float[np.ndarray, "rows 3"]


@dataclass(frozen=True, eq=False)
class Fill:
    colours: Float[np.ndarray, "rows labels 3"]
    """What each label looks like on each ring of the body."""

    @classmethod
    def of(
        cls,
        evidence: Evidence,
        outfit: Outfit,
        shaded: bool = False,
        others: Sequence[Evidence] = (),
    ) -> "Fill":
        """With `shaded`, a ring is also as much lighter or darker as the photo shows it.

        `others` are further photos, for the rings that those before them show little of.
        """
        area, means = _tally(evidence)
        for more, their_means in map(_tally, others):
            better = more.sum(axis=(1, 2)) > 3 * area.sum(axis=(1, 2))
            area[better], means[better] = more[better], their_means[better]
        votes = area / np.maximum(area.sum(axis=-1, keepdims=True), 1)
        colours = np.tile(outfit.colours, (ROWS, 1, 1))
        for label, garment in outfit.garments.items():
            if label in CLOTH and garment.seen and not garment.recoloured:
                cells = (
                    means[:, :, label] - colours[0, label],
                    votes[..., label] * typicality(label),
                )
                if garment.pattern == Pattern.PATTERNED:
                    colours[:, label] += _averaged(*cells, 2 * GRADUAL, everywhere=True)
                else:
                    colours[:, label] += _banded(*cells, colours[0, label], shaded)
        return cls(colours.clip(0, 255))

    @property
    def striped(self) -> Bool[np.ndarray, " labels"]:
        """The garments with so many bands that they are a pattern, too broad for the parser."""
        rings = self.colours[:SHOULDER:3]
        return (unlike(rings[1:], rings[:-1]) > 0.8).sum(axis=0) >= STRIPES

    def colour_of(
        self, labels: Integer[np.ndarray, "*points"], rows: Float[np.ndarray, "*points"]
    ) -> Float[np.ndarray, "*points 3"]:
        return sample(self.colours, np.stack([labels + np.float32(0.5), rows], axis=-1))


def _tally(evidence: Evidence) -> tuple[LabelMap, Float[np.ndarray, "rows columns labels 3"]]:
    """The trusted area of each label in each cell, and its mean colour."""
    shape = (ROWS, COLUMNS, len(Label))
    trusted = evidence.trust > 0
    trust, pixels = evidence.trust[trusted], evidence.cutout.pixels[trusted]
    bins = evidence.cells[trusted] * len(Label) + evidence.cutout.labels[trusted]
    area, *sums = (
        np.bincount(bins, weights, np.prod(shape)).astype(np.float32).reshape(shape)
        for weights in (trust, *(trust * pixels.T))
    )
    return area, np.stack(sums, axis=-1) / np.maximum(area, 1e-6)[..., None]


def _banded(
    offsets: Float[np.ndarray, "rows columns 3"],
    weights: Float[np.ndarray, "rows columns"],
    colour: Float[np.ndarray, "3"],
    shaded: bool,
) -> Rings:
    """Another material that runs across all that is seen of a ring: a stripe, a belt, a sleeve."""
    evenly = (weights + 1e-9)[..., None].repeat(3, axis=2)
    rings = np.quantile(offsets, 0.5, axis=1, weights=evenly, method="inverted_cdf")
    extent = weights.sum(axis=1)
    agreeing = (weights * (1 - unlike(colour + offsets, colour + rings[:, None]))).sum(axis=1)
    enough = np.where(np.arange(ROWS) < SHOULDER, 3.5, 2)
    # All or nothing: half a band is a smudge.
    band = (extent > enough) & (agreeing > AGREEMENT * extent)
    band &= unlike(colour + rings, colour) > 0.5
    own = weights * (1 - unlike(colour + offsets, colour))
    shade = shaded * _averaged(rings[:, None], (own.sum(axis=1) * ~band)[:, None], GRADUAL)
    return _along(np.where(band[:, None], rings, shade), 0.6)


def _averaged(
    offsets: Float[np.ndarray, "rows n 3"],
    weights: Float[np.ndarray, "rows n"],
    rows: float,
    everywhere: bool = False,
) -> Rings:
    """Over nearby rings. Far from all that is seen it is 0, or with `everywhere` the whole mean."""
    sums = np.column_stack([np.einsum("rnc,rn->rc", offsets, weights), weights.sum(axis=1)])
    whole = everywhere * sums[:, :3].sum(axis=0) / (sums[:, 3].sum() + 1e-6)
    near = _along(sums, rows)
    local = near[:, :3] / (near[:, 3:] + 1e-6)
    return whole + linear_ramp(near[:, 3:], 0, 1.5) * (local - whole)


def _along(values: Float[np.ndarray, "rows n"], sigma: float) -> Float[np.ndarray, "rows n"]:
    """Blurred up the body and along the arms, which are two pictures in one."""
    blocks = np.split(values, [SHOULDER])
    return np.vstack([ndimage.gaussian_filter1d(block, sigma, axis=0) for block in blocks])
