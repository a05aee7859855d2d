"""Overlapping patches of a surface, on which smooth fields are solved whatever its face count."""

import numpy as np
from jaxtyping import Float
from scipy import sparse
from scipy.spatial import KDTree

from oahuman.records import Surface

_NEAREST = 8


class Patches:
    """They lie on the canonical body, so limbs that touch in a photo share none."""

    def __init__(self, surface: Surface, spacing: float) -> None:
        places = surface.canonical
        cells = np.floor(places / spacing).astype(np.int64) @ [1, 1 << 16, 1 << 32]
        members = np.unique(cells, return_inverse=True)[1]
        sums = np.column_stack([np.bincount(members, axis) for axis in places.T])
        distances, nearest = KDTree(sums / np.bincount(members)[:, None]).query(places, _NEAREST)
        # The farthest has no share, so none comes or goes with a step.
        shares = np.square(1.001 - np.square(distances / distances[:, -1:]))
        shares = (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)
        starts = np.arange(0, shares.size + 1, _NEAREST)
        self.shares = sparse.csr_matrix(
            (shares.ravel(), nearest.ravel(), starts), (len(places), len(sums))
        )
        """Of each patch in each vertex."""
        self.sizes = np.asarray(self.shares.sum(axis=0)).T + 1e-6
        self.neighbours = sparse.diags(1 / self.sizes[:, 0]) @ (self.shares.T @ self.shares)
        """It takes the mean over each patch and those that overlap it."""

    def means(self, values: Float[np.ndarray, "v n"]) -> Float[np.ndarray, "patches n"]:
        return self.shares.T @ values / self.sizes

    def smoothed(
        self, values: Float[np.ndarray, "v n"], weights: Float[np.ndarray, " v"], fading: float
    ) -> Float[np.ndarray, "v n"]:
        """Weighted local means, which fall to 0 where the mean weight is small beside `fading`."""
        sums = self.shares @ self.means(np.column_stack([values * weights[:, None], weights]))
        return sums[:, :-1] / (sums[:, -1:] + fading)
