"""The visible mask as a term of the fit.

Where the mask ends because the person does, the body's outline runs a margin of cloth inside it.
Where it ends at an occluder or the frame, the body need only reach that far.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from scipy import ndimage
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.body.estimate import Estimate
from oahuman.body.terms import Residuals, projected, robust
from oahuman.camera import Camera
from oahuman.mannequin import Body, Mannequin
from oahuman.mannequin.solver import Probes, Term
from oahuman.records import Label

# In metres: how far outside the body each covering usually lies, and how much farther it may.
_ROOM = {
    Label.NONE: (0.01, 0.03),
    Label.HAIR: (0.012, 0.025),
    Label.SKIN: (0.0, 0.007),
    Label.TOP: (0.01, 0.016),
    Label.BOTTOM: (0.01, 0.018),
    Label.SHOES: (0.006, 0.014),
}
_MARGINS, _SLACK = np.array([_ROOM[label] for label in Label]).T
_TIGHT = 0.007  # metres by which the body may come closer to the edge than the margin
_NORMAL_REACH = 0.05  # metres of distance that a unit of difference in normals counts for
_SAMPLES = 180
_LOOK_OUT, _LOOK_IN = 6.0, 2.0  # pixels from the edge at which we ask what lies beyond and within


@dataclass(frozen=True)
class _Edge:
    """The pixels along a mask's edge, each with the place of the edge and the way out."""

    pixels: tuple[Int[np.ndarray, " n"], Int[np.ndarray, " n"]]
    places: Float[np.ndarray, "n 2"]
    normals: Float[np.ndarray, "n 2"]

    @classmethod
    def of(cls, mask: Bool[np.ndarray, "h w"]) -> "_Edge":
        padded = np.pad(mask, 2, mode="edge")
        inner = padded[1:-3, 2:-2] & padded[3:-1, 2:-2] & padded[2:-2, 1:-3] & padded[2:-2, 3:-1]
        rows, columns = np.nonzero(mask & ~inner)
        down, right = np.mgrid[-2:3, -2:3].reshape(2, -1)
        outside = ~padded[rows[:, None] + 2 + down, columns[:, None] + 2 + right]
        normals = outside @ (np.stack([right, down]) * np.exp(-(right**2 + down**2) / 5)).T
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9
        return cls((rows, columns), np.column_stack([columns, rows]) + 0.5 + normals / 2, normals)

    def keys(self, pixel: float) -> Float[np.ndarray, "n 4"]:
        return np.hstack([pixel * self.places, _NORMAL_REACH * self.normals])


class Outline:
    def __init__(
        self, labels: UInt8[np.ndarray, "h w"], camera: Camera, estimate: Estimate
    ) -> None:
        self.crop = crop = estimate.crop
        self.photo_pixel = crop.focal / camera.focal
        self.visible = camera.warp((labels > 0) * np.uint8(255), crop) > 127
        self.edge = edge = _Edge.of(self.visible)
        self._camera, self._silhouette = camera, estimate.silhouette
        self.ends = self._is_background(edge.places + _LOOK_OUT * edge.normals)
        covering = camera.warp(labels, crop, smooth=False)
        within = (edge.places - _LOOK_IN * edge.normals).T[::-1] - 0.5
        self.labels = ndimage.map_coordinates(covering, within, order=0)

    def term(self, start: Body, pixel: float, weight: float) -> Residuals:
        """Pairs the mask's edge with the outline of `start`; the pairs hold for a few steps."""
        mannequin, crop, edge = Mannequin.load(), self.crop, self.edge
        screen = crop.project(mannequin.pose(start).vertices)
        drawn = mesh.rasterize(screen, mannequin.faces, crop.width, crop.height)
        rim = _Edge.of(drawn.mask)
        if not len(rim.places) or not self.ends.any():
            return lambda body: []

        stride = 1 + len(edge.places) // _SAMPLES
        wanted = _thinned(np.flatnonzero(self.ends | ~drawn.mask[edge.pixels]), stride)
        astray = ~self.visible[rim.pixels] & self._is_background(rim.places + rim.normals)
        strays, ends = _thinned(np.flatnonzero(astray), 2 * stride), np.flatnonzero(self.ends)
        rim_keys, edge_keys = rim.keys(pixel), edge.keys(pixel)
        ours = np.concatenate([KDTree(rim_keys).query(edge_keys[wanted])[1], strays])
        theirs = np.concatenate([wanted, ends[KDTree(edge_keys[ends]).query(rim_keys[strays])[1]]])

        at = rim.pixels[0][ours], rim.pixels[1][ours]
        probes = Probes.blending(mannequin.faces[drawn.face[at]], drawn.barycentric[at])
        normals, labels, closed = edge.normals[theirs], self.labels[theirs], self.ends[theirs]
        # The probes are at the centres of the rim's pixels, half a pixel inside it.
        goals = edge.places[theirs] - (closed * _MARGINS[labels] / pixel + 0.5)[:, None] * normals
        blur = 0.6 * pixel * max(self.photo_pixel, 1.0)
        slack, tight = np.hypot(_SLACK[labels], blur) / pixel, np.hypot(_TIGHT, blur) / pixel
        alike = (normals * rim.normals[ours]).sum(axis=1).clip(0, 1)
        weights = weight * stride * pixel * alike
        across = normals[:, None].astype(np.float32)

        def residuals(body: Body) -> Iterator[Term]:
            seen, jacobian = projected(probes, body, crop)
            past = ((seen[:, :2] - goals) * normals).sum(axis=1)
            spreads = np.where(past > 0, tight, slack)
            counted = weights * (closed | (past < 0))
            yield from robust(past[:, None], across @ jacobian[:, :2], spreads, counted, 2.0)

        return residuals

    def _is_background(self, places: Float[np.ndarray, "n 2"]) -> Bool[np.ndarray, " n"]:
        """Whether the photo has these places in its frame, and no hidden part is likely there."""
        rays = self.crop.unproject(np.column_stack([places, np.ones(len(places))]))
        xy = self._camera.project(rays)[:, :2]
        in_frame = ((xy > 0) & (xy < (self._camera.width, self._camera.height))).all(axis=1)
        return in_frame & (mesh.sample(self._silhouette, places / 2) < 0.4)


def _thinned(indices: Int[np.ndarray, " n"], stride: int) -> Int[np.ndarray, " m"]:
    """One in `stride`, by the golden ratio: row by row, a fixed stride would keep to one side."""
    return indices[(np.arange(len(indices)) * 0.6180339887) % 1 < 1 / stride]
