"""Simple outfits on the canonical body, in which every label is known."""

from functools import cache

import numpy as np
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.mannequin import Mannequin
from oahuman.records import LAYERS, Garment, Label, Outfit, Parsing
from oahuman.wear import bodymap

HAIR, SKIN, SHIRT, TROUSERS, SHOES = np.array(
    [(50, 35, 25), (215, 165, 135), (40, 130, 70), (60, 70, 140), (120, 60, 30)]
)
COAT = np.array([150, 120, 40])
COLOURS = np.array([SKIN, HAIR, HAIR, SKIN, SHIRT, COAT, SHIRT, *[TROUSERS] * 3, SHOES])
BLANK = Parsing(
    (0, 0, 1, 1), np.zeros((1, 1, len(Label))), *[None] * 4, np.zeros((len(Label), 768))
)
"""A parsing in which no garment shows."""


def labels_on(canonical, sleeve=0.36, hem=0.09, waist=1.02, legwear=Label.TROUSERS, coat=None):
    """The label of each place. A `coat`, given by its hem, is open in front."""
    x, y, z = np.moveaxis(canonical, -1, 0)
    opening = (np.abs(x) < 0.06) & (z > 0.03)
    rules = {
        Label.HAIR: (y > 1.68) | ((y > 1.55) & (z < 0.02)),
        Label.SHOES: y < 0.09,
        Label.OUTER: (y > (coat or 9)) & (y < 1.48) & (np.abs(x) < 0.66) & ~opening,
        Label.SKIN: (y > 1.48) | (np.abs(x) > sleeve) | (y < hem),
        Label.TOP: (y > waist) & (legwear != Label.DRESS),
    }
    return np.select(list(rules.values()), list(rules), legwear).astype(np.uint8)


@cache
def cell_places():
    """A place on the canonical body for each cell of the body map."""
    it = Mannequin.load()
    places = mesh.subdivide(it.faces, len(it.canonical))[0] @ it.canonical
    centres = np.moveaxis(np.indices((bodymap.ROWS, bodymap.COLUMNS))[::-1], 0, 2) + 0.5
    return places[KDTree(bodymap.locate(places) * [0.2, 1]).query(centres * [0.2, 1])[1]]


def outfit(seen=True, **cut):
    labels = labels_on(cell_places(), **cut)
    ends = {cut.get("legwear", Label.TROUSERS): round(100 * cut.get("hem", 0.09))}
    if "coat" in cut:
        ends[Label.OUTER] = round(100 * cut["coat"])
    garments = {
        label: Garment(label, tuple(COLOURS[label].tolist()), seen=seen, end=ends.get(label))
        for label in LAYERS
        if (labels == label).any()
    }
    return Outfit(garments, np.eye(len(Label), dtype="f4")[labels], np.full(labels.shape, seen))
