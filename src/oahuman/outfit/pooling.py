"""Joins what several photos say of one outfit. A single photo's word comes through unchanged."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oahuman.records import LEGWEAR, Label, Parsing
from oahuman.wear.bodymap import LabelMap
from oahuman.wear.colours import Colours

FIRST = 4.0
"""How many times more of a garment another photo must show than the first, to give its colour."""


def pooled_parsing(parsings: Sequence[Parsing]) -> Parsing:
    """Each photo counts by how much it shows of the label in question."""
    cells = [it.probabilities.reshape(-1, 1, it.probabilities.shape[2]) for it in parsings]
    areas = np.array([it.sum(axis=(0, 1)) for it in cells])[:, : len(Label)] + 1
    legs = areas[:, LEGWEAR].sum(axis=1)
    return replace(
        parsings[0],
        probabilities=np.concatenate(cells),
        legwear=legs / legs.sum() @ np.array([it.legwear for it in parsings]),
        patterns=np.einsum("nl,nlp->lp", areas / areas.sum(0), [it.patterns for it in parsings]),
    )


def pooled_votes(votes: Sequence[LabelMap]) -> LabelMap:
    """The others share what the first leaves of each cell."""
    others = sum(votes[1:], np.zeros_like(votes[0]))
    left = (1 - votes[0].sum(axis=2, keepdims=True)).clip(0)
    return votes[0] + left * others / np.maximum(others.sum(axis=2, keepdims=True), 1)


def pooled_colours(
    colours: Sequence[dict[Label, Colours]], votes: Sequence[LabelMap]
) -> dict[Label, Colours]:
    areas = np.array([it.sum(axis=(0, 1)) for it in votes])
    areas[0] *= FIRST
    areas *= [[label in seen for label in Label] for seen in colours]
    best = areas.argmax(axis=0).tolist()
    return {label: colours[best[label]][label] for seen in colours for label in seen}
