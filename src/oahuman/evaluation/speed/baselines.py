"""What other libraries take for the same work, used as their manuals show."""

import numpy as np
import xatlas
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from jaxtyping import Float, Int
from skimage.measure import marching_cubes

from oahuman.fof.series import LEVEL, Field, basis
from oahuman.mesh import Faces, Vertices

PAST_A_HIT = 1e-5


def embree_hits(
    vertices: Vertices, faces: Faces, size: int
) -> tuple[Int[np.ndarray, " hits"], Float[np.ndarray, " hits"]]:
    """The pixel and the z of every hit of a field's rays. Each ray goes on from its last hit."""
    scene = EmbreeScene()
    TriangleMesh(scene, vertices, faces)
    centres = (2 * np.arange(size, dtype=np.float32) + 1) / size - 1
    origins = np.full((size * size, 3), -1.01, np.float32)
    origins[:, 0], origins[:, 1] = np.tile(centres, size), np.repeat(-centres, size)
    directions = np.zeros_like(origins)
    directions[:, 2] = 1
    pixels, hits = np.arange(size * size), []
    while len(pixels):
        distances = scene.run(origins, directions[: len(pixels)], query="DISTANCE")
        hit = distances < 3
        pixels, origins = pixels[hit], origins[hit]
        depths = origins[:, 2] + distances[hit]
        hits.append((pixels, depths))
        origins[:, 2] = depths + PAST_A_HIT
    all_pixels, all_depths = map(np.concatenate, zip(*hits, strict=True))
    return all_pixels, all_depths


def dense_decode(field: Field) -> tuple[Vertices, Faces]:
    """The occupancy of every voxel, then scikit-image's marching cubes; in index coordinates."""
    terms, size, _ = field.shape
    waves = basis((2 * np.arange(size) + 1) / size - 1, terms)
    return marching_cubes(np.tensordot(waves, field, 1), LEVEL)[:2]


def xatlas_unwrap(vertices: Vertices, faces: Faces) -> object:
    return xatlas.parametrize(vertices, faces)
