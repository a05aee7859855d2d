"""The cosine series that stands for the occupancy along a ray."""

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from oahuman.fof.checks import require_counts

LEVEL = 0.5  # the occupancy at the surface

Field = Float[np.ndarray, "terms h w"]


def basis(z: ArrayLike, terms: int) -> Float[np.ndarray, "*z terms"]:
    """1/2, then cos(kπ(z + 1)/2): the occupancy at z is `basis(z, terms) @ coefficients`."""
    require_counts(terms=terms)
    waves = np.cos((np.asarray(z, np.float64)[..., None] + 1) * (np.pi / 2 * np.arange(terms)))
    waves[..., 0] = 0.5
    return waves.astype(np.float32)
