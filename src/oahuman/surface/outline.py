"""Widens the surface to the photo's outline, which the field hedges on and smoothing eats into."""

import numpy as np
from jaxtyping import Float

from oahuman import mesh
from oahuman.records import ClothedField
from oahuman.surface.draft import Draft
from oahuman.surface.visibility import Visibility

FARTHEST = 0.025
"""Metres. What the mask holds beyond that is likelier a thing than a part of the person."""
_ALONG = np.arange(0.25, 10, 0.5, dtype=np.float32)  # pixels out from the surface
_OWN_RIM = 3  # of those steps may still fall on the surface's own last pixel


def reach_outline(
    draft: Draft, field: ClothedField, seen: Visibility, freedom: Float[np.ndarray, " v"]
) -> Draft:
    """Only outward: where the mask ends early, something may be in front."""
    if field.labels is None or field.exact:
        return draft
    posed, faces = np.ascontiguousarray(draft.posed), draft.faces
    camera, screen, facing = seen.camera, seen.screen, seen.facing
    outward = seen.normals - facing[:, None] * mesh.unit(camera.eye - posed)

    rim = np.flatnonzero(np.abs(facing) < 0.25)
    heading = mesh.unit(camera.to_view(outward[rim]))[:, None, :2] * [1, -1]
    maps = np.dstack([field.labels > 0, np.isfinite(seen.depth)]).astype(np.float32)
    shown, covered = np.moveaxis(
        mesh.sample(maps, screen[rim, None, :2] + _ALONG[:, None] * heading), 2, 0
    )
    run = np.minimum.accumulate(shown, axis=1)
    # A run that ends on another limb would close the gap between the two.
    clear = ((covered > 0.5) & (run > 0.5))[:, _OWN_RIM:].sum(axis=1) == 0
    outermost = covered[:, _OWN_RIM] < 0.5
    gaps = run.sum(axis=1) * (_ALONG[1] - _ALONG[0]) * screen[rim, 2] / camera.focal

    known = np.zeros((len(posed), 2), np.float32)
    known[rim] = np.column_stack([FARTHEST * np.tanh(gaps / FARTHEST) * clear, np.ones(len(rim))])
    known[rim] *= outermost[:, None]
    spread = mesh.smooth(np.column_stack([known, outward]), faces, 8)
    widening = mesh.smooth(spread[:, 0] / (spread[:, 1] + 0.01), faces, 8) * freedom
    return Draft.of(posed + widening[:, None] * spread[:, 2:], draft.spread, faces)
