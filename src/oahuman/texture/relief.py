"""The folds that the photo shows and the mesh is too coarse for."""

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from oahuman.easing import linear_ramp
from oahuman.mesh import rasterize, sample, smooth, tangent_frames, unit
from oahuman.records import ClothedField, Surface
from oahuman.texture.bake import RELIEF_STEP, SIGNED_ZERO, Projection, Relief

BROADEST = 15
"""Pixels. A broader difference is the mesh's shape, not a fold."""


def relief_of(surface: Surface, field: ClothedField) -> Relief:
    size = len(field.front_normals)
    camera = field.frame.resized(size).camera
    seen, normals = camera.project(surface.vertices), camera.to_view(surface.normals)
    fragments = rasterize(seen, surface.faces, size, size)
    picture = np.full((size, size, 4), (SIGNED_ZERO, SIGNED_ZERO, SIGNED_ZERO, 255), np.uint8)
    shown = fragments.mask if field.labels is None else fragments.mask & (field.labels > 0)
    for box in ndimage.find_objects(shown.view(np.uint8)):
        coarse = fragments.interpolate(normals, surface.faces)[box] * shown[box][..., None]
        bends = _bends(field.front_normals[box], coarse)
        picture[box][..., :3] = (bends / RELIEF_STEP + SIGNED_ZERO + 0.5).clip(0, 255)
    depth = np.where(fragments.mask, fragments.depth, np.float32(1e4))
    in_sight = 1 - linear_ramp(seen[:, 2] - sample(depth, seen[:, :2]), 0.01, 0.02)
    weights = _takes_folds(surface) * in_sight * linear_ramp(normals[:, 2], 0.15, 0.45)
    layers = np.column_stack([seen[:, :2].clip(0.5, size - 0.5), weights])[:, None]

    it = surface
    frames = tangent_frames(it.vertices, it.normals, it.faces, it.uv, it.uv_faces)[:, :2]
    bent = Projection.of(picture, layers)
    return Relief(bent, camera.to_view(frames).astype(np.float32))


def _bends(
    refined: Float[np.ndarray, "h w 3"], coarse: Float[np.ndarray, "h w 3"]
) -> Float[np.ndarray, "h w 3"]:
    coarse = unit(coarse)
    # Normals that are far apart belong to different surfaces, as by the edge of an arm.
    trust = linear_ramp(np.einsum("hwc,hwc->hw", refined, coarse), 0.55, 0.8)[..., None]
    difference = trust * (refined - coarse)
    return difference - trust * ndimage.uniform_filter(difference, BROADEST, axes=(0, 1))


def _takes_folds(surface: Surface) -> Float[np.ndarray, " v"]:
    """The face and the hands are the mannequin's, and finer than the normal maps."""
    x, y, z = surface.canonical.T
    bare = (np.abs(x) > 0.68) | ((y > 1.49) & (y < 1.67) & (z > 0.06))
    return 1 - smooth(bare.astype(np.float32), surface.faces, 3)
