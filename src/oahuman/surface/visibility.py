"""A mesh as the field's camera sees it."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float
from scipy import sparse

from oahuman import mesh
from oahuman.camera import Camera
from oahuman.records import ClothedField

_SLACK = 0.012  # metres behind the drawn surface at which a vertex is still on it


@dataclass(frozen=True, eq=False)
class Visibility:
    """It is made once: folds and the outline move the vertices too little to change it."""

    camera: Camera
    screen: Float[np.ndarray, "v 3"]
    normals: mesh.Vertices
    """Smoothed, so that a ripple does not turn a vertex away."""
    facing: Float[np.ndarray, " v"]
    """The cosine between each normal and the way to the camera."""
    depth: Float[np.ndarray, "fine fine"]
    """Infinite off the mesh."""
    neighbours: sparse.csr_matrix

    @classmethod
    def of(cls, vertices: mesh.Vertices, faces: mesh.Faces, field: ClothedField) -> "Visibility":
        neighbours = mesh.adjacency(faces, len(vertices))
        normals = mesh.vertex_normals(vertices, faces)
        for _ in range(4):
            normals = mesh.unit(normals + neighbours @ normals)
        camera = field.frame.resized(len(field.front_normals)).camera
        screen = camera.project(vertices)
        facing = np.einsum("vc,vc->v", normals, mesh.unit(camera.eye - vertices))
        depth = mesh.rasterize(screen, faces, camera.width, camera.height).depth
        return cls(camera, screen, normals, facing, depth, neighbours)

    def at_vertices(self, picture: np.ndarray) -> np.ndarray:
        """The pixel under each vertex, of a picture of any size over the field's frame."""
        pixels = self.screen[:, :2] * (len(picture) / self.camera.height)
        columns, rows = pixels.astype(int).clip(0, len(picture) - 1).T
        return picture[rows, columns]

    def in_front(self) -> Bool[np.ndarray, " v"]:
        """The vertices on their rays' first hits."""
        return self.screen[:, 2] - self.at_vertices(self.depth) < _SLACK

    def at_back(self, faces: mesh.Faces) -> Bool[np.ndarray, " v"]:
        """Those on the last."""
        size = len(self.depth)
        last = mesh.rasterize(self.screen, faces, size, size, farthest=True).depth
        return self.at_vertices(last) - self.screen[:, 2] < _SLACK
