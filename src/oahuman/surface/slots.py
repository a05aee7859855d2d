"""Flattens labelled patches, and stands each one upright in its label's slot of the atlas.

A point of the atlas is u + iv, with v running down.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Complex, Float, Int

from oahuman import mesh
from oahuman.mesh import Faces
from oahuman.surface.draft import Draft, regions, twins
from oahuman.surface.flatten import Triangles, borders, chart_corners, flatten, signed_areas
from oahuman.surface.packing import pack

_SPECK = 0.002  # square metres: a smaller island of one label joins what surrounds it


class Slot(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def inset(self, margin: float) -> "Slot":
        return Slot(
            self.left + margin, self.top + margin, self.right - margin, self.bottom - margin
        )

    def holds(self, other: "Slot") -> bool:
        return min(*np.subtract(other[:2], self[:2]), *np.subtract(self[2:], other[2:])) >= 0


SCRAPS = Slot(0.25, 0.88, 0.64, 1)
"""For all that will not lie flat in the largest patch of its label."""


def lay_out(
    draft: Draft,
    labels: Int[np.ndarray, " f"],
    slots: dict[int, Slot],
    heights: Float[np.ndarray, " f"],
    padding: float,
    slender: Bool[np.ndarray, " f"],
    pins: Complex[np.ndarray, " f"],
) -> tuple[Float[np.ndarray, "t 2"], Faces]:
    """UVs and their faces. Faces labelled -1 take a neighbour's label.

    A chart is turned so that `heights` rise up the texture, and stretched to fill its slot, or, if
    it has `pins` that are not NaN, to put those faces' centres near them. Small patches of
    `slender` faces are not taken for specks.
    """
    twin, areas = twins(draft.faces), mesh.face_areas(draft.spread, draft.faces)
    given, labels = labels, _tidy(labels, twin, np.where(slender, 10, 1) * areas)
    # What a face knew of its place was under its old label.
    heights, pins = (np.where(labels == given, known, np.nan) for known in (heights, pins))
    charts, flat = flatten(draft, labels, twin)
    placed, scraps = np.empty_like(flat), np.ones(len(flat), bool)
    for label in np.unique(labels):
        own = (labels == label) & scraps
        if own.any():
            members = charts == np.bincount(charts[own], areas[own]).argmax()
            upright = _upright(flat[members], heights[members])
            placed[members] = _stretch(upright, slots[label].inset(padding), pins[members])
            scraps &= ~members
    if scraps.any():
        placed[scraps] = _pack_scraps(charts, flat, twin, scraps, padding)
    corners, uv_faces = chart_corners(draft.faces, charts)
    return placed.ravel()[corners, None].view(np.float64).astype(np.float32), uv_faces


def _upright(flat: Triangles, heights: Float[np.ndarray, " f"]) -> Triangles:
    centres, weights = flat.mean(axis=1), np.sqrt(signed_areas(flat).clip(0)) * np.isfinite(heights)
    terms = np.column_stack([centres.real, centres.imag, np.ones(len(flat))])
    x, y, _ = np.linalg.lstsq(terms * weights[:, None], np.nan_to_num(heights) * weights)[0]
    return (flat * np.exp(1j * np.arctan2(x, y))).conj()


def _stretch(flat: Triangles, slot: Slot, pins: Complex[np.ndarray, " f"]) -> Triangles:
    pinned, axes = np.isfinite(pins), []
    for part, low, high in ((np.real, slot.left, slot.right), (np.imag, slot.top, slot.bottom)):
        ends = part(flat).min(), part(flat).max()
        if pinned.sum() > 20:
            line = np.polyfit(part(flat[pinned]).mean(axis=1), part(pins[pinned]), 1)
            low, high = np.polyval(line, ends).clip(low, high)
        axes.append(np.interp(part(flat), ends, (low, high)))
    return axes[0] + 1j * axes[1]


def _pack_scraps(
    charts: Int[np.ndarray, " f"],
    flat: Triangles,
    twin: Int[np.ndarray, " h"],
    scraps: Bool[np.ndarray, " f"],
    padding: float,
) -> Triangles:
    numbers = np.full(len(charts), -1)
    numbers[scraps] = np.unique(charts[scraps], return_inverse=True)[1]
    face, outlines = borders(numbers, flat, twin)
    own, flat = numbers[scraps], flat[scraps]
    size = SCRAPS.right - SCRAPS.left, SCRAPS.bottom - SCRAPS.top
    outlines, owners = outlines[scraps[face]], numbers[face[scraps[face]]]
    factors, offsets = pack(outlines, owners, np.bincount(own, signed_areas(flat)), size, padding)
    packed = flat * factors[own, None] + offsets[own, None]
    return packed.conj() + complex(SCRAPS.left, SCRAPS.bottom)


def _tidy(
    labels: Int[np.ndarray, " f"], twin: Int[np.ndarray, " h"], areas: Float[np.ndarray, " f"]
) -> Int[np.ndarray, " f"]:
    """Removes specks, and the teeth along the charts' borders."""
    beside = twin.reshape(-1, 3) // 3
    patches = regions(labels, twin)
    labels = np.where(np.bincount(patches, areas)[patches] < _SPECK, -1, labels)
    unlabelled = np.flatnonzero(labels < 0)
    while 0 < len(unlabelled) < len(labels):
        labels[unlabelled] = labels[beside[unlabelled]].max(axis=1)
        unlabelled = unlabelled[labels[unlabelled] < 0]
    # Neighbours must not swap labels with each other, so each pass gives way in one direction.
    for gives_way in (np.less, np.greater) * 2:
        a, b, c = labels[beside.T]
        majority = np.where((a == b) | (a == c), a, np.where(b == c, b, labels))
        labels = np.where(gives_way(majority, labels), majority, labels)
    return labels
