"""Brings the rendered views and the photo into agreement, vertex by vertex."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from jaxtyping import Float, UInt8
from scipy import ndimage, sparse

from oahuman.easing import linear_ramp
from oahuman.mesh import adjacency, face_areas, sample, smooth, unit
from oahuman.records import Label
from oahuman.texture.bake import Projection
from oahuman.texture.evidence import OTHER_PART, Mesh
from oahuman.texture.sheet import View, origins, tile

Weights = Float[np.ndarray, " v"]
Colours = Float[np.ndarray, "v 3"]

BROAD = 0.045
"""Metres. Shading on this scale and above is evened out; finer shading is kept as detail."""
GAINS = (0.72, 1.55)
LARGEST_STEP = 40.0
"""Levels. A larger difference between the photo and the views is a print, not a seam."""

_CLOSE_UP = 12.0


class RegionBlur:
    """Broad local means over the canonical body, which stay within each region."""

    def __init__(self, mesh: Mesh, labels: UInt8[np.ndarray, " v"]) -> None:
        place = (mesh.canonical - mesh.canonical.min(axis=0)) / BROAD
        cell = place.astype(np.intp)
        self.shape = (len(Label), *(cell.max(axis=0) + 2))
        steps = np.array(list(product((0, 1), repeat=3)))
        cells = np.ravel_multi_index(
            (labels[:, None], *(cell.T[..., None] + steps.T[:, None])), self.shape
        )
        x, y, z = (1 - np.abs((place - cell).T[..., None] - steps.T[:, None])).astype(np.float32)
        rows = np.arange(0, cells.size + 1, len(steps))
        size = len(cells), np.prod(self.shape)
        self.trilinear = sparse.csr_matrix(((x * y * z).ravel(), cells.ravel(), rows), size)
        areas = face_areas(mesh.vertices, mesh.faces).repeat(3) / (3 * BROAD**2)
        self.area = np.bincount(mesh.faces.ravel(), areas, len(labels)).astype(np.float32)
        self.labels = labels

    def local(self, values: Colours, weights: Weights, fading: float = 1e-5) -> Colours:
        """Falls to 0 where the weights nearby are small beside `fading`."""
        weights = (weights * self.area)[:, None]
        grid = self.trilinear.T @ np.hstack([values * weights, weights], dtype=np.float32)
        grid = grid.reshape(*self.shape, -1)
        for axis in (1, 2, 3):
            grid = ndimage.correlate1d(grid, [0.25, 0.5, 0.25], axis, mode="constant")
        sums = self.trilinear @ grid.reshape(-1, grid.shape[-1])
        return sums[:, :-1] / (sums[:, -1:] + fading)

    def regional(self, values: Colours, weights: Weights) -> Colours:
        """The mean over each vertex's whole region; 0 for a region without weight."""
        members = (self.labels == np.arange(len(Label))[:, None]) * (weights * self.area)
        return (members @ values / (members.sum(axis=1, keepdims=True) + 1e-3))[self.labels]


def project_views(
    mesh: Mesh, views: Sequence[View], sheet: UInt8[np.ndarray, "h w 3"]
) -> Projection:
    """Each vertex listens to the views that see it most squarely and most closely."""
    normals = unit(smooth(mesh.normals, mesh.faces, 3))
    lateral, neighbours = mesh.canonical[:, 0], adjacency(mesh.faces, len(normals))
    layers = np.empty((len(normals), len(views), 3), np.float32)
    for index, (view, origin) in enumerate(zip(views, origins(len(views)), strict=True)):
        camera = view.camera
        seen = camera.project(mesh.vertices)
        pixel, size = seen[:, :2], np.array([camera.width, camera.height])
        nearest = ndimage.minimum_filter(np.minimum(view.fragments.depth, 1e4), 2)
        facing = camera.to_view(normals)[:, 2].clip(0.15, 1)
        weight = facing**5 * (1 - linear_ramp(seen[:, 2] - sample(nearest, pixel), 0.015, 0.035))
        # Depth cannot tell a shirt from the hand on it, and a triangle may reach under that hand.
        shown = view.fragments.interpolate(lateral, mesh.faces)
        drawn = sample(view.fragments.mask, pixel)
        covered = np.abs(sample(shown, pixel) - drawn * lateral) > OTHER_PART / 2
        weight *= ~covered & (neighbours @ covered == 0)
        inside = np.minimum(*np.minimum(pixel, size - pixel).T)
        if index >= len(views) - 2:
            weight *= _CLOSE_UP * linear_ramp(inside, 6, 24) ** 2
        layers[:, index, :2], layers[:, index, 2] = origin + pixel.clip(0.5, size - 0.5), weight
    weights = layers[..., 2]
    weights *= weights > 0.03 * weights.max(axis=1, keepdims=True)
    weights /= weights.sum(axis=1, keepdims=True) + 1e-4
    cover = tile([view.fragments.mask for view in views])[..., None]
    return Projection.of(np.dstack([sheet * cover, cover * np.uint8(255)]), layers)


def vertex_colours(views: Projection) -> tuple[Colours, Weights]:
    """What the views make of each vertex, and how much of a say they have there."""
    texels = vertex_values(views, views.picture)
    return 255 * texels[:, :3] / (texels[:, 3:] + 1e-6), texels[:, 3] / 255


def vertex_values(
    views: Projection, picture: UInt8[np.ndarray, "h w channels"]
) -> Float[np.ndarray, "v channels"]:
    """The weighted sum over the views of a picture of the sheet's size."""
    vertex, layer = np.nonzero(views.layers[..., 2])
    used = views.layers[vertex, layer]
    texels = sample(picture, used[:, :2]) * used[:, 2:]
    return np.column_stack([np.bincount(vertex, it, len(views.layers)) for it in texels.T])


def seam_offset(photo: Colours, made: Colours, trust: Weights, blur: RegionBlur) -> Colours:
    """What the completed colours need to meet the photo; it dies away from what is seen."""
    # The rim counts most: it is there that the two have to agree.
    rim = trust * (1.15 - trust)
    return blur.local((photo - made).clip(-LARGEST_STEP, LARGEST_STEP), rim, fading=0.004)
