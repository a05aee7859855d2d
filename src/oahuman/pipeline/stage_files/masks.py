"""Masks, in the many ways that tools save them."""

import io
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Bool, Shaped
from PIL import Image

from oahuman.errors import InputError
from oahuman.photo import open_image
from oahuman.pipeline.stage_files.reading import read_bytes

Mask = Bool[np.ndarray, "h w"]

_MOST_LABELS = 32
"""A picture with more levels than this is a soft or compressed mask, not a map of labels."""
_RINGING = 20  # what a good JPEG leaves on the black about a mask


def read_mask(source: Any, size: tuple[int, int]) -> Mask:
    """The person is what is opaque in a cut-out, and otherwise what is opaque and not black."""
    name = f"the mask {source}" if isinstance(source, str | PathLike) else "the mask"
    levels = _levels(source, name)
    if levels.shape[::-1] != size:
        found, wanted = ("×".join(map(str, sides)) for sides in (levels.shape[::-1], size))
        raise InputError(f"{name} is {found} pixels, but the upright photo is {wanted}")
    low, high = float(levels.min()), float(levels.max())
    if low == high:
        raise InputError(f"{name} {'covers the whole photo' if high > 0 else 'is empty'}")
    used = np.unique(levels[:: 1 + len(levels) // 1024])
    # A JPEG rings on the white as on the black; a map of labels may have both 1 and 255.
    rings = high > 4 * _RINGING and ((high - _RINGING < used) & (used < high)).any()
    faintest = _RINGING if rings else 0
    mask = levels > (faintest if low == 0 and len(used) <= _MOST_LABELS else (low + high) / 2)
    if _border(mask).mean() > 0.9:
        raise InputError(f"{name} seems inverted: the person must be white, and the rest black")
    return mask


def _levels(source: Any, name: str) -> Shaped[np.ndarray, "h w"]:
    if isinstance(source, str | PathLike):
        path = Path(source)
        source = _read_npy(path) if path.suffix.lower() == ".npy" else open_image(path)
    if isinstance(source, Image.Image) and (
        source.has_transparency_data or len(source.getbands()) > 1 or source.mode == "P"
    ):
        source = source.convert("RGBA")
    array = np.asarray(source).squeeze()
    if array.dtype.kind not in "biuf" or not (array.ndim == 2 or array.shape[2:] in ((3,), (4,))):
        raise InputError(f"{name} is not a picture, nor an array of shape (height, width)")
    if array.ndim == 2:
        return np.nan_to_num(array)
    red, green, blue, *alpha = np.moveaxis(array, 2, 0)
    brightness = np.maximum(np.maximum(red, green), blue)
    if not alpha or alpha[0].min() == alpha[0].max():
        return brightness
    opaque = alpha[0] > alpha[0].max() / 2
    return brightness * opaque if _painted_on_black(array[..., :3], opaque) else alpha[0]


def _painted_on_black(colours: Shaped[np.ndarray, "h w 3"], opaque: Mask) -> bool:
    """Whether the opaque pixels are a mask, of which some was erased, rather than a cut-out."""
    step = 1 + max(opaque.shape) // 256
    some = colours[::step, ::step][opaque[::step, ::step]]
    used, counts = np.unique(some, axis=0, return_counts=True)
    if len(used) > _MOST_LABELS and np.sort(counts)[-4:].sum() < 0.9 * counts.sum():
        return False  # a photo's colours
    black, others = (counts[used.any(axis=1) == lit].sum() for lit in (False, True))
    # A cut-out that is all black may have a few other pixels along its edge.
    return bool(black and (others > 0.01 * black or _border(opaque).mean() > 0.5))


def _border(mask: Mask) -> Bool[np.ndarray, " n"]:
    return np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])


def _read_npy(path: Path) -> np.ndarray:
    try:
        return np.load(io.BytesIO(read_bytes(path)), allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is not a NumPy array of numbers") from error
