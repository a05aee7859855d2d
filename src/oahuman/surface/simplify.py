"""Quadric edge collapse (Garland and Heckbert) that keeps a closed manifold closed and manifold.

The libraries for this neither weigh vertices nor keep the topology, and we need both.
"""

import numpy as np
from jaxtyping import Float
from numba import int64, njit
from scipy import sparse

from oahuman import mesh
from oahuman.errors import ReconstructionError
from oahuman.surface.draft import Draft, twins

# Flat cloth still needs evenly sized triangles, or it could not bend.
_EVENNESS = 4e-4


def simplify(draft: Draft, importance: Float[np.ndarray, " v"], target: int) -> Draft:
    """Collapses the cheapest edges until `target` faces are left; `importance` scales the cost."""
    points, corners = draft.points.astype(np.float64), draft.faces.ravel().copy()
    twin, importance = twins(draft.faces), importance.astype(np.float64)
    quadrics = _quadrics(draft) * importance[:, None]
    count, share = len(draft.faces), 0.3
    while count > target + 1:
        edges = np.flatnonzero(twin > np.arange(len(twin)))
        costs, places = _price(edges, corners, points, quadrics, importance)
        cheapest = np.argsort(costs)[: int(share * len(edges))]
        wanted = (count - target) // 2
        done = _collapse(
            cheapest, edges, places, wanted, corners, twin, points, quadrics, importance
        )
        count -= 2 * done
        if done == 0 and share >= 1:
            raise ReconstructionError(f"The surface is too tangled to reduce to {target} faces.")
        if done < len(cheapest) // 20:
            share = min(1.0, 1.5 * share)
    return Draft(points.astype(np.float32), corners.reshape(-1, 3)).keeping(twin[::3] >= 0)


def _quadrics(draft: Draft) -> Float[np.ndarray, "v 10"]:
    """The upper triangle of each vertex's sum of squared distances to its faces' planes."""
    posed, faces = draft.posed, draft.faces
    normals = mesh.face_normals(posed, faces).astype(np.float64)
    planes = np.column_stack([normals, -np.einsum("fc,fc->f", normals, posed[faces[:, 0]])])
    rows, columns = np.triu_indices(4)
    areas = mesh.face_areas(posed, faces).repeat(3)
    around = sparse.csc_matrix((areas, faces.ravel(), 3 * np.arange(len(faces) + 1)))
    return around @ (planes[:, rows] * planes[:, columns])


@njit(cache=True, nogil=True)
def _following(half_edge: int) -> int:
    return half_edge - 2 if half_edge % 3 == 2 else half_edge + 1


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _price(
    edges: np.ndarray,
    corners: np.ndarray,
    points: np.ndarray,
    quadrics: np.ndarray,
    importance: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """What each edge's collapse costs, and where it leaves the vertex."""
    costs, places, q = np.empty(len(edges)), np.empty((len(edges), 3)), np.empty(10)
    for index in range(len(edges)):
        a, b = corners[edges[index]], corners[_following(edges[index])]
        for term in range(10):
            q[term] = quadrics[a, term] + quadrics[b, term]
        length = 0.0
        for axis in range(3):
            length += (points[a, axis] - points[b, axis]) ** 2
        # A weak spring to the midpoint decides where the planes do not.
        spring = 0.01 * (q[0] + q[4] + q[7]) + 1e-14
        xx, xy, xz, yy, yz, zz = q[0] + spring, q[1], q[2], q[4] + spring, q[5], q[7] + spring
        u = spring * (points[a, 0] + points[b, 0]) / 2 - q[3]
        v = spring * (points[a, 1] + points[b, 1]) / 2 - q[6]
        w = spring * (points[a, 2] + points[b, 2]) / 2 - q[8]
        i, j, k = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
        inverse, m = 1 / (xx * i + xy * j + xz * k), xy * xz - xx * yz
        x = (i * u + j * v + k * w) * inverse
        y = (j * u + (xx * zz - xz * xz) * v + m * w) * inverse
        z = (k * u + m * v + (xx * yy - xy * xy) * w) * inverse
        places[index, 0], places[index, 1], places[index, 2] = x, y, z
        costs[index] = (
            x * (q[0] * x + 2 * (q[1] * y + q[2] * z + q[3]))
            + y * (q[4] * y + 2 * (q[5] * z + q[6]))
            + z * (q[7] * z + 2 * q[8])
            + q[9]
            + _EVENNESS * importance[a] * length * length
        )
    return costs, places


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _turn(points: np.ndarray, a: int, b: int, c: int, place: np.ndarray) -> float:
    """The cosine by which face (a, b, c) turns when a moves to `place`; 0 for a new sliver."""
    dot, before, after, sides = 0.0, 1e-30, 1e-30, 1e-30
    for axis in range(3):
        i, j = (axis + 1) % 3, (axis + 2) % 3
        di, dj = points[c, i] - points[b, i], points[c, j] - points[b, j]
        old = di * (points[a, j] - points[b, j]) - dj * (points[a, i] - points[b, i])
        new = di * (place[j] - points[b, j]) - dj * (place[i] - points[b, i])
        dot, before, after = dot + old * new, before + old * old, after + new * new
        sides += di * di + (place[i] - points[b, i]) ** 2 + (place[i] - points[c, i]) ** 2
    if after < 0.002 * sides * sides and after < before:
        return 0.0
    return dot / np.sqrt(before * after)


@njit(cache=True, nogil=True, error_model="numpy")
def _collapse(
    order: np.ndarray,
    edges: np.ndarray,
    places: np.ndarray,
    wanted: int,
    corners: np.ndarray,
    twin: np.ndarray,
    points: np.ndarray,
    quadrics: np.ndarray,
    importance: np.ndarray,
) -> int:
    """Collapses edges in place, each vertex's once at most; a dead half edge's twin is -1."""
    moved, seen_by, done = np.zeros(len(points), np.int64), np.zeros(len(points), np.int64), 0
    for index in order:
        edge = edges[index]
        back = int64(twin[edge])
        if back < 0 or moved[corners[edge]] or moved[corners[back]]:
            continue
        a, b, place = corners[edge], corners[back], places[index]
        # The ends may share only the two neighbours across the edge, or the surface would pinch.
        shared, valence, sound = 0, 0, True
        for side in range(2):
            first = back if side else edge
            spoke = _following(int64(twin[first]))
            while spoke != first and sound:
                near, far = corners[_following(spoke)], corners[_following(_following(spoke))]
                shared += seen_by[near] == index + 1
                seen_by[near] = index + 1
                valence += 1
                if far != a and far != b:
                    sound = _turn(points, corners[spoke], near, far, place) > 0.3
                spoke = _following(int64(twin[spoke]))
        if not sound or shared != 2 or valence < 5 or valence > 14:
            continue

        spoke = _following(edge)
        while spoke != back:
            corners[spoke] = a
            spoke = _following(int64(twin[spoke]))
        for side in range(2):
            dead = back if side else edge
            left, right = twin[_following(dead)], twin[_following(_following(dead))]
            twin[left], twin[right] = right, left
            for corner in range(3):
                twin[dead // 3 * 3 + corner] = -1

        along, length = 0.0, 1e-30
        for axis in range(3):
            along += (place[axis] - points[a, axis]) * (points[b, axis] - points[a, axis])
            length += (points[b, axis] - points[a, axis]) ** 2
        along = min(max(along / length, 0.0), 1.0)
        for axis in range(3):
            points[a, axis] = place[axis]
            points[a, 3 + axis] += along * (points[b, 3 + axis] - points[a, 3 + axis])
        for term in range(10):
            quadrics[a, term] += quadrics[b, term]
        importance[a] = (importance[a] + importance[b]) / 2
        moved[a] = 1
        done += 1
        if done == wanted:
            break
    return done
