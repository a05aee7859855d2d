"""What a real camera does to a picture, and a real segmenter to a mask."""

import io
from dataclasses import dataclass
from functools import cache

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from PIL import Image, ImageFilter

from oahuman.dataset.patterns import clouds
from oahuman.mesh import sample

Picture = UInt8[np.ndarray, "h w 3"]
Mask = Bool[np.ndarray, "h w"]

_FIELD = 128
_FIELD_STEP = 4  # pixels between the points at which a mask's errors are worked out


@dataclass(frozen=True)
class CameraFlaws:
    blur: float
    """A Gaussian's spread, in the photo's pixels."""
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
            blur=0.3 + rng.exponential(0.3),
            noise=min(rng.exponential(2.0), 10),
            contrast=np.exp(rng.normal(0.04, 0.1)),
            haze=rng.exponential(5),
            saturation=0.0 if rng.random() < 0.03 else np.exp(rng.normal(0, 0.12)),
            jpeg_quality=int(96 - 65 * rng.random() ** 2) if rng.random() < 0.8 else None,
            seed=int(rng.integers(1 << 16)),
        )

    def apply(self, picture: Picture, zoom: float) -> Picture:
        """`zoom` is the width of one of the photo's pixels in this picture's."""
        image = Image.fromarray(picture)
        size, shrink = image.size, min(zoom, 1.0)
        if zoom > 1.1:
            coarse = max(1, round(size[0] / zoom)), max(1, round(size[1] / zoom))
            image = image.resize(coarse, Image.Resampling.BOX)
        # A box's fractional radius r has a variance of 2r / (1 + 2r); the least hides jaggies.
        variance = max(self.blur * shrink, 0.42) ** 2
        radius = variance / (2 - 2 * variance) if variance < 2 / 3 else np.sqrt(3 * variance) - 0.4
        image = image.filter(ImageFilter.BoxBlur(float(radius)))
        mixing = self.saturation * np.eye(3, 4) + (1 - self.saturation) * np.array(
            [0.3, 0.59, 0.11, 0]
        )
        curve = self.haze + (255 - self.haze) * np.linspace(0, 1, 256) ** self.contrast
        image = image.convert("RGB", tuple(mixing.ravel())).point(
            np.rint(curve).astype(int).tolist() * 3
        )
        grain = np.resize(_grain()[self.seed :], (image.height, image.width, 3))
        noisy = (grain * np.int16(16 * self.noise * shrink) + 128 >> 8) + np.asarray(image)
        image = Image.fromarray(noisy.clip(0, 255).astype(np.uint8))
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
            growth=float(np.clip(rng.normal(0, 0.14), -0.3, 0.3)),
            wobble=rng.uniform(0.02, 0.16),
            lumps=rng.uniform(0.03, 0.1) * (rng.random() < 0.3),
            offset=rng.uniform(0, _FIELD, 2),
        )

    def apply(self, mask: Mask, to_metres: Float[np.ndarray, "3 3"], metre: float) -> Mask:
        """`to_metres` maps pixels to a plane at the person, so that all views err alike."""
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
def _grain() -> Int[np.ndarray, " n"]:
    """Gaussian noise in sixteenths."""
    return np.rint(16 * np.random.default_rng(0).normal(size=(1 << 20) + 7)).astype(np.int16)


@cache
def _errors() -> Float[np.ndarray, "size size 2"]:
    rng = np.random.default_rng(0)
    return np.dstack([clouds(rng, _FIELD, 1.2), clouds(rng, _FIELD, 3.0)]).astype(np.float32)
