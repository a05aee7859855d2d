"""Sews the body's own face and hands, finer than any field, into the extracted surface."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int

from oahuman import mesh
from oahuman.camera import Points
from oahuman.easing import ramp
from oahuman.errors import ReconstructionError
from oahuman.mesh import Faces
from oahuman.surface import places
from oahuman.surface.detail import subdivide
from oahuman.surface.draft import Draft
from oahuman.surface.spread import SpreadBody

Outline = Callable[[Points], Float[np.ndarray, " points"]]
"""How far spread points are outside a graft."""

_SEAM = 0.005  # the width of the strip of new faces
_BLEND = 0.022  # how far from the seam the surface leans toward the skin


def beyond_grafts(spread: Points, body: SpreadBody) -> Float[np.ndarray, " points"]:
    return np.min([outline(spread) for outline in _outlines(body)], axis=0)


def _outlines(body: SpreadBody) -> list[Outline]:
    """Of the face, the hands and, if they show, the ears."""

    def hand(side: str) -> Outline:
        wrist, heading = body.forearm(side)

        def outline(points: Points) -> Float[np.ndarray, " points"]:
            offsets = points - wrist
            reach = np.sqrt(np.einsum("pc,pc->p", offsets, offsets))
            return np.maximum(-offsets @ heading, reach - 0.28)

        return outline

    def face(points: Points) -> Float[np.ndarray, " points"]:
        return places.beyond_face(body.head_to_canonical(points))

    def ear(side: int) -> Outline:
        return lambda points: places.beyond_ear(body.head_to_canonical(points, side), side)

    return [face, *map(hand, places.SIDES), *map(ear, (1, -1) if body.bare_ears else ())]


def graft(draft: Draft, body: SpreadBody) -> tuple[Draft, Float[np.ndarray, " v"]]:
    """The closed surface with the grafts in it, and how far each vertex is outside them."""
    draft, outlines = Draft(draft.points.copy(), draft.faces), _outlines(body)
    distances = np.stack([outline(draft.spread) for outline in outlines])
    _lean_to_skin(draft.points, distances.min(axis=0), body)
    for outline, distance in zip(outlines, distances, strict=True):
        inside = outline(body.draft.spread) < _SEAM
        patch = body.draft.keeping(mesh.touched(inside, body.draft.faces))
        if outline is outlines[0]:  # the cheeks would show their facets
            patch, _ = subdivide(patch)
        patch = _cut(patch, -outline(patch.spread))[0].largest_piece()
        beyond = np.append(distance - _SEAM, np.ones(len(draft.points) - len(distance)))
        draft = _sew(draft, beyond, patch)

    draft = draft.largest_piece()
    if not mesh.is_closed(draft.faces):  # a cut went through a lock of hair as well
        spread, faces = mesh.cap_holes(draft.spread, draft.faces)
        caps = spread[len(draft.points) :]
        posed = np.vstack([draft.posed, body.pose(caps, body.tree.query(caps)[1])])
        draft = Draft.of(posed, spread, faces)
        if not mesh.is_closed(draft.faces):
            raise ReconstructionError(
                "The face and hands could not be joined to the predicted shape."
            )
    distance = beyond_grafts(draft.spread, body)
    _fair(draft, distance)
    return draft, distance


def _sew(draft: Draft, beyond: Float[np.ndarray, " v"], patch: Draft) -> Draft:
    """Cuts out the largest region where `beyond` is negative, and puts the patch in its place."""
    hole = np.flatnonzero(mesh.touched(beyond < 0, draft.faces))
    if len(hole) == 0:
        raise ReconstructionError("The predicted shape has no place for a face or a hand.")
    used, faces = mesh.compact(draft.faces[hole])
    hole = hole[mesh.components(faces, len(used))[faces[:, 0]] == 0]
    rest, removed = _cut(Draft(draft.points, draft.faces[hole]), beyond)
    points, added = np.vstack([rest.points, patch.points]), patch.faces + len(rest.points)
    rim, border = (max(mesh.boundary_loops(faces), key=len) for faces in (removed, added))
    strip = _zip(points[:, 3:], rim, border)
    return Draft(points, np.vstack([np.delete(draft.faces, hole, 0), rest.faces, added, strip]))


def _lean_to_skin(points: np.ndarray, distance: Float[np.ndarray, " v"], body: SpreadBody) -> None:
    """Moves vertices near a seam onto the body, in both poses. Hair and cuffs stay put."""
    near = np.flatnonzero(distance < _BLEND)
    spread = points[near, 3:]
    reach, anchors = body.tree.query(spread, 4)
    weights = (reach + 0.002) ** -2 / np.sum((reach + 0.002) ** -2, axis=1, keepdims=True)
    normals = body.normals[anchors]
    heights = np.sum((spread[:, None] - body.draft.spread[anchors]) * normals, axis=-1)
    height = np.sum(weights * heights, axis=1)
    pull = ramp(distance[near], _BLEND, _SEAM)
    sink = pull * ramp(height, 0.016, 0.006) * height
    spread = spread - sink[:, None] * mesh.unit(np.einsum("pk,pkc->pc", weights, normals))
    carried = body.pose(np.broadcast_to(spread[:, None], normals.shape), anchors)
    points[near, :3] += pull[:, None] * (
        np.einsum("pk,pkc->pc", weights, carried) - points[near, :3]
    )
    points[near, 3:] = spread


def _fair(draft: Draft, distance: Float[np.ndarray, " v"]) -> None:
    """Smooths the seams, in place."""
    strength = ramp(distance, -0.003, 0.002) * ramp(distance, _BLEND, 2 * _SEAM)
    moving = np.flatnonzero(strength)
    about = draft.faces[mesh.touched(strength > 0, draft.faces)]
    neighbours = mesh.adjacency(about, len(distance))[moving]
    degree = np.diff(neighbours.indptr)[:, None]
    for step in (0.6, 0.6, 0.6, -0.5) * 2:
        means = neighbours @ draft.points / degree
        draft.points[moving] += step * strength[moving, None] * (means - draft.points[moving])


def _cut(draft: Draft, values: Float[np.ndarray, " v"]) -> tuple[Draft, Faces]:
    """Cuts faces along the values' zero line: the positive side, and the other side's faces."""
    positive = values[draft.faces] >= 0
    count = positive.sum(axis=1)
    crossed = count % 3 != 0
    lone = (positive[crossed] == (count[crossed, None] == 1)).argmax(axis=1)
    a, b, c = np.take_along_axis(draft.faces[crossed], (lone[:, None] + np.arange(3)) % 3, 1).T
    cut_edges = np.sort(np.column_stack([a, b, a, c]).reshape(-1, 2), axis=1)
    ends, index = np.unique(cut_edges, axis=0, return_inverse=True)
    ab, ac = len(draft.points) + index.reshape(-1, 2).T
    share = np.clip(values[ends[:, :1]] / -np.diff(values[ends], axis=1), 0.1, 0.9)
    start, end = draft.points[ends.T]
    points = np.vstack([draft.points, start + share * (end - start)], dtype=np.float32)

    pieces = np.stack([a, ab, ac, ab, b, c, ab, c, ac], axis=1).reshape(-1, 3, 3).astype(np.int32)
    kept = (count[crossed, None] == 1) == np.array([True, False, False])
    return (
        Draft(points, np.vstack([draft.faces[count == 3], pieces[kept]])),
        np.vstack([draft.faces[count == 0], pieces[~kept]]),
    )


def _zip(points: Points, outer: Int[np.ndarray, " n"], inner: Int[np.ndarray, " m"]) -> Faces:
    """The strip of faces between two loops that run the same way, merged by their angle."""
    centre = points[inner].mean(axis=0)
    spokes = points[inner] - centre
    axis = mesh.unit(np.cross(spokes, np.roll(spokes, -1, axis=0)).sum(axis=0))
    up = mesh.unit(np.cross(axis, spokes[0]))
    plane = np.cross(up, axis) + 1j * up

    loops, angles = [], []
    for loop in (outer, inner):
        turned = np.angle((points[loop] - centre) @ plane)
        order = (np.arange(len(loop) + 1) + np.abs(turned).argmin()) % len(loop)
        steady = np.maximum.accumulate(np.unwrap(turned[order]))
        loops.append(loop[order])
        angles.append(steady[1:] + steady[:-1])
    on_outer = np.argsort(np.concatenate(angles), kind="stable") < len(outer)
    i, j = np.cumsum(on_outer), np.cumsum(~on_outer)
    left = np.where(on_outer, loops[0][i - 1], loops[1][j - 1])
    return np.column_stack([left, loops[0][i], loops[1][j]]).astype(np.int32)
