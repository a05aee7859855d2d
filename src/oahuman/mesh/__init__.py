"""Triangle meshes as plain arrays: the rasteriser, normals, connectivity, repair, meshing."""

from oahuman.mesh import kernel_cache, threads
from oahuman.mesh.marching import isosurface
from oahuman.mesh.normals import (
    face_areas,
    face_normals,
    tangent_frames,
    tangents,
    unit,
    vertex_normals,
)
from oahuman.mesh.proximity import closest_points, first_hits
from oahuman.mesh.raster import Fragments, rasterize, rasterize_uv, sample
from oahuman.mesh.repair import cap_holes, weld
from oahuman.mesh.shapes import Faces, Vertices
from oahuman.mesh.topology import (
    adjacency,
    boundary_edges,
    boundary_loops,
    compact,
    components,
    edges,
    half_edges,
    is_closed,
    smooth,
    subdivide,
    touched,
)

__all__ = [
    "Faces",
    "Fragments",
    "Vertices",
    "adjacency",
    "boundary_edges",
    "boundary_loops",
    "cap_holes",
    "closest_points",
    "compact",
    "components",
    "edges",
    "face_areas",
    "face_normals",
    "first_hits",
    "half_edges",
    "is_closed",
    "isosurface",
    "kernel_cache",
    "rasterize",
    "rasterize_uv",
    "sample",
    "smooth",
    "subdivide",
    "tangent_frames",
    "tangents",
    "threads",
    "touched",
    "unit",
    "vertex_normals",
    "weld",
]
