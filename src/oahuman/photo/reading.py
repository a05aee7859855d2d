"""A file, a Pillow image or an array → a `Photo`."""

import math
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from oahuman.camera import pinhole
from oahuman.errors import InputError
from oahuman.photo.colour import to_srgb
from oahuman.photo.files import MAX_PIXELS, TOO_LARGE, explained, open_image
from oahuman.photo.lens import FILM_DIAGONAL_MM, FOCAL_RANGE_MM, exif_focal, plausible
from oahuman.photo.photo import Photo

PhotoSource = str | PathLike[str] | Image.Image | np.ndarray

TYPICAL_FOCAL_MM = 43.0
"""A normal lens: between the wide angle of phones and the longer lenses of portraits."""


def read_photo(source: PhotoSource, focal_mm: float | None = None) -> Photo:
    """Upright sRGB pixels. `focal_mm` is the 35 mm equivalent, and overrides the file's own.

    An array is grey, RGB or RGBA with its channels last: integers, or floats from 0 to 1.
    """
    if focal_mm is not None and not plausible(focal_mm):
        low, high = FOCAL_RANGE_MM
        raise InputError(f"the focal length must be from {low:g} to {high:g} mm, not {focal_mm:g}")
    image = _upright_image(source)
    focal_mm = focal_mm or exif_focal(image)
    image, alpha = to_srgb(image)
    focal = (focal_mm or TYPICAL_FOCAL_MM) / FILM_DIAGONAL_MM * math.hypot(*image.size)
    return Photo(
        pixels=np.asarray(image),
        alpha=None if alpha is None else np.asarray(alpha),
        intrinsics=pinhole(focal, *image.size),
        focal_known=focal_mm is not None,
        original_size=image.size,
    )


def _upright_image(source: PhotoSource) -> Image.Image:
    if isinstance(source, str | PathLike):
        return open_image(Path(source))
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if not isinstance(source, Image.Image):
        raise InputError(f"a photo is a path, a PIL image or an array, not {type(source).__name__}")
    _check_size(*source.size)
    with explained("the image"):
        return ImageOps.exif_transpose(source)


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim != 2 and array.shape[2:] not in ((3,), (4,)):
        raise InputError(f"a photo's shape is (height, width, 3 or 4), not {array.shape}")
    _check_size(*array.shape[:2])
    if array.dtype != np.uint8:
        white = 65535 if array.dtype == np.uint16 else 255 if array.dtype.kind in "iu" else 1
        if array.dtype.kind not in "biuf" or not 0 <= array.min() <= array.max() <= white * 1.001:
            raise InputError(f"a photo of {array.dtype} must hold values from 0 to {white}")
        array = (array.astype(np.float32) * (255 / white)).round().astype(np.uint8)
    return Image.fromarray(array)


def _check_size(width: int, height: int) -> None:
    if width * height == 0:
        raise InputError("the image is empty")
    if width * height > MAX_PIXELS:
        raise InputError(f"the image {TOO_LARGE}")
