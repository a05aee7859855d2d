"""Shows the renderer a seen limb or flank as a picture of its hidden twin."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from oahuman.records import Label
from oahuman.texture import bodymap
from oahuman.texture.bodymap import linear_ramp
from oahuman.texture.sheet import STEPS_PER_METRE, Sheet

TRUST = 0.6
"""In one side as a picture of the other."""
REACH = 0.025
"""Metres from a place's mirror image to the nearest pixel that shows it."""
_PRINTS = 0.13
"""Metres from the midline of the trunk within which lettering would be read backward."""


def with_twins(sheet: Sheet) -> Sheet:
    """The sheet, with the photo's other side where it shows nothing of this one."""
    rows, columns = np.nonzero(sheet.labels)
    canonical = sheet.canonical[rows // 2, columns // 2] / STEPS_PER_METRE
    known, labels = sheet.known[rows, columns] / 255, sheet.labels[rows, columns]
    out, height = np.abs(canonical[:, 0]), 100 * canonical[:, 1]
    paired = (height < bodymap.WAIST) | ((out > _PRINTS) & (height < bodymap.NECK))
    paired &= canonical.any(axis=1) & np.isin(labels, (Label.TOP, Label.BOTTOM, Label.SHOES))
    # With the label as a fourth coordinate, no region borrows from another.
    places = np.column_stack([canonical, labels])
    sources = np.flatnonzero(paired & (known > TRUST) & (rows % 2 + columns % 2 == 0))
    wanting = np.flatnonzero(paired & (known < TRUST))
    tree = KDTree(places[sources] * [-1, 1, 1, 1])
    distance, nearest = tree.query(places[wanting], distance_upper_bound=REACH)
    found = distance < REACH
    wanting, twins = wanting[found], sources[nearest[found]]
    borrowed = (TRUST - known[wanting]) * (1 - linear_ramp(distance[found], REACH / 2, REACH))
    trust = known[wanting] + borrowed

    here = rows[wanting], columns[wanting]
    own = sheet.photo[here].astype(np.float32)
    photo, knowledge = sheet.photo.copy(), sheet.known.copy()
    share = (borrowed / trust)[:, None]
    photo[here] = own + share * (sheet.photo[rows[twins], columns[twins]] - own) + 0.5
    knowledge[here] = np.ceil(255 * trust)
    return replace(sheet, photo=photo, known=knowledge)
