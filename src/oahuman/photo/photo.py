"""A photo, and the smaller working crops of it that the stages see."""

from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Bool, Float, UInt8
from numpy.typing import ArrayLike
from PIL import Image

Window = tuple[int, int, int, int]
"""Whole pixels x0, y0, x1, y1; the far edges are left out."""


@dataclass(frozen=True, eq=False)
class Photo:
    """Upright sRGB pixels: all of the original photo, or a crop that knows its place in it."""

    pixels: UInt8[np.ndarray, "h w 3"]
    alpha: UInt8[np.ndarray, "h w"] | None
    """A cut-out's opacity. Its `pixels` already lie on a plain light backdrop."""
    intrinsics: Float[np.ndarray, "3 3"]
    focal_known: bool
    """Whether the focal length came from the user or the file, rather than being typical."""
    original_size: tuple[int, int]
    """Width and height of the whole upright photo."""
    placement: Float[np.ndarray, "3 3"] = field(default_factory=lambda: np.eye(3))
    """Maps these pixels to the original's, by a scale and a shift."""

    @property
    def width(self) -> int:
        return self.pixels.shape[1]

    @property
    def height(self) -> int:
        return self.pixels.shape[0]

    @property
    def window(self) -> Window:
        """The part of the original that this photo shows."""
        x0, y0, x1, y1 = self.to_original([[0, 0], [self.width, self.height]]).ravel()
        return round(x0), round(y0), round(x1), round(y1)

    def to_original(self, xy: ArrayLike) -> Float[np.ndarray, "*points 2"]:
        return np.asarray(xy) * self.placement.diagonal()[:2] + self.placement[:2, 2]

    def from_original(self, xy: ArrayLike) -> Float[np.ndarray, "*points 2"]:
        return (np.asarray(xy) - self.placement[:2, 2]) / self.placement.diagonal()[:2]

    def mask_from_original(self, mask: Bool[np.ndarray, "h w"]) -> Bool[np.ndarray, "h2 w2"]:
        x0, y0, x1, y1 = self.window
        return _resized(mask[y0:y1, x0:x1], self.width, self.height)

    def mask_to_original(self, mask: Bool[np.ndarray, "h w"]) -> Bool[np.ndarray, "h2 w2"]:
        x0, y0, x1, y1 = self.window
        whole = np.zeros(self.original_size[::-1], bool)
        whole[y0:y1, x0:x1] = _resized(mask, x1 - x0, y1 - y0)
        return whole

    def around(self, box: ArrayLike, margin: float = 0.5, longest: int = 2048) -> "Photo":
        """The working crop: a box and `margin` of its long side all round, as far as the frame.

        It is shrunk until the box's long side is at most three quarters of `longest`, and its
        margin gives way before it grows past `longest`.
        """
        low, high = np.reshape(box, (2, 2)).astype(float)
        side = max((high - low).max(), 2.0)
        shrink = int(np.ceil(side / (0.75 * longest)))  # whole factors keep the pixels square
        reach = np.minimum((high - low) / 2 + margin * side, shrink * longest / 2)
        centre, size = (low + high) / 2, np.array([self.width, self.height])
        start = np.clip(np.ceil(centre - reach), 0, size - 1).astype(int)
        stop = np.clip(np.floor(centre + reach), start + 1, size).astype(int)
        count = np.maximum((stop - start) // shrink, 1)
        (x0, y0), (x1, y1) = start, np.minimum(start + count * shrink, size)
        steps = np.array([[shrink, 0.0, x0], [0.0, shrink, y0], [0.0, 0.0, 1.0]])

        def cut(picture: UInt8[np.ndarray, "h w *c"]) -> UInt8[np.ndarray, "h2 w2 *c"]:
            return np.array(Image.fromarray(picture[y0:y1, x0:x1]).reduce(shrink))

        return replace(
            self,
            pixels=cut(self.pixels),
            alpha=None if self.alpha is None else cut(self.alpha),
            intrinsics=np.linalg.inv(steps) @ self.intrinsics,
            placement=self.placement @ steps,
        )

    def upside_down(self) -> "Photo":
        """The same part of the original, had that been turned by half a turn."""
        intrinsics, placement = self.intrinsics.copy(), self.placement.copy()
        intrinsics[:2, 2] = (self.width, self.height) - intrinsics[:2, 2]
        placement[:2, 2] = self.original_size - self.to_original((self.width, self.height))
        return replace(
            self,
            pixels=self.pixels[::-1, ::-1].copy(),
            alpha=None if self.alpha is None else self.alpha[::-1, ::-1].copy(),
            intrinsics=intrinsics,
            placement=placement,
        )

    def thumbnail(self, longest: int) -> UInt8[np.ndarray, "h w 3"]:
        """The pixels at a given long side, at a cost that does not grow with the photo."""
        scale = longest / max(self.width, self.height)
        size = max(1, round(self.width * scale)), max(1, round(self.height * scale))
        skip = max(1, int(1 / (3 * scale)))  # three samples a pixel still smooth it well
        sparse = Image.fromarray(self.pixels[::skip, ::skip])
        return np.array(sparse.resize(size, Image.Resampling.BILINEAR))


def _resized(mask: Bool[np.ndarray, "h w"], width: int, height: int) -> Bool[np.ndarray, "h2 w2"]:
    grey = Image.fromarray(mask).convert("L").resize((width, height), Image.Resampling.BILINEAR)
    return np.asarray(grey) > 127
