"""Lays charts flat without flips or overlaps. A point of the plane is a complex number."""

import numpy as np
from jaxtyping import Bool, Complex, Float, Int
from numba import njit
from scipy import sparse

from oahuman import mesh
from oahuman.mesh import Faces
from oahuman.mesh.solving import factorised
from oahuman.surface.draft import Draft, regions

Charts = Int[np.ndarray, " f"]
Triangles = Complex[np.ndarray, "f 3"]

_LEAST_AREA = 0.04
"""A face that keeps less of its area than this counts as flipped."""
_WRINKLE = 0.012
"""Borders that cross within these metres of each other are trimmed; farther ones are parted."""


def flatten(draft: Draft, labels: Charts, twin: Int[np.ndarray, " h"]) -> tuple[Charts, Triangles]:
    """Each face's chart and its corners there, in metres.

    A chart is a patch of one label. Faces that will not lie flat in it get charts of their own.
    """
    shapes, normals = _shapes(draft), mesh.face_normals(draft.spread, draft.faces)
    centres = draft.spread[draft.faces].mean(axis=1)
    directions = np.hstack([normals, -normals]).argmax(axis=1)
    charts, flat = regions(labels, twin), shapes.copy()
    pending = np.ones(len(charts), bool)
    for regrouping in (directions, directions, np.arange(len(charts))):
        flat[pending] = _relax(draft.keeping(pending), charts[pending], shapes[pending])
        flipped = signed_areas(flat) < _LEAST_AREA * signed_areas(shapes)
        charts, pending = _part_overlaps(charts, flat, flipped, centres, twin)
        if not pending.any():
            break
        charts = regions(np.where(pending, -1 - regrouping, charts), twin)
    flat[pending] = shapes[pending]
    return regions(charts, twin), flat


def chart_corners(faces: Faces, charts: Charts) -> tuple[Int[np.ndarray, " t"], Faces]:
    """Numbers each vertex once for each of its charts: one corner of each, and the new faces."""
    keys = charts[:, None].astype(np.int64) << 32 | faces
    _, corners, renumbered = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    return corners, renumbered.reshape(-1, 3).astype(np.int32)


def borders(
    charts: Charts, flat: Triangles, twin: Int[np.ndarray, " h"]
) -> tuple[Int[np.ndarray, " b"], Complex[np.ndarray, "b 2"]]:
    """The face and the two ends of each edge of a chart's outline."""
    face, corner = np.nonzero(charts[:, None] != charts[twin.reshape(-1, 3) // 3])
    return face, np.column_stack([flat[face, corner], flat[face, (corner + 1) % 3]])


def signed_areas(flat: Triangles) -> Float[np.ndarray, " f"]:
    return ((flat[:, 1] - flat[:, 0]).conj() * (flat[:, 2] - flat[:, 0])).imag / 2


def _shapes(draft: Draft) -> Triangles:
    """Each face's mean shape over both poses: what one pose squeezes still gets its texels."""
    corners = draft.points[draft.faces]
    sides = corners - np.roll(corners, -1, axis=1)
    squares = np.einsum("fkc,fkc->kf", sides, sides).astype(np.float64) / 2
    base, far, near = squares + 1e-3 * squares.max(axis=0) + 1e-8  # gives slivers some area
    along = (base + near - far) / (2 * np.sqrt(base))
    return np.column_stack([0 * base, np.sqrt(base), along + 1j * np.sqrt(near - along**2)])


def _relax(draft: Draft, charts: Charts, shapes: Triangles, steps: int = 10) -> Triangles:
    """As-rigid-as-possible flattening (Liu et al. 2008), begun from a view of each chart."""
    corners, faces = chart_corners(draft.faces, charts)
    spread, owner = draft.spread[draft.faces.ravel()[corners]], charts[corners // 3]
    areas = signed_areas(shapes)
    normals = mesh.face_normals(spread, faces) * areas[:, None]
    facing = mesh.unit(np.column_stack([np.bincount(charts, axis) for axis in normals.T]))
    right = mesh.unit(np.cross(np.eye(3)[np.abs(facing).argmin(axis=1)], facing))
    flat = np.einsum("vc,vc->v", spread, (right + 1j * np.cross(facing, right))[owner])

    # `turn @ flat` is each face's best rotation and scale, times the root of its area.
    opposite = np.roll(shapes, 1, axis=1) - np.roll(shapes, -1, axis=1)
    entries = (1j * opposite).conj() / (4 * np.sqrt(areas)[:, None])
    turn = sparse.csr_matrix((entries.ravel(), faces.ravel(), 3 * np.arange(len(faces) + 1)))
    gather = turn.conj().T.tocsr()
    solver = factorised(2 * (gather @ turn).real + 1e-9 * sparse.identity(len(flat)))
    for _ in range(steps):
        turns = turn @ flat
        pull = gather @ (turns * (np.sqrt(areas) / (np.abs(turns) + 1e-20)))
        flat = solver.solve(np.column_stack([pull.real, pull.imag])) @ np.array([1, 1j])
    return _untangle(flat, faces, areas)[faces]


def _untangle(
    flat: Complex[np.ndarray, " t"], faces: Faces, areas: Float[np.ndarray, " f"]
) -> Complex[np.ndarray, " t"]:
    """Smooths out the small folds that rigid flattening leaves at tips and in creases."""
    neighbours = mesh.adjacency(faces, len(flat))
    inner = np.diff(neighbours.indptr) == np.bincount(faces.ravel())
    loose = np.zeros(len(flat), bool)
    for _ in range(12):
        folded = signed_areas(flat[faces]) < 2 * _LEAST_AREA * areas
        if not folded.any():
            break
        loose[faces[folded]] = True
        moving = np.flatnonzero(loose & inner)
        ring = neighbours[moving]
        for _ in range(8):
            flat[moving] = ring @ flat / np.diff(ring.indptr)
    return flat


def _part_overlaps(
    charts: Charts,
    flat: Triangles,
    evicted: Bool[np.ndarray, " f"],
    centres: Float[np.ndarray, "f 3"],
    twin: Int[np.ndarray, " h"],
) -> tuple[Charts, Bool[np.ndarray, " f"]]:
    """Trims and splits charts until no outline crosses itself; without flips, none overlaps."""
    charts = np.where(evicted, -1, charts)
    while True:
        face, ends = borders(charts, flat, twin)
        order = np.lexsort((ends.real.min(axis=1), charts[face]))
        order = order[charts[face[order]] >= 0]
        face = face[order]
        crossed = _crossings(ends[order], charts[face].astype(np.int64))
        one, other = face[crossed >= 0], face[crossed[crossed >= 0]]
        if len(one) == 0:
            return charts, charts < 0
        gaps = centres[other] - centres[one]
        close = np.linalg.norm(gaps, axis=1) < _WRINKLE
        close |= np.isin(one, twin.reshape(-1, 3)[charts < 0] // 3)
        if close.any():
            charts[one[close]] = charts[other[close]] = -1
            continue
        for pair in np.unique(charts[one], return_index=True)[1]:
            members = np.flatnonzero(charts == charts[one[pair]])
            beyond = (centres[members] - centres[one[pair]] - gaps[pair] / 2) @ gaps[pair] > 0
            charts[members[beyond]] = charts.max() + 1


@njit(cache=True, nogil=True)
def _crossings(ends: np.ndarray, charts: np.ndarray) -> np.ndarray:
    """A later segment of its chart that each one crosses, or -1. They are sorted by left end."""
    crossed = np.empty(len(ends), np.int64)
    for one in range(len(ends)):
        a, b = ends[one, 0], ends[one, 1]
        crossed[one] = -1
        for other in range(one + 1, len(ends)):
            c, d = ends[other, 0], ends[other, 1]
            if charts[other] != charts[one] or min(c.real, d.real) > max(a.real, b.real):
                break
            if (a - c) * (a - d) * (b - c) * (b - d) == 0:
                continue
            ab, cd = (b - a).conjugate(), (d - c).conjugate()
            straddled = (ab * (c - a)).imag * (ab * (d - a)).imag < 0
            if straddled and (cd * (a - c)).imag * (cd * (b - c)).imag < 0:
                crossed[one] = other
    return crossed
