"""Carries a photo's labels onto the body map."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from scipy import ndimage

from oahuman import mesh
from oahuman.camera import Camera
from oahuman.mannequin import Body, Mannequin
from oahuman.records import Label
from oahuman.wear import bodymap
from oahuman.wear.bodymap import COLUMNS, CROTCH, ELBOW, ROWS, SHOULDER, LabelMap
from oahuman.wear.garments import POSSIBLE

PIXELS_PER_METRE = 150
REACH, SLEEVE = 0.25, 0.06
"""Metres beyond the outline of the body, and of an arm, within which what is worn counts for it."""
NEAR_HAND = 0.08
"""Metres within which skin on a thigh is likelier a hand's."""


@dataclass(frozen=True, eq=False)
class Overlay:
    """The body, drawn in a small view from the photo's eye."""

    camera: Camera
    cells: Int[np.ndarray, "h w"]
    """The cell of the body map that is nearest to each pixel."""
    weights: Float[np.ndarray, "h w"]
    """How surely the pixel shows that cell."""

    @classmethod
    def of(cls, body: Body, photo: Camera) -> "Overlay":
        mannequin = Mannequin.load()
        vertices = mannequin.pose(body).vertices
        camera = _view_of(vertices, photo)
        drawn = mesh.rasterize(
            camera.project(vertices), mannequin.faces, camera.width, camera.height
        )
        cells = bodymap.cells(
            bodymap.locate(drawn.interpolate(mannequin.canonical, mannequin.faces))
        )
        arms = drawn.mask & (cells >= SHOULDER * COLUMNS)
        (from_arm, on_arm), (from_trunk, on_trunk) = map(_nearest, (arms, drawn.mask & ~arms))
        sleeve = from_arm < np.minimum(from_trunk, SLEEVE)
        weights = np.where(drawn.mask, 1, 0.3 * (sleeve | (from_trunk < REACH)))
        return cls(camera, np.where(sleeve, cells[on_arm], cells[on_trunk]), weights.astype("f4"))

    def votes(self, labels: UInt8[np.ndarray, "h w"]) -> LabelMap:
        """From labels in this view. They sum to 1 in a cell that is well seen, and to 0 if not."""
        rows = self.cells // COLUMNS
        hands = (rows >= ELBOW) & (self.weights == 1)
        near_hand = ndimage.maximum_filter(hands, int(2 * NEAR_HAND * PIXELS_PER_METRE))
        sound = POSSIBLE[rows, labels] & ~(near_hand & (labels == Label.SKIN) & (rows < CROTCH))
        bins = self.cells[sound] * len(Label) + labels[sound]
        counts = np.bincount(bins, self.weights[sound], ROWS * COLUMNS * len(Label))
        counts = counts.reshape(ROWS, COLUMNS, -1).astype(np.float32)
        # A limb is too thin for its pixels to fall in every column.
        counts = ndimage.correlate1d(counts, [0.3, 1, 0.3], axis=1)
        return counts / np.maximum(counts.sum(axis=2, keepdims=True), 1)


def _nearest(mask: Bool[np.ndarray, "h w"]) -> tuple[Float[np.ndarray, "h w"], tuple]:
    """The metres to the mask, and the index of its nearest pixel."""
    distances, indices = ndimage.distance_transform_edt(~mask, return_indices=True)
    return distances / PIXELS_PER_METRE + (not mask.any()), tuple(indices)


def _view_of(vertices: mesh.Vertices, photo: Camera) -> Camera:
    up = -photo.rotation[1]
    unit = Camera.framing(vertices[::8], photo.eye, 2, 2, 1.0, up)
    seen = unit.project(vertices[::8])
    metres = 2 * np.abs(seen[:, :2] - 1).max(axis=0) * seen[:, 2].mean() / unit.focal
    width, height = (
        (PIXELS_PER_METRE * (metres + np.array([1.5 * REACH, 0.2])))
        .clip(32, 640)
        .astype(int)
        .tolist()
    )
    return Camera.framing(vertices[::8], photo.eye, width, height, 0.88, up)
