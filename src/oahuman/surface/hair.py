"""Evens out the thickness of the hair, which the field knows only on the photo's outline.

Elsewhere it is too thick, most of all toward the camera, so a turned head comes out lopsided.
"""

import numpy as np
from jaxtyping import Float
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.camera import Points
from oahuman.easing import ramp
from oahuman.mannequin import Mannequin
from oahuman.records import ClothedField, Label, Outfit
from oahuman.surface.draft import Draft
from oahuman.surface.labels import labels_at
from oahuman.surface.spread import SpreadBody

KEPT = 0.8
"""The share of a guessed thickness that is kept."""
MASK_MARGIN, THINNEST, FARTHEST = 0.002, 0.003, 0.025
"""Metres by which the outline is too wide, of hair over the skull, and that a vertex may move."""

_WEIGHTS = 5.0, 1.5, 0.5  # of the outline, of its mirror image, and of the guess
_RADIUS = 0.1
_KNOTS, _WIDTH, _RIDGE = 80, 0.06, 0.005

Scalars = Float[np.ndarray, " v"]


def even_hair(
    draft: Draft, field: ClothedField, outfit: Outfit, body: SpreadBody, freedom: Scalars
) -> Draft:
    """Moves it toward or from the skull's centre, so smoothly that its locks stay."""
    if field.labels is None or field.exact or Label.HAIR not in outfit.garments:
        return draft
    canonical = Mannequin.load().canonical
    head = np.flatnonzero((canonical[:, 1] > 1.47) & (np.abs(canonical[:, 0]) < 0.13))
    turn, cranium = body.turns[canonical[:, 1].argmax()], canonical[head, 1] > 1.6
    skull = body.draft.posed[head] @ turn
    centre = (skull[cranium].min(axis=0) + skull[cranium].max(axis=0)) / 2
    centre[1] = skull[:, 1].max() - _RADIUS
    skull -= centre

    near = np.flatnonzero(draft.spread[:, 1] > body.draft.spread[head, 1].min())
    offsets = draft.posed[near] @ turn - centre
    ways = mesh.unit(offsets)
    under = KDTree(mesh.unit(skull)).query(ways, 3)[1]
    thickness = np.linalg.norm(offsets, axis=1) - np.linalg.norm(skull, axis=1)[under].mean(axis=1)
    worn = labels_at(outfit, canonical[head[under[:, 0]]])
    # The cells of the body map are coarse, and what stands off a temple is hair.
    hair = np.maximum(worn[:, Label.HAIR], worn[:, Label.SKIN] * ramp(thickness, 0.008, 0.02))
    share = freedom[near] * ramp(hair, 0.2, 0.8) * ramp(ways[:, 1], -0.75, -0.4)

    posed = np.array(draft.posed)
    normals = mesh.vertex_normals(posed, draft.faces)[near]
    facing = np.einsum("vc,vc->v", normals, mesh.unit(field.frame.camera.eye - posed[near]))
    rim, twins = ramp(np.abs(facing), 0.3, 0.1), KDTree(ways).query(ways * [-1, 1, 1])[1]
    weights = np.column_stack([rim, rim[twins], np.ones(len(rim))]) * _WEIGHTS
    both = np.column_stack([thickness, thickness[twins]])
    goals = np.column_stack([both - MASK_MARGIN, KEPT * both.min(axis=1)])
    gaps = np.average(goals, 1, weights) - thickness
    moves = _smoothed(gaps, share * weights.sum(axis=1), ways).clip(-FARTHEST, FARTHEST)
    moves = share * np.maximum(moves, np.minimum(THINNEST - thickness, 0))
    posed[near] += moves[:, None] * ways @ turn.T
    return Draft.of(posed, draft.spread, draft.faces)


def _smoothed(values: Scalars, weights: Scalars, ways: Points) -> Scalars:
    """The least-squares fit of radial basis functions on the sphere to values in those `ways`."""
    heights, angles = 1 - (2 * np.arange(_KNOTS) + 1) / _KNOTS, np.arange(_KNOTS) * 2.39996
    across = np.sqrt(1 - heights**2) * [np.cos(angles), np.sin(angles)]
    basis = np.exp((ways @ np.stack([across[0], heights, across[1]]) - 1) / _WIDTH)
    basis /= basis.sum(axis=1, keepdims=True)
    weighted = basis.T * weights * _KNOTS / len(ways)
    return basis @ np.linalg.solve(weighted @ basis + _RIDGE * np.eye(_KNOTS), weighted @ values)
