"""Improves on the plain fill by telling one material from another, whatever light is on them."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from oahuman.easing import linear_ramp
from oahuman.records import Covering
from oahuman.texture.evidence import Evidence
from oahuman.texture.fill import SAME_COLOUR, Fill, commonest, say_of, tally
from oahuman.wear.bodymap import ARMPIT, NECK, ROWS, SHOULDER
from oahuman.wear.regions import complete_labels

Colours = Float[np.ndarray, "*any 3"]
Patches = Float[np.ndarray, "rows columns 3"]
Areas = Float[np.ndarray, "rows columns"]

AMPLE_SLEEVE = 250
"""The trusted pixels from which a sleeve is believed to be of another cloth than the trunk."""
MIRRORED = 0.7
"""The vote of a seen place in its hidden twin."""

_BLACK = 24.0
"""Levels added before taking logarithms, so that the noise in shadows has no hue."""
_SAME_HUE, _SAME_LIGHT = 0.24, 0.6
"""The differences in logarithms that one material spans."""


def unlike(colours: Colours, other: Colours) -> Float[np.ndarray, "*any"]:
    """0 for one material, in light or in shade; 1 for two."""
    apart = np.linalg.norm(_tones(colours) - _tones(other), axis=-1)
    return linear_ramp(apart / SAME_COLOUR, 1.0, 1.6)


def refined(fill: Fill, evidence: Evidence) -> Fill:
    """With even necklines, sleeves of their own cloth, and no bands that are only light."""
    area, means = tally(evidence)
    area *= fill.seen
    votes = area / np.maximum(area.sum(axis=-1, keepdims=True), 1)
    colours = fill.colours.copy()
    for label in (Covering.HAIR, Covering.TOP, Covering.BOTTOM):
        patches, weights = means[:, :, label], area[..., label] * say_of(label)
        if not weights.any():
            continue
        if label == Covering.HAIR:
            # The label spills onto the forehead, and from the front little else of it may show.
            darker = colours[NECK, Covering.SKIN] - patches
            from_skin = np.linalg.norm(np.maximum(darker, -0.4 * darker), axis=-1)
            weights *= linear_ramp(from_skin, 0, 120) ** 3 + 1e-3
        colours[:, label] = _main_colours(patches, weights)
        ringing = votes[..., label].sum(axis=1) > 0.6 * votes.sum(axis=(1, 2))
        _add_bands(colours[:, label], patches, votes[..., label] * say_of(label) * ringing[:, None])
    hidden = 1 - votes.sum(axis=-1, keepdims=True)
    twins = MIRRORED * hidden * votes[:, ::-1]
    twins[: ARMPIT + 8] = 0  # a hidden chest stays clothed
    scores = complete_labels(votes + twins)
    return replace(fill, scores=scores, colours=colours)


def _tones(colours: Colours) -> Colours:
    """Coordinates in which one material lies within `SAME_COLOUR`."""
    logarithms = np.log(np.maximum(colours, 0, dtype=np.float32) + _BLACK)
    light = logarithms.mean(axis=-1, keepdims=True)
    return SAME_COLOUR * ((logarithms - light) / _SAME_HUE + light / (3**0.5 * _SAME_LIGHT))


def _material(patches: Colours, weights: Float[np.ndarray, "*any"]) -> tuple[Colours, float]:
    """The mean colour of the commonest material, and its share of the weight."""
    colours, weights = patches[weights > 0], weights[weights > 0]
    tones = _tones(colours)
    *centre, share = commonest(tones, weights)
    apart = np.linalg.norm(tones - centre, axis=1) / SAME_COLOUR
    return np.average(colours, 0, weights * (1.001 - linear_ramp(apart, 1, 1.6))), share


def _main_colours(patches: Patches, area: Areas) -> Float[np.ndarray, "rows 3"]:
    colours = np.tile(_material(patches, area)[0], (ROWS, 1))
    zones = np.s_[:SHOULDER], np.s_[SHOULDER:]
    if min(area[zone].sum() for zone in zones) > AMPLE_SLEEVE:
        trunk, sleeves = (_material(patches[zone], area[zone])[0] for zone in zones)
        if unlike(trunk, sleeves) > 0.5:
            colours[:SHOULDER], colours[SHOULDER:] = trunk, sleeves
    return colours


def _add_bands(colours: Float[np.ndarray, "rows 3"], patches: Patches, votes: Areas) -> None:
    """Another material that runs across all that is seen of a ring goes round it."""
    extent = votes.sum(axis=1)
    rings, shares = colours.copy(), np.zeros(ROWS)
    other = (unlike(patches, colours[:, None]) * votes).sum(axis=1)
    for row in np.flatnonzero((extent > 4) & (other > extent / 2)):
        rings[row], shares[row] = _material(patches[row], votes[row])
    # All or nothing: half a band is a smudge.
    belief = (shares > 0.85) & (unlike(rings, colours) > 0.5)
    for block in (np.s_[:SHOULDER], np.s_[SHOULDER:]):
        bands = belief[block, None] * (rings - colours)[block]
        colours[block] += ndimage.gaussian_filter1d(bands, 0.6, axis=0)
