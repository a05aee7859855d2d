"""Gives clothes the edges and the folds that the networks average away. The volume stays."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float, UInt8
from scipy import ndimage

from oahuman import mesh
from oahuman.easing import ramp
from oahuman.mannequin import Mannequin
from oahuman.records import CLOTH, ClothedField, Label, Outfit
from oahuman.surface import folds
from oahuman.surface.draft import Draft
from oahuman.surface.labels import Shares, worn_at
from oahuman.surface.spread import SpreadBody
from oahuman.surface.visibility import Visibility

Scalars = Float[np.ndarray, " v"]

_LAYERS = dict.fromkeys((Label.SKIRT, Label.TROUSERS, Label.HAIR), 0.007) | {
    Label.HAT: 0.014,
    Label.TOP: 0.015,
    Label.DRESS: 0.01,
    Label.OUTER: 0.026,
}
"""Metres by which each label stands over bare skin at its edge."""
_LOOSE = [label for label in CLOTH if label != Label.TIGHTS]
_STEP_REACH = 0.03  # metres over which the surface returns to the field's
_SEEN_STEP = 0.6  # the networks give the rest of a step that the photo shows


def finish(
    draft: Draft,
    field: ClothedField,
    seen: Visibility,
    outfit: Outfit,
    body: SpreadBody,
    thickness: Scalars,
    freedom: Scalars,
) -> Draft:
    """`thickness` is at the body's vertices, and `freedom` at the draft's."""
    if field.labels is None:
        return draft
    posed, faces = np.ascontiguousarray(draft.posed), draft.faces
    reach, nearest = body.tree.query(draft.spread, 3, eps=0.3)
    shares = 1 / (reach + 1e-3) ** 2
    shares = (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)
    canonical = np.einsum("vk,vkc->vc", shares, Mannequin.load().canonical[nearest])
    shown = (seen.at_vertices(field.labels) > 0) & seen.in_front() & (seen.facing > 0.25)
    smoothed = mesh.smooth(np.column_stack([canonical, shown]), faces, 5)
    unseen = ramp(smoothed[:, 3], 0.7, 0.1)
    # Blurred, so that a speck on the body map raises no step.
    outfit = replace(outfit, labels=ndimage.gaussian_filter(outfit.labels, (2.5, 0.6, 0)))
    worn = worn_at(outfit, smoothed[:, :3], draft.spread, body.shell)

    pictured = worn
    if field.garments is not None:
        pictured = _as_photographed(worn, seen.at_vertices(field.garments), shown, faces)
    steps = _steps(posed, faces, pictured)
    steps *= unseen + (1 - unseen) * _SEEN_STEP * ramp(worn[:, CLOTH].sum(axis=1), 0.0, 0.1)
    creases = folds.creases(draft, body, thickness, nearest.astype(np.int32), shares)
    creases *= unseen * worn[:, _LOOSE].sum(axis=1)
    flutes = np.zeros_like(posed)
    if body.shell:
        borders = body.shell.at(draft.spread)
        steps *= 1 - borders.on_edge
        if body.plumb is not None:
            flutes, fluted = folds.flutes(draft, body, borders, field)
            creases *= 1 - fluted
    moves = (steps + creases)[:, None] * seen.normals + flutes
    return Draft.of(posed + freedom[:, None] * moves, draft.spread, faces)


def _steps(posed: mesh.Vertices, faces: mesh.Faces, worn: Shares) -> Scalars:
    """Heights that break where one label ends on another: at hems, cuffs, collars and lapels."""
    leading = np.square(np.square(worn))
    layers = leading @ np.array([_LAYERS.get(label, 0) for label in Label], np.float32)
    layers = mesh.smooth(layers / (leading.sum(axis=1) + 1e-12), faces, 1)
    edge = np.linalg.norm(posed[faces[::7, 0]] - posed[faces[::7, 1]], axis=1).mean()
    return layers - mesh.smooth(layers, faces, min(int(2 * (_STEP_REACH / edge) ** 2), 60))


def _as_photographed(
    worn: Shares, own: UInt8[np.ndarray, " v"], shown: Bool[np.ndarray, " v"], faces: mesh.Faces
) -> Shares:
    """The photo has a border more exactly than the body map, and a step must meet its colours."""
    # A label that the outfit has nowhere near is of something in front.
    sure = shown * ramp(worn[np.arange(len(own)), own], 0.0, 0.02)
    pictured = np.eye(len(Label), dtype=np.float32)[own]
    return mesh.smooth(worn + sure[:, None] * (pictured - worn), faces, 4)
