"""One photo cannot tell size from distance, so both are taken out. Rotation never is."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.spatial import KDTree

from oahuman.camera import Points

_STEPS, _SETTLED = 40, 5e-5
_QUERIES = 1500
_SOFTENING = 0.01
"""Metres. Beyond it the fit minimises distances, as Chamfer counts them, not their squares."""


@dataclass(frozen=True)
class Placement:
    scale: float
    offset: Float[np.ndarray, "3"]

    def __call__(self, points: Points) -> Points:
        return self.scale * points + self.offset


def matching(source: Points, target: Points, weights: np.ndarray | None = None) -> Placement:
    """The scale and translation that bring each point nearest to its partner."""
    here, there = (np.average(points, 0, weights) for points in (source, target))
    source, target = source - here, target - there
    scale = np.average((source * target).sum(1), 0, weights)
    scale /= np.average((source * source).sum(1), 0, weights)
    return Placement(float(scale), there - scale * here)


def aligning(source: Points, target: Points) -> Placement:
    """The same for samples of two surfaces, by closest points both ways, so neither shrinks."""
    scale = float(np.sqrt(target.var(axis=0).sum() / source.var(axis=0).sum()))
    placement = Placement(scale, target.mean(axis=0) - scale * source.mean(axis=0))
    source_tree, target_tree = KDTree(source), KDTree(target)
    some, others = (points[:: max(1, len(points) // _QUERIES)] for points in (source, target))
    for _ in range(_STEPS):
        placed = placement(some)
        found = source[source_tree.query((others - placement.offset) / placement.scale, eps=0.2)[1]]
        starts = np.concatenate([some, found])
        ends = np.concatenate([target[target_tree.query(placed, eps=0.2)[1]], others])
        gaps = np.linalg.norm(placement(starts) - ends, axis=1)
        placement = matching(starts, ends, 1 / (gaps + _SOFTENING))
        if np.abs(placement(some) - placed).max() < _SETTLED:
            break
    return placement
