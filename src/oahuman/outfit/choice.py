"""Chooses which garments are worn, and the colours of hidden ones."""

from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from oahuman.outfit.network import GUESSED
from oahuman.records import LEGWEAR, Label, Parsing, Wishes
from oahuman.wear.bodymap import ANKLE, ARMPIT, CROTCH, KNEE, WAIST, LabelMap
from oahuman.wear.colours import LUMA, Colours, unlike

_NEUTRAL = 8
"""Levels by which natural hair can have more green than red, or more blue than green."""
_FAIREST = 0.75
"""Natural hair's brightness, as a share of the skin's."""
_LEAST_FOOT = 30  # cells of the body map
LEAST_SHARE = {Label.HAT: 0.004, Label.OUTER: 0.05, Label.TOP: 0.012, Label.TIGHTS: 0.02}
"""Of the person, that must surely have such a label for it to be worn."""
SURE = 0.75


def granted(wishes: Wishes, votes: LabelMap, parsing: Parsing) -> tuple[Wishes, tuple[str, ...]]:
    """Without the wishes for garments in whose place the photo shows others; and a line on each."""

    def in_sight(rows: slice) -> bool:
        return bool((votes[rows].sum(axis=(1, 2)) > 2).mean() > 0.7)

    refused: set[Label] = set()
    if in_sight(slice(KNEE, CROTCH)):
        refused |= set(LEGWEAR) - {LEGWEAR[parsing.legwear.argmax()]}
    if in_sight(slice(WAIST, ARMPIT)) and votes[..., Label.OUTER].sum() < 0.06 * votes.sum():
        refused.add(Label.OUTER)
    refused &= wishes.worn
    parts = {name: getattr(wishes, name) for name in ("colours", "ends", "sleeves")}
    kept: dict[str, Any] = {
        name: {k: v for k, v in it.items() if k not in refused} for name, it in parts.items()
    }
    names = sorted("coat" if label == Label.OUTER else label.name.lower() for label in refused)
    lines = (f"the photo shows other clothes in the place of the {name}" for name in names)
    return replace(wishes, worn=wishes.worn - refused, **kept), tuple(lines)


def choose_worn(
    parsing: Parsing, wishes: Wishes, rng: np.random.Generator | None
) -> tuple[Label, Bool[np.ndarray, " labels"]]:
    """The legwear, and all the labels that the outfit may have."""
    own = parsing.probabilities[..., : len(Label)].reshape(-1, len(Label))
    shares = (own > SURE).sum(axis=0) / (own[:, 1:].sum() + 1)
    legwear = next((label for label in LEGWEAR if label in wishes.worn), None)
    if legwear is None:
        shown = own[:, LEGWEAR].sum() > 0.15 * own[:, 1:].sum()
        legwear = LEGWEAR[_drawn(parsing.legwear, None if shown else rng)]
    worn = np.isin(list(Label), [Label.SKIN, legwear, *wishes.worn])
    if not wishes.complete:
        worn[list(GUESSED)] = True
        worn[Label.TOP] = legwear != Label.DRESS
        for label, least in LEAST_SHARE.items():
            worn[label] |= shares[label] > least
        # What passes for a top is the dress itself, unless both show or it has its own colour.
        apart = shares[Label.DRESS] > LEAST_SHARE[Label.OUTER] or Label.DRESS in wishes.colours
        worn[Label.TOP] &= legwear != Label.DRESS or apart
    worn[Label.TOP] |= not worn[[Label.DRESS, Label.OUTER]].any()
    return legwear, worn


def is_barefoot(votes: LabelMap, shoes: Colours, skin: Colours | None) -> bool:
    """`shoes` are the pixels with that label. The parser has hardly seen a foot without one."""
    bare, shod = votes[:ANKLE, :, [Label.SKIN, Label.SHOES]].sum(axis=(0, 1))
    if skin is None or bare < max(_LEAST_FOOT, 2 * shod):
        return False
    return bool(unlike(shoes, skin).sum() <= 0.15 * len(shoes))


def guessed_colour(
    parsing: Parsing, label: Label, skin: Colours | None, rng: np.random.Generator | None
) -> Colours:
    """Without `rng`, the choice that is expected to be the least wrong."""
    colours, probabilities = parsing.colours[label], parsing.colour_probabilities[label]
    if label == Label.HAIR:  # nothing in a photo tells of hidden dyed hair
        natural = (np.diff(colours, axis=1) < _NEUTRAL).all(axis=1)
        light = np.where(natural, colours @ LUMA, 255)
        likely = light <= max(light.min(), _FAIREST * (255 if skin is None else skin @ LUMA))
        colours, probabilities = colours[likely], probabilities[likely]
    errors = np.linalg.norm(colours[:, None] - colours, axis=2) ** 0.5 @ probabilities
    return colours[errors.argmin() if rng is None else _drawn(probabilities, rng)]


def _drawn(probabilities: Float[np.ndarray, " n"], rng: np.random.Generator | None) -> int:
    """The likeliest index, or with `rng` a draw."""
    noise = 0 if rng is None else rng.gumbel(size=len(probabilities))
    return int(np.argmax(np.log(probabilities + 1e-9) + noise))
