"""Mesh → field, in closed form."""

import numpy as np
from jaxtyping import Float, Int
from numba import njit
from numpy.typing import ArrayLike

from oahuman.errors import InputError
from oahuman.fof.checks import read_mesh, require_counts
from oahuman.fof.series import Field
from oahuman.fof.spans import ROWS_PER_THREAD, Solid
from oahuman.mesh.threads import in_bands

ROUNDING = 1e-4  # a mesh scaled to fill the cube may overshoot it by this much


def encode(
    vertices: ArrayLike,
    faces: ArrayLike,
    size: int = 512,
    terms: int = 32,
    *,
    closed: bool = False,
    clip: bool = False,
) -> Field:
    """The Fourier occupancy field of a mesh in [-1, 1]^3, as float32; row 0 is at y = +1.

    An inside interval [z1, z2] adds z2 - z1 to term 0, and to term k
    (sin(kπ(z2 + 1)/2) - sin(kπ(z1 + 1)/2)) / (kπ/2). Shells may overlap or be inside out.

    An open mesh is welded and its holes are capped; `closed` vouches that there is no need.
    A mesh that leaves the cube is an error, unless `clip` asks for the part within.
    """
    require_counts(terms=terms)
    points, corners = read_mesh(vertices, faces)
    reach = np.abs(points).max(initial=0)
    if reach > 1 + ROUNDING and not clip:
        raise InputError(
            f"the mesh must lie in [-1, 1]^3 but reaches {reach:.5g}: scale it, or pass clip=True"
        )
    solid = Solid(points, corners, size, closed)
    field = np.zeros((terms, size, size), np.float32)

    def fill(start: int, stop: int) -> None:
        _integrate(start, stop, *solid.spans(start, stop), field)

    in_bands(fill, solid.size, grain=ROWS_PER_THREAD)
    return field


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _integrate(
    start: int,
    stop: int,
    first: Int[np.ndarray, "pixels+1"],
    ends: Float[np.ndarray, "spans 2"],
    field: Field,
) -> None:
    """Adds up a row's spans term by term, by sin(k + 1)a = 2 cos a sin ka - sin(k - 1)a."""
    terms, _, width = field.shape
    most = 0
    for row in range(stop - start):
        most = max(most, first[(row + 1) * width] - first[row * width])
    columns = np.empty(most, np.uint32)
    sine, previous, factor = np.empty(2 * most), np.empty(2 * most), np.empty(2 * most)
    for row in range(start, stop):
        count = 0
        for column in range(width):
            pixel = (row - start) * width + column
            for span in range(first[pixel], first[pixel + 1]):
                columns[count] = column
                field[0, row, column] += ends[span, 1] - ends[span, 0]
                for end in range(2):
                    cosine = np.cos(np.pi / 2 * (ends[span, end] + 1.0))
                    sine[2 * count + end] = np.sqrt(1 - cosine * cosine)
                    previous[2 * count + end] = 0.0
                    factor[2 * count + end] = 2 * cosine
                count += 1
        for term in range(1, terms):
            line, scale = field[term, row], 2 / (np.pi * term)
            for span in range(count):
                line[columns[span]] += scale * (sine[2 * span + 1] - sine[2 * span])
            for end in range(2 * count):
                sine[end], previous[end] = factor[end] * sine[end] - previous[end], sine[end]
