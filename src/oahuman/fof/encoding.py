"""Mesh → field, in closed form."""

from math import factorial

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
TERMS_PER_THREAD = 8
_HUGE_PAGE = 1 << 19  # numbers
_TAYLOR = tuple(
    np.float32((-1) ** (n // 2) * (np.pi / 2) ** n / factorial(n)) for n in range(13, 0, -2)
)

Runs = Int[np.ndarray, "runs 2"]  # the first pixel, and the number of pixels
Ends = Float[np.ndarray, "2*spans"]  # where each span begins and ends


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
    field = _zeros(int(terms), solid.size)

    def find(start: int, stop: int) -> tuple[Runs, Ends]:
        first, ends = solid.spans(start, stop)
        return _runs(first, start * solid.size), ends[: first[-1]].ravel()

    bands = in_bands(find, solid.size, grain=ROWS_PER_THREAD)

    def fill(start: int, stop: int) -> None:
        for runs, ends in bands:
            _integrate(start, stop, runs, ends, field.reshape(terms, -1))

    # By term, so that no two threads wait for the system to clear the same page of the field.
    in_bands(fill, len(field), grain=TERMS_PER_THREAD)
    return field


def _zeros(terms: int, size: int) -> Field:
    """A large one starts at a huge page's edge: Linux gives what is beyond in slow small pages."""
    count = terms * size * size
    if count < 2 * _HUGE_PAGE:
        return np.zeros((terms, size, size), np.float32)
    memory = np.zeros(count + _HUGE_PAGE, np.float32)
    start = -memory.ctypes.data // memory.itemsize % _HUGE_PAGE
    return memory[start : start + count].reshape(terms, size, size)


@njit(cache=True, nogil=True)
def _runs(first: Int[np.ndarray, "pixels+1"], offset: int) -> Runs:
    """Groups the spans that follow each other in neighbouring pixels, counted from `offset`."""
    runs, count, expected = np.empty((first[-1], 2), np.uint32), 0, -1
    for pixel in range(len(first) - 1):
        for _ in range(first[pixel], first[pixel + 1]):
            if pixel != expected:
                runs[count, 0], runs[count, 1] = offset + pixel, 0
                count += 1
            runs[count - 1, 1] += 1
            expected = pixel + 1
    return runs[:count]


@njit(cache=True, nogil=True, fastmath=True)
def _sine(z: float) -> np.float32:
    """sin(πz/2) from -1 to 1. Unlike the library's, it works on many values at once."""
    total = np.float32(0)
    for coefficient in _TAYLOR:
        total = total * z * z + coefficient
    return total * z


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _integrate(
    start: int, stop: int, runs: Runs, ends: Ends, field: Float[np.ndarray, "terms pixels"]
) -> None:
    """Fills these terms for the runs' pixels, by sin(k + 1)a = 2 cos a sin ka - sin(k - 1)a."""
    sine, previous, factor = np.empty_like(ends), np.zeros_like(ends), np.empty_like(ends)
    for end in range(len(ends)):
        sine[end] = _sine(np.float32(1) - abs(ends[end]))
        factor[end] = np.float32(-2) * _sine(ends[end])
    if start == 0:
        _add(runs, ends, np.float32(1), field[0])
    for term in range(1, stop):
        if term >= start:
            _add(runs, sine, np.float32(2 / (np.pi * term)), field[term])
        for end in range(len(ends)):
            previous[end] = factor[end] * sine[end] - previous[end]
        sine, previous = previous, sine


@njit(cache=True, nogil=True, fastmath=True)
def _add(runs: Runs, values: Ends, scale: np.float32, term: Float[np.ndarray, "pixels"]) -> None:
    """Adds to each span's pixel the rise in `values` from its one end to the other."""
    if len(runs):
        term[runs[0, 0]] = 0  # a fresh page that is read before it is written is mapped twice
    span = np.uint64(0)
    for run in range(len(runs)):
        pixel, length = np.uint64(runs[run, 0]), np.uint64(runs[run, 1])
        for step in range(length):
            end = np.uint64(2) * (span + step)
            term[pixel + step] += scale * (values[end + np.uint64(1)] - values[end])
        span += length
