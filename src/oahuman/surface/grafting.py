"""Sews the body's own face and hands, finer than any field, into the extracted surface."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int

from oahuman import mesh
from oahuman.camera import Points
from oahuman.errors import ReconstructionError
from oahuman.mesh import Faces
from oahuman.surface import places
from oahuman.surface.sheet import Sheet
from oahuman.surface.spread import SpreadBody

Outline = Callable[[Points], Float[np.ndarray, " points"]]
"""How far spread points are outside a graft."""

_SEAM = 0.005  # the width of the strip of new faces
_BLEND = 0.022  # how far from the seam the surface leans toward the skin


def outlines(body: SpreadBody) -> list[Outline]:
    """Of the face and of each hand."""

    def hand(side: str) -> Outline:
        wrist, heading = body.forearm(side)

        def outline(points: Points) -> Float[np.ndarray, " points"]:
            offsets = points - wrist
            reach = np.sqrt(np.einsum("pc,pc->p", offsets, offsets))
            return np.maximum(-offsets @ heading, reach - 0.28)

        return outline

    return [lambda p: places.beyond_face(body.head_to_canonical(p)), *map(hand, places.SIDES)]


def graft(sheet: Sheet, body: SpreadBody) -> tuple[Sheet, Float[np.ndarray, " v"]]:
    """The closed surface with the grafts in it, and how far each vertex is outside them."""
    points, faces = sheet.points.copy(), sheet.faces
    distances = np.stack([outline(sheet.spread) for outline in outlines(body)])
    _lean_to_skin(points, distances.min(axis=0), body)

    for outline, distance in zip(outlines(body), distances, strict=True):
        patch = _largest(_clip(body.sheet, -outline(body.sheet.spread)))
        # Only faces near the graft take part, which saves most of the work.
        distance = np.pad(distance, (0, len(points) - len(distance)), constant_values=1)
        inner = distance < _SEAM
        local = inner[faces[:, 0]] | inner[faces[:, 1]] | inner[faces[:, 2]]
        if not local.any():
            raise ReconstructionError("The predicted shape has no place for a face or a hand.")
        touched = faces[local]
        hole = mesh.components(touched, len(points))[touched[:, 0]] == 0
        local[local] = hole
        rest, rim = _cut(Sheet(points, touched[hole]), distance - _SEAM)
        border = max(mesh.boundary_loops(patch.faces), key=len) + len(rest.points)
        points = np.vstack([rest.points, patch.points])
        strip = _zip(points[:, 3:], max(mesh.boundary_loops(rim), key=len), border)
        faces = np.vstack([faces[~local], rest.faces, patch.faces + len(rest.points), strip])

    whole = _largest(Sheet(points, faces.astype(np.int32)))
    for loop in mesh.boundary_loops(whole.faces):
        fan = np.column_stack([np.roll(loop, -1), loop, np.full_like(loop, len(whole.points))])
        points = np.vstack([whole.points, whole.points[loop].mean(axis=0)])
        whole = Sheet(points, np.vstack([whole.faces, fan]))
    return whole, np.min([outline(whole.spread) for outline in outlines(body)], axis=0)


def _lean_to_skin(points: np.ndarray, distance: Float[np.ndarray, " v"], body: SpreadBody) -> None:
    """Moves vertices near a seam onto the body, in both poses. Hair and cuffs stay where they are."""
    near = np.flatnonzero(distance < _BLEND)
    spread = points[near, 3:]
    reach, anchors = body.tree.query(spread, 4)
    weights = (reach + 0.002) ** -2 / np.sum((reach + 0.002) ** -2, axis=1, keepdims=True)
    normals = body.normals[anchors]
    heights = np.sum((spread[:, None] - body.sheet.spread[anchors]) * normals, axis=-1)
    height = np.sum(weights * heights, axis=1)
    pull = places.ramp(distance[near], _BLEND, _SEAM)
    sink = pull * places.ramp(height, 0.016, 0.006) * height
    spread = spread - sink[:, None] * mesh.unit(np.einsum("pk,pkc->pc", weights, normals))
    carried = body.pose(np.broadcast_to(spread[:, None], normals.shape), anchors)
    points[near, :3] += pull[:, None] * (
        np.einsum("pk,pkc->pc", weights, carried) - points[near, :3]
    )
    points[near, 3:] = spread


def _largest(sheet: Sheet) -> Sheet:
    return sheet.keeping(mesh.components(sheet.faces, len(sheet.points))[sheet.faces[:, 0]] == 0)


def _clip(sheet: Sheet, values: Float[np.ndarray, " v"]) -> Sheet:
    return _cut(sheet, values)[0]


def _cut(sheet: Sheet, values: Float[np.ndarray, " v"]) -> tuple[Sheet, Faces]:
    """Cuts faces along the values' zero line: the positive side, and the other side's faces."""
    positive = values[sheet.faces] >= 0
    count = positive.sum(axis=1)
    crossed = count % 3 != 0
    lone = (positive[crossed] == (count[crossed, None] == 1)).argmax(axis=1)
    a, b, c = np.take_along_axis(sheet.faces[crossed], (lone[:, None] + np.arange(3)) % 3, 1).T
    cut_edges = np.sort(np.column_stack([a, b, a, c]).reshape(-1, 2), axis=1)
    ends, index = np.unique(cut_edges, axis=0, return_inverse=True)
    ab, ac = len(sheet.points) + index.reshape(-1, 2).T
    share = np.clip(values[ends[:, :1]] / -np.diff(values[ends], axis=1), 0.1, 0.9)
    start, end = sheet.points[ends.T]
    points = np.vstack([sheet.points, start + share * (end - start)], dtype=np.float32)

    pieces = np.stack([a, ab, ac, ab, b, c, ab, c, ac], axis=1).reshape(-1, 3, 3).astype(np.int32)
    kept = (count[crossed, None] == 1) == np.array([True, False, False])
    return (
        Sheet(points, np.vstack([sheet.faces[count == 3], pieces[kept]])),
        np.vstack([sheet.faces[count == 0], pieces[~kept]]),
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
