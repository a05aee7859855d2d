"""Draws a part of the surface onto a shape that is known better than the field knows it."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int

from oahuman import mesh
from oahuman.camera import Points
from oahuman.surface.draft import Draft


def moulded(
    draft: Draft,
    chosen: Int[np.ndarray, " n"],
    shares: Float[np.ndarray, " n"],
    onto: Callable[[Points], Float[np.ndarray, "n 6"]],
    rounds: int,
) -> Draft:
    """Moves vertices by their shares of the way. `onto` gives the shape's nearest `Draft.points`.

    They are evened out between the rounds, as those that come from afar would land in folds.
    """
    marked = np.zeros(len(draft.points), bool)
    marked[chosen] = True
    mean = mesh.adjacency(draft.faces[mesh.touched(marked, draft.faces)], len(marked))[chosen]
    mean.data /= np.diff(mean.indptr).repeat(np.diff(mean.indptr))
    points, start, shares = draft.points.copy(), draft.points[chosen], shares[:, None]
    for _ in range(rounds):
        for _ in range(2):
            points[chosen] += 0.7 * shares * (mean @ points - points[chosen])
        points[chosen] = start + shares * (onto(points[chosen, 3:]) - start)
    return Draft(points, draft.faces)
