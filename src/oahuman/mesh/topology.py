"""How a mesh's vertices are connected."""

import numpy as np
from jaxtyping import Bool, Float, Int
from numba import njit
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from oahuman.mesh.raster import checked
from oahuman.mesh.shapes import Faces
from oahuman.mesh.threads import in_bands

Edges = Int[np.ndarray, "edges 2"]


def half_edges(faces: Faces) -> Edges:
    """Each face's three directed edges, in order."""
    return faces.take([0, 1, 1, 2, 2, 0], axis=1).reshape(-1, 2)


def edges(faces: Faces) -> Edges:
    """Each edge once, its lower vertex first, sorted."""
    links = adjacency(faces, int(faces.max(initial=0)) + 1).tocoo()
    rising = links.row < links.col
    return np.column_stack([links.row[rising], links.col[rising]]).astype(np.int32, copy=False)


def adjacency(faces: Faces, count: int) -> sparse.csr_matrix:
    """The symmetric matrix with a 1 for every two vertices that share an edge."""
    columns, starts = _neighbours(checked(faces, count), count)
    return sparse.csr_matrix((np.ones(len(columns), np.float32), columns, starts), (count, count))


def smooth(
    values: Float[np.ndarray, "vertices *channels"], faces: Faces, steps: int
) -> Float[np.ndarray, "vertices *channels"]:
    """Moves each value halfway to its neighbours' mean, `steps` times. Positions shrink."""
    columns, starts = _neighbours(checked(faces, len(values)), len(values))
    channels = np.array(values.reshape(len(values), -1).T, np.float32, order="C")
    in_bands(
        _smooth, len(channels), columns.view(np.uint32), starts.view(np.uint32), channels, steps
    )
    return np.ascontiguousarray(channels.T, np.result_type(values, np.float32)).reshape(
        values.shape
    )


def components(faces: Faces, count: int) -> Int[np.ndarray, "vertices"]:
    """Each vertex's connected piece, numbered from the one with the most vertices down."""
    labels = linked(faces.take([0, 1, 1, 2], axis=1).reshape(-1, 2), count)
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable")).astype(np.int32)[labels]


def linked(pairs: Edges, count: int) -> Int[np.ndarray, "count"]:
    """Labels that are equal for items that a chain of pairs joins, in order of first appearance."""
    graph = sparse.coo_matrix((np.ones(len(pairs), bool), tuple(pairs.T)), (count, count))
    return connected_components(graph, directed=False)[1]


def compact(faces: Faces) -> tuple[Int[np.ndarray, "kept"], Faces]:
    """The vertices that the faces use, and the faces numbered by those alone."""
    used = np.bincount(faces.ravel()) > 0
    return np.flatnonzero(used).astype(np.int32), (np.cumsum(used, dtype=np.int32) - 1)[faces]


def touched(marked: Bool[np.ndarray, "vertices"], faces: Faces) -> Bool[np.ndarray, "faces"]:
    """The faces with a marked corner."""
    corners = marked.take(faces)
    return corners[:, 0] | corners[:, 1] | corners[:, 2]


def is_closed(faces: Faces) -> bool:
    """Whether every edge has exactly two faces, which run along it in opposite directions."""
    start, end = half_edges(faces).T
    forward, backward = np.sort(_keys(start, end)), np.sort(_keys(end, start))
    simple = len(faces) > 0 and (start != end).all() and np.diff(forward).all()
    return bool(simple and np.array_equal(forward, backward))


def boundary_edges(faces: Faces) -> Edges:
    """The directed edges that no opposite edge cancels, as often as they are left over."""
    start, end = half_edges(faces).T
    marked = np.sort((2 * _undirected_keys(faces) + (start < end))[start != end])
    firsts = np.flatnonzero(np.diff(marked >> 1, prepend=-1))
    surplus = np.add.reduceat(2 * (marked & 1) - 1, firsts)
    pairs = _from_keys(np.repeat(marked[firsts] >> 1, np.abs(surplus)))
    return np.where(np.repeat(surplus, np.abs(surplus))[:, None] > 0, pairs, pairs[:, ::-1])


def boundary_loops(faces: Faces) -> list[Int[np.ndarray, "_"]]:
    """The vertices round each hole, in the direction of the faces' edges, none twice in a loop."""
    following: dict[int, list[int]] = {}
    for start, end in boundary_edges(faces).tolist():
        following.setdefault(start, []).append(end)
    # As many boundary edges enter a vertex as leave it, so a walk can only end where it began.
    loops = []
    for origin in following:
        path, places = [origin], {origin: 0}
        while following[path[-1]]:
            vertex = following[path[-1]].pop()
            if vertex in places:
                loop = path[places[vertex] :]
                loops.append(np.array(loop, np.int32))
                for _ in loop[1:]:
                    del places[path.pop()]
            else:
                places[vertex] = len(path)
                path.append(vertex)
    return loops


def subdivide(faces: Faces, count: int) -> tuple[sparse.csr_matrix, Faces]:
    """Splits each face i into faces 4i to 4i + 3 at its edges' midpoints.

    The matrix takes values at the old vertices to the new ones, of which the old come first.
    """
    keys, edge = np.unique(_undirected_keys(faces), return_inverse=True)
    halves = np.full(2 * len(keys), 0.5, np.float32)
    midpoints = sparse.csr_matrix(
        (halves, _from_keys(keys).ravel(), 2 * np.arange(len(keys) + 1)), (len(keys), count)
    )
    matrix = sparse.vstack([sparse.identity(count, np.float32, "csr"), midpoints], "csr")
    corners = np.column_stack([faces, count + edge.reshape(-1, 3)]).astype(np.int32)
    return matrix, corners[:, [0, 3, 5, 1, 4, 3, 2, 5, 4, 3, 4, 5]].reshape(-1, 3)


@njit(cache=True, nogil=True)
def _neighbours(faces: Faces, count: int) -> tuple[Int[np.ndarray, "_"], Int[np.ndarray, "_"]]:
    """Each vertex's neighbours in rising order, one list after another, and where each starts."""
    starts, sizes = np.zeros(count + 1, np.int32), np.zeros(count, np.int32)
    for face in range(len(faces)):
        for corner in range(3):
            starts[faces[face, corner] + 1] += 2
    for vertex in range(count):
        starts[vertex + 1] += starts[vertex]
    lists = np.empty(starts[count], np.int32)
    for face in range(len(faces)):
        for corner in range(3):
            vertex = faces[face, corner]
            end = starts[vertex] + sizes[vertex]
            lists[end], lists[end + 1] = faces[face, corner - 1], faces[face, corner - 2]
            sizes[vertex] += 2
    # The neighbours' neighbours are the vertices again, and are met in rising order.
    ordered, latest = np.empty(starts[count], np.int32), np.empty(count, np.int32)
    for vertex in range(count):
        sizes[vertex], latest[vertex] = 0, -1
    for vertex in range(count):
        for slot in range(starts[vertex], starts[vertex + 1]):
            other = lists[slot]
            ordered[starts[other] + sizes[other]] = vertex
            sizes[other] += (latest[other] != vertex) & (other != vertex)
            latest[other] = vertex
    total = 0
    for vertex in range(count):
        first, starts[vertex] = starts[vertex], total
        for slot in range(first, first + sizes[vertex]):
            lists[total] = ordered[slot]
            total += 1
    starts[count] = total
    return lists[:total], starts


@njit(cache=True, nogil=True, fastmath=True)
def _smooth(
    start: int, stop: int, columns: np.ndarray, starts: np.ndarray, channels: np.ndarray, steps: int
) -> None:
    for values in channels[start:stop]:
        for _ in range(steps if values.any() else 0):  # most labels are not worn
            before = values.copy()
            for vertex in range(len(values)):
                first, last, total = starts[vertex], starts[vertex + 1], np.float32(0)
                for slot in range(first, last):
                    total += before[columns[slot]]
                if last > first:
                    values[vertex] = (before[vertex] + total / np.float32(last - first)) / 2


def _keys(
    start: Int[np.ndarray, "edges"], end: Int[np.ndarray, "edges"]
) -> Int[np.ndarray, "edges"]:
    """One integer an edge: those sort many times faster than rows do."""
    return start.astype(np.int64) << 31 | end


def _undirected_keys(faces: Faces) -> Int[np.ndarray, "edges"]:
    start, end = half_edges(faces).T
    return _keys(np.minimum(start, end), np.maximum(start, end))


def _from_keys(keys: Int[np.ndarray, "edges"]) -> Edges:
    return np.column_stack([keys >> 31, keys & (1 << 31) - 1]).astype(np.int32)
