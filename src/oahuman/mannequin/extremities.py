"""First guesses at the pose of a body mesh, from distances along its surface.

The way from any point to the hands, the feet and the head is as long in one pose as in another, so
those five lengths say which ring of which limb the point lies on.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np
from jaxtyping import Float
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from oahuman import mesh
from oahuman.mannequin import solver
from oahuman.mannequin.model import Body, Mannequin
from oahuman.mannequin.skeleton import SHAPES
from oahuman.mannequin.solver import Probes, Term
from oahuman.mannequin.surface_fit import priors, spread_vertices
from oahuman.mesh import Faces, Vertices

_SAMPLES = 3000
_RING = 24  # samples that stand for one ring


@dataclass(frozen=True)
class _Reaches:
    """Points spread evenly over a mesh, and their distances from four limbs' ends and the head."""

    corners: Faces
    blend: Float[np.ndarray, "n 3"]
    lengths: Float[np.ndarray, "n 5"]

    @classmethod
    def over(cls, vertices: Vertices, faces: Faces) -> "_Reaches":
        graph = mesh.adjacency(faces, len(vertices))
        # Steps of two edges cut the corners that make paths longer on one mesh than on another.
        graph = (graph @ graph).tocoo()
        graph.data = np.linalg.norm(vertices[graph.row] - vertices[graph.col], axis=1) + 1e-9
        graph = graph.tocsr()
        ends = [dijkstra(graph, indices=dijkstra(graph, indices=0).argmax())]
        while len(ends) < 4:
            ends.append(dijkstra(graph, indices=np.min(ends, axis=0).argmax()))
        # The hips are as far from the nearest end as the head is, but not from all of them.
        ends.append(
            dijkstra(graph, indices=(np.min(ends, axis=0) + np.mean(ends, axis=0)).argmax())
        )
        rng, areas = np.random.default_rng(0), mesh.face_areas(vertices, faces).astype(np.float64)
        corners = faces[rng.choice(len(faces), _SAMPLES, p=areas / areas.sum())]
        blend = rng.dirichlet(np.ones(3), _SAMPLES)
        lengths = np.einsum("nk,enk->ne", blend, np.array(ends)[:, corners])
        return cls(corners, blend, (lengths - lengths.mean(axis=0)) / lengths.std())

    def points(self, vertices: Vertices) -> Float[np.ndarray, "n 3"]:
        return np.einsum("nk,nkc->nc", self.blend, vertices[self.corners])


@cache
def _rings() -> tuple[Probes, Float[np.ndarray, "rings 5"], np.ndarray]:
    """The centres of some rings of the mannequin, their five lengths, and which are the trunk's."""
    mannequin, chosen = Mannequin.load(), spread_vertices(300)
    reaches = _Reaches.over(mannequin.template, mannequin.faces)
    nearest = KDTree(reaches.points(mannequin.template)).query(mannequin.template[chosen])[1]
    lengths = reaches.lengths[nearest]
    rings = KDTree(reaches.lengths).query(lengths, k=_RING)[1]
    probes = Probes.blending(
        reaches.corners[rings].reshape(len(rings), -1),
        reaches.blend[rings].reshape(len(rings), -1) / _RING,
    )
    # The trunk's rings lie on a line, so it takes the limbs' roots to say which way it faces.
    x, y, _ = np.abs(mannequin.canonical[chosen]).T
    return probes, lengths, (x < 0.3) & (y > 0.72) & (y < 1.5)


def guesses(vertices: Vertices, faces: Faces) -> Iterator[Body]:
    """Four bodies: lengths do not tell left from right, of the hands or of the feet."""
    largest = mesh.components(faces, len(vertices))[faces[:, 0]] == 0
    kept, faces = mesh.compact(faces[largest])
    reaches = _Reaches.over(vertices[kept], faces)
    points, tree = reaches.points(vertices[kept]), KDTree(reaches.lengths)
    probes, lengths, trunk = _rings()
    orders = [lengths[:, [*order, 4]] for order in permutations(range(4))]
    orders.sort(key=lambda ordered: tree.query(ordered)[0].mean())
    for ordered in orders[:4]:
        goals = points[tree.query(ordered, k=_RING)[1]].mean(axis=1)
        yield fit_points(_facing(probes, goals, trunk), probes, goals, steps=12, strength=4.0)


def _facing(probes: Probes, goals: Float[np.ndarray, "n 3"], trunk: np.ndarray) -> Body:
    """The bind pose, turned and moved so that the probes of its trunk meet their goals."""
    body = Mannequin.load().bind_pose(np.zeros(SHAPES))
    start, end = probes.linearise(body)[0][trunk], goals[trunk]
    turn = best_turn(start, end)
    return body.moved(turn, end.mean(axis=0) - turn @ start.mean(axis=0))


def best_turn(start: Vertices, end: Vertices) -> Float[np.ndarray, "3 3"]:
    return Rotation.align_vectors(end - end.mean(axis=0), start - start.mean(axis=0))[0].as_matrix()


def fit_points(
    body: Body, probes: Probes, goals: Float[np.ndarray, "n 3"], steps: int, strength: float
) -> Body:
    """Bends a body until its probes meet their goals, against priors of some `strength`."""

    def residuals(body: Body) -> Iterator[Term]:
        points, jacobian = probes.linearise(body)
        yield points - goals, jacobian
        yield from priors(body, strength)

    return solver.solve(body, residuals, steps, damping=0.1)[0]
