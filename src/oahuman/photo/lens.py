"""The lens that a photo's EXIF gives, where cropping or resizing has not made that untrue."""

import math

from PIL import ExifTags, Image

FILM_DIAGONAL_MM = math.hypot(36, 24)
FOCAL_RANGE_MM = (5.0, 5000.0)

_MM_PER_EXIF_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}
_SENSOR_WIDTHS_MM = ((17.0, 17.6), (22.0, 24.0), (27.5, 29.0), (35.5, 37.5), (43.5, 44.5))
"""Four Thirds, APS-C, APS-H, full frame and medium format, as cameras state them."""
_COMPACT_WIDTHS_MM, _COMPACT_FOCAL_MM = (5.3, 7.7), 10.0
"""Sensors this small are believed only behind a lens that larger cameras hardly have."""


def plausible(focal_mm: float) -> bool:
    return FOCAL_RANGE_MM[0] <= focal_mm <= FOCAL_RANGE_MM[1]


def exif_focal(image: Image.Image) -> float | None:
    """The 35 mm equivalent as the camera states it, or else from the size of its sensor."""
    tags, tag = image.getexif().get_ifd(ExifTags.IFD.Exif), ExifTags.Base

    def number(key: int) -> float:
        try:
            return float(tags[key]) or math.nan
        except (KeyError, TypeError, ValueError, ZeroDivisionError):
            return math.nan

    short, long = sorted((number(tag.ExifImageWidth), number(tag.ExifImageHeight)))
    if abs(max(image.size) * short / long - min(image.size)) > 1 + 0.01 * min(image.size):
        return None  # cropped
    if plausible(stated := number(tag.FocalLengthIn35mmFilm)):
        return stated
    # Editors that resize rewrite the sides but not the resolution, which gives no real sensor.
    unit = _MM_PER_EXIF_UNIT.get(tags.get(tag.FocalPlaneResolutionUnit, 2), math.nan)
    pitch, focal = unit / number(tag.FocalPlaneXResolution), number(tag.FocalLength)
    widths = [*_SENSOR_WIDTHS_MM, *[_COMPACT_WIDTHS_MM] * (focal < _COMPACT_FOCAL_MM)]
    if not any(low <= pitch * long <= high for low, high in widths):
        return None
    equivalent = focal * FILM_DIAGONAL_MM / (pitch * math.hypot(short, long))
    return equivalent if plausible(equivalent) else None
