"""What the public functions accept, and the errors that say why not."""

import numpy as np
from numpy.typing import ArrayLike

from oahuman.errors import InputError
from oahuman.mesh import Faces, Vertices


def require_counts(**counts: int) -> None:
    for name, count in counts.items():
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"{name} must be a whole number of 1 or more, not {count!r}")


def read_mesh(vertices: ArrayLike, faces: ArrayLike) -> tuple[Vertices, Faces]:
    points = _read(vertices, "vertices must be numbers of shape (n, 3)", "fiu", (None, 3))
    corners = _read(faces, "faces must be integers of shape (n, 3)", "iu", (None, 3))
    if not np.isfinite(points).all():
        raise InputError("vertices must be finite, but some are NaN or infinite")
    if corners.size and not 0 <= corners.min() <= corners.max() < len(points):
        raise InputError(
            f"faces refer to vertices {corners.min()} to {corners.max()}, "
            f"but there are {len(points)}"
        )
    return points.astype(np.float32, copy=False), corners.astype(np.int32, copy=False)


def read_field(field: ArrayLike) -> np.ndarray:
    rule = "a field must be numbers of shape (terms, h, w)"
    array = _read(field, rule, "fiu", (None, None, None))
    if not array.size:
        raise InputError(f"{rule}, none of them 0, not {array.shape}")
    return array


def _read(values: ArrayLike, rule: str, kinds: str, shape: tuple[int | None, ...]) -> np.ndarray:
    """An array with one of NumPy's dtype `kinds`, and with `shape`, where None is any length."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{rule}, not rows of different lengths") from error
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    if not fits or array.dtype.kind not in kinds:
        raise InputError(f"{rule}, not {array.dtype} {array.shape}")
    return array
