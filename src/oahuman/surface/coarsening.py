"""A model of few triangles, for crowds, from a finished one of many."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.mannequin import Mannequin, Part, skin
from oahuman.records import Model, Surface
from oahuman.surface import places
from oahuman.surface.build import DEFAULTS, separate_coincident
from oahuman.surface.draft import Draft
from oahuman.surface.rebaking import rebake
from oahuman.surface.simplify import simplify
from oahuman.surface.slots import SCRAPS, Slot, lay_out

_FACE, _HEAD, _HANDS = 24.0, 3.0, 2.0
"""How much more an error counts there than on clothes. A crowd's faces show more than its hands."""
_SEEDS = 60_000
_FACING = 0.02
"""Metres that a difference of 1 between normals counts as, in finding the nearest fine face."""


def coarsen(model: Model, faces: int) -> Model:
    """With the same layout of the atlas, and all of the fine model's shape in the normal map."""
    fine = model.surface
    if faces + 1 >= len(fine.faces):
        return model
    moves = Mannequin.load().to_rest(model.body)
    spread = skin(fine.vertices, fine.skin_joints, fine.skin_weights, moves)
    whole = Draft.of(fine.vertices, spread, fine.faces)
    draft = simplify(whole, _importance(fine), faces)
    separate_coincident(draft.posed)

    seeds = _nearest_faces(whole, draft)
    third = seeds.shape[1] // 3
    uv, uv_faces = _unwrap_like(fine, draft, seeds[:, third, third])
    # The spread pose only tells touching limbs apart: simplifying keeps it less exactly.
    vertices, both = np.ascontiguousarray(draft.posed), np.repeat([1, 0.2], 3)
    nearest = KDTree(both * whole.points).query(both * draft.points)[1]
    carried = ("skin_joints", "skin_weights", "anchors", "canonical", "labels")
    coarse = replace(
        fine,
        vertices=vertices,
        faces=draft.faces,
        normals=mesh.vertex_normals(vertices, draft.faces),
        uv=uv,
        uv_faces=uv_faces,
        **{name: getattr(fine, name)[nearest] for name in carried},
    )
    return replace(model, surface=coarse, textures=rebake(fine, model.textures, coarse, seeds))


def _importance(fine: Surface) -> Float[np.ndarray, " v"]:
    parts = Mannequin.load().parts[fine.anchors]
    where = places.face_vertices()[fine.anchors], parts == Part.HEAD, np.isin(parts, places.HANDS)
    return np.select(where, (_FACE, _HEAD, _HANDS), 1.0)


def _nearest_faces(fine: Draft, coarse: Draft) -> Int[np.ndarray, "f steps steps"]:
    """The fine face by each cell of a grid over each coarse face's first two barycentrics."""
    steps = int(np.ceil(np.sqrt(_SEEDS / len(coarse.faces))))
    a, b = (np.indices((steps, steps)) + 1 / 3) / steps
    shares = np.dstack([a, b, (1 - a - b).clip(0)])
    shares /= shares.sum(axis=2, keepdims=True)

    def corners(draft: Draft) -> np.ndarray:
        normals = mesh.vertex_normals(draft.spread, draft.faces)
        return np.hstack([draft.spread, _FACING * normals])[draft.faces]

    points = np.einsum("abk,fkc->fabc", shares, corners(coarse), optimize=True)
    return KDTree(corners(fine).mean(axis=1), balanced_tree=False).query(points, eps=0.2)[1]


def _unwrap_like(
    fine: Surface, coarse: Draft, under: Int[np.ndarray, " f"]
) -> tuple[Float[np.ndarray, "t 2"], mesh.Faces]:
    """Each chart of the fine atlas is the slot for the coarse faces that lie on it."""
    charts, slots = mesh.components(fine.uv_faces, len(fine.uv)), {}
    for chart in range(charts.max() + 1):
        uv = fine.uv[charts == chart]
        slot = Slot(*uv.min(axis=0).tolist(), *uv.max(axis=0).tolist())
        if not SCRAPS.holds(slot):
            slots[chart] = slot.inset(-DEFAULTS.padding)
    labels = charts[fine.uv_faces[under, 0]].astype(int)
    labels[~np.isin(labels, list(slots))] = -1
    pins = fine.uv[fine.uv_faces[under]].mean(axis=1) @ [1, 1j]
    slender = places.hand_vertices()[fine.anchors[fine.faces[under, 0]]]
    return lay_out(coarse, labels, slots, -pins.imag, DEFAULTS.padding, slender, pins)
