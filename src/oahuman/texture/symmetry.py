"""Shows the renderer, for a hidden place, its twin on the other side or the cloth about it."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int
from scipy import ndimage
from scipy.spatial import KDTree

from oahuman.easing import linear_ramp
from oahuman.records import Covering
from oahuman.texture.sheet import STEPS_PER_METRE, Sheet
from oahuman.wear import bodymap
from oahuman.wear.colours import unlike

TRUST = 0.6
"""In one place as a picture of another."""
REACH = 0.025
"""Metres from a place's mirror image to the nearest pixel that shows it."""
MOTLEY = 0.25
"""With this share of other colours, they are part of a garment and not something before it."""
WIDEST_GAP = 28
"""Centimetres of the trunk that are bridged from above and below."""

_PRINTS = 0.13
"""Metres from the midline of the trunk within which lettering would be read backward."""
_HALF_TRUNK = 16
"""Centimetres."""

Pixels = tuple[Int[np.ndarray, " n"], Int[np.ndarray, " n"]]


def with_twins(sheet: Sheet) -> Sheet:
    """The sheet, with the photo's other side where it shows nothing of this one."""
    (rows, columns), canonical = _places(sheet, (Covering.TOP, Covering.BOTTOM, Covering.SHOES))
    known, labels = sheet.known[rows, columns] / 255, sheet.labels[rows, columns]
    # With the label as a fourth coordinate, no region borrows from another.
    places = np.column_stack([canonical, labels])
    sources = np.flatnonzero((known > TRUST) & (rows % 2 + columns % 2 == 0))
    wanting = np.flatnonzero(known < TRUST)
    colours, kinds = sheet.photo[rows[sources], columns[sources]], labels[sources]
    odd = unlike(colours, sheet.fill[rows[sources], columns[sources]])
    motley = np.bincount(kinds, odd, len(Covering)) > MOTLEY * np.bincount(
        kinds, None, len(Covering)
    )
    motley[Covering.SHOES] = True
    out, height = np.abs(canonical[sources, 0]), 100 * canonical[sources, 1]
    printed = (height > bodymap.WAIST) & (out < _PRINTS)
    fit = np.where(motley[kinds], ~printed, 1 - odd)

    tree = KDTree(places[sources] * [-1, 1, 1, 1])
    distance, nearest = tree.query(places[wanting], distance_upper_bound=REACH)
    found = distance < REACH
    wanting, twins = wanting[found], nearest[found]
    belief = fit[twins] * (1 - linear_ramp(distance[found], REACH / 2, REACH))
    return _shown(sheet, (rows[wanting], columns[wanting]), colours[twins], belief)


def with_bridges(sheet: Sheet) -> Sheet:
    """An open jacket, a zip or a tie goes on behind an arm that crosses it."""
    (rows, columns), canonical = _places(sheet, (Covering.TOP,))
    x, y, z = 100 * canonical.T
    trunk = (np.abs(x) < _HALF_TRUNK) & (z > 4) & (y < bodymap.NECK)
    pixels = rows[trunk], columns[trunk]
    cell = y[trunk].astype(np.intp), (x[trunk] + _HALF_TRUNK).astype(np.intp)
    sums = np.zeros((bodymap.NECK, 2 * _HALF_TRUNK, 4))
    trusted = sheet.known[pixels][:, None] / 255 > TRUST
    np.add.at(sums, cell, trusted * np.column_stack([sheet.photo[pixels], trusted]))
    # The map of places is coarser than the cells, and skips some.
    for axis in (0, 1):
        sums = ndimage.correlate1d(sums, [0.1, 1, 0.1], axis)
    # The cells by a gap may show what hides it, or its shadow.
    seen = ndimage.minimum_filter1d(sums[..., 3] > 0, 7, axis=0)
    means = sums[..., :3] / np.maximum(sums[..., 3:], 1e-3)

    heights = np.arange(bodymap.NECK)[:, None]
    below = np.maximum.accumulate(np.where(seen, heights, 0))[cell]
    above = np.minimum.accumulate(np.where(seen, heights, bodymap.NECK - 1)[::-1])[::-1][cell]
    low, high = means[below, cell[1]], means[above, cell[1]]
    closed = seen[below, cell[1]] & seen[above, cell[1]] & (above - below <= WIDEST_GAP)
    share = linear_ramp((cell[0] - below) / np.maximum(above - below, 1), 0.2, 0.8)[:, None]
    return _shown(sheet, pixels, low + share * (high - low), closed * (1 - unlike(low, high)))


def _places(sheet: Sheet, labels: tuple[Covering, ...]) -> tuple[Pixels, Float[np.ndarray, "n 3"]]:
    """The pixels of those regions, less the rim that the half-size map of places misses."""
    rows, columns = np.nonzero(np.isin(sheet.labels, labels))
    canonical = sheet.canonical[rows // 2, columns // 2] / STEPS_PER_METRE
    placed = canonical.any(axis=1)
    return (rows[placed], columns[placed]), canonical[placed]


def _shown(
    sheet: Sheet, pixels: Pixels, colours: Float[np.ndarray, "n 3"], belief: Float[np.ndarray, " n"]
) -> Sheet:
    """The sheet with these colours making up what its photo lacks of `TRUST`."""
    known, own = sheet.known[pixels] / 255, sheet.photo[pixels].astype(np.float32)
    borrowed = belief * np.maximum(TRUST - known, 0)
    photo, knowledge = sheet.photo.copy(), sheet.known.copy()
    photo[pixels] = own + (borrowed / (known + borrowed + 1e-9))[:, None] * (colours - own) + 0.5
    knowledge[pixels] = np.rint(255 * (known + borrowed))
    return replace(sheet, photo=photo, known=knowledge)
