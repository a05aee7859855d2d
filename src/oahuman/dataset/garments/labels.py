"""The garment labels of a rendered person, as far as their items tell them."""

import numpy as np
from jaxtyping import UInt8, UInt16
from scipy import ndimage

from oahuman.dataset.garments.figure import Figure
from oahuman.dataset.items import Item, Kind
from oahuman.dataset.photos.annotations import NOBODY, one_of
from oahuman.mesh import rasterize
from oahuman.records import Covering, Label
from oahuman.wear import bodymap


def allowed_on(figure: Figure) -> UInt16[np.ndarray, " f"]:
    """The set of labels that each face may have, as in a photo's annotations."""
    table = np.array([[_allowed(item, it) for it in Covering] for item in figure.items], np.uint16)
    return table[figure.face_items, figure.labels]


def _allowed(item: Item, covering: Covering) -> int:
    whole = item.kind in (Kind.PERSON, Kind.OUTFIT)
    match covering:
        case Covering.HAIR if item.kind == Kind.PERSON:
            return one_of(Label.HAIR, Label.HAT)
        case Covering.HAIR:
            return one_of(Label.HAT if item.kind == Kind.HAT else Label.HAIR)
        case Covering.SKIN:
            return one_of(Label.SKIN)
        case Covering.SHOES:
            return one_of(Label.SHOES)
        case Covering.TOP | Covering.BOTTOM if item.kind == Kind.COAT:
            return one_of(Label.OUTER)
        case Covering.TOP:
            return one_of(Label.TOP, Label.OUTER, *[Label.DRESS] * (whole and item.loose))
        case Covering.BOTTOM if not item.loose:
            return one_of(Label.TROUSERS)
        case Covering.BOTTOM if item.kind == Kind.PERSON:
            return one_of(Label.OUTER, Label.DRESS, Label.SKIRT, Label.TROUSERS, Label.TIGHTS)
        case Covering.BOTTOM:
            return one_of(Label.SKIRT, *[Label.DRESS] * whole)
    return NOBODY


def label_map(figure: Figure, labels: UInt8[np.ndarray, " f"]) -> UInt8[np.ndarray, "rows columns"]:
    """The label of the outermost face over each cell of the body map."""
    places = bodymap.locate(figure.canonical)
    lift = np.linalg.norm(figure.vertices - figure.posed.vertices[figure.anchors], axis=1)
    # A face across the seam behind, or from the trunk to an arm, would span the whole map.
    whole = (np.ptp(places[figure.faces], axis=1) < (bodymap.TURNS, 25)).all(axis=1)
    screen = np.column_stack([places, 2 - lift])
    drawn = rasterize(screen, figure.faces[whole], bodymap.COLUMNS, bodymap.ROWS)
    nearest = ndimage.distance_transform_edt(~drawn.mask, (1, 0.3), False, True)
    return labels[whole][drawn.face[tuple(nearest)]]


def labels_on(figure: Figure, rng: np.random.Generator) -> UInt8[np.ndarray, " f"]:
    """One label for each face, by a toss where the items leave it open."""
    dress = rng.random() < 0.6
    order = [Label.HAIR, *[Label.DRESS] * dress, Label.SKIRT, Label.TOP, *list(Label)[1:]]
    allowed = allowed_on(figure)
    return np.select([allowed & one_of(it) > 0 for it in order], order, 0).astype(np.uint8)
