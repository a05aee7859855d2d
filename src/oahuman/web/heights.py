"""A height, as people type it."""

import re

from oahuman.errors import InputError
from oahuman.pipeline.options import HEIGHT_RANGE

_NUMBER = r"(\d+(?:\.\d+)?)"
_METRES, _CENTIMETRES = r"(?:m|met(?:re|er)s?)", r"(?:cm|centimet(?:re|er)s?)"
_FEET, _INCHES = r"(?:['’′]|ft\.?|f(?:oo|ee)t)", r"""(?:["”″]|['’′]{2}|in\.?|inch(?:es)?)"""
_FORMS = (
    (rf"{_NUMBER} *{_METRES}?", (1.0,)),
    (rf"{_NUMBER} *{_CENTIMETRES}?", (0.01,)),
    (rf"(\d) *{_METRES} *(\d\d) *{_CENTIMETRES}?", (1.0, 0.01)),
    (rf"{_NUMBER} *{_FEET}", (0.3048,)),
    (rf"(\d) *{_FEET} *((?:1[01]|0?\d)(?:\.\d+)?) *{_INCHES}?", (0.3048, 0.0254)),
    (rf"{_NUMBER} *{_INCHES}", (0.0254,)),
)
"""Each pattern, and the metres in one unit of each of its numbers."""


def metres(text: str) -> float | None:
    """`1.62 m`, `162` or `5'4"` in metres; None for a blank. Anything else is an `InputError`."""
    if not (plain := text.strip().lower().replace(",", ".")):
        return None
    low, high = HEIGHT_RANGE
    for pattern, units in _FORMS:
        if match := re.fullmatch(pattern, plain):
            parts = zip(match.groups(), units, strict=True)
            if low <= (height := round(sum(float(n) * unit for n, unit in parts), 4)) <= high:
                return height
    raise InputError(f"give a height from {low:g} to {high:g} m, such as 1.62, 162 or 5'4\"")
