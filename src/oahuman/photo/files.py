"""Opening image files, with one clear line for each way that it can fail."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, ImageOps, UnidentifiedImageError

from oahuman.errors import InputError

MAX_PIXELS = 128_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".webp", ".avif", ".heic", ".heif", ".tif", ".tiff", ".bmp", ".gif"}
)
"""In lower case. They pick the photos of a folder; a file's content decides how it is read."""

TOO_LARGE = f"is larger than the limit of {MAX_PIXELS // 10**6} megapixels"

Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit is below what phones take


def open_image(path: Path) -> Image.Image:
    """The decoded, upright image in its own mode; its size is checked before it is decoded."""
    with _opened(path) as image:
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return image


def check_image(path: Path) -> None:
    """Raises for all that a file's header gives away."""
    with _opened(path):
        pass


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    import pi_heif  # here, so that a machine that only trains can do without it

    pi_heif.register_heif_opener()
    with explained(str(path)), path.open("rb") as file:
        with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
            image = Image.open(file, formats=FORMATS)
        yield image


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turns the many ways in which decoders fail into an `InputError`."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{name} does not exist") from error
    except IsADirectoryError as error:
        raise InputError(f"{name} is a folder, not an image") from error
    except PermissionError as error:
        raise InputError(f"{name} cannot be read: permission denied") from error
    except (Image.DecompressionBombWarning, Image.DecompressionBombError) as error:
        raise InputError(f"{name} {TOO_LARGE}") from error
    except UnidentifiedImageError as error:
        raise InputError(
            f"{name} is not an intact JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP or GIF image"
        ) from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise InputError(f"{name} is truncated or damaged") from error
