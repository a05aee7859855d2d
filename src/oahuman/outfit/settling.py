"""Makes one dressed outfit of hidden cells that each hedge by themselves."""

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from oahuman.outfit import ends
from oahuman.outfit.ends import Hidden
from oahuman.records import Label, Wishes
from oahuman.wear.bodymap import (
    ANKLE,
    ARMPIT,
    BEARINGS,
    BROW,
    COLUMNS,
    CROTCH,
    ROWS,
    SHOULDER,
    WAIST,
    LabelMap,
)
from oahuman.wear.garments import SLEEVED, under

_ROW = np.arange(ROWS)[:, None]
_SCALP = (np.interp(BEARINGS, [60, 100, 115, 135], [168, 163, 157, 154]) <= _ROW) & (
    _ROW < SHOULDER
)
_HAIRY = 0.3
"""The share of the cells above the brow."""
_NEAR = 4
"""Rows. An end is in sight if the photo shows its garment this near it, and something beyond."""


def settle(logits: LabelMap, votes: LabelMap, legwear: Label, wishes: Wishes) -> None:
    """In place. Cells that the photo shows stay as they are."""
    hidden = (ndimage.maximum_filter(votes.sum(axis=2), (3, 1)) < 0.5).astype(np.float32)
    if not votes[..., Label.TIGHTS].sum() > 10:
        _tights_or_skin(logits, Label.TIGHTS in wishes.worn)
    if legwear != Label.TROUSERS:
        _keep_seen_hem(logits, votes, legwear)
    for label in (Label.SHOES, legwear, Label.TOP, Label.OUTER):
        _settle_end(logits, hidden, votes, label, wishes, dressing=label == legwear)
    # Shaved temples are no sign of a bald back of the head.
    if (logits[BROW:SHOULDER].argmax(axis=2) == Label.HAIR).mean() > _HAIRY:
        ends.cover(logits, hidden * _SCALP, Label.HAIR, [Label.SKIN])
    if wishes.ends.get(Label.HAIR) not in (None, ends.end_of(logits, Label.HAIR)):
        ends.move_end(logits, hidden, Label.HAIR, wishes.ends[Label.HAIR])
    for label in SLEEVED:
        predicted = ends.sleeve_of(logits, label) or SHOULDER
        if (cuff := wishes.sleeves.get(label, predicted)) != predicted:
            ends.move_sleeve(logits, hidden, label, cuff)
        # A sleeve has no gap, and the shorter of two may end a little higher.
        ends.cover(logits, hidden * (_ROW >= SHOULDER) * (cuff - _NEAR > _ROW), label, [Label.SKIN])
    # Whatever was predicted or wished, the hidden trunk and thighs are clothed.
    chest = max(SLEEVED, key=lambda label: logits[ARMPIT - 12 : ARMPIT - 2, :, label].max())
    ends.cover(logits, hidden * (_ROW >= WAIST) * (_ROW < ARMPIT + 4), chest, [Label.SKIN])
    thighs = (ends.highest_hem(votes) <= _ROW) * (_ROW < WAIST)
    ends.cover(logits, hidden * thighs, legwear, [Label.SKIN])


def _tights_or_skin(logits: LabelMap, wished: bool) -> None:
    legs = softmax(logits[ANKLE:CROTCH], axis=2).sum(axis=(0, 1))
    tights = wished or legs[Label.TIGHTS] > legs[Label.SKIN]
    first, second = (Label.TIGHTS, Label.SKIN) if tights else (Label.SKIN, Label.TIGHTS)
    ends.cover(logits, (_ROW < CROTCH) * np.ones(logits.shape[1], np.float32), first, [second])


def _keep_seen_hem(logits: LabelMap, votes: LabelMap, label: Label) -> None:
    """The network lifts a hem seen from behind by a wide skirt's parallax, though it be narrow."""
    own, seen = votes[:CROTCH, :, label].sum(axis=1), votes[:CROTCH].sum(axis=(1, 2))
    shown = np.flatnonzero(own > np.maximum(0.8 * seen, _NEAR)).min(initial=ROWS)
    if (end := ends.end_of(logits, label) or 0) > shown + _NEAR:
        between = (shown <= _ROW) & (end + _NEAR > _ROW)
        ends.cover(logits, between * np.ones(COLUMNS, np.float32), label, under(label))


def _settle_end(
    logits: LabelMap, hidden: Hidden, votes: LabelMap, label: Label, wishes: Wishes, dressing: bool
) -> None:
    """A hem that is out of sight is cut level, at the wished row or else the predicted one."""
    predicted = ends.end_of(logits, label)
    end = wishes.ends.get(label, predicted)
    if label == Label.TROUSERS and label not in wishes.ends and votes[:CROTCH].sum() < _NEAR:
        # Street fashion has more shorts than other photos do, so none is guessed unasked.
        end = min(max(ANKLE, wishes.ends.get(Label.SHOES, 0)), ROWS if end is None else end)
    edited = wishes.complete and end != predicted
    if predicted is not None and _in_sight(votes, label, predicted) and not edited:
        return
    if dressing:
        end = min(ROWS if end is None else end, ends.highest_hem(votes))
    if end is None:
        return
    # No wish shortens what the photo shows.
    shown = np.flatnonzero(votes[:SHOULDER, :, label].sum(axis=1) > 2)
    if end != predicted and len(shown):
        end = max(end, shown[-1] + 1) if label == Label.SHOES else min(end, shown[0])
    ends.move_end(logits, hidden, label, int(end))


def _in_sight(votes: LabelMap, label: Label, end: int) -> bool:
    below, above = votes[max(end - _NEAR, 0) : end], votes[end : end + _NEAR]
    own, beyond = (below, above) if label == Label.SHOES else (above, below)
    return bool(own[..., label].sum() > _NEAR and (beyond.sum() > _NEAR or end < _NEAR))
