"""Packs flat charts into a rectangle by their true outlines."""

import numpy as np
from jaxtyping import Complex, Float, Int
from numba import njit

from oahuman.errors import ReconstructionError

_TURNS = np.array([1, 1j, -1, -1j])
_SHARES = 0.7 * 0.85 ** np.arange(30)


def pack(
    outlines: Complex[np.ndarray, "b 2"],
    charts: Int[np.ndarray, " b"],
    areas: Float[np.ndarray, " charts"],
    size: tuple[float, float],
    padding: float,
) -> tuple[Complex[np.ndarray, " charts"], Complex[np.ndarray, " charts"]]:
    """The factor and the offset that take each chart to its place, all at one scale.

    Charts keep `padding` from the sides of a rectangle of `size`, and twice that from each other.
    """
    order = np.argsort(charts, kind="stable")
    outlines, charts = outlines[order], charts[order]
    starts = np.searchsorted(charts, np.arange(len(areas) + 1))
    angles = np.exp(0.5j * np.pi * np.arange(30) / 30)
    turned = (outlines[:, :1] * angles).view(np.float64)
    sizes = np.maximum.reduceat(turned, starts[:-1]) - np.minimum.reduceat(turned, starts[:-1])
    upright = angles[(sizes[:, ::2] * sizes[:, 1::2]).argmin(axis=1)]
    outlines = outlines * upright[charts, None]

    columns, rows = (int(side / padding) for side in size)
    largest_first = np.argsort(-areas, kind="stable")
    # A tighter fit can succeed where a looser one failed, so bisection would stop short.
    for used in _SHARES:
        turns = _TURNS * np.sqrt(used * columns * rows / areas.sum())
        factors, offsets = np.zeros(len(areas), complex), np.zeros(len(areas), complex)
        if _place(outlines, starts, largest_first, turns, columns, rows, factors, offsets):
            return factors * upright * padding, offsets * padding
    raise ReconstructionError("The surface is too ragged to be given a texture.")


@njit(cache=True, nogil=True)
def _outline_rows(outline: np.ndarray, turn: complex, spans: np.ndarray) -> tuple[int, complex]:
    """Fills `spans` with each row's first and past-the-last cell, one cell of padding included.

    Returns the number of rows and the offset that puts the turned outline there.
    """
    left, low, high = np.inf, np.inf, -np.inf
    for edge in range(len(outline)):
        point = outline[edge, 0] * turn
        left, low, high = min(left, point.real), min(low, point.imag), max(high, point.imag)
    rows, offset = int(high - low) + 3, complex(1.0001 - left, 1.0001 - low)
    if rows >= len(spans):
        return rows, offset
    for row in range(rows + 1):
        spans[row, 0], spans[row, 1] = 1 << 30, 0
    for edge in range(len(outline)):
        a, b = outline[edge, 0] * turn + offset, outline[edge, 1] * turn + offset
        steps = int(abs(b - a) * 2) + 1
        for step in range(steps):
            point = a + (b - a) * (step / steps)
            for row in range(int(point.imag) - 1, int(point.imag) + 2):
                spans[row, 0] = min(spans[row, 0], int(point.real) - 1)
                spans[row, 1] = max(spans[row, 1], int(point.real) + 2)
    return rows, offset


@njit(cache=True, nogil=True)
def _lowest_fit(room: np.ndarray, spans: np.ndarray, rows: int, limit: int) -> tuple[int, int]:
    """The first place, row by row up to `limit`, where the spans are free; else a row of -1."""
    cells, row = room.shape[1], 0
    for y in range(limit):
        x, free = 0, 0
        while free < rows and x + spans[row, 1] <= cells:
            start = x + spans[row, 0]
            run = room[y + row, start]
            if run >= spans[row, 1] - spans[row, 0]:
                free, row = free + 1, (row + 1) % rows
            else:
                x, free = x + abs(run), 0
        if free == rows:
            return x, y
    return 0, -1


@njit(cache=True, nogil=True)
def _place(
    outlines: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    turns: np.ndarray,
    cells: int,
    lines: int,
    factors: np.ndarray,
    offsets: np.ndarray,
) -> bool:
    """Drops each chart in where its top is lowest; says whether all found room."""
    # How many cells to the right are free, or minus how many are taken.
    room, spans = np.empty((lines, cells), np.int64), np.empty((lines + 1, 2), np.int64)
    for y in range(lines):
        for x in range(cells):
            room[y, x] = cells - x
    for chart in order:
        outline = outlines[starts[chart] : starts[chart + 1]]
        top, left, bottom = lines + 1, 0, -1
        for turn in turns:
            rows, offset = _outline_rows(outline, turn, spans)
            x, y = _lowest_fit(room, spans, rows, top - rows)
            if y >= 0:
                top, left, bottom = y + rows, x, y
                factors[chart], offsets[chart] = turn, offset + complex(x, y)
        if bottom < 0:
            return False
        for row in range(_outline_rows(outline, factors[chart], spans)[0]):
            run = 0
            for x in range(cells - 1, -1, -1):
                taken = room[bottom + row, x] < 0 or spans[row, 0] <= x - left < spans[row, 1]
                run = min(run, 0) - 1 if taken else max(run, 0) + 1
                room[bottom + row, x] = run
    return True
