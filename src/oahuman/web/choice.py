"""Whom a visitor chose in a photo, and how they corrected the mask. Pixels are the photo's."""

import base64
import io
import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from jaxtyping import Bool, Float
from PIL import Image, ImageChops, ImageFilter

from oahuman.export.sighting import Sighting
from oahuman.photo.photo import Window
from oahuman.records import Box

Point = tuple[float, float]
Joints = dict[str, Point]
"""By the names of `mannequin.KEYPOINTS`."""

_OVERLAY_SIZE = 900
_OUTLINE, _SHADE = (255, 200, 0, 255), (12, 16, 28, 128)
"""page.css continues the shade beyond the crop."""
_SAME_PERSON = 0.6
"""The IoU from which two masks are of one person."""


@dataclass(frozen=True)
class Choice:
    """The options of a reconstruction that gestures on the photo set."""

    person: int | None = None
    point: tuple[Point, ...] = ()
    not_point: tuple[Point, ...] = ()
    box: Box | None = None


@dataclass(frozen=True, eq=False)
class Outline:
    """What the page keeps of a `Sighting`: small enough to keep one for every click."""

    window: Window
    box: Box
    mask: Bool[np.ndarray, "h w"]
    """It spans `window`."""
    overlay: str
    """The address of a picture that outlines the person and shades the rest of `window`."""

    @classmethod
    def of(cls, sighting: Sighting) -> "Outline":
        crop = sighting.crop
        scale = crop.placement[0, 0] * _OVERLAY_SIZE / max(crop.original_size)
        size = math.ceil(scale * crop.width), math.ceil(scale * crop.height)
        mask = Image.fromarray(sighting.mask).convert("L").resize(size, Image.Resampling.BILINEAR)
        grown = mask.filter(ImageFilter.BoxBlur(2)).point(lambda level: min(255, 5 * level))
        overlay = Image.new("RGBA", mask.size, _SHADE)
        overlay.paste(_OUTLINE, mask=grown)
        overlay.putalpha(ImageChops.multiply(overlay.getchannel("A"), ImageChops.invert(mask)))
        overlay.save(encoded := io.BytesIO(), "PNG", compress_level=3)
        address = "data:image/png;base64," + base64.b64encode(encoded.getvalue()).decode()
        x0, y0, x1, y1 = sighting.box
        return cls(crop.window, (x0, y0, x1, y1), np.asarray(mask) > 127, address)

    def is_like(self, other: "Outline") -> bool:
        """Whether both are of the same person."""
        corners = np.reshape([self.box, other.box], (4, 2))
        x, y = np.linspace(corners.min(axis=0), corners.max(axis=0), 64).T
        mine, theirs = self._on_grid(x, y), other._on_grid(x, y)
        return bool((mine & theirs).sum() > _SAME_PERSON * (mine | theirs).sum())

    def _on_grid(
        self, x: Float[np.ndarray, " columns"], y: Float[np.ndarray, " rows"]
    ) -> Bool[np.ndarray, "rows columns"]:
        (x0, y0, x1, y1), (height, width) = self.window, self.mask.shape
        columns = np.digitize(x, np.linspace(x0, x1, width + 1))
        rows = np.digitize(y, np.linspace(y0, y1, height + 1))
        return np.pad(self.mask, 1)[np.ix_(rows, columns)]


@dataclass(frozen=True, eq=False)
class Selection:
    """A choice, and what the perceiver made of it."""

    choice: Choice
    outline: Outline
    uncorrected: Outline
    """As the person was first chosen. Their corrections all share this one object."""
    placed: Joints = field(default_factory=dict)
    """The joints that the visitor dragged."""
    skeleton: Joints = field(default_factory=dict)
    """Of the body that fits all this. It is empty until somebody wants to see it."""

    @property
    def options(self) -> dict[str, Any]:
        return vars(self.choice) | ({"joint": self.placed} if self.placed else {})

    def shows(self, outline: Outline) -> bool:
        return self.uncorrected.is_like(outline) or self.outline.is_like(outline)

    def corrected(self, at: Point, reach: float, add: bool) -> Choice:
        """The choice after one more click. A click within `reach` of a marker is a click on it:
        it changes nothing if they agree, and otherwise takes the marker's place.
        """
        choice = self.choice
        same, other = (choice.point, choice.not_point)[:: 1 if add else -1]
        if any(math.dist(at, marker) <= reach for marker in same):
            return choice
        same, other = (*same, at), tuple(xy for xy in other if math.dist(at, xy) > reach)
        point, not_point = (same, other) if add else (other, same)
        if choice.person is None and choice.box is None and point[:1] != choice.point[:1]:
            choice = replace(choice, box=self.uncorrected.box)  # that marker said whom to take
        return replace(choice, point=point, not_point=not_point)
