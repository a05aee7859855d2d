"""Field → mesh, looking only along the rays that can be occupied."""

import numpy as np
from jaxtyping import Float, Int, UInt8
from numba import njit
from numpy.typing import ArrayLike

from oahuman.errors import InputError
from oahuman.fof.checks import read_field, require_counts
from oahuman.fof.placing import Coefficients, place
from oahuman.fof.series import LEVEL, Field, basis
from oahuman.mesh import Faces, Vertices
from oahuman.mesh.marching import ROWS_PER_THREAD, Volume, march, number_rays
from oahuman.mesh.threads import frozen, in_bands


def decode(field: ArrayLike, depth: int | None = None) -> tuple[Vertices, Faces]:
    """The closed, manifold, outward surface in [-1, 1]^3 where a field's occupancy is one half.

    Each ray is sampled `depth` times: by default once a pixel's width, and twice a term at least.
    An empty field gives an empty mesh.
    """
    field = frozen(read_field(field), np.float32)
    terms, height, width = field.shape
    depth = max(height, width, 2 * terms) if depth is None else depth
    require_counts(depth=depth)
    waves = np.pad(basis((2 * np.arange(depth) + 1) / depth - 1, terms), ((1, 1), (0, 0)))

    ray, coefficients = _occupied_rays(field)
    rays = len(coefficients)
    volume = Volume(ray, np.empty((rays, depth + 2), np.uint8), np.empty((rays, 2), np.int32))
    in_bands(_classify, rays, coefficients, frozen(waves.T, np.float32), *volume[1:], grain=1024)
    crossings, faces = march(volume)

    grid = np.empty((len(crossings), 3), np.float32)
    in_bands(place, len(grid), crossings, ray, volume.inside, coefficients, waves, grid, grain=4096)
    cube = (2 * grid - 1) / np.array([depth, width, height], np.float32) - 1
    # Turning rows into y mirrors the mesh, so the faces turn too.
    return cube.take([1, 2, 0], axis=1) * np.array([1, -1, 1], np.float32), faces[:, ::-1].copy()


def _occupied_rays(field: Field) -> tuple[Int[np.ndarray, "h+2 w+2"], Coefficients]:
    """Numbers, from 1, the rays whose terms could add up to the level, and gathers those terms."""
    terms, height, _ = field.shape
    bound = np.zeros(field.shape[1:], np.float32)
    in_bands(_add_magnitudes, height, field, bound, grain=ROWS_PER_THREAD)
    if not np.isfinite(bound.max()):
        raise InputError("a field must be finite, but some of this one is NaN or infinite")
    ray = number_rays(bound > LEVEL)
    coefficients = np.zeros((ray.max() + 1, terms), np.float32)
    in_bands(_gather, height, field, ray, coefficients, grain=ROWS_PER_THREAD)
    return ray, coefficients


@njit(cache=True, nogil=True)
def _add_magnitudes(start: int, stop: int, field: Field, bound: Float[np.ndarray, "h w"]) -> None:
    for term in range(len(field)):
        for row in range(start, stop):
            for column in range(field.shape[2]):
                bound[row, column] += abs(field[term, row, column])


@njit(cache=True, nogil=True)
def _gather(
    start: int, stop: int, field: Field, ray: Int[np.ndarray, "h+2 w+2"], coefficients: Coefficients
) -> None:
    columns = np.empty(field.shape[2], np.uint32)
    for row in range(start, stop):
        count = 0
        for column in range(field.shape[2]):
            columns[count] = column
            count += ray[row + 1, column + 1] > 0
        first = ray[row + 1, columns[0] + 1]
        for term in range(len(field)):
            for index in range(count):
                coefficients[first + index, term] = field[term, row, columns[index]]


@njit(cache=True, nogil=True, fastmath=True)
def _classify(
    start: int,
    stop: int,
    coefficients: Coefficients,
    waves: Float[np.ndarray, "terms layers"],
    inside: UInt8[np.ndarray, "rays layers"],
    extent: Int[np.ndarray, "rays 2"],
) -> None:
    terms, layers = waves.shape
    occupancy = np.empty(layers, np.float32)
    for ray in range(start, stop):
        for z in range(layers):
            occupancy[z] = 0
        for k in range(terms):
            a = coefficients[ray, k]
            for z in range(layers):
                occupancy[z] += a * waves[k, z]
        first, last = layers, 0
        for z in range(layers):
            within = occupancy[z] > LEVEL
            inside[ray, z] = within
            first, last = min(first, z if within else layers), max(last, z if within else 0)
        extent[ray, 0], extent[ray, 1] = first, last
