"""Scan conversion: which pixel centres a triangle covers.

Corners snap to a fixed-point grid, so edge tests are exact, and a centre on an edge belongs to the
triangle whose top or left edge it is. Neighbours therefore never overlap and never leave a crack.
"""

import numpy as np
from jaxtyping import Float, Int
from numba import int64, njit

from oahuman.mesh.shapes import Faces

SUBPIXEL_BITS = 10
PIXEL = 1 << SUBPIXEL_BITS
REACH = float(1 << 19)  # pixels; beyond it the edge tests would overflow 64 bits
DROPPED = -(1 << 30)

Snapped = Int[np.ndarray, "vertices 2"]
Triple = tuple[int, int, int]
Edges = tuple[Triple, Triple, Triple]  # those that face each corner


@njit(cache=True, nogil=True)
def snap(screen: Float[np.ndarray, "vertices 3"], near: float) -> Snapped:
    """Fixed-point x and y, with pixel centres at multiples of PIXEL; DROPPED where not in view."""
    snapped = np.empty((len(screen), 2), np.int32)
    for vertex in range(len(screen)):
        x, y, z = screen[vertex, 0], screen[vertex, 1], screen[vertex, 2]
        usable = abs(x) < REACH and abs(y) < REACH and near < z < np.inf
        snapped[vertex, 0] = np.floor((x - 0.5) * PIXEL + 0.5) if usable else DROPPED
        snapped[vertex, 1] = np.floor((y - 0.5) * PIXEL + 0.5) if usable else DROPPED
    return snapped


@njit(cache=True, nogil=True)
def _bounds(a: int, b: int, c: int, start: int, stop: int) -> tuple[int, int]:
    """The pixels of range(start, stop) whose centres lie between three coordinates."""
    low, high = min(a, min(b, c)), max(a, max(b, c))
    if low == DROPPED:
        return 0, 0
    return max(start, (low + PIXEL - 1) >> SUBPIXEL_BITS), min(stop, (high >> SUBPIXEL_BITS) + 1)


@njit(cache=True, nogil=True)
def _edge(ax: int, ay: int, bx: int, by: int, sign: int) -> Triple:
    """The edge function, positive inside: its steps per column and row, and its value at 0, 0."""
    return sign * (ay - by) * PIXEL, sign * (bx - ax) * PIXEL, sign * (ax * by - ay * bx)


@njit(cache=True, nogil=True)
def _margin(edge: Triple) -> int:
    """The least value of the edge function that counts as inside: 0 on top and left edges."""
    return 1 - ((edge[0] > 0) | ((edge[0] == 0) & (edge[1] > 0)))


@njit(cache=True, nogil=True)
def _gather(snapped: Snapped, a: int, b: int, c: int, axis: int) -> Triple:
    return int64(snapped[a, axis]), int64(snapped[b, axis]), int64(snapped[c, axis])


@njit(cache=True, nogil=True, forceinline=True)
def _set_up(
    snapped: Snapped, a: int, b: int, c: int, start: int, stop: int, width: int
) -> tuple[int, tuple[int, int, int, int], Edges]:
    """Twice a triangle's signed area; its top, bottom, left and right; and its edges.

    The area is 0 where it lies beside the rows from `start` to `stop`, or between the pixels.
    """
    y = _gather(snapped, a, b, c, 1)
    top, bottom = _bounds(y[0], y[1], y[2], start, stop)
    if top >= bottom:
        return 0, (0, 0, 0, 0), (y, y, y)
    x = _gather(snapped, a, b, c, 0)
    left, right = _bounds(x[0], x[1], x[2], 0, width)
    area = (x[1] - x[0]) * (y[2] - y[0]) - (y[1] - y[0]) * (x[2] - x[0])
    sign = 1 if area > 0 else -1
    edges = (
        _edge(x[1], y[1], x[2], y[2], sign),
        _edge(x[2], y[2], x[0], y[0], sign),
        _edge(x[0], y[0], x[1], y[1], sign),
    )
    return area if left < right else 0, (top, bottom, left, right), edges


@njit(cache=True, nogil=True)
def _weights(edges: Edges, column: int, row: int) -> tuple[bool, Triple]:
    """Whether the triangle covers a pixel, and its corners' weights there times twice its area."""
    e0, e1, e2 = edges
    w0 = e0[0] * column + e0[1] * row + e0[2]
    w1 = e1[0] * column + e1[1] * row + e1[2]
    w2 = e2[0] * column + e2[1] * row + e2[2]
    return (w0 - _margin(e0)) | (w1 - _margin(e1)) | (w2 - _margin(e2)) >= 0, (w0, w1, w2)


@njit(cache=True, nogil=True, error_model="numpy")
def draw(
    start: int,
    stop: int,
    snapped: Snapped,
    screen: Float[np.ndarray, "vertices 3"],
    faces: Faces,
    farthest: bool,
    face: Int[np.ndarray, "h w"],
    barycentric: Float[np.ndarray, "h w 3"],
    depth: Float[np.ndarray, "h w"],
) -> None:
    """Z-buffers the rows from `start` to `stop`. Of equally deep faces, the first wins."""
    width = face.shape[1]
    for row in range(start, stop):
        for column in range(width):
            face[row, column] = -1
            depth[row, column] = np.inf
    for index in range(len(faces)):
        a, b, c = faces[index, 0], faces[index, 1], faces[index, 2]
        area, (top, bottom, left, right), edges = _set_up(snapped, a, b, c, start, stop, width)
        if area == 0:
            continue
        nearness = 1.0 / screen[a, 2], 1.0 / screen[b, 2], 1.0 / screen[c, 2]
        for row in range(top, bottom):
            for column in range(left, right):
                covered, w = _weights(edges, column, row)
                if not covered:
                    continue
                w0, w1, w2 = w[0] * nearness[0], w[1] * nearness[1], w[2] * nearness[2]
                scale = 1.0 / (w0 + w1 + w2)
                z, held = np.float32(abs(area) * scale), depth[row, column]
                if (z > held or held == np.inf) if farthest else z < held:
                    face[row, column] = index
                    depth[row, column] = z
                    barycentric[row, column, 0] = w0 * scale
                    barycentric[row, column, 1] = w1 * scale
                    barycentric[row, column, 2] = w2 * scale


@njit(cache=True, nogil=True, error_model="numpy")
def pierce(
    start: int,
    stop: int,
    snapped: Snapped,
    screen: Float[np.ndarray, "vertices 3"],
    faces: Faces,
    width: int,
    capacity: int,
) -> tuple[int, Int[np.ndarray, "links"], Float[np.ndarray, "links"], Int[np.ndarray, "links"]]:
    """Every crossing of the rows' parallel rays with the mesh, as a list a pixel, by rising z.

    Link i heads the list of the band's pixel i, and 0 ends a list. Returns the number of links
    needed, and each link's successor, z and side (±1). If that number exceeds `capacity`, some
    crossings are missing.
    """
    following = np.empty(capacity, np.int32)
    depth = np.empty(capacity, np.float32)
    side = np.empty(capacity, np.int32)
    links = (stop - start) * width
    for head in range(links):
        following[head] = 0
    for index in range(len(faces)):
        a, b, c = faces[index, 0], faces[index, 1], faces[index, 2]
        area, (top, bottom, left, right), edges = _set_up(snapped, a, b, c, start, stop, width)
        if area == 0:
            continue
        for row in range(top, bottom):
            for column in range(left, right):
                covered, w = _weights(edges, column, row)
                if covered and links < capacity:
                    z = w[0] * screen[a, 2] + w[1] * screen[b, 2] + w[2] * screen[c, 2]
                    depth[links] = z / abs(area)
                    side[links] = 1 if area > 0 else -1
                    before = (row - start) * width + column
                    while following[before] and depth[following[before]] < depth[links]:
                        before = following[before]
                    following[links] = following[before]
                    following[before] = links
                links += covered
    return links, following, depth, side
