"""A coarse grid about the spread body, which knows where each node is in the photo."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import ndimage

from oahuman import fof
from oahuman.camera import Points
from oahuman.easing import ramp
from oahuman.mannequin import Mannequin
from oahuman.surface import places
from oahuman.surface.spread import SpreadBody

Nodes = Float[np.ndarray, "x y z"]

_ROOM = np.array([[0.08, 0.12, 0.3], [0.08, 0.24, 0.22]])  # for hats, backpacks and the like
_SKIRT_ROOM = np.array([0.0, 0.0, 0.15])


@dataclass(frozen=True, eq=False)
class Lattice:
    spacing: float
    spread: Float[np.ndarray, "x y z 3"]
    posed: Float[np.ndarray, "x y z 3"]
    anchors: Int[np.ndarray, "x y z"]
    """The nearest vertex of the body."""
    distance: Nodes
    """From the body; negative inside."""

    @classmethod
    def around(cls, body: SpreadBody, spacing: float) -> "Lattice":
        vertices = body.draft.spread
        room = _ROOM if body.hem is None else _ROOM + _SKIRT_ROOM
        low, high = vertices.min(axis=0) - room[0], vertices.max(axis=0) + room[1]
        shape = np.ceil((high - low) / spacing).astype(int) + 1
        axes = [(low[k] + spacing * np.arange(shape[k])).astype(np.float32) for k in range(3)]
        nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)

        # The distance transform finds a vertex to within a cell, which does for all but near nodes.
        seeds = np.full(shape, -1, np.int32)
        seeds[tuple(np.rint((vertices - low) / spacing).astype(int).T)] = np.arange(len(vertices))
        nearest = ndimage.distance_transform_edt(seeds < 0, None, False, True)
        anchors = seeds[tuple(nearest)]
        offsets = nodes - vertices.take(anchors, axis=0)
        distance = np.sqrt(np.einsum("...c,...c->...", offsets, offsets))
        near = distance < 2 * spacing
        reach, anchors[near] = body.tree.query(nodes[near])
        height = np.sum((nodes[near] - vertices[anchors[near]]) * body.normals[anchors[near]], 1)
        # Within an edge's length of a vertex, its tangent plane stands in for the surface.
        distance[near] = np.sqrt(np.maximum(height**2, reach**2 - 0.015**2))
        distance[_inside(body, low, shape, spacing)] *= -1

        moves = ndimage.gaussian_filter(
            body.pose(nodes, anchors) - nodes, 0.7, radius=1, axes=(0, 1, 2)
        )
        # Behind a bent neck the warp would fold, and cut long hair in two.
        loose = places.nape_share(Mannequin.load().canonical)[anchors] * ramp(distance, 0.015, 0.05)
        for box in ndimage.find_objects((loose > 0).view(np.uint8)):
            gentle = ndimage.gaussian_filter(moves[box], 2.0, axes=(0, 1, 2), mode="nearest")
            moves[box] += loose[box][..., None] * (gentle - moves[box])
        if body.hem is not None and body.plumb is not None:
            # Cloth that stands off the legs hangs straight, however they are bent or parted.
            height = Mannequin.load().canonical[:, 1]
            hung = ramp(height, 1.0, places.CROTCH) * ramp(height, body.hem - 0.2, body.hem - 0.08)
            loose = hung[anchors] * np.maximum(ramp(distance, 0.02, 0.1), body.feet_hidden)
            moves += loose[..., None] * (body.from_spread(nodes) - nodes - moves)
        return cls(spacing, nodes, nodes + moves, anchors, distance)

    def pose(self, points: Points) -> Points:
        """Spread points in the photographed pose."""
        grid = ((points - self.spread[0, 0, 0]) / self.spacing).T
        posed = np.moveaxis(self.posed, -1, 0)
        return np.column_stack(
            [ndimage.map_coordinates(c, grid, order=1, mode="nearest") for c in posed]
        )

    def expansion(self, nodes: Bool[np.ndarray, "x y z"]) -> Float[np.ndarray, " nodes"]:
        """The volume in the photo of a unit of spread volume; negative where the warp folds."""
        index, last = np.argwhere(nodes), np.subtract(nodes.shape, 1)
        x, y, z = (
            self.posed[tuple(np.minimum(index + step, last).T)]
            - self.posed[tuple(np.maximum(index - step, 0).T)]
            for step in np.eye(3, dtype=int)
        )
        return np.einsum("nc,nc->n", x, np.cross(y, z)) / (2 * self.spacing) ** 3


def _inside(
    body: SpreadBody, low: Points, shape: Int[np.ndarray, "3"], spacing: float
) -> Bool[np.ndarray, "x y z"]:
    """Which nodes are in the body. The grid is turned so that its columns are a field's rays."""
    size = int(shape.max())
    x, y, z = (2 * ((body.draft.spread - low) / spacing + 0.5) / size - 1).T
    spans = fof.intervals(np.column_stack([y, -x, z]), body.draft.faces, size, 3, closed=True)
    spans = spans[: shape[0], : shape[1]]
    hit = spans[..., 0, 1] > -1
    depths = (2 * np.arange(shape[2]) + 1) / size - 1
    inside = np.zeros(shape, bool)
    inside[hit] = ((spans[hit][..., :1] < depths) & (depths < spans[hit][..., 1:])).any(axis=1)
    return inside
