"""Marching cubes over a volume that is stored only along its occupied rays.

The grid's axes 0, 1 and 2 count layers, columns and rows. Outside samples lie all round it, which
closes the surface at the border.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from numba import int64, njit

from oahuman.mesh.marching_table import cases
from oahuman.mesh.shapes import Faces, Vertices
from oahuman.mesh.threads import in_bands

ROWS_PER_THREAD = 32
CLEARANCE = 0.02  # of an edge, between a vertex and the samples, so that no two vertices meet

Crossings = Int[np.ndarray, "vertices 4"]  # a grid edge: its lower layer, column, row; its axis
Cells = Int[np.ndarray, "cells 4"]  # layer, column, row, case


class Volume(NamedTuple):
    """Which samples are inside. Ray 0 is empty, and stands for every ray that is."""

    ray: Int[np.ndarray, "rows columns"]
    inside: UInt8[np.ndarray, "rays layers"]
    extent: Int[np.ndarray, "rays 2"]  # the first and last layer inside; reversed if there is none


def number_rays(occupied: Bool[np.ndarray, "h w"]) -> Int[np.ndarray, "h+2 w+2"]:
    """`Volume.ray`: the occupied rays count from 1, row by row."""
    ray = np.zeros(np.add(occupied.shape, 2), np.int32)
    ray[1:-1, 1:-1][occupied] = np.arange(1, np.count_nonzero(occupied) + 1)
    return ray


def isosurface(values: Float[np.ndarray, "a b c"], level: float) -> tuple[Vertices, Faces]:
    """The closed, manifold, outward surface of what is above `level`, in index coordinates.

    Where that reaches the array's border, it ends half a sample beyond.
    """
    above = values > level
    occupied = np.asarray(above.any(axis=2))
    inside = np.pad(above[occupied], ((1, 0), (1, 1)))
    layers = inside.shape[1]
    extent = np.column_stack([inside.argmax(axis=1), layers - 1 - inside[:, ::-1].argmax(axis=1)])
    extent[0] = layers, 0
    volume = Volume(number_rays(occupied), inside.view(np.uint8), extent.astype(np.int32))
    crossings, faces = march(volume)

    start, step = crossings[:, 2::-1] - 1, np.eye(3, dtype=np.int32)[2 - crossings[:, 3]]
    near, far = (
        values[tuple(end.clip(0, np.subtract(values.shape, 1)).T)].astype(np.float32)
        for end in (start, start + step)
    )
    share = np.divide(level - near, far - near, out=np.full_like(near, 0.5), where=far != near)
    vertices = start + step * share.clip(CLEARANCE, 1 - CLEARANCE)[:, None]
    # Reversing the axes mirrors the mesh, so the faces turn too.
    return np.ascontiguousarray(vertices, np.float32), faces[:, ::-1].copy()


def march(volume: Volume) -> tuple[Crossings, Faces]:
    """The grid edge that each vertex lies on, and the faces of a closed, manifold surface."""

    def find(start: int, stop: int) -> Cells:
        cells = np.empty((16 * (stop - start) * volume.ray.shape[1], 4), np.int32)
        count = _mixed_cells(start, stop, *volume, cells)
        if count > len(cells):
            cells = np.empty((count, 4), np.int32)
            _mixed_cells(start, stop, *volume, cells)
        return cells[:count]

    cells = np.concatenate(in_bands(find, len(volume.ray) - 1, grain=ROWS_PER_THREAD))
    case = np.arange(256)
    frequency = np.bincount(cells[:, 3], minlength=256)
    far_cuts = sum((case >> 7 ^ case >> (7 - (1 << axis))) & 1 for axis in range(3))
    crossings = np.empty((frequency @ far_cuts, 4), np.int32)
    faces = np.empty((frequency @ cases().counts, 3), np.int32)
    recent = np.empty((2, volume.ray.shape[1], volume.inside.shape[1], 3), np.int32)
    _connect(cells, *cases(), recent, crossings, faces)
    return crossings, faces


@njit(cache=True, nogil=True)
def _mixed_cells(
    start: int,
    stop: int,
    ray: Int[np.ndarray, "rows columns"],
    inside: UInt8[np.ndarray, "rays layers"],
    extent: Int[np.ndarray, "rays 2"],
    cells: Cells,
) -> int:
    """Counts the cells that the surface passes through, and lists as many as there is room for."""
    count = 0
    for row in range(start, stop):
        for column in range(ray.shape[1] - 1):
            a, b = ray[row, column], ray[row, column + 1]
            c, d = ray[row + 1, column], ray[row + 1, column + 1]
            if a | b | c | d == 0:
                continue
            first = min(extent[a, 0], extent[b, 0], extent[c, 0], extent[d, 0])
            last = max(extent[a, 1], extent[b, 1], extent[c, 1], extent[d, 1])
            lower = 0
            for layer in range(first, last + 2):
                z = np.uint32(layer)
                upper = int64(
                    inside[a, z] | inside[b, z] << 2 | inside[c, z] << 4 | inside[d, z] << 6
                )
                case, lower = lower | upper << 1, upper
                if 0 < case < 255:
                    if count < len(cells):
                        cells[count, 0], cells[count, 1] = layer - 1, column
                        cells[count, 2], cells[count, 3] = row, case
                    count += 1
    return count


@njit(cache=True, nogil=True)
def _connect(
    cells: Cells,
    counts: Int[np.ndarray, "256"],
    edges: Int[np.ndarray, "256 triangles 3 2"],
    recent: Int[np.ndarray, "2 columns layers 3"],
    crossings: Crossings,
    faces: Faces,
) -> None:
    """A cell numbers the vertices on the three edges at its far corner; earlier cells did the rest.

    `recent` remembers those numbers for two rows of edges.
    """
    vertex = face = 0
    for cell in range(len(cells)):
        layer, column, row, case = cells[cell, 0], cells[cell, 1], cells[cell, 2], cells[cell, 3]
        for axis in range(3):
            corner = 7 - (1 << axis)
            if (case >> 7 ^ case >> corner) & 1:
                z, x, y = layer + (corner & 1), column + (corner >> 1 & 1), row + (corner >> 2)
                crossings[vertex, 0], crossings[vertex, 1] = z, x
                crossings[vertex, 2], crossings[vertex, 3] = y, axis
                recent[y & 1, x, z, axis] = vertex
                vertex += 1
        for triangle in range(counts[case]):
            for place in range(3):
                corner, axis = edges[case, triangle, place, 0], edges[case, triangle, place, 1]
                z, x, y = layer + (corner & 1), column + (corner >> 1 & 1), row + (corner >> 2)
                faces[face, place] = recent[y & 1, x, z, axis]
            face += 1
