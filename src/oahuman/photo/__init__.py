"""Photos: upright sRGB pixels with a camera's intrinsics, from any common file."""

from oahuman.photo.files import MAX_PIXELS, SUFFIXES, open_image
from oahuman.photo.photo import Photo
from oahuman.photo.reading import PhotoSource, read_photo

__all__ = ["MAX_PIXELS", "SUFFIXES", "Photo", "PhotoSource", "open_image", "read_photo"]
