"""Colours an untextured avatar from one render of it on white, as Rocketbox's previews are."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from PIL import Image
from scipy import ndimage
from scipy.optimize import least_squares
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.camera import Camera, Points
from oahuman.errors import InputError
from oahuman.mesh import Faces, Vertices

_MIRROR = np.array([-1, 1, 1], np.float32)
_WHITE = 247  # JPEG leaves the background no darker than this
_USUAL_VIEW = np.array([0.42, 0.11, 4.6])  # yaw and pitch in radians, and metres away
_VIEW_SPREAD = np.array([0.25, 0.03, 0.3])
_WORST_MISFIT = 2.5  # mean pixels between the two outlines


@dataclass(frozen=True)
class Preview:
    """A picture, and the mesh as the picture's camera sees it."""

    picture: UInt8[np.ndarray, "h w 3"]
    camera: Camera
    depth: Float[np.ndarray, "h w"]
    clear: Bool[np.ndarray, "h w"]
    """Pixels that mix in neither the background nor a surface behind."""

    @classmethod
    def aligned(cls, path: Path, vertices: Vertices, faces: Faces) -> "Preview":
        try:
            picture = np.asarray(Image.open(path).convert("RGB"))
        except OSError as error:
            raise InputError(f"the preview {path.name} cannot be read ({error})") from error
        figure = ndimage.binary_opening(ndimage.binary_fill_holes(picture.min(axis=2) < _WHITE))
        camera, misfit = _find_camera(figure, vertices, faces)
        if misfit > _WORST_MISFIT:
            raise InputError(f"the preview {path.name} does not show this mesh on white")
        fragments = mesh.rasterize(camera.project(vertices), faces, camera.width, camera.height)
        depth = np.where(fragments.mask, fragments.depth, 100)
        steps = ndimage.maximum_filter(depth, 3) - ndimage.minimum_filter(depth, 3)
        near_rim = ~ndimage.binary_erosion(fragments.mask, iterations=6)
        background = ndimage.binary_dilation(~figure, iterations=2) & near_rim
        return cls(picture, camera, depth, (steps < 0.04) & ~background)

    def look_up(
        self, points: Points, normals: Points
    ) -> tuple[Float[np.ndarray, "n 3"], Float[np.ndarray, " n"]]:
        """Colours, with how far to trust each from 0 to 1. The far side mirrors the near one."""
        colours, trust = self.seen(points, normals)
        mirrored, mirror_trust = self.seen(points * _MIRROR, normals * _MIRROR, slack=0.025)
        mirror_trust *= 1 - trust
        total = trust + mirror_trust
        share = mirror_trust / np.maximum(total, 1e-6)
        return colours + share[:, None] * (mirrored - colours), total

    def seen(
        self, points: Points, normals: Points, slack: float = 0.012
    ) -> tuple[Float[np.ndarray, "n 3"], Float[np.ndarray, " n"]]:
        screen = self.camera.project(points)
        column, row = screen[:, :2].astype(int).clip(0, np.array(self.depth.shape[::-1]) - 1).T
        facing = np.abs((mesh.unit(self.camera.eye - points) * normals).sum(axis=1))
        trust = ((facing - 0.2) / 0.3).clip(0, 1) * mesh.sample(self.clear, screen[:, :2]) ** 2
        trust *= np.abs(screen[:, 2] - self.depth[row, column]) < slack
        return mesh.sample(self.picture, screen[:, :2]), trust


def _find_camera(
    figure: Bool[np.ndarray, "h w"], vertices: Vertices, faces: Faces
) -> tuple[Camera, float]:
    """Moves a camera until the mesh's outline lies on the figure's; also the pixels left over."""
    if not figure.any():
        return Camera.orbiting(vertices, 0, *figure.shape[::-1]), np.inf
    height, width = figure.shape
    outline = _outline(figure) + 0.5
    centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2

    def camera_of(view: Float[np.ndarray, "6"]) -> Camera:
        yaw, pitch, distance, zoom, left, top = view
        away = np.array([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])
        camera = Camera.looking_at(centre + distance * away, centre, zoom * distance, width, height)
        camera.intrinsics[:2, 2] = left, top
        return camera

    def misfit(view: np.ndarray, points: Points, targets: np.ndarray, across: np.ndarray) -> Points:
        gaps = ((camera_of(view).project(points)[:, :2] - targets) * across).sum(axis=1)
        return np.concatenate([gaps, 2 * (view[:3] - _USUAL_VIEW) / _VIEW_SPREAD])

    seen = camera_of(np.array([*_USUAL_VIEW, 1, 0, 0])).project(vertices)[:, :2]
    zoom = np.ptp(outline[:, 1]) / np.ptp(seen[:, 1])
    shift = (outline.min(axis=0) + outline.max(axis=0) - zoom * (seen.min(0) + seen.max(0))) / 2
    view = np.array([*_USUAL_VIEW, zoom, *shift])
    blurred = ndimage.gaussian_filter(figure.astype(np.float32), 1.5)
    slope = mesh.unit(mesh.sample(np.dstack(np.gradient(blurred)[::-1]), outline))
    # The threshold takes in the pixels that the figure barely touches.
    outline += 0.6 * slope
    tree = KDTree(outline)
    for _ in range(3):
        camera = camera_of(view)
        fragments = mesh.rasterize(camera.project(vertices), faces, width, height)
        column, row = _outline(fragments.mask)[::2].T
        corners = vertices[faces[fragments.face[row, column]]]
        points = (corners * fragments.barycentric[row, column, :, None]).sum(axis=1)
        for _ in range(4):
            gaps, nearest = tree.query(camera_of(view).project(points)[:, :2])
            matches = points, outline[nearest], slope[nearest]
            view = least_squares(misfit, view, loss="soft_l1", max_nfev=4, args=matches).x
    return camera_of(view), float(np.median(gaps))


def _outline(mask: Bool[np.ndarray, "h w"]) -> Int[np.ndarray, "n 2"]:
    return np.argwhere(mask & ~ndimage.binary_erosion(mask))[:, ::-1]
