"""Folds: moves vertices until the faces agree with the refined normals of front and back."""

import numpy as np
from jaxtyping import Float
from numba import njit
from scipy import sparse

from oahuman import mesh
from oahuman.easing import ramp
from oahuman.records import ClothedField
from oahuman.surface.draft import Draft
from oahuman.surface.visibility import Visibility

_LEASH = 0.012
"""The pull back to the field at each step: the field keeps the volume, the normals add folds."""
_BROAD = 30  # steps of smoothing, after which no fold is left


def subdivide(draft: Draft) -> tuple[Draft, sparse.csr_matrix]:
    """Four faces for one, the new vertices on curved edges; and the matrix for other values."""
    matrix, faces = mesh.subdivide(draft.faces, len(draft.points))
    points, normals = matrix @ draft.points, mesh.vertex_normals(draft.posed, draft.faces)
    ends = matrix[len(normals) :].indices.reshape(-1, 2).T
    chords = draft.posed[ends[::-1]] - draft.posed[ends]
    bulges = np.sum(chords * normals[ends], axis=-1, keepdims=True) * normals[ends]
    points[len(normals) :, :3] -= bulges.sum(axis=0) / 8
    return Draft(points, faces), matrix


def follow_normals(
    draft: Draft,
    field: ClothedField,
    seen: Visibility,
    freedom: Float[np.ndarray, " v"],
    steps: int,
    reshaped: Float[np.ndarray, " v"] | None = None,
) -> Draft:
    """Where neither side sees the surface, it follows its own normals, smoothed.

    Where it is `reshaped`, and no longer the field's, it takes only the near side's folds.
    """
    posed, faces = np.ascontiguousarray(draft.posed), draft.faces
    normals, facing, wanted = seen.normals, seen.facing, seen.normals.copy()
    sides = (field.front_normals, 1, seen.in_front()), (field.back_normals, -1, seen.at_back(faces))
    for normal_map, sign, outermost in sides:
        side = np.flatnonzero(outermost & (sign * facing > 0.1))
        refined = seen.camera.from_view(mesh.sample(normal_map, seen.screen[side, :2]))
        # Short or contrary normals are another limb's, or are mixed with the background's zeros.
        trust = ramp(np.einsum("vc,vc->v", refined, normals[side]), 0.3, 0.7)
        trust *= ramp(sign * facing[side], 0.1, 0.35)
        if reshaped is not None and sign < 0:
            trust *= 1 - reshaped[side]
        wanted[side] += trust[:, None] * (refined - normals[side])
    if reshaped is not None:
        wanted -= reshaped[:, None] * mesh.smooth(wanted - normals, faces, _BROAD)

    # Vertices move along their normals, and those on the outline barely move.
    leash = _LEASH + 0.1 * ramp(np.abs(facing), 0.25, 0.1)
    arrays = (posed, normals, mesh.unit(wanted), leash, freedom)
    frozen = (mesh.threads.frozen(array, np.float32) for array in arrays)
    heights = _integrate(seen.neighbours.indptr, seen.neighbours.indices, steps, *frozen)
    return Draft.of(posed + heights[:, None] * normals, draft.spread, faces)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _integrate(
    starts: np.ndarray,
    neighbours: np.ndarray,
    steps: int,
    points: np.ndarray,
    normals: np.ndarray,
    wanted: np.ndarray,
    leash: np.ndarray,
    freedom: np.ndarray,
) -> np.ndarray:
    """Gauss-Seidel for the heights along `normals` that put each edge square to `wanted`."""
    coupling, pull = np.empty(len(neighbours), np.float32), np.empty(len(points), np.float32)
    for vertex in range(len(points)):
        total, stiffness = 0.0, leash[vertex] * (starts[vertex + 1] - starts[vertex])
        for link in range(starts[vertex], starts[vertex + 1]):
            other, rise, own, theirs = neighbours[link], 0.0, 0.0, 0.0
            for axis in range(3):
                normal = (wanted[vertex, axis] + wanted[other, axis]) / 2
                rise += normal * (points[other, axis] - points[vertex, axis])
                own += normal * normals[vertex, axis]
                theirs += normal * normals[other, axis]
            total, stiffness = total + own * rise, stiffness + own * own
            coupling[link] = own * theirs
        pull[vertex] = total * freedom[vertex] / stiffness
        for link in range(starts[vertex], starts[vertex + 1]):
            coupling[link] *= freedom[vertex] / stiffness

    heights = np.zeros(len(points), np.float32)
    for _ in range(steps):
        for vertex in range(len(points)):
            height = pull[vertex]
            for link in range(starts[vertex], starts[vertex + 1]):
                height += coupling[link] * heights[np.uint32(neighbours[link])]
            heights[vertex] = height
    return heights
