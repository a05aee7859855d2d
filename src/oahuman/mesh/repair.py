"""Closing the seams and holes of a mesh."""

import numpy as np
from jaxtyping import Int
from scipy.spatial import KDTree

from oahuman.mesh.shapes import Faces, Vertices
from oahuman.mesh.topology import boundary_loops, linked


def weld(
    vertices: Vertices, faces: Faces, tolerance: float = 1e-6
) -> tuple[Vertices, Faces, Int[np.ndarray, "old"]]:
    """Merges vertices within `tolerance` of each other, and drops the faces that collapse.

    The third result is each old vertex's new index, so `index[faces]` keeps every face.
    """
    tree = KDTree(vertices, balanced_tree=False, compact_nodes=False)
    index = linked(tree.query_pairs(tolerance, output_type="ndarray"), len(vertices))
    faces = index[faces]
    whole = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    return vertices[np.unique(index, return_index=True)[1]], faces[whole], index


def cap_holes(vertices: Vertices, faces: Faces) -> tuple[Vertices, Faces]:
    """Closes each of `boundary_loops` with a fan about its mean, appended to the mesh."""
    loops = boundary_loops(faces)
    centres = [vertices[loop].mean(axis=0, keepdims=True) for loop in loops]
    fans = [
        np.column_stack([np.roll(loop, -1), loop, np.full_like(loop, centre)])
        for centre, loop in enumerate(loops, len(vertices))
    ]
    return np.concatenate([vertices, *centres]), np.concatenate([faces, *fans])
