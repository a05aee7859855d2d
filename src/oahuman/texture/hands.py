"""Both hands are of one material: the person's skin, or gloves if the photo shows those."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from oahuman.easing import ramp
from oahuman.records import Label, Outfit, Pattern, Surface
from oahuman.texture.blending import Colours, Weights
from oahuman.texture.evidence import PIXELS_PER_METRE, Evidence
from oahuman.wear import bodymap
from oahuman.wear.colours import LUMA, main_material, unlike
from oahuman.wear.garments import SLEEVED

LEAST_GLOVE = 0.003
"""Square metres. The parser has no label for gloves."""
FOREIGN = 0.65
"""The share of the hands that must be unlike the face for them to be gloved."""
GAINS = 0.8, 1.8

_SHADES = np.array([0.4, 0.65, 1.0, 1.5], np.float32)[:, None]

Colour = Float[np.ndarray, "3"]


def hand_share(surface: Surface) -> Weights:
    rows = bodymap.locate(surface.canonical)[:, 1]
    return ramp(rows, bodymap.WRIST - 3, bodymap.WRIST) * surface.labels[:, Label.SKIN]


def hand_colour(evidence: Evidence, outfit: Outfit) -> Colour:
    """Gloves are what no light on the face's skin could look like."""
    rows, skin = evidence.cells // bodymap.COLUMNS, outfit.colours[Label.SKIN]
    pixels, labels = evidence.cutout.pixels, evidence.cutout.labels
    bare = (labels == Label.SKIN) & (evidence.trust > 0.3)
    face = bare & (rows > bodymap.CHIN) & (rows < bodymap.BROW)
    hands = (rows >= bodymap.WRIST) & (labels == Label.SKIN)
    # The parser may count a glove with the sleeve, but it has not the sleeve's colour.
    for label, garment in outfit.garments.items():
        if label in SLEEVED and garment.pattern == Pattern.PLAIN and not garment.recoloured:
            sleeve = (rows >= bodymap.WRIST) & (labels == label)
            other = unlike(pixels[sleeve], outfit.colours[label]) > 0.9
            hands[sleeve] = other & (2 * other.sum() > len(other))
    sure = hands & (bare | (labels != Label.SKIN))
    if min(sure.sum(), 3 * face.sum()) < LEAST_GLOVE * PIXELS_PER_METRE**2:
        return skin
    shown, tones = pixels[hands].astype(np.float32), np.quantile(pixels[face], [0.5, 0.8], axis=0)
    foreign = unlike(shown[:, None], (_SHADES * tones[:, None]).reshape(-1, 3)).min(axis=1)
    return main_material(shown, foreign) if foreign.mean() > FOREIGN else skin


def without_held_things(evidence: Evidence, outfit: Outfit, colour: Colour) -> Evidence:
    """A bare hand takes only pixels of its own colour, not those of what it holds or lies on."""
    skin = outfit.labels[..., Label.SKIN].take(evidence.cells) > 0.5
    rows = evidence.cells // bodymap.COLUMNS
    hands = (rows > bodymap.WRIST + 4) | (rows >= bodymap.WRIST) & skin
    foreign: Bool[np.ndarray, "h w"] = hands & (evidence.cutout.labels != Label.SKIN)
    foreign[hands] |= unlike(evidence.cutout.pixels[hands], colour) > 0.5
    near = ndimage.maximum_filter(foreign, 3) & hands
    return replace(evidence, trust=evidence.trust * ~near)


def evening_gain(surface: Surface, photo: Colours, trust: Weights, filled: Colours) -> Weights:
    """It makes a hand in the shade as light as the other."""
    share, gain = hand_share(surface), np.ones(len(photo), np.float32)
    for side in surface.canonical[:, 0] > 0, surface.canonical[:, 0] < 0:
        weights = share * trust * side
        if weights.sum() > 5:
            lit, due = (np.average(it @ LUMA, 0, weights) for it in (photo, filled))
            gain += share * side * (np.clip(due / (lit + 1), *GAINS) - 1)
    return gain
