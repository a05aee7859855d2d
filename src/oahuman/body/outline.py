"""The visible mask as a term of the fit.

Where the mask ends because the person does, the body's outline runs a margin of cloth inside it.
Where it ends at an occluder or the frame, the body need only reach that far.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from PIL import Image
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.body.estimate import Estimate
from oahuman.body.terms import Residuals, projected, robust
from oahuman.camera import Camera
from oahuman.mannequin import Body, Mannequin
from oahuman.mannequin.solver import Probes, Term
from oahuman.records import Covering

# In metres: how far inside the edge the body usually lies under each covering, and the sigmas of
# its lying deeper and of its lying shallower.
_COVERINGS = {
    Covering.NONE: (0.01, 0.03, 0.01),
    Covering.HAIR: (0.012, 0.025, 0.007),
    Covering.SKIN: (0.0, 0.007, 0.007),
    Covering.TOP: (0.01, 0.016, 0.007),
    Covering.BOTTOM: (0.01, 0.018, 0.007),
    Covering.SHOES: (0.006, 0.014, 0.007),
}
_ROOM = np.array([_COVERINGS[label] for label in Covering])
_LOOSE = (0.4, 3.0, 0.08)  # what each metre of room in a skirt adds to those
_FENCE = (0.0, np.inf, 0.015)  # the same for the edge of where the body may be
_MAYBE_HIDDEN, _LIKELY_HIDDEN = 0.15, 0.4  # chances in the estimated silhouette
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

    def look(self, picture: np.ndarray, outward: float) -> np.ndarray:
        """The picture's values some pixels outside the edge."""
        columns, rows = (self.places + outward * self.normals).astype(int).T
        return picture[rows.clip(0, len(picture) - 1), columns.clip(0, picture.shape[1] - 1)]

    def keys(self, pixel: float) -> Float[np.ndarray, "n 4"]:
        return np.hstack([pixel * self.places, _NORMAL_REACH * self.normals])


class Outline:
    def __init__(
        self, labels: UInt8[np.ndarray, "h w"], camera: Camera, estimate: Estimate
    ) -> None:
        self.crop = crop = estimate.crop
        self.photo_pixel = crop.focal / camera.focal
        visible = camera.warp((labels > 0) * np.uint8(255), crop) > 127
        in_frame = camera.warp(np.ones(labels.shape, np.uint8), crop, smooth=False) > 0
        whole = np.asarray(
            Image.fromarray(estimate.silhouette.astype(np.float32)).resize(
                visible.shape, Image.Resampling.BILINEAR
            )
        )
        self.allowed = visible | ~in_frame | (whole > _MAYBE_HIDDEN)
        """Where the body may be: all but the plain background."""
        self.edge, self.fence = _Edge.of(visible), _Edge.of(self.allowed)
        self.ends = ~self.edge.look(visible | ~in_frame | (whole > _LIKELY_HIDDEN), _LOOK_OUT)
        """Where the mask ends because the person does."""
        self.labels = self.edge.look(camera.warp(labels, crop, smooth=False), -_LOOK_IN)
        self.loose = self.edge.look(estimate.room, -_LOOK_OUT)

    def term(self, start: Body, pixel: float, weight: float) -> Residuals:
        """Pairs the mask's edge with the outline of `start`; the pairs hold for a few steps."""
        mannequin, crop, edge = Mannequin.load(), self.crop, self.edge
        screen = crop.project(mannequin.pose(start).vertices)
        drawn = mesh.rasterize(screen, mannequin.faces, crop.width, crop.height)
        rim = _Edge.of(drawn.mask)
        stride = 1 + len(edge.places) // _SAMPLES
        wanted = _thinned(np.flatnonzero(self.ends | ~drawn.mask[edge.pixels]), stride)
        strays = _thinned(np.flatnonzero(~self.allowed[rim.pixels]), stride)
        if not (len(wanted) and len(rim.places) and len(self.fence.places)):
            return lambda body: []

        rim_keys = rim.keys(pixel)
        fences = KDTree(self.fence.keys(pixel)).query(rim_keys[strays])[1]
        ours = np.concatenate([KDTree(rim_keys).query(edge.keys(pixel)[wanted])[1], strays])
        normals = np.concatenate([edge.normals[wanted], self.fence.normals[fences]])
        goals = np.concatenate([edge.places[wanted], self.fence.places[fences]])

        # For each pair: its margin, and the sigmas of falling short of that and of passing it.
        room = _ROOM[self.labels[wanted]]
        room += np.outer(pixel * self.loose[wanted], _LOOSE)
        room[~self.ends[wanted], 2] = np.inf
        margins, slack, tight = np.vstack([room, np.tile(_FENCE, (len(strays), 1))]).T / pixel
        slack, tight = np.hypot([slack, tight], 0.6 * max(self.photo_pixel, 1.0))
        # The probes are at the centres of the rim's pixels, half a pixel inside it.
        goals -= (margins + 0.5)[:, None] * normals
        at = rim.pixels[0][ours], rim.pixels[1][ours]
        probes = Probes.blending(mannequin.faces[drawn.face[at]], drawn.barycentric[at])
        weights = weight * stride * pixel * (normals * rim.normals[ours]).sum(axis=1).clip(0, 1)
        across = normals[:, None].astype(np.float32)

        def residuals(body: Body) -> Iterator[Term]:
            seen, jacobian = projected(probes, body, crop)
            past = ((seen[:, :2] - goals) * normals).sum(axis=1)
            sigmas = np.where(past > 0, tight, slack)
            yield from robust(past[:, None], across @ jacobian[:, :2], sigmas, weights, 2.0)

        return residuals


def _thinned(indices: Int[np.ndarray, " n"], stride: int) -> Int[np.ndarray, " m"]:
    """One in `stride`, by the golden ratio: row by row, a fixed stride would keep to one side."""
    return indices[(np.arange(len(indices)) * 0.6180339887) % 1 < 1 / stride]
