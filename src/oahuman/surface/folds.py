"""Likely folds for cloth that the photo does not show. The texture shades these, and draws none."""

import numpy as np
from jaxtyping import Float, Int

from oahuman import mesh
from oahuman.camera import UP
from oahuman.easing import ramp
from oahuman.mannequin import Mannequin
from oahuman.records import ClothedField
from oahuman.surface import places
from oahuman.surface.draft import Draft
from oahuman.surface.labels import photo_labels
from oahuman.surface.shell import Borders
from oahuman.surface.spread import SpreadBody
from oahuman.wear.creasing import Cloth, Creasing, Fabric

Scalars = Float[np.ndarray, " v"]

FABRIC = Fabric(0.38, 0.042, 0.38, 0.2, 0.07, 0)
FLUTES = 15
"""Round a skirt."""
_FULLNESS = 0.2  # the depth of a flute, for each metre that the cloth stands off the hips
_DEEPEST = 0.04
_FADING = np.linspace(0.03, 0.21, 4)


def creases(
    draft: Draft,
    body: SpreadBody,
    thickness: Scalars,
    nearest: Int[np.ndarray, "v 3"],
    shares: Float[np.ndarray, "v 3"],
) -> Scalars:
    """Heights that follow the pose, at vertices that lie by `shares` over the body's `nearest`."""
    posed, faces = np.ascontiguousarray(body.draft.posed), body.draft.faces
    height = Mannequin.load().canonical[:, 1]
    cloth = Cloth(
        rest=body.draft.spread,
        posed=posed,
        normals=mesh.unit(mesh.smooth(mesh.vertex_normals(posed, faces), faces, 20)),
        faces=faces,
        anchors=np.arange(len(posed)),
        turns=body.turns.reshape(-1, 9),
        lift=thickness,
        hanging=(height < 0.85) & (height > (np.inf if body.hem is None else body.hem)),
    )
    heights = Creasing(cloth, FABRIC).at(np.ascontiguousarray(draft.spread), nearest, shares)[:, 4]
    return mesh.smooth(heights, draft.faces, 3)


def flutes(
    draft: Draft, body: SpreadBody, borders: Borders, field: ClothedField
) -> tuple[mesh.Vertices, Scalars]:
    """Level moves that deepen from the hips to the hem; and the share by which cloth hangs free."""
    assert body.plumb is not None and body.shell is not None
    x, y, z = (draft.spread - body.joints[0]).T
    hanging = ramp(borders.outside, 0.04, 0.015) * ramp(y, 0.0, -0.2)
    outward = mesh.unit(np.column_stack([x, 0 * y, z])) @ body.plumb[:3]
    # The underside goes with the wall above it, so this is by bearing and not by normal.
    toward = np.einsum("vc,vc->v", outward, mesh.unit(field.frame.camera.eye - draft.posed))
    unseen = ramp(toward, 0.05, -0.3)
    if field.garments is not None:
        # They fade in below an occluder's edge, which would otherwise look like a flounce.
        higher = draft.posed - 0.03 * outward + _FADING[:, None, None] * UP
        covered = photo_labels(field, higher) == 0
        covered = mesh.smooth(covered[0] * covered.mean(axis=0, dtype=np.float32), draft.faces, 16)
        unseen = np.maximum(unseen, ramp(covered, 0.1, 1.0))

    bearing = np.arctan2(x, z)
    phase = FLUTES * bearing + 1.7 * np.sin(3 * bearing + 1) + 1.2 * np.sin(7 * bearing + 2 * y)
    # Round ridges between narrow valleys, not all equally deep.
    wave = (np.sqrt(0.55 + 0.5 * np.cos(phase)) - 0.68) * (1 + 0.4 * np.sin(4 * bearing + 2))
    hips = body.draft.spread[np.abs(Mannequin.load().canonical[:, 1] - places.CROTCH) < 0.06]
    half_width, _, half_depth = np.ptp(hips, axis=0) / 2
    slack = (np.hypot(x / half_width, z / half_depth) - 1).clip(0) * half_depth - 0.04 * y
    depth = np.minimum(_FULLNESS * slack, _DEEPEST) * ramp(borders.wall, -0.08, -0.02)
    return (wave * depth * hanging * unseen)[:, None] * outward, hanging
