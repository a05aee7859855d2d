"""What a photo says about a mesh, and how far each of its pixels is to be believed."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from PIL import Image
from scipy import ndimage

from oahuman.camera import Camera, Points
from oahuman.easing import linear_ramp
from oahuman.errors import InputError, ReconstructionError
from oahuman.mesh import Fragments, rasterize, sample, unit
from oahuman.records import Box, Label
from oahuman.wear import bodymap
from oahuman.wear.garments import POSSIBLE

PIXELS_PER_METRE = 200
"""The scale at which the fill and the renderer read a photo."""

SMALLEST_SIDE = 8

# In metres.
MASK_MARGIN = 0.005
OCCLUDER_MARGIN = 0.015
HAND_MARGIN = 0.07
DEPTH_STEP = 0.035
DEPTH_SLACK = 0.02
OTHER_PART = 0.12
"""Places this far apart across the canonical body are different parts, even where they touch."""


class Mesh(Protocol):
    """A posed surface that knows its place on the canonical body, as `records.Surface` does."""

    @property
    def vertices(self) -> Float[np.ndarray, "v 3"]: ...
    @property
    def faces(self) -> Int[np.ndarray, "f 3"]: ...
    @property
    def normals(self) -> Float[np.ndarray, "v 3"]: ...
    @property
    def canonical(self) -> Float[np.ndarray, "v 3"]: ...
    @property
    def labels(self) -> Float[np.ndarray, "v labels"]: ...


def draw(mesh: Mesh, camera: Camera) -> Fragments:
    return rasterize(camera.project(mesh.vertices), mesh.faces, camera.width, camera.height)


def scale_of(mesh: Mesh, camera: Camera) -> float:
    """Pixels per metre at the mesh's distance."""
    return camera.focal / float(camera.to_camera(mesh.vertices[::16])[:, 2].mean())


def cropped(camera: Camera, box: Box, zoom: float) -> Camera:
    """The camera whose whole picture is `box` of this one's, enlarged about `zoom` times."""
    left, top, right, bottom = box
    width, height = (
        max(SMALLEST_SIDE, round(zoom * side)) for side in (right - left, bottom - top)
    )
    across, down = width / (right - left), height / (bottom - top)
    crop = np.array([[across, 0, -across * left], [0, down, -down * top], [0, 0, 1]])
    return Camera(crop @ camera.intrinsics, camera.world_to_camera, width, height)


@dataclass(frozen=True, eq=False)
class Cutout:
    """The visible pixels of a person. Nothing outside the mask is kept, so nothing can leak."""

    camera: Camera
    pixels: UInt8[np.ndarray, "h w 3"]
    labels: UInt8[np.ndarray, "h w"]
    pixel_size: float
    """The size of one of the photo's own pixels."""

    @classmethod
    def of(
        cls,
        camera: Camera,
        pixels: UInt8[np.ndarray, "h w 3"],
        labels: UInt8[np.ndarray, "h w"],
        pixel_size: float = 1.0,
    ) -> "Cutout":
        return cls(camera, pixels * (labels > 0)[..., None], labels, pixel_size)

    @classmethod
    def around_person(
        cls, camera: Camera, pixels: UInt8[np.ndarray, "h w 3"], labels: UInt8[np.ndarray, "h w"]
    ) -> "Cutout":
        """Cropped to the labelled pixels."""
        if pixels.shape[:2] != labels.shape:
            raise InputError("the photo and its labels are of different sizes")
        box = Image.fromarray(labels).getbbox()
        if box is None or min(box[2] - box[0], box[3] - box[1]) < SMALLEST_SIDE:
            raise ReconstructionError("the photo shows too little of the person to colour them")
        window = np.s_[box[1] : box[3], box[0] : box[2]]
        return cls.of(cropped(camera, box, 1), pixels[window], labels[window])

    def zoomed(self, zoom: float) -> "Cutout":
        camera = cropped(self.camera, (0, 0, self.camera.width, self.camera.height), zoom)
        size = camera.width, camera.height
        cover = (self.labels > 0) * np.uint8(255)
        # Pillow weighs colours by alpha, which keeps the black surround out of the rim.
        image = Image.fromarray(np.dstack([self.pixels, cover]))
        pixels = np.asarray(image.resize(size, Image.Resampling.BICUBIC))[..., :3]
        labels = np.asarray(Image.fromarray(self.labels).resize(size, Image.Resampling.NEAREST))
        return Cutout.of(camera, pixels, labels, zoom * self.pixel_size)


@dataclass(frozen=True, eq=False)
class Evidence:
    """A cutout laid over a mesh."""

    cutout: Cutout
    depth: Float[np.ndarray, "h w"]
    """The mesh's; finite everywhere."""
    lateral: Float[np.ndarray, "h w"]
    """The canonical x, which tells a hand from the chest that it lies on."""
    cells: Int[np.ndarray, "h w"]
    """Of the body map."""
    trust: Float[np.ndarray, "h w"]
    """0 off the mesh and by the edges of the mask and of nearer parts; low at grazing angles."""

    @classmethod
    def of(cls, mesh: Mesh, cutout: Cutout, fragments: Fragments | None = None) -> "Evidence":
        """`fragments` are those of the mesh in the cutout's camera, if they are at hand."""
        camera = cutout.camera
        fragments = fragments or draw(mesh, camera)
        scale = scale_of(mesh, camera)
        on_mesh = fragments.mask
        facing = (mesh.normals * unit(camera.eye - mesh.vertices)).sum(axis=1, keepdims=True)
        surface = fragments.interpolate(np.hstack([mesh.canonical, facing]), mesh.faces)
        cells = np.zeros(on_mesh.shape, np.intp)
        cells[on_mesh] = bodymap.cells(bodymap.locate(surface[on_mesh][:, :3]))
        rows = cells // bodymap.COLUMNS
        depth = np.where(on_mesh, fragments.depth, np.float32(1e4))

        def window(metres: float) -> int:
            return 2 * max(1, round(metres * scale)) + 1

        sound = on_mesh & POSSIBLE[rows, cutout.labels]
        sound &= ~_behind_an_edge(depth, on_mesh, window(OCCLUDER_MARGIN))
        lateral = np.ascontiguousarray(surface[..., 0])
        sound[1:] &= ~on_mesh[:-1] | (np.abs(np.diff(lateral, axis=0)) < OTHER_PART)
        sound[:, 1:] &= ~on_mesh[:, :-1] | (np.abs(np.diff(lateral, axis=1)) < OTHER_PART)
        # A hand that the mesh misses by a little would be printed on what lies behind it.
        near_hand = ndimage.maximum_filter(rows >= bodymap.ELBOW, window(HAND_MARGIN))
        sound &= ~(near_hand & (cutout.labels == Label.SKIN) & (rows < bodymap.NECK - 6))

        margin = window(max(MASK_MARGIN, 0.9 * cutout.pixel_size / scale))
        inner = ndimage.minimum_filter(sound, margin, mode="constant").astype(np.float32)
        squarely = ndimage.uniform_filter(np.abs(surface[..., 3]), margin + 2)
        trust = linear_ramp(ndimage.uniform_filter(inner, margin), 0.35, 1) * linear_ramp(
            squarely, 0.2, 0.5
        )
        return cls(cutout, depth, lateral, cells, trust)

    def find(
        self, points: Points, normals: Points, canonical: Points
    ) -> tuple[Float[np.ndarray, "*points 2"], Float[np.ndarray, "*points"]]:
        """The pixel of each point of the mesh, and its trust; 0 if the photo does not see it."""
        camera = self.cutout.camera
        seen = camera.project(points).astype(np.float32)
        pixel = seen[..., :2]
        behind = seen[..., 2] - sample(self.depth, pixel)
        in_sight = (1 - linear_ramp(behind, DEPTH_SLACK / 2, DEPTH_SLACK)) * self.facing(
            points, normals
        )
        in_sight *= np.abs(canonical[..., 0] - sample(self.lateral, pixel)) < OTHER_PART
        return pixel, (sample(self.trust, pixel) * in_sight).astype(np.float32)

    def facing(self, points: Points, normals: Points) -> Float[np.ndarray, "*points"]:
        """0 on the far side of something too thin for the depths to tell its sides apart."""
        toward = unit(self.cutout.camera.eye - points)
        return linear_ramp(np.einsum("...c,...c", normals, toward), -0.2, 0.1)


def _behind_an_edge(
    depth: Float[np.ndarray, "h w"], on_mesh: Bool[np.ndarray, "h w"], window: int
) -> Bool[np.ndarray, "h w"]:
    """Pixels beside the outline of a nearer part, whose colours they may really show."""
    outline = ndimage.maximum_filter(np.where(on_mesh, depth, 0), 3) > depth + DEPTH_STEP
    nearest = ndimage.minimum_filter(np.where(outline, depth, np.float32(1e4)), window)
    return depth > nearest + DEPTH_STEP
