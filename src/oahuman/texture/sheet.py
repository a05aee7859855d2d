"""The renderer's input: views of the mesh, side by side on one picture.

Training and inference both make it with `compose`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, Int8, Int16, Shaped, UInt8
from PIL import Image
from scipy.spatial.transform import Rotation

from oahuman.camera import UP, Camera, Points
from oahuman.mesh import Fragments, sample, unit
from oahuman.texture.evidence import Evidence, Mesh
from oahuman.texture.fill import Fill
from oahuman.wear import bodymap
from oahuman.wear.garments import coverings

HEIGHT, WIDTH = 320, 192
"""Of a view of the body; one of the head is half as high."""
REFERENCE_SIZE = 128
BLOCK = 16
"""Pixels to one of the renderer's coarsest."""
STEPS_PER_METRE = 8192
"""Of `Sheet.canonical`."""

Direction = tuple[float, float]
"""Degrees from the front toward the person's left, and degrees upward."""

BODY_DIRECTIONS = ((0.0, 0.0), (90.0, 20.0), (180.0, 0.0), (270.0, 20.0))
HEAD_DIRECTIONS = ((0.0, 0.0), (180.0, 15.0))

SYMMETRY = 0.5
"""The trust in one side of a head as a picture of the other."""

_DISTANCE = 12.0
_TRUNK_CENTRE = np.array([0.0, 1.15, 0.03])
HEAD_CENTRE = np.array([0.0, 1.61, 0.05])
_HEAD_FRAME = 0.34
_JAW = 1.5


@dataclass(frozen=True, eq=False)
class View:
    camera: Camera
    fragments: Fragments


@dataclass(frozen=True, eq=False)
class Sheet:
    """Every picture is 0 off the mesh."""

    normals: Int8[np.ndarray, "h w 3"]
    canonical: Int16[np.ndarray, "h/2 w/2 3"]
    labels: UInt8[np.ndarray, "h w"]
    """The outfit's, each as its `Covering`."""
    fill: UInt8[np.ndarray, "h w 3"]
    photo: UInt8[np.ndarray, "h w 3"]
    known: UInt8[np.ndarray, "h w"]
    """The trust in `photo`."""
    reference: UInt8[np.ndarray, "r r 3"]
    """The visible pixels as the photo has them."""
    reference_labels: UInt8[np.ndarray, "r r"]

    def narrowed(self) -> tuple["Sheet", Bool[np.ndarray, " w"]]:
        """Without most of the empty columns between its views; and which columns are kept."""
        used = self.labels.reshape(len(self.labels), -1, BLOCK).any(axis=(0, 2))
        kept = (used | np.roll(used, 1)).repeat(BLOCK)
        wide = {name: it[:, kept] for name, it in vars(self).items() if it.shape[1] == len(kept)}
        return replace(self, **wide, canonical=self.canonical[:, kept[::2]]), kept


def cameras_for(
    mesh: Mesh,
    body: Sequence[Direction] = BODY_DIRECTIONS,
    head: Sequence[Direction] = HEAD_DIRECTIONS,
) -> list[Camera]:
    """Cameras that turn with the trunk, then closer ones that turn with the head."""
    trunk, skull = placement(mesh, _TRUNK_CENTRE), placement(mesh, HEAD_CENTRE)
    points = mesh.vertices[::8]
    middle = points.mean(axis=0)
    cameras = [
        Camera.framing(points, middle + _offset(trunk, way), WIDTH, HEIGHT, 0.95, trunk[:, :3] @ UP)
        for way in body
    ]
    centre = skull[:, :3] @ HEAD_CENTRE + skull[:, 3]
    lens = _DISTANCE * HEIGHT / 2 / _HEAD_FRAME, WIDTH, HEIGHT // 2
    return cameras + [
        Camera.looking_at(centre + _offset(skull, way), centre, *lens, skull[:, :3] @ UP)
        for way in head
    ]


def placement(mesh: Mesh, centre: Points) -> Float[np.ndarray, "3 4"]:
    """The rigid motion from the canonical body to the mesh, about a place on its midline."""
    remoteness = np.abs(mesh.canonical[:, 1] - centre[1]) + np.abs(mesh.canonical[:, 0]) / 2
    chosen = np.flatnonzero(remoteness < remoteness.min() + 0.12)
    canonical, posed = mesh.canonical[chosen], mesh.vertices[chosen]
    source, target = canonical.mean(axis=0), posed.mean(axis=0)
    turn = Rotation.align_vectors(posed - target, canonical - source)[0].as_matrix()
    return np.column_stack([turn, target - turn @ source])


def _offset(placement: Float[np.ndarray, "3 4"], way: Direction) -> Float[np.ndarray, "3"]:
    yaw, pitch = np.radians(way)
    toward = [np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)]
    return _DISTANCE * placement[:, :3] @ toward


def tile(pictures: Sequence[Shaped[np.ndarray, "..."]]) -> Shaped[np.ndarray, "..."]:
    """One picture for each view → the sheet. The last two, of the head, share a column."""
    return np.hstack([*pictures[:-2], np.vstack(pictures[-2:])])


def origins(views: int) -> Float[np.ndarray, "views 2"]:
    """Where `tile` puts each view's top left corner."""
    lefts = WIDTH * np.minimum(np.arange(views), views - 2)
    return np.column_stack([lefts, (np.arange(views) == views - 1) * HEIGHT // 2])


def compose(mesh: Mesh, views: Sequence[View], evidence: Evidence, fill: Fill) -> Sheet:
    attributes = np.hstack(
        [mesh.vertices, mesh.normals, mesh.canonical, mesh.labels], dtype=np.float32
    )
    skull = placement(mesh, HEAD_CENTRE).astype(np.float32)
    panels = [_panel(view, mesh, attributes, skull, evidence, fill) for view in views]
    normals, canonical, labels, colours, photo, known = map(tile, zip(*panels, strict=True))
    size = (REFERENCE_SIZE, REFERENCE_SIZE)
    seen = coverings(evidence.cutout.labels, evidence.cells // bodymap.COLUMNS)
    reference, reference_labels = (
        np.array(Image.fromarray(picture).resize(size, Image.Resampling.NEAREST))
        for picture in (evidence.cutout.pixels, seen)
    )
    halved = np.ascontiguousarray(canonical[::2, ::2])
    return Sheet(normals, halved, labels, colours, photo, known, reference, reference_labels)


def _panel(
    view: View,
    mesh: Mesh,
    attributes: Float[np.ndarray, "v n"],
    skull: Float[np.ndarray, "3 4"],
    evidence: Evidence,
    fill: Fill,
) -> tuple[np.ndarray, ...]:
    shape = view.fragments.face.shape
    covered = np.flatnonzero(view.fragments.mask)
    surface = view.fragments.interpolate(attributes, mesh.faces)
    surface = surface.reshape(-1, attributes.shape[1]).take(covered, 0)
    points, normals, canonical = surface[:, :3], unit(surface[:, 3:6]), surface[:, 6:9]
    labels, rows = surface[:, 9:].argmax(axis=1), bodymap.locate(canonical)[:, 1]
    colours = fill.colour_of(labels, rows)
    pixel, trust = evidence.find(points, normals, canonical)
    photo = sample(evidence.cutout.pixels, pixel)
    head = np.flatnonzero((canonical[:, 1] > _JAW) & (trust < SYMMETRY))
    across = skull[:, 0]
    pixel, mirrored = evidence.find(
        points[head] - 2 * np.outer((points[head] - skull[:, 3]) @ across, across),
        normals[head] - 2 * np.outer(normals[head] @ across, across),
        canonical[head] * [-1, 1, 1],
    )
    borrowed = mirrored * (SYMMETRY - trust[head])
    trust[head] += borrowed
    share = (borrowed / (trust[head] + 1e-6))[:, None]
    photo[head] += share * (sample(evidence.cutout.pixels, pixel) - photo[head])
    known = np.rint(255 * trust)
    photo *= (known > 0)[:, None]
    normals = view.camera.to_view(normals)
    normals[normals[:, 2] < -0.25] *= -1  # the inside of a single sheet of cloth or hair

    def picture(values: np.ndarray, dtype: type) -> np.ndarray:
        flat: np.ndarray = np.zeros((np.prod(shape), *values.shape[1:]), dtype)
        flat[covered] = values
        return flat.reshape(shape + values.shape[1:])

    return (
        picture(127 * normals, np.int8),
        picture(STEPS_PER_METRE * canonical, np.int16),
        picture(coverings(labels, rows), np.uint8),
        picture(colours + 0.5, np.uint8),
        picture(photo + 0.5, np.uint8),
        picture(known, np.uint8),
    )
