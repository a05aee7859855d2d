"""What a real camera does to a picture, and a real segmenter to a mask."""

import io
from dataclasses import dataclass
from functools import cache

import numpy as np
from jaxtyping import Bool, Float, UInt8
from numba import njit
from PIL import Image, ImageFilter

from oahuman.dataset.rendering.patterns import clouds
from oahuman.mesh import sample
from oahuman.mesh.threads import frozen

Picture = UInt8[np.ndarray, "h w 3"]
Mask = Bool[np.ndarray, "h w"]

LEAST_BLUR = 0.42
"""In a view's own pixels; it smooths the rasteriser's jagged edges."""
_GRAINS = 1 << 17
_FIELD = 128
_FIELD_STEP = 4  # pixels between the points at which a mask's errors are worked out


@dataclass(frozen=True)
class CameraFlaws:
    blur: float
    """The standard deviation in the photo's pixels, up to 0.8."""
    enlargement: float
    """How many times the photo was blown up from a smaller one; it stands for defocus too."""
    noise: float
    """In sRGB levels."""
    contrast: float
    haze: float
    """The level that black is lifted to."""
    saturation: float
    jpeg_quality: int | None
    seed: int

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "CameraFlaws":
        return cls(
            blur=rng.uniform(0.3, 0.8),
            enlargement=1 + rng.exponential(0.6) * (rng.random() < 0.25),
            noise=min(rng.exponential(2.0), 10),
            contrast=np.exp(rng.normal(0.04, 0.1)),
            haze=rng.exponential(5),
            saturation=0.0 if rng.random() < 0.02 else np.exp(rng.normal(0, 0.12)),
            jpeg_quality=int(96 - 65 * rng.random() ** 2) if rng.random() < 0.8 else None,
            seed=int(rng.integers(1 << 16)),
        )

    def apply(self, picture: Picture, zoom: float) -> Picture:
        """`zoom` is the width of one of the photo's pixels in this picture's."""
        image = Image.fromarray(picture)
        size, zoom = image.size, zoom * self.enlargement
        if zoom > 1.1:
            coarse = max(1, round(size[0] / zoom)), max(1, round(size[1] / zoom))
            image = image.resize(coarse, Image.Resampling.BOX)
        shrink = min(zoom, 1.0)
        curve = self.haze + (255 - self.haze) * np.linspace(0, 1, 256) ** self.contrast
        developed = _develop(
            frozen(np.asarray(image), np.uint8),
            max(self.blur * shrink, LEAST_BLUR),
            self.saturation,
            frozen(curve + 0.5, np.float32),
            _grain(),
            self.noise * shrink,
            self.seed,
        )
        image = Image.fromarray(developed)
        if self.jpeg_quality is not None and zoom > 0.6:
            encoded = io.BytesIO()
            image.save(encoded, "JPEG", quality=self.jpeg_quality)
            image = Image.open(encoded)
        return np.array(image.resize(size, Image.Resampling.BILINEAR))


@dataclass(frozen=True)
class MaskFlaws:
    """Lengths are in metres at the person."""

    rounding: float
    """Detail finer than this is lost."""
    growth: float
    """From -0.5, eroded by the whole of `rounding`, to 0.5, dilated by it."""
    wobble: float
    lumps: float
    """The size of the pieces that are wrongly taken in or left out; 0 for none."""
    offset: Float[np.ndarray, "2"]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "MaskFlaws":
        return cls(
            rounding=min(0.004 + rng.exponential(0.007), 0.03),
            growth=float(np.clip(rng.normal(-0.02, 0.13), -0.3, 0.25)),
            wobble=rng.uniform(0.02, 0.16),
            lumps=rng.uniform(0.03, 0.1) * (rng.random() < 0.3),
            offset=rng.uniform(0, _FIELD, 2),
        )

    def apply(self, mask: Mask, to_metres: Float[np.ndarray, "3 3"], metre: float) -> Mask:
        """`to_metres` maps pixels to a plane at the person, so that all views err alike."""
        flawed = np.zeros_like(mask)
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        if len(rows):
            reach = int(max(self.rounding, self.lumps) * metre) + 2
            top, left = max(rows[0] - reach, 0), max(columns[0] - reach, 0)
            window = np.s_[top : rows[-1] + reach + 1, left : columns[-1] + reach + 1]
            shift = np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])
            flawed[window] = self._reshape(mask[window], to_metres @ shift, metre)
        return flawed

    def _reshape(self, mask: Mask, to_metres: Float[np.ndarray, "3 3"], metre: float) -> Mask:
        height, width = mask.shape
        columns, rows = (side // _FIELD_STEP + 1 for side in (width, height))
        x, y = (np.arange(columns) + 0.5) * width / columns, (np.arange(rows) + 0.5) * height / rows
        plane = (
            x[:, None] * to_metres[:, 0] + (y[:, None] * to_metres[:, 1] + to_metres[:, 2])[:, None]
        )
        places = plane[..., :2] / np.maximum(plane[..., 2:], 1e-6) * 45 + self.offset
        wobble, lumps = np.moveaxis(sample(_errors(), np.abs(places % (2 * _FIELD) - _FIELD)), 2, 0)
        image = Image.fromarray(mask.view(np.uint8) * np.uint8(255))
        level = (0.5 - self.growth + self.wobble * wobble).clip(0.05, 0.95)
        flawed = _above(image, self.rounding * metre, level)
        if self.lumps:
            flawed |= _above(image, self.lumps * metre, (3.4 - 1.8 * lumps).clip(0.1, 1))
            flawed &= _above(image, self.lumps * metre, (-2.8 - 1.8 * lumps).clip(0, 0.8))
        return flawed


def _above(mask: Image.Image, radius: float, level: Float[np.ndarray, "rows columns"]) -> Mask:
    """Where more than `level` of the neighbourhood is in the mask."""
    levels = Image.fromarray((255 * level).astype(np.uint8)).resize(
        mask.size, Image.Resampling.BILINEAR
    )
    return np.asarray(mask.filter(ImageFilter.BoxBlur(float(radius)))) > np.asarray(levels)


@cache
def _grain() -> Float[np.ndarray, " grains"]:
    return np.random.default_rng(0).standard_normal(_GRAINS, np.float32)


@cache
def _errors() -> Float[np.ndarray, "size size 2"]:
    rng = np.random.default_rng(0)
    return np.dstack([clouds(rng, _FIELD, 1.2), clouds(rng, _FIELD, 3.0)]).astype(np.float32)


@njit(cache=True, nogil=True, fastmath=True)
def _develop(
    picture: np.ndarray,
    blur: float,
    saturation: float,
    curve: np.ndarray,
    grain: np.ndarray,
    noise: float,
    seed: int,
) -> np.ndarray:
    """A 3 x 3 blur, then saturation, the tone curve and noise, a row at a time."""
    height, length = picture.shape[0], 3 * picture.shape[1]
    rows, developed = picture.reshape(height, length), np.empty((height, length), np.uint8)
    side, centre = np.float32(blur**2 / 2), np.float32(1 - blur**2)
    kept, depth = np.float32(saturation), np.float32(noise)
    black, white = np.float32(0), np.float32(255)
    padded, soft = np.empty(length + 6, np.float32), np.empty(length, np.float32)
    for y in range(height):
        above, own, below = rows[max(y - 1, 0)], rows[y], rows[min(y + 1, height - 1)]
        for x in range(length):
            padded[x + 3] = side * above[x] + centre * own[x] + side * below[x]
        for channel in range(3):
            padded[channel] = padded[3 + channel]
            padded[length + 3 + channel] = padded[length + channel]
        for x in range(length):
            soft[x] = side * padded[x] + centre * padded[x + 3] + side * padded[x + 6]
        start = (seed + y) * 48271
        for x in range(0, length, 3):
            grey = (soft[x] + soft[x + 1] + soft[x + 1] + soft[x + 2]) * np.float32(0.25)
            for at in range(x, x + 3):
                level = np.uint8(min(max(grey + kept * (soft[at] - grey), black), white))
                noisy = curve[level] + depth * grain[(start + at) & (_GRAINS - 1)]
                developed[y, at] = min(max(noisy, black), white)
    return developed.reshape(picture.shape)
