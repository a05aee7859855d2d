"""Lays the bare skin of the head, the neck and the feet on the body's. The field blurs them."""

import numpy as np
from jaxtyping import Float

from oahuman import mesh
from oahuman.camera import Points
from oahuman.easing import ramp
from oahuman.mannequin import Mannequin
from oahuman.records import Label, Outfit
from oahuman.surface import places
from oahuman.surface.detail import subdivide
from oahuman.surface.draft import Draft
from oahuman.surface.labels import labels_at, with_bare_ears
from oahuman.surface.moulding import moulded
from oahuman.surface.spread import SpreadBody

FARTHEST = 0.022, 0.036
"""Metres from the body between which skin is taken for a collar or hair that the outfit missed."""

Scalars = Float[np.ndarray, " v"]


def onto_skin(
    draft: Draft, body: SpreadBody, outfit: Outfit, freedom: Scalars
) -> tuple[Draft, Scalars]:
    """The surface, and the share by which each vertex now is the body's."""
    mannequin, bare = Mannequin.load(), np.zeros(len(freedom), np.float32)
    canonical = mannequin.canonical
    x, y, _ = canonical.T
    worn = labels_at(outfit, canonical)
    skin = (with_bare_ears(worn, canonical) if body.bare_ears else worn)[:, Label.SKIN]
    skin *= np.maximum(
        ramp(y, 1.43, 1.48) * (np.abs(x) < 0.13), ramp(y, 0.13, 0.08) * (not body.feet_hidden)
    )
    ears = places.beyond_ears(canonical)
    skin *= body.bare_ears or ramp(ears, 0.0, 0.015)

    reach, nearest = body.tree.query(draft.spread, distance_upper_bound=FARTHEST[1])
    near = np.flatnonzero(np.isfinite(reach))
    bare[near] = skin[nearest[near]] * ramp(reach[near], *FARTHEST[::-1])
    bare = freedom * ramp(mesh.smooth(bare, draft.faces, 4), 0.25, 0.85)
    chosen = np.flatnonzero(bare)
    # The face and the ears have their grafts, and most of the triangles.
    wanted = np.zeros(len(skin), bool)
    wanted[body.tree.query(draft.spread[chosen], 8)[1]] = True
    wanted &= (ears > -0.003) & (places.beyond_face(canonical) > -0.012)
    if not wanted.any():
        return draft, 0 * bare
    target, _ = subdivide(body.draft.keeping(mesh.touched(wanted, mannequin.faces)))

    def onto(points: Points) -> Float[np.ndarray, "n 6"]:
        _, faces, weights = mesh.closest_points(points, target.spread, target.faces)
        return np.einsum("nk,nkc->nc", weights, target.points[target.faces[faces]])

    return moulded(draft, chosen, bare[chosen], onto, rounds=2), bare
