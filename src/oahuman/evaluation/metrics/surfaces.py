"""Chamfer, point-to-surface and normal errors between two meshes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from jaxtyping import Bool, Float, UInt8
from numpy.typing import ArrayLike

from oahuman import mesh
from oahuman.camera import UP, Camera, Points

SAMPLES = 20_000
VIEW_SIZE = 512
YAWS = (0, 90, 180, 270)
CM = 100

_LEAST_SAMPLES = 50
"""A part with fewer has no figure of its own."""

Seen = Callable[[Points], Bool[np.ndarray, " n"]]


@dataclass(frozen=True, eq=False)
class Shell:
    """Triangles in metres; they need not be closed."""

    vertices: mesh.Vertices
    faces: mesh.Faces

    @classmethod
    def of(cls, vertices: mesh.Vertices, faces: mesh.Faces) -> "Shell":
        """Without the vertices that no face uses."""
        kept, faces = mesh.compact(faces)
        return cls(np.ascontiguousarray(vertices[kept], np.float32), faces)

    @cached_property
    def normals(self) -> Float[np.ndarray, "v 3"]:
        return mesh.vertex_normals(self.vertices, self.faces)

    @cached_property
    def samples(self) -> Points:
        """Spread evenly by area, and the same each time."""
        rng = np.random.default_rng(0)
        area = np.cumsum(mesh.face_areas(self.vertices, self.faces), dtype=np.float64)
        chosen = area.searchsorted(area[-1] * (np.arange(SAMPLES) + rng.random(SAMPLES)) / SAMPLES)
        return _blend(self.vertices[self.faces[chosen]], rng.dirichlet(np.ones(3), SAMPLES))

    def nearest(self, points: Points) -> Points:
        """The closest place on the surface to each point, exactly."""
        _, faces, weights = mesh.closest_points(points, self.vertices, self.faces)
        return _blend(self.vertices[self.faces[faces]], weights)

    def moved(self, move: Callable[[Points], Points]) -> "Shell":
        return Shell(np.ascontiguousarray(move(self.vertices), np.float32), self.faces)

    def inflated(self, metres: float) -> "Shell":
        return self.moved(lambda vertices: vertices + metres * self.normals)

    def outer(self) -> "Shell":
        """Without the faces that cannot be seen from anywhere, such as covered layers."""
        middles = self.vertices[self.faces].mean(axis=1)
        shown = np.zeros(len(self.faces) + 1, bool)  # the last is for empty pixels
        for way in product((-1.0, 0.0, 1.0), repeat=3):
            if any(way):
                eye, up = middles.mean(axis=0) + 50 * np.array(way), UP + np.array([0.1, 0, 0])
                camera = Camera.framing(self.vertices[::8], eye, VIEW_SIZE, VIEW_SIZE, up=up)
                fragments = self.drawn(camera)
                shown[fragments.face] = True
                shown[:-1] |= in_sight(middles, camera, fragments.depth, slack=0.002)
        return Shell.of(self.vertices, self.faces[shown[:-1]])

    def drawn(self, camera: Camera) -> mesh.Fragments:
        screen = camera.project(self.vertices)
        return mesh.rasterize(screen, self.faces, camera.width, camera.height)

    def normal_map(self, camera: Camera) -> Float[np.ndarray, "h w 3"]:
        """From 0 to 1, with 0.5 off the surface. The back of a single sheet faces the viewer."""
        fragments = self.drawn(camera)
        picture = fragments.interpolate(camera.to_view(self.normals), self.faces)
        normals = mesh.unit(picture[fragments.mask])
        normals[normals[:, 2] < -0.25] *= -1
        picture[fragments.mask] = normals
        return (picture + 1) / 2

    def normals_over(self, backdrop: ArrayLike, camera: Camera) -> UInt8[np.ndarray, "h w 3"]:
        normals = self.normal_map(camera)
        empty = (normals == 0.5).all(axis=2, keepdims=True)
        return np.where(empty, backdrop, 255 * normals).astype(np.uint8)


def _blend(corners: Float[np.ndarray, "n 3 3"], weights: Float[np.ndarray, "n 3"]) -> Points:
    return np.einsum("nk,nkc->nc", weights, corners)


def in_sight(
    points: Points, camera: Camera, depth: Float[np.ndarray, "h w"], slack: float
) -> Bool[np.ndarray, " n"]:
    """Whether each point is in the frame and no more than `slack` behind the depth map."""
    x, y, z = camera.project(points).T
    inside = (x >= 0) & (y >= 0) & (x < camera.width) & (y < camera.height)
    rows, columns = (np.where(inside, place, 0).astype(int) for place in (y, x))
    return inside & (z <= depth[rows, columns] + slack)


@dataclass(frozen=True, eq=False)
class Truth:
    """What several predictions are scored against."""

    surface: Shell
    front: float = 0.0
    """The photographer's yaw in degrees; the four views start there."""
    seen: Seen | None = None
    """Which points of the surface the photo shows."""

    @cached_property
    def cameras(self) -> list[Camera]:
        points = self.surface.vertices
        return [Camera.orbiting(points, self.front + yaw, VIEW_SIZE, VIEW_SIZE) for yaw in YAWS]

    @cached_property
    def normal_maps(self) -> list[Float[np.ndarray, "h w 3"]]:
        return [self.surface.normal_map(camera) for camera in self.cameras]

    def score(self, made: Shell) -> dict[str, float]:
        """Distances in centimetres. P2S runs from the truth to the prediction."""
        starts, ends = self.surface.samples, self.surface.nearest(made.samples)
        forth = CM * np.linalg.norm(made.nearest(starts) - starts, axis=1)
        back = CM * np.linalg.norm(made.samples - ends, axis=1)
        scores = {"chamfer": (forth.mean() + back.mean()) / 2, "p2s": forth.mean()}
        scores["normal"] = self._normal_error(made)
        if self.seen is not None:
            seen = self.seen(starts), self.seen(ends)
            for name, (one, other) in ("seen", seen), ("unseen", (~seen[0], ~seen[1])):
                if min(one.sum(), other.sum()) >= _LEAST_SAMPLES:
                    scores[f"chamfer_{name}"] = (forth[one].mean() + back[other].mean()) / 2
        return {name: float(score) for name, score in scores.items()}

    def _normal_error(self, made: Shell) -> float:
        """As ECON has it: summed over channels and views, averaged over all pixels."""
        pairs = zip(self.cameras, self.normal_maps, strict=True)
        return sum(3 * np.square(made.normal_map(view) - true).mean() for view, true in pairs)
