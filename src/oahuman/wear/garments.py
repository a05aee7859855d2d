"""Where on the body each label can be, and what garments are called."""

import numpy as np
from jaxtyping import Bool, Float, Integer, UInt8

from oahuman.records import LAYERS, Covering, Garment, Label, Outfit
from oahuman.wear.bodymap import (
    ANKLE,
    ARMPIT,
    BEARINGS,
    BROW,
    CHIN,
    COLUMNS,
    CROTCH,
    ELBOW,
    KNEE,
    NECK,
    ROWS,
    SHOULDER,
    WAIST,
    WRIST,
)

SLEEVED = (Label.TOP, Label.OUTER, Label.DRESS)
KINDS = {label.name.lower(): label for label in list(Label)[1:] if label != Label.OUTER} | {
    "shorts": Label.TROUSERS,
    "jacket": Label.OUTER,
    "coat": Label.OUTER,
    "boots": Label.SHOES,
}
"""The names in reports and options. Those that share a label differ in where they end."""

_ROWS_OF = {
    Label.HAIR: [(WAIST, ELBOW - 12)],
    Label.HAT: [(CHIN, SHOULDER)],
    Label.SKIN: [(0, CROTCH), (ARMPIT - 2, ROWS)],
    Label.TOP: [(KNEE, BROW - 8), (SHOULDER, WRIST + 5)],
    Label.OUTER: [(ANKLE, BROW - 8), (SHOULDER, WRIST + 5)],
    Label.DRESS: [(0, CHIN + 2), (SHOULDER, WRIST + 5)],
    Label.SKIRT: [(0, ARMPIT)],
    Label.TROUSERS: [(0, ARMPIT)],
    Label.TIGHTS: [(0, WAIST)],
    Label.SHOES: [(0, KNEE + 15)],
}


def _possible() -> Bool[np.ndarray, "rows labels"]:
    table = np.zeros((ROWS, len(Label)), bool)
    for label, spans in _ROWS_OF.items():
        for start, stop in spans:
            table[start:stop, label] = True
    return table


POSSIBLE = _possible()
"""The labels that each row can have. Another in a photo means that the body is astray there."""

_COVERINGS = np.array(
    [
        *(Covering.NONE, Covering.HAIR, Covering.HAIR, Covering.SKIN, Covering.TOP, Covering.TOP),
        *(Covering.TOP, Covering.BOTTOM, Covering.BOTTOM, Covering.BOTTOM, Covering.SHOES),
    ],
    np.uint8,
)


def coverings(labels: Integer[np.ndarray, "*any"], rows: np.ndarray) -> UInt8[np.ndarray, "*any"]:
    """The `Covering` of each label on that row of the body map."""
    skirt = (labels == Label.DRESS) & (rows < WAIST)
    return np.where(skirt, np.uint8(Covering.BOTTOM), _COVERINGS[labels])


def kind_of(garment: Garment) -> str:
    end = garment.end
    if garment.label == Label.OUTER:
        return "coat" if end is not None and end < CROTCH - 8 else "jacket"
    if garment.label == Label.TROUSERS and end is not None and end > KNEE - 10:
        return "shorts"
    if garment.label == Label.SHOES and end is not None and end > ANKLE + 10:
        return "boots"
    return garment.label.name.lower()


def longest(outfit: Outfit) -> Garment | None:
    """The garment that spans both legs farthest down; None for trousers under a short jacket."""
    spanning = (outfit.garments.get(label) for label in (Label.OUTER, Label.DRESS, Label.SKIRT))
    long = [it for it in spanning if it and it.end is not None and it.end < CROTCH]
    return min(long, key=lambda it: it.end or 0, default=None)


def hem_of(outfit: Outfit) -> int | None:
    """The row down to which cloth spans both legs; 0 if it hides the feet."""
    garment, shoes = longest(outfit), outfit.garments.get(Label.SHOES)
    if garment is None or garment.end is None:
        return None
    return max(garment.end, 1) if garment.end > ANKLE // 2 or (shoes and shoes.seen) else 0


def under(label: Label) -> list[Label]:
    """What is worn under it."""
    return list(LAYERS[: LAYERS.index(label)])


def typicality(label: Label) -> Float[np.ndarray, "rows columns"]:
    """How well a cell stands for the rest of its garment: ties, linings and beards do not."""
    weights = np.ones((ROWS, COLUMNS), np.float32)
    if label in (Label.TOP, Label.OUTER):
        weights[:SHOULDER] = np.interp(BEARINGS, [15, 55, 125, 165], [0.15, 1, 1, 0.4])
        if label == Label.OUTER:
            weights[SHOULDER:] = 0.6  # the sleeves under a waistcoat
    elif label == Label.HAT:
        weights[:, BEARINGS < 60] = 0.1  # a peak
    elif label == Label.HAIR:
        weights[: BROW - 5, BEARINGS < 60] = 0.1
        weights[:NECK] = weights[SHOULDER:] = 0.3
    return weights
