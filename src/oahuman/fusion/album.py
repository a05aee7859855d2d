"""The photos that are taken to be of one person in one outfit."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oahuman.errors import InputError
from oahuman.fusion.appearance import FAR, NEAR, Appearance, difference
from oahuman.fusion.capture import Capture
from oahuman.fusion.matching import ALIKE, Match, Palette, match, palette_of
from oahuman.wear.colours import is_colourless


class _Candidate(NamedTuple):
    capture: Capture
    palette: Palette
    colours: Match
    difference: float

    @property
    def objection(self) -> str | None:
        unlike = "the clothes or the hair look different" if self.difference > FAR else None
        return self.colours.objection or unlike


class Album:
    def __init__(self, first: Capture, appearance: Appearance) -> None:
        self.captures, self._appearance = [first], appearance

    def add(self, name: str, people: Iterable[Capture]) -> None:
        """Takes the one who matches best. They are looked at in turn, until one surely does."""
        tried, looks = [], self._appearance.looks
        known = np.array(list(map(looks, (it.parsing for it in self.captures), self._palettes)))
        for capture in people:
            if _is_colourless(capture) != _is_colourless(self.captures[0]):
                raise InputError(f"{name} is refused: of it and the first, only one is in colour")
            palette = palette_of(capture.crop.pixels, capture.fitted)
            colours = match(palette, self._palettes)
            apart = difference(looks(capture.parsing, palette), known)
            tried.append(_Candidate(capture, palette, colours, apart))
            if colours.mismatch <= ALIKE and apart <= NEAR:
                break
        if not tried:
            raise InputError(f"{name} is refused: no person was found in it")
        best = min(tried, key=lambda it: (bool(it.objection), it.colours.mismatch + it.difference))
        if best.objection:
            whom = (
                "it does not seem to show"
                if len(tried) == 1
                else f"none of {len(tried)} people in it is"
            )
            raise InputError(
                f"{name} is refused: {whom} the same person in the same clothes ({best.objection})"
            )
        grade = best.colours.grade
        self._palettes.append({region: grade(it) for region, it in best.palette.items()})
        self.captures.append(replace(best.capture, grade=grade))

    @cached_property
    def _palettes(self) -> list[Palette]:
        return [palette_of(self.captures[0].crop.pixels, self.captures[0].fitted)]


def _is_colourless(capture: Capture) -> bool:
    """Either the person or the backdrop may be grey in a colour photo."""
    pixels, mask = capture.crop.pixels[::4, ::4], capture.observation.mask[::4, ::4]
    return all(is_colourless(it) for it in (pixels[mask], pixels[~mask]) if len(it))
