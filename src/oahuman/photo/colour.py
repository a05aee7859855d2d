"""From any of Pillow's modes, bit depths and colour profiles to 8-bit sRGB."""

import io

import numpy as np
from PIL import Image, ImageCms

BACKDROP = (208, 208, 208)
"""What a cut-out is laid on: both dark and white clothes stand out against it."""

_PROFILE_MODES = {"RGB": "RGB", "GRAY": "L", "CMYK": "CMYK"}


def to_srgb(image: Image.Image) -> tuple[Image.Image, Image.Image | None]:
    """The RGB image and, if any of it is transparent, its alpha."""
    profile = image.info.get("icc_profile")
    image = _to_eight_bits(image)
    alpha = None
    if image.has_transparency_data:
        grey = image.mode in ("1", "L", "LA", "La")
        image = image.convert("LA" if grey else "RGBA")
        alpha = image.getchannel("A")
        image = image.convert("L" if grey else "RGB")
    elif image.mode == "LAB":
        image = _from_profile(ImageCms.createProfile("LAB"), "LAB").apply(image)
    elif image.mode not in _PROFILE_MODES.values():
        image = image.convert("RGB")
    image = _apply_profile(image, profile) if profile else image
    image = image if image.mode == "RGB" else image.convert("RGB")
    if alpha is None or alpha.getextrema() == (255, 255):
        return image, None
    return Image.composite(image, Image.new("RGB", image.size, BACKDROP), alpha), alpha


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Pillow clips deep grey to 255 rather than scaling it, which turns a picture white."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.nan_to_num(np.array(image, np.float32), copy=False)
    white = 65535 if image.mode.startswith("I;16") else _white_of(values)
    values.clip(0, white, out=values)
    values *= 255 / white
    return Image.fromarray(values.round(out=values).astype(np.uint8))


def _white_of(values: np.ndarray) -> float:
    """32-bit files do not say what white is, and their highlights may overshoot it."""
    bright = float(np.quantile(values[:: 1 + len(values) // 512], 0.99))
    usual = next((top for top in (1, 255, 65535) if bright <= 1.5 * top), bright)
    return usual if usual == 1 or bright > usual / 8 else bright


def _apply_profile(image: Image.Image, data: bytes) -> Image.Image:
    """As in image viewers, a profile that is damaged or for another mode counts as none."""
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(data))
        fits = _PROFILE_MODES.get(profile.profile.xcolor_space.strip()) == image.mode
        if not fits or (profile.profile.profile_description or "").startswith("sRGB"):
            return image
        return _from_profile(profile, image.mode).apply(image)
    except (OSError, ImageCms.PyCMSError):
        return image


def _from_profile(
    profile: ImageCms.ImageCmsProfile | ImageCms.core.CmsProfile, mode: str
) -> ImageCms.ImageCmsTransform:
    return ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), mode, "RGB")
