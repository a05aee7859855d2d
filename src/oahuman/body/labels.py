"""The estimator's labels, at the photo's size."""

import numpy as np
from jaxtyping import Bool, UInt8
from PIL import Image

from oahuman.body.estimate import Estimate
from oahuman.camera import Camera

_FINE = 504  # the side at which chances become labels, so that borders have no steps


def coverings_on_mask(
    estimate: Estimate, mask: Bool[np.ndarray, "h w"], camera: Camera
) -> UInt8[np.ndarray, "h w"]:
    """The likeliest covering on each pixel of the mask, and `Covering.NONE` off it."""
    chances = [
        np.asarray(Image.fromarray(layer).resize((_FINE, _FINE), Image.Resampling.BILINEAR))
        for layer in np.moveaxis(estimate.labels[..., 1:].astype(np.float32), 2, 0)
    ]
    labels = (np.argmax(chances, axis=0) + 1).astype(np.uint8)
    return estimate.crop.resized(_FINE, _FINE).warp(labels, camera, smooth=False) * mask
