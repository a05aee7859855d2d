"""Where on its grid edge each vertex of the decoded surface lies.

Along a ray the occupancy is smooth, and says exactly where the surface is. From one ray to the
next it can jump from 1 to 0, so interpolating it there would cut the outline into terraces.
Instead we follow the surface's section through both rays to where it crosses a ray, twice in
each direction, and put the vertex on a parabola through those exact points. No vertex leaves its
edge, so the mesh stays sound.
"""

from typing import Any

import numpy as np
from jaxtyping import Float, Int, UInt8
from numba import int64, njit

from oahuman.fof.series import LEVEL
from oahuman.mesh import Vertices
from oahuman.mesh.marching import CLEARANCE, Crossings

CORNER = 1e-3  # layers between two crossings where the section turns back: a sharp corner

# These kernels allocate nothing, so they need not count references to the arrays that they pass
# about, which took two fifths of their time.
_UNCOUNTED: dict[str, Any] = {"cache": True, "nogil": True, "_nrt": False}

Coefficients = Float[np.ndarray, "rays terms"]
Waves = Float[np.ndarray, "layers terms"]
Inside = UInt8[np.ndarray, "rays layers"]
Rays = Int[np.ndarray, "pixels"]


@njit(**_UNCOUNTED, error_model="numpy")
def place(
    start: int,
    stop: int,
    crossings: Crossings,
    ray: Int[np.ndarray, "rows columns"],
    inside: Inside,
    coefficients: Coefficients,
    waves: Waves,
    grid: Vertices,
) -> None:
    """Fills `grid` with the vertices' layers, columns and rows."""
    rays, columns = ray.reshape(-1), ray.shape[1]
    samples = len(waves) - 2, columns - 2, len(ray) - 2
    for vertex in range(start, stop):
        z, x, y = int64(crossings[vertex, 0]), crossings[vertex, 1], crossings[vertex, 2]
        axis, pixel = crossings[vertex, 3], y * columns + x
        step = 1 if axis == 1 else columns
        if not 0 < crossings[vertex, axis] < samples[axis]:
            share = 0.5  # on the side of the cube
        elif axis == 0:
            share = _level(coefficients, waves, rays[pixel], z) - z
        elif inside[rays[pixel], z]:
            share = _between_rays(rays, inside, coefficients, waves, pixel, step, z)
        else:
            share = 1 - _between_rays(rays, inside, coefficients, waves, pixel + step, -step, z)
        grid[vertex, 0], grid[vertex, 1], grid[vertex, 2] = z, x, y
        grid[vertex, axis] += min(max(share, CLEARANCE), 1 - CLEARANCE)


@njit(**_UNCOUNTED, error_model="numpy")
def _between_rays(
    rays: Rays,
    inside: Inside,
    coefficients: Coefficients,
    waves: Waves,
    pixel: int,
    step: int,
    z: int,
) -> float:
    """How far the surface is from `pixel`, inside at layer z, to `pixel + step`, outside there."""
    section = rays, inside, coefficients, waves, pixel, step, z
    low, low_side, low_run, low_rise = _leave(*section, -1)
    high, high_side, high_run, high_rise = _leave(*section, 1)
    length = high - low
    slope = (high_side - low_side) / length
    low_bend = (-slope - low_rise / low_run) / (length + low_run)
    high_bend = (slope - high_rise / high_run) / (length + high_run)
    # The gentler of the two estimates, so that a crease at one end does not bulge the whole.
    bend = max(min(low_bend, high_bend), 0.0) + min(max(low_bend, high_bend), 0.0)
    along, arch = (z - low) / length, bend * length * length
    if low_side != high_side:
        return low_side + slope * (z - low) + min(max(arch, -1.0), 1.0) * along * (1 - along)
    # The section turns between the rays. A turn that would reach the other ray is really a flat
    # wall, of which we only know that it is somewhere in between.
    turn = min(abs(arch) * along * (1 - along), 0.5 + 2 / abs(arch))
    return 1 - turn if low_side else turn


@njit(**_UNCOUNTED, error_model="numpy")
def _leave(
    rays: Rays,
    inside: Inside,
    coefficients: Coefficients,
    waves: Waves,
    pixel: int,
    step: int,
    z: int,
    direction: int,
) -> tuple[float, int, float, int]:
    """Where the section next crosses one of two rays: the layer, and 1 if it is the outer ray.

    Then how many layers and how many rays further on it crosses one again.
    """
    z, side = _follow(inside, rays[pixel], rays[pixel + step], z, direction)
    first = _level(coefficients, waves, rays[pixel + side * step], min(z, z + direction))
    pixel += (2 * side - 1) * step
    z, next_side = _follow(inside, rays[pixel], rays[pixel + step], z, direction)
    crossed, run = rays[pixel + next_side * step], 0.0
    if inside[crossed, z] != inside[crossed, z + direction]:
        run = direction * (_level(coefficients, waves, crossed, min(z, z + direction)) - first)
    return first, side, max(run, CORNER), side + next_side - 1


@njit(**_UNCOUNTED)
def _follow(inside: Inside, inner: int, outer: int, z: int, direction: int) -> tuple[int, int]:
    """The last layer at which the surface parts two rays, and 1 if it then crosses the outer."""
    while inside[inner, z + direction] > inside[outer, z + direction]:
        z += direction
    return z, int64(inside[outer, z + direction])


@njit(**_UNCOUNTED, fastmath=True, error_model="numpy")
def _level(coefficients: Coefficients, waves: Waves, ray: int, z: int) -> float:
    """Where a ray's occupancy passes the level, between layer z and the next."""
    below = above = np.float32(0)
    for term in range(waves.shape[1]):
        below += coefficients[ray, term] * waves[z, term]
        above += coefficients[ray, term] * waves[z + 1, term]
    share = (LEVEL - below) / (above - below) if above != below else 0.5
    return z + min(max(float(share), CLEARANCE), 1 - CLEARANCE)
