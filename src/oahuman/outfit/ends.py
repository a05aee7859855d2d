"""Finds where garments end on the body map, and moves a hidden end to a given row."""

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import logsumexp

from oahuman.outfit.network import FORBIDDEN
from oahuman.records import Label
from oahuman.wear.bodymap import (
    ARMPIT,
    BEARINGS,
    CHIN,
    CROTCH,
    KNEE,
    NECK,
    ROWS,
    SHOULDER,
    WAIST,
    LabelMap,
)
from oahuman.wear.garments import under

Hidden = Float[np.ndarray, "rows columns"]
"""1 in a cell that the photo does not show."""

_ROW = np.arange(ROWS)[:, None]
_HANGS_FROM = {
    Label.TOP: ARMPIT,
    Label.OUTER: NECK - 2,
    Label.DRESS: WAIST,
    Label.SKIRT: WAIST - 6,
    Label.TROUSERS: WAIST - 6,
    Label.HAIR: CHIN + 6,
}
_BEHIND = BEARINGS > 120
_LEAST_CELLS = 3


def end_of(logits: LabelMap, label: Label) -> int | None:
    """The row of a hem, of the hair's end behind, or of the top of the shoes."""
    worn = logits[:SHOULDER].argmax(axis=2) == label
    if label == Label.SHOES:
        return _median_reach(worn)
    if label not in _HANGS_FROM:
        return None
    reach = _median_reach(worn[::-1, _BEHIND] if label == Label.HAIR else worn[::-1])
    return None if reach is None else SHOULDER - reach


def sleeve_of(logits: LabelMap, label: Label) -> int | None:
    reach = _median_reach(logits[SHOULDER:].argmax(axis=2) == label)
    return None if reach is None else SHOULDER + reach


def move_end(logits: LabelMap, hidden: Hidden, label: Label, end: int) -> None:
    """In place. Where the garment has to grow, it covers the layers under it."""
    if label == Label.SHOES:
        cover(logits, hidden * (end > _ROW), label, [Label.SKIN, Label.TIGHTS, Label.TROUSERS])
        logits[..., label] += FORBIDDEN * hidden * (end <= _ROW)
    elif label in _HANGS_FROM:
        within = hidden * (end <= _ROW) * (_HANGS_FROM[label] > _ROW)
        # Hair hangs down the back alone, and a coat may be open in front.
        now = end_of(logits, label) or ROWS
        if label == Label.HAIR:
            within *= _BEHIND
        elif label == Label.OUTER and _is_open(logits):
            within *= (BEARINGS > 50) | (now > _ROW)
        cover(logits, within, label, under(label))
        logits[..., label] += FORBIDDEN * hidden * (end > _ROW)


def move_sleeve(logits: LabelMap, hidden: Hidden, label: Label, cuff: int) -> None:
    cover(logits, hidden * (_ROW >= SHOULDER) * (cuff > _ROW), label, under(label))
    logits[..., label] += FORBIDDEN * hidden * (cuff <= _ROW)


def highest_hem(votes: LabelMap) -> int:
    """The knee, or the highest row on which the photo shows the legs."""
    legs = votes[:CROTCH, :, [Label.SKIN, Label.TIGHTS]].sum(axis=(1, 2))
    return int(np.flatnonzero(legs > 2).max(initial=KNEE - 3)) + 1


def cover(logits: LabelMap, share: Hidden, label: Label, others: list[Label]) -> None:
    """Gives `label` the probability of the `others`, in place, where `share` is 1."""
    together = logsumexp(logits[..., [label, *others]], axis=2)
    logits[..., label] += share * (together - logits[..., label])
    logits[..., others] += FORBIDDEN * share[..., None]


def _is_open(logits: LabelMap) -> bool:
    """Whether something else than the outer layer shows in the middle of the belly."""
    return bool((logits[WAIST - 4 : WAIST + 4, BEARINGS < 15].argmax(axis=2) != Label.OUTER).any())


def _median_reach(worn: Bool[np.ndarray, "rows columns"]) -> int | None:
    """Over the columns that have the garment, the row after its last."""
    reach = len(worn) - worn[::-1].argmax(axis=0)
    having = worn.sum(axis=0) >= _LEAST_CELLS
    return int(np.median(reach[having])) if having.any() else None
