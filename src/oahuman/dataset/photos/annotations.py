"""Reads a photo's map of garment labels.

Data sets name garments in their own ways, and some names leave our label open: a belt may lie on
anything. So a pixel holds the set of classes that it may be, one bit for each.
"""

import json
from pathlib import Path

import numpy as np
from jaxtyping import Bool, UInt16
from PIL import Image

from oahuman.errors import InputError
from oahuman.records import CARRIED, LEGWEAR, Label

NAMES = "labels.json"

Allowed = UInt16[np.ndarray, "h w"]


def one_of(*classes: int) -> int:
    return sum(1 << int(one) for one in classes)


NOBODY, THING = one_of(Label.NONE), one_of(CARRIED)
WORN = one_of(*Label) - NOBODY
"""Any part of the person."""

_FOOTWEAR = "shoes boots socks clogs flats heels loafers pumps sandals sneakers wedges"
_MEANINGS = {
    NOBODY: "null none background",
    THING: "carried bag purse wallet backpack umbrella",
    one_of(Label.HAIR): "hair",
    one_of(Label.HAT): "hat",
    one_of(Label.SKIN): "skin face arm leg glasses sunglasses gloves",
    one_of(Label.TOP): "top blouse shirt t-shirt sweater sweatshirt jumper hoodie tie",
    one_of(Label.OUTER): "outer coat jacket blazer cardigan cape vest",
    one_of(Label.DRESS): "dress",
    one_of(Label.SKIRT): "skirt",
    one_of(Label.TROUSERS): "trousers pants jeans shorts",
    one_of(Label.TIGHTS): "tights stockings leggings",
    one_of(Label.SHOES): _FOOTWEAR,
    one_of(Label.TOP, Label.OUTER): "scarf",
    one_of(Label.TOP, Label.TROUSERS): "romper jumpsuit",
    one_of(Label.OUTER, Label.TROUSERS): "suit",
    WORN | THING: "accessories",
}
_BY_NAME = {name: classes for classes, names in _MEANINGS.items() for name in names.split()}
_LEAST_SHARE = 0.01


def map_of(photo: Path) -> Path | None:
    """NAME.png beside NAME.jpg, if a `labels.json` in that folder or the next one up names it."""
    path = photo.with_suffix(".png")
    return path if path != photo and path.is_file() and _names_for(photo) else None


def read_map(path: Path) -> Allowed:
    """A name that we do not know is some part of the person."""
    listed = _names_for(path)
    assert listed is not None
    try:
        table = [_BY_NAME.get(name.lower(), WORN) for name in list(json.loads(listed.read_bytes()))]
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{listed} is not a list of the labels' names") from error
    with Image.open(path) as image:
        indices = np.asarray(image)
    if indices.ndim != 2 or indices.max() >= len(table):
        raise InputError(f"{path} is not a map of the {len(table)} labels in {listed}")
    allowed = np.array(table, np.uint16)[indices.astype(np.intp)]
    # "Suit" is the jacket alone where the legwear has a label of its own.
    if np.isin(allowed, [one_of(label) for label in LEGWEAR]).any():
        allowed[allowed == _BY_NAME["suit"]] = one_of(Label.OUTER)
    return allowed


def person_in(allowed: Allowed) -> Bool[np.ndarray, "h w"]:
    """Without what they carry."""
    return (allowed & WORN > 0) & (allowed & NOBODY == 0)


def shows(allowed: Allowed, classes: int) -> bool:
    """Whether more than a sliver of the person is known to be just these classes."""
    return bool((allowed == classes).sum() > _LEAST_SHARE * person_in(allowed).sum())


def legwear_in(allowed: Allowed) -> Label | None:
    """The outermost of `LEGWEAR`; None where a coat hides it, or it has no label."""
    for label in reversed(LEGWEAR):
        if shows(allowed, one_of(label)):
            return label
    whole = any(shows(allowed, _BY_NAME[name]) for name in ("suit", "romper"))
    return Label.TROUSERS if whole else None


def _names_for(path: Path) -> Path | None:
    return next((at / NAMES for at in path.resolve().parents[:2] if (at / NAMES).is_file()), None)
