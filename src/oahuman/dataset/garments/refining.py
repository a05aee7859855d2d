"""Splits the long edges of cloth, so that it has the vertices to fold and drape with."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse

from oahuman import mesh

LONGEST_EDGE = 0.032
ROUNDS = 2

# The faces that replace one, by which of its edges are split (bit i: from corner i to the next).
# 0 to 2 are its corners, and 3 to 5 the middles of those edges.
_SPLITS = (
    ((0, 1, 2),),
    ((0, 3, 2), (3, 1, 2)),
    ((1, 4, 0), (4, 2, 0)),
    ((3, 1, 4), (0, 3, 4), (0, 4, 2)),
    ((2, 5, 1), (5, 0, 1)),
    ((5, 0, 3), (2, 5, 3), (2, 3, 1)),
    ((4, 2, 5), (1, 4, 5), (1, 5, 0)),
    ((0, 3, 5), (1, 4, 3), (2, 5, 4), (3, 4, 5)),
)
_COUNTS = np.array([len(split) for split in _SPLITS])
_CORNERS = np.concatenate(_SPLITS)


@dataclass(frozen=True, eq=False)
class Refined:
    vertices: mesh.Vertices
    faces: mesh.Faces
    uv: Float[np.ndarray, "t 2"]
    uv_faces: mesh.Faces
    coarse_faces: Int[np.ndarray, " f"]
    """The face that each was cut from."""
    coarse_vertices: Int[np.ndarray, " v"]
    """An original vertex near each."""
    lift: sparse.csr_matrix
    """Takes values at the original vertices to these."""


def refine(
    vertices: mesh.Vertices,
    faces: mesh.Faces,
    uv: Float[np.ndarray, "t 2"],
    uv_faces: mesh.Faces,
    cloth: Bool[np.ndarray, " f"],
) -> Refined:
    """Only edges of `cloth` faces are split; their neighbours follow, so that no crack opens."""
    count = len(vertices)
    fine = Refined(
        vertices.astype(np.float32),
        faces.astype(np.int32),
        uv.astype(np.float32),
        uv_faces.astype(np.int32),
        np.arange(len(faces)),
        np.arange(count),
        sparse.identity(count, np.float32, "csr"),
    )
    for _ in range(ROUNDS * cloth.any()):
        fine = _split(fine, cloth[fine.coarse_faces])
    return fine


def _split(coarse: Refined, cloth: Bool[np.ndarray, " f"]) -> Refined:
    points, count = coarse.vertices, len(coarse.vertices)
    start, end = mesh.half_edges(coarse.faces).T.astype(np.int64)
    sides = points.take(end, axis=0) - points.take(start, axis=0)
    long = np.flatnonzero(np.einsum("ec,ec->e", sides, sides) > LONGEST_EDGE**2)
    keys = np.minimum(start[long], end[long]) * count + np.maximum(start[long], end[long])
    keys, edge = np.unique(keys, return_inverse=True)
    wanted = np.bincount(edge, cloth[long // 3], len(keys)) > 0
    split, (first, second) = long[wanted[edge]], np.divmod(keys[wanted], count)

    middles, uv_middles = np.zeros((2, len(start)), np.int32)
    middles[split] = count + (np.cumsum(wanted) - 1)[edge[wanted[edge]]]
    uv_middles[split] = len(coarse.uv) + np.arange(len(split))
    uv_ends = coarse.uv.take(mesh.half_edges(coarse.uv_faces)[split].T, axis=0)
    case = (middles.reshape(-1, 3) > 0) @ np.array([1, 2, 4])
    parent = np.repeat(np.arange(len(case)), _COUNTS[case])
    child = np.arange(len(parent)) - (np.cumsum(_COUNTS[case]) - np.cumsum(_COUNTS)[case])[parent]
    slots = 6 * parent[:, None] + _CORNERS.take(child, axis=0)

    # The middle lies on the cubic that meets both ends' normals, which rounds coarse sleeves.
    normals, chord = mesh.vertex_normals(points, coarse.faces), points[second] - points[first]
    first_lean, second_lean = (
        normals[ends] * np.einsum("ec,ec->e", chord, normals[ends])[:, None]
        for ends in (first, second)
    )
    added = points[first] + chord / 2 + (second_lean - first_lean) / 10
    halfway = (coarse.lift[first] + coarse.lift[second]) / 2
    return Refined(
        np.concatenate([points, added]),
        np.column_stack([coarse.faces, middles.reshape(-1, 3)]).take(slots),
        np.concatenate([coarse.uv, (uv_ends[0] + uv_ends[1]) / 2]),
        np.column_stack([coarse.uv_faces, uv_middles.reshape(-1, 3)]).take(slots),
        coarse.coarse_faces[parent],
        np.concatenate([coarse.coarse_vertices, coarse.coarse_vertices[first]]),
        sparse.vstack([coarse.lift, halfway], "csr", np.float32),
    )
