"""Turns hair cards and hats into one closed surface, as a scanner would see them."""

import fast_simplification
import numpy as np
from jaxtyping import Float
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import marching_cubes

from oahuman import mesh
from oahuman.dataset.sources.makehuman import Asset
from oahuman.mannequin import Mannequin, Part

VOXEL = 0.004
SAMPLES = 120_000
FACES = 3600
TEXTURE_SIZE = 256
DEEPEST_HAIR = 0.05  # what stands further from the scalp is a brim or a tail, with air behind it


def solidify(asset: Asset) -> Asset:
    points, colours = _opaque_points(asset)
    vertices, faces = _wrap(np.concatenate([points, _down_to_scalp(points[::3])]))
    # Seen from the crown, a head of hair unrolls into a disc without a seam.
    mannequin = Mannequin.load()
    offset = vertices - mannequin.template[mannequin.parts == Part.HEAD].mean(axis=0)
    distance = np.linalg.norm(offset, axis=1)
    from_crown = np.arccos(np.clip(offset[:, 1] / distance, -1, 1))[:, None]
    uv = 0.5 + 0.49 * from_crown / from_crown.max() * mesh.unit(offset[:, ::2])
    screen = np.column_stack([uv * TEXTURE_SIZE, 1 + distance])
    texels = mesh.rasterize(screen, faces, TEXTURE_SIZE, TEXTURE_SIZE, farthest=True)
    nearest = KDTree(points).query(texels.interpolate(vertices, faces)[texels.mask], k=3)[1]
    texture = np.zeros((TEXTURE_SIZE, TEXTURE_SIZE, 4), np.uint8)
    texture[texels.mask] = colours[nearest].mean(axis=1)
    return Asset(vertices, faces, uv.astype(np.float32), faces, texture)


def _opaque_points(asset: Asset) -> tuple[mesh.Vertices, Float[np.ndarray, "points 4"]]:
    rng = np.random.default_rng(0)
    areas = mesh.face_areas(asset.vertices, asset.faces).astype(np.float64)
    chosen = rng.choice(len(areas), SAMPLES, p=areas / areas.sum())
    blend = rng.dirichlet(np.ones(3), SAMPLES)[..., None]
    colours = asset.colours((blend * asset.uv[asset.uv_faces[chosen]]).sum(axis=1))
    opaque = colours[:, 3] > 127
    return (blend * asset.vertices[asset.faces[chosen]]).sum(axis=1)[opaque], colours[opaque]


def _down_to_scalp(points: mesh.Vertices) -> mesh.Vertices:
    """Points that fill the space between these and the head, and reach a little into it."""
    mannequin = Mannequin.load()
    head = mannequin.faces[(mannequin.parts[mannequin.faces] == Part.HEAD).all(axis=1)]
    distance, face, blend = mesh.closest_points(points, mannequin.template, head)
    normals = mesh.face_normals(mannequin.template, head)[face]
    roots = (blend[..., None] * mannequin.template[head[face]]).sum(axis=1) - 2 * VOXEL * normals
    # A fringe or a brim must not bury the face.
    over_face = (normals[:, 2] > 0.5) & (distance > DEEPEST_HAIR / 3)
    near = (distance < DEEPEST_HAIR) & ~over_face
    steps = np.linspace(0, 1, round(DEEPEST_HAIR / VOXEL))[:, None, None]
    return (points[near] + steps * (roots - points)[near]).reshape(-1, 3)


def _wrap(points: mesh.Vertices) -> tuple[mesh.Vertices, mesh.Faces]:
    """The largest closed surface about the points."""
    origin = points.min(axis=0) - 6 * VOXEL
    cells = np.rint((points - origin) / VOXEL).astype(int)
    filled = np.zeros(cells.max(axis=0) + 7, bool)
    filled[*cells.T] = True
    filled = ndimage.binary_fill_holes(ndimage.binary_closing(filled, np.ones((3, 3, 3)), 2))
    density = ndimage.gaussian_filter(filled.astype(np.float32), 0.8)
    vertices, faces = marching_cubes(density, 0.3, gradient_direction="ascent")[:2]
    kept, faces = mesh.compact(faces[mesh.components(faces, len(vertices))[faces[:, 0]] == 0])
    vertices = mesh.smooth(vertices[kept], faces, 2)
    vertices, faces = fast_simplification.simplify(vertices, faces, target_count=FACES, agg=5)
    return (origin + VOXEL * vertices).astype(np.float32), faces.astype(np.int32)
