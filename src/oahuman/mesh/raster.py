"""The rasteriser: meshes to pixels, and pixels back to points."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped
from numba import njit

from oahuman.mesh import scanline
from oahuman.mesh.shapes import Faces
from oahuman.mesh.threads import frozen, in_bands

PIXELS_PER_THREAD = 1 << 16  # fewer are done before another thread has woken


@dataclass(frozen=True)
class Fragments:
    """The point of a mesh that each pixel's centre sees."""

    face: Int[np.ndarray, "h w"]  # -1 where empty
    barycentric: Float[np.ndarray, "h w 3"]  # perspective-correct; 0 where empty
    depth: Float[np.ndarray, "h w"]  # inf where empty

    @property
    def mask(self) -> Bool[np.ndarray, "h w"]:
        return self.face >= 0

    def interpolate(
        self, values: Shaped[np.ndarray, "vertices *channels"], faces: Faces
    ) -> Float[np.ndarray, "h w *channels"]:
        """Blends values at the faces' corners across the pixels; 0 where empty."""
        faces = checked(faces, len(values))
        if self.face.max(initial=-1) >= len(faces):
            raise IndexError("these fragments are of a mesh with more faces")
        channels = int(np.prod(values.shape[1:]))
        blended = np.zeros((self.face.size, channels), np.float32)
        in_bands(
            _blend,
            self.face.size,
            frozen(self.face.ravel(), np.int32),
            frozen(self.barycentric.reshape(-1, 3), np.float32),
            frozen(values.reshape(-1, channels), np.float32),
            faces,
            blended,
            grain=PIXELS_PER_THREAD,
        )
        return blended.reshape(*self.face.shape, *values.shape[1:])


def rasterize(
    screen: Float[np.ndarray, "vertices 3"],
    faces: Faces,
    width: int,
    height: int,
    farthest: bool = False,
) -> Fragments:
    """The nearest (or farthest) face at each pixel, whichever way it faces.

    `screen` is `Camera.project` of the vertices. A face with a corner at or behind the camera
    is dropped.
    """
    screen = frozen(screen, np.float32)
    fragments = Fragments(
        np.empty((height, width), np.int32),
        np.zeros((height, width, 3), np.float32),
        np.empty((height, width), np.float32),
    )
    in_bands(
        scanline.draw,
        height,
        scanline.snap(screen, 0.0),
        screen,
        checked(faces, len(screen)),
        farthest,
        fragments.face,
        fragments.barycentric,
        fragments.depth,
        grain=1 + PIXELS_PER_THREAD // (width + 1),
    )
    return fragments


def rasterize_uv(
    uv: Float[np.ndarray, "corners 2"], uv_faces: Faces, size: int, rows: slice = slice(None)
) -> Fragments:
    """The face under each texel of a square texture, or of these rows of it."""
    top, bottom, _ = rows.indices(size)
    screen = np.column_stack([uv * size - [0, top], np.ones(len(uv))])
    return rasterize(screen, uv_faces, size, bottom - top)


def sample(
    picture: Shaped[np.ndarray, "h w *channels"], xy: Float[np.ndarray, "*points 2"]
) -> Float[np.ndarray, "..."]:
    """Bilinear values at pixel positions, in the picture's own range; its border extends."""
    pixels = picture.reshape(*picture.shape[:2], -1)
    points = frozen(xy.reshape(-1, 2), np.float32)
    values = np.empty((len(points), pixels.shape[2]), np.float32)
    pixels = frozen(pixels, np.uint8 if picture.dtype in (np.uint8, bool) else np.float32)
    in_bands(_bilinear, len(points), pixels, points, values, grain=PIXELS_PER_THREAD)
    return values.reshape(xy.shape[:-1] + picture.shape[2:])


def checked(faces: Faces, count: int) -> Faces:
    """Faces fit for a kernel, which would read out of bounds without complaint."""
    if faces.size and not 0 <= faces.min() <= faces.max() < count:
        raise IndexError(f"a face refers to a vertex that is not among the {count} given")
    return frozen(faces.reshape(-1, 3), np.int32)


@njit(cache=True, nogil=True)
def _blend(
    start: int,
    stop: int,
    face: Int[np.ndarray, "pixels"],
    barycentric: Float[np.ndarray, "pixels 3"],
    values: Float[np.ndarray, "vertices channels"],
    faces: Faces,
    blended: Float[np.ndarray, "pixels channels"],
) -> None:
    for pixel in range(start, stop):
        index = face[pixel]
        if index < 0:
            continue
        a, b, c = faces[index, 0], faces[index, 1], faces[index, 2]
        u, v, w = barycentric[pixel, 0], barycentric[pixel, 1], barycentric[pixel, 2]
        for channel in range(values.shape[1]):
            blended[pixel, channel] = (
                u * values[a, channel] + v * values[b, channel] + w * values[c, channel]
            )


@njit(cache=True, nogil=True)
def _neighbours(position: float, size: int) -> tuple[int, int, float]:
    """The pixels on both sides of a position, and the second one's weight."""
    centred = min(position - 0.5, size - 1.0) if position > 0.5 else 0.0  # NaN goes to 0 too
    first = int(centred)
    return first, min(first + 1, size - 1), centred - first


@njit(cache=True, nogil=True)
def _bilinear(
    start: int,
    stop: int,
    picture: Shaped[np.ndarray, "h w channels"],
    points: Float[np.ndarray, "points 2"],
    values: Float[np.ndarray, "points channels"],
) -> None:
    height, width, channels = picture.shape
    for point in range(start, stop):
        left, right, u = _neighbours(points[point, 0], width)
        top, bottom, v = _neighbours(points[point, 1], height)
        for channel in range(channels):
            upper = (1 - u) * picture[top, left, channel] + u * picture[top, right, channel]
            lower = (1 - u) * picture[bottom, left, channel] + u * picture[bottom, right, channel]
            values[point, channel] = (1 - v) * upper + v * lower
