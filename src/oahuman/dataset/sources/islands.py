"""One texture for a whole person: packs UV islands, and paints their texels."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped, UInt8
from scipy import ndimage

from oahuman import mesh
from oahuman.mesh import Faces, Vertices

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
    local, extent = (uv - low[island]) * scale[island, None], extent * scale[:, None]
    upright = extent[:, 1] > extent[:, 0]
    local = np.where(upright[island, None], local[:, ::-1], local)
    extent = np.sort(extent, axis=1)[:, ::-1]

    density = 0.95 * size / max(np.sqrt(extent.prod(axis=1).sum()), extent.max())
    while (corners := _stack(np.ceil(extent * density).astype(int) + _GUTTER, size)) is None:
        density *= 0.96
        if density < 1:
            raise ValueError(f"{len(extent)} islands do not fit a texture of {size} texels")
    return ((corners[island] + _GUTTER / 2 + local * density) / size).astype(np.float32)


def _stack(boxes: Int[np.ndarray, "n 2"], size: int) -> Int[np.ndarray, "n 2"] | None:
    """Drops each box, tallest first, to the lowest place on the skyline; None if one sticks out."""
    skyline, corners = np.zeros(size, int), np.empty_like(boxes)
    for box in np.argsort(-boxes[:, 1], kind="stable"):
        width, height = boxes[box]
        if width > size:
            return None
        floors = ndimage.maximum_filter1d(skyline, width, origin=-(width // 2))[: size - width + 1]
        left = floors.argmin()
        if floors[left] + height > size:
            return None
        corners[box] = left, floors[left]
        skyline[left : left + width] = floors[left] + height
    return corners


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
