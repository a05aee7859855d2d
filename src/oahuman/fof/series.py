"""The cosine series that stands for the occupancy along a ray."""

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from oahuman.errors import InputError

Field = Float[np.ndarray, "terms h w"]


def basis(z: ArrayLike, terms: int) -> Float[np.ndarray, "*z terms"]:
    """1/2, then cos(kπ(z + 1)/2): the occupancy at z is `basis(z, terms) @ coefficients`."""
    require_counts(terms=terms)
    waves = np.cos((np.asarray(z, np.float64)[..., None] + 1) * (np.pi / 2 * np.arange(terms)))
    waves[..., 0] = 0.5
    return waves.astype(np.float32)


def require_counts(**counts: int) -> None:
    for name, count in counts.items():
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"{name} must be a whole number of 1 or more, not {count!r}")
