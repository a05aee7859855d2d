"""MakeHuman's skins have neither eyes nor eyebrows; this paints them in."""

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image

from oahuman import mesh
from oahuman.dataset.garments.skin import EYE_PATCH, EYE_PATCH_SCALE, EYE_RADIUS, from_eye
from oahuman.mannequin import Mannequin

SIZE = 512
IRISES = ((62, 38, 24), (44, 28, 20), (84, 58, 32), (50, 32, 22), (78, 100, 118), (84, 92, 62))

Picture = Float[np.ndarray, "size size 3"]


def paint_face(
    skin: UInt8[np.ndarray, "h w 4"], rng: np.random.Generator
) -> UInt8[np.ndarray, "size size 3"]:
    texture = np.array(Image.fromarray(skin[..., :3]).resize((SIZE, SIZE)), np.float32)
    return _with_eye(_with_brows(texture, rng), rng).round().astype(np.uint8)


def _with_brows(texture: Picture, rng: np.random.Generator) -> Picture:
    mannequin = Mannequin.load()
    texels = mesh.rasterize_uv(mannequin.uv, mannequin.uv_faces, SIZE)
    x, y, z = np.moveaxis(from_eye(texels.interpolate(mannequin.template, mannequin.faces)), 2, 0)
    along = (x + 0.019) / 0.046  # 0 by the nose, 1 by the temple
    arch = rng.uniform(0.017, 0.02) - rng.uniform(0.012, 0.024) * (along - 0.55) ** 2
    half_width = rng.uniform(0.003, 0.005) * (1.1 - 0.6 * along.clip(0, 1) ** 2)
    brow = np.clip(1.6 - np.abs(y - arch) / half_width, 0, 1)
    brow *= np.clip(8 * np.minimum(along, 1.05 - along), 0, 1) * (np.abs(z) < 0.04)
    return texture * (1 - rng.uniform(0.5, 0.8) * brow[..., None])


def _with_eye(texture: Picture, rng: np.random.Generator) -> Picture:
    texels = (np.indices((SIZE, SIZE)).T + 0.5) / SIZE
    offsets = (texels - EYE_PATCH) / EYE_PATCH_SCALE
    radius = np.linalg.norm(offsets, axis=-1, keepdims=True)
    iris = np.array(IRISES[rng.integers(len(IRISES))])
    discs = {EYE_RADIUS: (196, 184, 176), 0.0062: 0.6 * iris, 0.0052: iris, 0.0022: (8, 6, 6)}
    for reach, colour in discs.items():
        inside = np.clip(0.5 + (reach - radius) * EYE_PATCH_SCALE * SIZE, 0, 1)
        texture = texture + inside * (np.array(colour) - texture)
    lid_shadow = np.clip(-offsets[..., 1:] / 0.006, 0, 0.6) * (radius < EYE_RADIUS)
    return texture * (1 - lid_shadow)
