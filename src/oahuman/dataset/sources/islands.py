"""One texture for a whole person: packs UV islands, and paints their texels."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped, UInt8
from scipy import ndimage

from oahuman import mesh
from oahuman.mesh import Faces, Vertices
from oahuman.surface import packing

Texture = UInt8[np.ndarray, "h w 3"]

_GUTTER = 3  # texels between islands


def pack(
    vertices: Vertices,
    faces: Faces,
    uv: Float[np.ndarray, "v 2"],
    detail: Float[np.ndarray, " f"],
    size: int,
) -> Float[np.ndarray, "v 2"]:
    """Lays the islands side by side, with texels per metre in proportion to their `detail`."""
    island = mesh.components(faces, len(uv))
    numbers = np.arange(island.max() + 1)
    wanted = np.bincount(island[faces[:, 0]], mesh.face_areas(vertices, faces) * detail**2)
    taken = np.bincount(island[faces[:, 0]], mesh.face_areas(np.pad(uv, ((0, 0), (0, 1))), faces))
    low = np.column_stack([ndimage.minimum(axis, island, numbers) for axis in uv.T])
    extent = np.column_stack([ndimage.maximum(axis, island, numbers) for axis in uv.T]) - low
    # An island that was squeezed to a line would otherwise be stretched across the atlas.
    scale = np.sqrt(wanted / np.maximum(taken, 0.02 * extent.max(axis=1) ** 2 + 1e-12))
    local = (uv - low[island]) * scale[island, None] @ np.array([1, 1j])
    # Every edge stands for the outline, since an artist's island may fold over itself.
    edges, areas = mesh.edges(faces), wanted + 1e-12
    used, owners = np.unique(island[edges[:, 0]], return_inverse=True)
    factors, offsets = np.zeros((2, len(numbers)), complex)
    factors[used], offsets[used] = packing.pack(
        local[edges], owners, areas[used], (1, 1), _GUTTER / 2 / size
    )
    placed = local * factors[island] + offsets[island]
    return np.column_stack([placed.real, placed.imag]).astype(np.float32)


@dataclass(frozen=True)
class Texels:
    """The points of a mesh that the texels of its atlas show."""

    fragments: mesh.Fragments
    faces: Faces

    @classmethod
    def of(cls, uv: Float[np.ndarray, "v 2"], faces: Faces, size: int) -> "Texels":
        return cls(mesh.rasterize_uv(uv, faces, size), faces)

    @property
    def face(self) -> Int[np.ndarray, " n"]:
        return self.fragments.face[self.fragments.mask]

    def blend(self, values: Shaped[np.ndarray, "v c"]) -> Float[np.ndarray, "n c"]:
        return self.fragments.interpolate(values, self.faces)[self.fragments.mask]

    def paint(self, colours: Float[np.ndarray, "n 3"]) -> Texture:
        """The texture, with each island's rim spread over the gutters."""
        mask = self.fragments.mask
        texture = np.zeros((*mask.shape, 3), np.uint8)
        texture[mask] = colours.round().clip(0, 255)
        return _spread(texture, mask)


def with_gutters(texture: Texture, uv: Float[np.ndarray, "v 2"], faces: Faces) -> Texture:
    """A texture that can be shrunk without what lies between its islands seeping into them."""
    height, width = texture.shape[:2]
    screen = np.column_stack([uv % 1 * (width, height), np.ones(len(uv))])
    mask = ndimage.minimum_filter(mesh.rasterize(screen, faces, width, height).mask, 5)
    return _spread(texture, mask) if mask.any() else texture


def _spread(texture: Texture, mask: Bool[np.ndarray, "h w"]) -> Texture:
    nearest = ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True)
    return texture[tuple(nearest)]
