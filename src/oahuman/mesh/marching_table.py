"""The 256 cases of marching cubes, worked out from the cube itself.

Bit a of a corner's number is its offset along axis a, and bit c of a case says that corner c is
inside. Each side of the cube is cut by a rule that looks at that side alone, so that neighbouring
cells agree and the surface closes: two inside corners across a diagonal stay joined, which keeps
thin cloth in one piece.
"""

from functools import cache
from math import dist, inf
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

Edge = tuple[int, int]  # its lower corner and its axis
Triangle = tuple[Edge, Edge, Edge]

MOST_TRIANGLES = 5


class Cases(NamedTuple):
    """Each case's triangles, counter-clockwise from outside, as the edges of their corners."""

    counts: Int[np.ndarray, "256"]
    edges: Int[np.ndarray, "256 triangles 3 2"]


@cache
def cases() -> Cases:
    table = Cases(np.zeros(256, np.uint8), np.zeros((256, MOST_TRIANGLES, 3, 2), np.uint8))
    for case in range(1, 255):
        triangles = [triangle for loop in _loops(case) for triangle in _triangulate(loop)[1]]
        table.counts[case] = len(triangles)
        table.edges[case, : len(triangles)] = triangles
    return table


@cache
def _sides() -> list[list[tuple[int, Edge]]]:
    """Each side's corners, counter-clockwise from outside, each with the edge to the next."""
    sides = []
    for axis in range(3):
        u, v = 1 << (axis + 1) % 3, 1 << (axis + 2) % 3
        for ring in ([0, v, u + v, u], [corner + (1 << axis) for corner in (0, u, u + v, v)]):
            steps = zip(ring, ring[1:] + ring[:1], strict=True)
            sides.append([(a, (a & b, (a ^ b).bit_length() - 1)) for a, b in steps])
    return sides


def _loops(case: int) -> list[tuple[Edge, ...]]:
    """The closed curves in which the surface meets the cube's sides."""
    following = {}
    for side in _sides():
        cuts = [
            (edge, case >> corner & 1)
            for corner, edge in side
            if (case >> edge[0] ^ case >> (edge[0] | 1 << edge[1])) & 1
        ]
        for place, (edge, leaves) in enumerate(cuts):
            if not leaves:
                following[edge] = cuts[place - 1][0]
    loops = []
    while following:
        loop = [min(following)]
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        loops.append(tuple(loop))
    return loops


@cache
def _triangulate(loop: tuple[Edge, ...]) -> tuple[float, tuple[Triangle, ...]]:
    """The least total length of diagonals, and the triangles that have it."""
    options = []
    for apex in range(1, len(loop) - 1):
        length, triangles = 0.0, [(loop[0], loop[apex], loop[-1])]
        for part in (loop[: apex + 1], loop[apex:]):
            if len(part) > 2:
                inner, more = _triangulate(part)
                length += inner + _diagonal(part[0], part[-1])
                triangles += more
        options.append((length, tuple(triangles)))
    return min(options)


@cache
def _diagonal(first: Edge, second: Edge) -> float:
    """Its length; inf within a side, where the next cell could draw the same one."""
    a, b = (
        [0.5 if axis == along else corner >> axis & 1 for axis in range(3)]
        for corner, along in (first, second)
    )
    return inf if any(p == q != 0.5 for p, q in zip(a, b, strict=True)) else dist(a, b)
