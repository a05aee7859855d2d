"""Completes the hair, skin, top, bottom and shoe labels over the body map."""

import numpy as np
from jaxtyping import Float, Int
from scipy import ndimage

from oahuman.records import Covering
from oahuman.wear.bodymap import (
    ANKLE,
    ARMPIT,
    BEARINGS,
    CHIN,
    COLUMNS,
    CROTCH,
    KNEE,
    KNUCKLES,
    NECK,
    ROWS,
    SHOULDER,
    TURNS,
    WAIST,
    WRIST,
)

LabelMap = Float[np.ndarray, "rows columns labels"]
Profile = Float[np.ndarray, " rows"]

INERTIA = 0.08
"""The votes that it takes to move a border one row from its usual place."""
MIRRORING = 0.3
"""The weight of the other side's votes."""
DOUBT = 0.15
"""The weight of the completed outfit against a cell that is seen."""

_ROW = np.arange(ROWS)[:, None]
_HAIRLINE = np.interp(
    BEARINGS, [30, 55, 75, 95, 110, 125, 180], [168, 164, 162, 163, 160, 156, 154]
)
_COLLAR = np.interp(BEARINGS, [0, 90, 180], [NECK - 2, NECK, NECK + 2])
_NAPE = 153


def complete_labels(votes: LabelMap) -> LabelMap:
    """Smooth scores whose largest names each place's label; `votes` sum to 1 in a cell well seen.

    Hidden places take the outfit that best explains the seen ones, and it errs toward covering:
    a sleeve or a trouser leg ends early only where the photo shows skin.
    """
    outfit = np.empty((ROWS, COLUMNS), np.intp)
    right, left = votes[:, :TURNS].sum(axis=1), votes[:, TURNS:].sum(axis=1)
    outfit[:, :TURNS] = _dress_limbs(right + MIRRORING * left)[:, None]
    outfit[:, TURNS:] = _dress_limbs(left + MIRRORING * right)[:, None]
    _dress_trunk(outfit, votes)
    _dress_head(outfit, votes)
    scores = votes + DOUBT * np.eye(len(Covering), dtype=np.float32)[outfit]
    for block in (scores[:SHOULDER], scores[SHOULDER:]):
        block[:] = ndimage.gaussian_filter(block, (0.8, 0.5), mode="nearest", radius=2, axes=(0, 1))
    return scores


def _border(before: Profile, after: Profile, usual: int, lowest: int, highest: int) -> int:
    """The row that leaves the fewest votes on the wrong side of it."""
    misplaced = np.cumsum(np.concatenate([[0], (after - before)[lowest:highest]]))
    rows = np.arange(lowest, highest + 1)
    return int(rows[np.argmin(misplaced + INERTIA * np.abs(rows - usual))])


def _dress_limbs(votes: Float[np.ndarray, "rows labels"]) -> Int[np.ndarray, " rows"]:
    skin, shoes = votes[:, Covering.SKIN], votes[:, Covering.SHOES]
    cloth = votes[:, Covering.TOP] + votes[:, Covering.BOTTOM]
    labels = np.full(ROWS, Covering.SKIN)
    labels[_border(skin, cloth, ANKLE, 0, CROTCH - 4) : SHOULDER] = Covering.BOTTOM
    labels[: _border(shoes, skin + cloth, ANKLE, 0, KNEE)] = Covering.SHOES
    labels[SHOULDER : _border(cloth, skin, WRIST, SHOULDER, KNUCKLES)] = Covering.TOP
    return labels


def _dress_trunk(outfit: Int[np.ndarray, "rows columns"], votes: LabelMap) -> None:
    # An open coat shows the trousers in front, but it is the coat that goes round the back.
    flanks = np.interp(BEARINGS, [15, 50], [0.3, 1]) @ votes
    waist = _border(
        flanks[:, Covering.BOTTOM], flanks[:, Covering.TOP], WAIST, KNEE - 10, ARMPIT - 4
    )
    outfit[waist:SHOULDER][outfit[waist:SHOULDER] == Covering.BOTTOM] = Covering.TOP
    sides = votes[:, BEARINGS > 60].sum(axis=1)
    raised = _border(sides[:, Covering.TOP], sides[:, Covering.SKIN], NECK, NECK, NECK + 8) - NECK
    collar = _COLLAR + raised * np.minimum(BEARINGS / 90, 1)
    outfit[(collar <= _ROW) & (_ROW < SHOULDER)] = Covering.SKIN


def _dress_head(outfit: Int[np.ndarray, "rows columns"], votes: LabelMap) -> None:
    beard = (BEARINGS < 60) & (_ROW >= CHIN - 2)
    locks = (votes[..., Covering.HAIR] * ~beard).sum(axis=1)
    ends = _border(np.full(ROWS, 0.8), locks, _NAPE, WAIST + 15, _NAPE)
    hairline = _HAIRLINE
    if ends < _NAPE:
        beside = max(ends, NECK)
        long = np.interp(BEARINGS, [60, 80, 125, 150], [SHOULDER, beside, beside, ends])
        hairline = np.minimum(hairline, long)
    outfit[(hairline <= _ROW) & (_ROW < SHOULDER)] = Covering.HAIR
