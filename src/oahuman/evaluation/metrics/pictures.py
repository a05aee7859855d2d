"""How alike two pictures are. Colours are sRGB from 0 to 255."""

import numpy as np
from jaxtyping import Bool, Float, Real
from scipy import ndimage
from skimage.color import rgb2lab
from skimage.metrics import structural_similarity

Picture = Real[np.ndarray, "h w 3"]
Colours = Real[np.ndarray, "*pixels 3"]

MOST_PSNR = 100.0
DETAIL_RADIUS = 2.0
"""Pixels. Fine detail is what a Gaussian blur of this radius takes away."""
SAME_COLOUR = 10.0
"""The distance in CIELAB within which a colour passes for another."""

_SSIM_BORDER = 5


def psnr(made: Colours, truth: Colours) -> float:
    error = np.square(np.subtract(made, truth, dtype=np.float32) / 255).mean(dtype=np.float64)
    return float(-10 * np.log10(max(error, 10 ** (-MOST_PSNR / 10))))


def ssim(made: Picture, truth: Picture) -> float:
    """As Wang et al. define it: an 11-pixel Gaussian window, averaged over the channels."""
    window = differing(made, truth, 2 * _SSIM_BORDER)
    one, other = (picture[window].astype(np.float32) for picture in (made, truth))
    options = {"gaussian_weights": True, "use_sample_covariance": False}
    within = structural_similarity(one, other, data_range=255, channel_axis=2, **options)
    # Everywhere else the pictures are the same, and score 1.
    inner, whole = (np.prod(np.array(p.shape[:2]) - 2 * _SSIM_BORDER) for p in (one, made))
    return float(1 - (1 - within) * inner / whole)


def differing(made: Picture, truth: Picture, margin: int) -> tuple[slice, slice]:
    """The rows and columns within `margin` of any difference."""
    differs = (made != truth).any(axis=2)
    if not differs.any():
        return slice(None), slice(None)
    rows, columns = (np.flatnonzero(differs.any(axis=axis)) for axis in (1, 0))
    return (
        slice(max(0, rows[0] - margin), rows[-1] + 1 + margin),
        slice(max(0, columns[0] - margin), columns[-1] + 1 + margin),
    )


def fine_detail(picture: Picture, where: Bool[np.ndarray, "h w"]) -> Float[np.ndarray, " n"]:
    """The squared detail in brightness at those pixels; nothing beyond them is looked at."""
    grey, weight = picture.mean(axis=2, dtype=np.float32) / 255, where.astype(np.float32)
    sums, weights = (ndimage.gaussian_filter(m, DETAIL_RADIUS) for m in (grey * weight, weight))
    return np.square(grey[where] - sums[where] / weights[where])


def passes_for(colours: Colours, colour: Colours) -> Bool[np.ndarray, "*pixels"]:
    return np.linalg.norm(rgb2lab(colours / 255) - rgb2lab(colour / 255), axis=-1) < SAME_COLOUR
