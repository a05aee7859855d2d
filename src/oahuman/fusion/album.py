"""The photos that are taken to be of one person in one outfit."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from oahuman.errors import InputError
from oahuman.fusion.capture import Capture
from oahuman.fusion.matching import ALIKE, Palette, match, palette_of
from oahuman.wear.colours import is_colourless


class Album:
    def __init__(self, first: Capture) -> None:
        self.captures = [first]

    def add(self, name: str, people: Iterable[Capture]) -> None:
        """Takes the one who matches best. They are looked at in turn, until one surely does."""
        tried = []
        for capture in people:
            if _is_colourless(capture) != _is_colourless(self.captures[0]):
                raise InputError(f"{name} is refused: of it and the first, only one is in colour")
            palette = palette_of(capture.crop.pixels, capture.fitted)
            tried.append((match(palette, self._palettes), palette, capture))
            if tried[-1][0].mismatch <= ALIKE:
                break
        if not tried:
            raise InputError(f"{name} is refused: no person was found in it")
        found, palette, capture = min(tried, key=lambda it: it[0].mismatch)
        if found.objection:
            whom = (
                "it does not seem to show"
                if len(tried) == 1
                else f"none of {len(tried)} people in it is"
            )
            raise InputError(
                f"{name} is refused: {whom} the same person in the same clothes ({found.objection})"
            )
        self._palettes.append({region: found.grade(it) for region, it in palette.items()})
        self.captures.append(replace(capture, grade=found.grade))

    @cached_property
    def _palettes(self) -> list[Palette]:
        return [palette_of(self.captures[0].crop.pixels, self.captures[0].fitted)]


def _is_colourless(capture: Capture) -> bool:
    """Either the person or the backdrop may be grey in a colour photo."""
    pixels, mask = capture.crop.pixels[::4, ::4], capture.observation.mask[::4, ::4]
    return all(is_colourless(it) for it in (pixels[mask], pixels[~mask]) if len(it))
