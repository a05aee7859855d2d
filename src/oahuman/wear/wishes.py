"""Turns `--wear` into wishes for the outfit stage."""

from collections.abc import Mapping
from typing import Any

from PIL import ImageColor

from oahuman.errors import InputError
from oahuman.records import Colour, Label, Wishes
from oahuman.wear.bodymap import ANKLE, KNEE, WRIST
from oahuman.wear.garments import KINDS

LEGS, FEET = ("trousers", "shorts", "skirt", "dress"), ("shoes", "boots")
WEARABLE = (*LEGS, "coat", *FEET)
USUAL_ENDS = {
    "trousers": ANKLE,
    "shorts": KNEE - 2,
    "coat": KNEE + 5,
    "shoes": ANKLE,
    "boots": KNEE - 14,
}
"""For the kinds whose names say where they end."""

Wear = dict[str, str | None]


def checked_wear(wear: Any) -> Wear:
    """From a mapping of kinds to colours, or from one or more of "KIND" and "KIND=COLOUR"."""
    if not isinstance(wear, Mapping):
        listed = wear if isinstance(wear, list | tuple) else [wear]
        parts = [str(one).partition("=") for one in listed]
        wear = {kind: colour if sign else None for kind, sign, colour in parts}
    checked: Wear = {}
    for name, colour in wear.items():
        if (kind := str(name).strip().lower()) not in WEARABLE:
            raise InputError(f"one can wear {', '.join(WEARABLE)}, not {name!r}")
        checked[kind] = None if colour is None else hexadecimal(read_colour(colour))
    for rivals in (LEGS, FEET):
        if len(both := [kind for kind in rivals if kind in checked]) > 1:
            raise InputError(f"wear {both[0]} or {both[1]}, not both")
    return checked


def wishes_of(wear: Wear) -> Wishes:
    return Wishes(
        colours={KINDS[kind]: read_colour(colour) for kind, colour in wear.items() if colour},
        ends={KINDS[kind]: USUAL_ENDS[kind] for kind in wear if kind in USUAL_ENDS},
        sleeves={Label.OUTER: WRIST} if "coat" in wear else {},
        worn=frozenset(KINDS[kind] for kind in wear),
    )


def read_colour(colour: Any) -> Colour:
    """As CSS writes it, or three numbers up to 255."""
    text = f"rgb{tuple(colour)}" if isinstance(colour, list | tuple) else str(colour).strip()
    try:
        red, green, blue = ImageColor.getrgb(text)[:3]
    except ValueError:
        red = green = blue = 256
    if max(red, green, blue) > 255:
        raise InputError(f"a colour is like #803030 or navy, not {colour!r}")
    return red, green, blue


def hexadecimal(colour: Colour) -> str:
    return f"#{bytes(colour).hex()}"
