"""Where the rays of a field run inside a mesh."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from numba import int64, njit
from numpy.typing import ArrayLike

from oahuman.fof.checks import read_mesh, require_counts
from oahuman.mesh import Faces, Vertices, cap_holes, scanline, weld
from oahuman.mesh.threads import frozen, in_bands

ROWS_PER_THREAD = 64
USUAL_CROSSINGS = 3  # a ray, on average; deeper meshes are scanned a second time


class Spans(NamedTuple):
    """The inside intervals of a band of rows, by pixel and then by rising z."""

    first: Int[np.ndarray, "pixels+1"]  # pixel i has ends[first[i] : first[i + 1]]
    ends: Float[np.ndarray, "spans 2"]


class Solid:
    """A closed mesh under a square grid of rays.

    A point is inside where the surface winds about it, in either sense. Overlapping shells thus
    give their union, and a shell turned inside out within another is a cavity.
    """

    def __init__(self, vertices: Vertices, faces: Faces, size: int, closed: bool) -> None:
        require_counts(size=size)
        if not closed and _has_boundary(frozen(faces, np.int32)):
            vertices, faces = cap_holes(*weld(vertices, faces)[:2])
        self.size = int(size)
        self.faces = frozen(faces, np.int32)
        screen = (vertices + np.array([1, -1, 0])) * [size / 2, -size / 2, 1]
        self.screen = frozen(screen, np.float32)
        self.snapped = scanline.snap(self.screen, -np.inf)

    def spans(self, start: int, stop: int) -> Spans:
        pixels = (stop - start) * self.size
        mesh = start, stop, self.snapped, self.screen, self.faces, self.size
        links, following, depth, side = scanline.pierce(*mesh, pixels * (1 + USUAL_CROSSINGS))
        if links > len(following):
            links, following, depth, side = scanline.pierce(*mesh, links)
        spans = Spans(np.empty(pixels + 1, np.int32), np.empty((links // 2, 2), np.float32))
        _wind(following, depth, side, *spans)
        return spans


def intervals(
    vertices: ArrayLike, faces: ArrayLike, size: int, most: int = 4, *, closed: bool = False
) -> Float[np.ndarray, "size size most 2"]:
    """Each ray's inside intervals (z1, z2) within the cube, by rising z, padded with (-1, -1).

    Where a ray has more than `most`, its narrowest gaps are filled. Otherwise as `encode` with
    `clip`, of which this is the exact and compact form.
    """
    require_counts(most=most)
    solid = Solid(*read_mesh(vertices, faces), size, closed)
    table = np.full((size, size, most, 2), -1, np.float32)

    def fill(start: int, stop: int) -> None:
        _tabulate(*solid.spans(start, stop), table[start:stop].reshape(-1, most, 2))

    in_bands(fill, solid.size, grain=ROWS_PER_THREAD)
    return table


@njit(cache=True, nogil=True)
def _has_boundary(faces: Faces) -> bool:
    """Whether some edge lacks an opposite one, by a checksum: ten times faster than sorting."""
    total = 0
    for face in range(len(faces)):
        for corner in range(3):
            a, b = int64(faces[face, corner]), int64(faces[face, (corner + 1) % 3])
            total += _scramble(a << 32 | b) - _scramble(b << 32 | a)
    return total != 0


@njit(cache=True, nogil=True)
def _scramble(key: int) -> int:
    for _ in range(3):
        key = (key ^ key >> 29) * 0x5851F42D4C957F2D
    return key


@njit(cache=True, nogil=True)
def _wind(
    following: Int[np.ndarray, "links"],
    depth: Float[np.ndarray, "links"],
    side: Int[np.ndarray, "links"],
    first: Int[np.ndarray, "pixels+1"],
    ends: Float[np.ndarray, "spans 2"],
) -> None:
    """Turns `scanline.pierce`'s lists into spans, cut to the cube; those that touch are joined."""
    count = first[0] = 0
    for pixel in range(len(first) - 1):
        link, winding, entry = following[pixel], 0, -1.0
        while link:
            z = min(max(depth[link], -1.0), 1.0)
            if winding == 0:
                entry = z
            winding += side[link]
            if winding == 0 and z > entry:
                if count == first[pixel] or ends[count - 1, 1] < entry:
                    ends[count, 0] = entry
                    count += 1
                ends[count - 1, 1] = z
            link = following[link]
        first[pixel + 1] = count


@njit(cache=True, nogil=True)
def _tabulate(
    first: Int[np.ndarray, "pixels+1"],
    ends: Float[np.ndarray, "spans 2"],
    table: Float[np.ndarray, "pixels most 2"],
) -> None:
    for pixel in range(len(table)):
        start, stop = first[pixel], int64(first[pixel + 1])
        while stop - start > table.shape[1]:
            after, narrowest = stop, np.inf
            for span in range(start + 1, stop):
                if ends[span, 0] - ends[span - 1, 1] < narrowest:
                    after, narrowest = span, ends[span, 0] - ends[span - 1, 1]
            stop -= 1
            for span in range(after - 1, stop):
                ends[span, 1] = ends[span + 1, 1]
                if span >= after:
                    ends[span, 0] = ends[span + 1, 0]
        for span in range(start, stop):
            table[pixel, span - start, 0] = ends[span, 0]
            table[pixel, span - start, 1] = ends[span, 1]
