"""Fills the maps of a UV atlas, a strip of texels at a time."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Bool, Float, UInt8
from numba import njit

from oahuman.mesh.raster import Fragments, rasterize_uv
from oahuman.mesh.shapes import Faces

Vectors = UInt8[np.ndarray, "rows size 3"]
Scalars = UInt8[np.ndarray, "rows size"]
Maps = tuple[Vectors, Vectors, Scalars, Scalars]
"""Colour, normal, observed and labels."""

_STRIP = 1 << 20
"""Texels at a time: their fragments take more memory than their maps do."""


def bake_maps(
    uv: Float[np.ndarray, "corners 2"],
    uv_faces: Faces,
    size: int,
    shade: Callable[[Fragments, Maps], object],
) -> Maps:
    """`shade` writes a strip's texels that have a face. The others then repeat the nearest."""
    colour, normal = np.zeros((2, size, size, 3), np.uint8)
    observed, labels = np.zeros((2, size, size), np.uint8)
    covered, height = np.empty((size, size), bool), _STRIP // size
    for top in range(0, size, height):
        rows = slice(top, top + height)
        texels = rasterize_uv(uv, uv_faces, size, rows)
        covered[rows] = texels.mask
        shade(texels, (colour[rows], normal[rows], observed[rows], labels[rows]))
    _pad(covered, colour, normal, observed, labels)
    return colour, normal, observed, labels


@njit(cache=True, nogil=True)
def _pad(
    covered: Bool[np.ndarray, "size size"],
    colour: Vectors,
    normal: Vectors,
    observed: Scalars,
    labels: Scalars,
) -> None:
    """Gives each texel between the charts the values of the nearest one on a chart."""
    size = len(covered)
    distance = np.full((size + 2, size + 2), 2 * size, np.uint16)
    for step in (1, -1):
        first, last = (0, size) if step > 0 else (size - 1, -1)
        for row in range(first, last, step):
            for column in range(first, last, step):
                if covered[row, column]:
                    distance[row + 1, column + 1] = 0
                    continue
                above = distance[row + 1 - step, column + 1]
                beside = distance[row + 1, column + 1 - step]
                if min(above, beside) + 1 >= distance[row + 1, column + 1]:
                    continue
                distance[row + 1, column + 1] = min(above, beside) + 1
                y, x = (row - step, column) if above < beside else (row, column - step)
                observed[row, column], labels[row, column] = observed[y, x], labels[y, x]
                for channel in range(3):
                    colour[row, column, channel] = colour[y, x, channel]
                    normal[row, column, channel] = normal[y, x, channel]
