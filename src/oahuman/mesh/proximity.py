"""Closest points and the first hits of rays, found through a bounding volume hierarchy."""

import numpy as np
from jaxtyping import Float, Int
from numba import njit

from oahuman.mesh.raster import checked
from oahuman.mesh.shapes import Faces, Vertices
from oahuman.mesh.threads import frozen

Corners = Float[np.ndarray, "faces 3 3"]
Boxes = Float[np.ndarray, "nodes 2 3"]
Leaves = Int[np.ndarray, "leaves faces"]
Triple = tuple[float, float, float]

_LEAF_FACES = 4


def closest_points(
    points: Float[np.ndarray, "n 3"], vertices: Vertices, faces: Faces
) -> tuple[Float[np.ndarray, " n"], Int[np.ndarray, " n"], Float[np.ndarray, "n 3"]]:
    """For each point: its distance to the mesh, the closest face, and barycentric weights on it."""
    corners = np.asarray(vertices, np.float64)[checked(faces, len(vertices))]
    return _closest(frozen(points, np.float64), corners, *_hierarchy(corners))


def first_hits(
    origins: Float[np.ndarray, "n 3"],
    directions: Float[np.ndarray, "n 3"],
    vertices: Vertices,
    faces: Faces,
) -> tuple[Float[np.ndarray, " n"], Int[np.ndarray, " n"]]:
    """For each ray: how many lengths of its direction away it meets a face, and which; inf and -1
    if none."""
    corners = np.asarray(vertices, np.float64)[checked(faces, len(vertices))]
    rays = frozen(np.stack([origins, directions], axis=1), np.float64)
    return _cast(rays, corners, *_hierarchy(corners))


def _hierarchy(corners: Corners) -> tuple[Boxes, Leaves]:
    """A complete binary tree's boxes, with node i's children at 2i + 1 and 2i + 2, and its leaves.

    Each node halves its faces across their longest extent. Some faces repeat, to fill the leaves.
    """
    depth = ((len(corners) - 1) // _LEAF_FACES).bit_length()
    count = -(-len(corners) // 2**depth) * 2**depth
    centres, groups = corners.mean(axis=1).T.copy(), np.arange(count)[None] % len(corners)
    for _ in range(depth):
        longest = np.ptp(centres.take(groups, axis=1), axis=2).argmax(axis=0)
        order = centres[longest[:, None], groups].argpartition(groups.shape[1] // 2, axis=1)
        groups = np.take_along_axis(groups, order, axis=1).reshape(2 * len(groups), -1)
    levels, within = [], corners[groups].reshape(len(groups), -1, 3)
    for _ in range(depth + 1):
        levels.append(np.stack([within.min(axis=1), within.max(axis=1)], axis=1))
        within = levels[-1].reshape(-1, min(4, 2 * len(within)), 3)
    return np.concatenate(levels[::-1]), groups


@njit(cache=True, nogil=True)
def _closest(
    points: Float[np.ndarray, "n 3"], corners: Corners, boxes: Boxes, leaves: Leaves
) -> tuple[Float[np.ndarray, " n"], Int[np.ndarray, " n"], Float[np.ndarray, "n 3"]]:
    count, first_leaf, stack = len(points), len(leaves) - 1, np.empty(64, np.int64)
    distances, found, weights = np.empty(count), np.zeros(count, np.int64), np.zeros((count, 3))
    for index in range(count):
        point, best, size = points[index], np.inf, 1
        stack[0] = 0
        while size:
            size -= 1
            node = stack[size]
            if _to_box(point, boxes[node]) >= best:
                continue
            if node < first_leaf:
                near, far = 2 * node + 1, 2 * node + 2
                if _to_box(point, boxes[far]) < _to_box(point, boxes[near]):
                    near, far = far, near
                stack[size], stack[size + 1] = far, near
                size += 2
                continue
            for face in leaves[node - first_leaf]:
                squared, u, v = _to_triangle(point, corners[face])
                if squared < best:
                    best, found[index] = squared, face
                    weights[index, 0], weights[index, 1], weights[index, 2] = 1 - u - v, u, v
        distances[index] = np.sqrt(best)
    return distances, found, weights


@njit(cache=True, nogil=True)
def _to_box(point: Float[np.ndarray, "3"], box: Float[np.ndarray, "2 3"]) -> float:
    """The squared distance; 0 inside."""
    squared = 0.0
    for axis in range(3):
        squared += max(box[0, axis] - point[axis], point[axis] - box[1, axis], 0.0) ** 2
    return squared


@njit(cache=True, nogil=True)
def _to_triangle(point: Float[np.ndarray, "3"], corners: Float[np.ndarray, "3 3"]) -> Triple:
    """The squared distance, and the closest place's weights of the second and third corners.

    That place is on an edge, or else under the point; so a face without area needs no other rule.
    """
    pp = pb = pc = bb = bc = cc = 0.0  # Dot products of the point, b and c, from the first corner.
    for axis in range(3):
        origin = corners[0, axis]
        p, b, c = point[axis] - origin, corners[1, axis] - origin, corners[2, axis] - origin
        pp, pb, pc = pp + p * p, pb + p * b, pc + p * c
        bb, bc, cc = bb + b * b, bc + b * c, cc + c * c
    across, determinant = _share(pc - pb - bc + bb, bb - 2 * bc + cc), bb * cc - bc * bc
    under_u = _share(pb * cc - pc * bc, determinant)
    under = under_u, min(_share(pc * bb - pb * bc, determinant), 1 - under_u)
    best = np.inf, 0.0, 0.0
    for u, v in ((_share(pb, bb), 0.0), (0.0, _share(pc, cc)), (1 - across, across), under):
        squared = pp - 2 * (u * pb + v * pc) + u * u * bb + 2 * u * v * bc + v * v * cc
        if squared < best[0]:
            best = max(squared, 0.0), u, v
    return best


@njit(cache=True, nogil=True)
def _share(part: float, whole: float) -> float:
    return min(max(part / whole, 0.0), 1.0) if whole > 0 else 0.0


@njit(cache=True, nogil=True)
def _cast(
    rays: Float[np.ndarray, "n 2 3"], corners: Corners, boxes: Boxes, leaves: Leaves
) -> tuple[Float[np.ndarray, " n"], Int[np.ndarray, " n"]]:
    first_leaf, stack = len(leaves) - 1, np.empty(64, np.int64)
    distances, found = np.full(len(rays), np.inf), np.full(len(rays), -1)
    for index in range(len(rays)):
        stack[0], size = 0, 1
        while size:
            size -= 1
            node = stack[size]
            if not _crosses_box(rays[index], boxes[node], distances[index]):
                continue
            if node < first_leaf:
                stack[size], stack[size + 1] = 2 * node + 1, 2 * node + 2
                size += 2
                continue
            for face in leaves[node - first_leaf]:
                distance = _along_to_triangle(rays[index], corners[face])
                if distance < distances[index]:
                    distances[index], found[index] = distance, face
    return distances, found


@njit(cache=True, nogil=True)
def _crosses_box(ray: Float[np.ndarray, "2 3"], box: Float[np.ndarray, "2 3"], far: float) -> bool:
    near = 0.0
    for axis in range(3):
        low, high, step = box[0, axis] - ray[0, axis], box[1, axis] - ray[0, axis], ray[1, axis]
        if step:
            low, high = low / step, high / step
            near, far = max(near, min(low, high)), min(far, max(low, high))
        elif not low <= 0 <= high:
            return False
    return near <= far


@njit(cache=True, nogil=True, error_model="numpy")
def _along_to_triangle(ray: Float[np.ndarray, "2 3"], corners: Float[np.ndarray, "3 3"]) -> float:
    """Solves origin + t * direction = a + u * (b - a) + v * (c - a) for t, by Cramer's rule."""
    whole = t = u = v = 0.0
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        bj, bk = corners[1, j] - corners[0, j], corners[1, k] - corners[0, k]
        cj, ck = corners[2, j] - corners[0, j], corners[2, k] - corners[0, k]
        offset, normal = ray[0, i] - corners[0, i], bj * ck - bk * cj
        whole, t = whole - ray[1, i] * normal, t + offset * normal
        u += offset * (ray[1, j] * ck - ray[1, k] * cj)
        v += offset * (bj * ray[1, k] - bk * ray[1, j])
    t, u, v = t / whole, u / whole, v / whole
    return t if t >= 0 and u >= 0 and v >= 0 and u + v <= 1 else np.inf
