"""The mesh that the steps of this stage hand on."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from oahuman import mesh
from oahuman.mesh import Faces, Vertices


@dataclass(frozen=True, eq=False)
class Draft:
    """One mesh in two poses: as photographed, and with its limbs spread apart."""

    points: Float[np.ndarray, "v 6"]
    """Both positions side by side, so that one operation moves or blends them alike."""
    faces: Faces

    @classmethod
    def of(cls, posed: Vertices, spread: Vertices, faces: Faces) -> "Draft":
        return cls(np.hstack([posed, spread], dtype=np.float32), faces)

    @property
    def posed(self) -> Vertices:
        return self.points[:, :3]

    @property
    def spread(self) -> Vertices:
        return self.points[:, 3:]

    def keeping(self, faces: Bool[np.ndarray, " f"]) -> "Draft":
        used, renumbered = mesh.compact(self.faces[faces])
        return Draft(self.points[used], renumbered)

    def largest_piece(self) -> "Draft":
        return self.keeping(mesh.components(self.faces, len(self.points))[self.faces[:, 0]] == 0)


def twins(faces: Faces) -> Int[np.ndarray, " half_edges"]:
    """For each of a closed mesh's `half_edges`, the one that runs the other way."""
    start, end = mesh.half_edges(faces).astype(np.int64).T
    pairs = np.argsort(np.minimum(start, end) << 32 | np.maximum(start, end)).reshape(-1, 2)
    twin = np.empty(len(start), np.int32)
    twin[pairs] = pairs[:, ::-1]
    return twin


def regions(labels: Int[np.ndarray, " f"], twin: Int[np.ndarray, " h"]) -> Int[np.ndarray, " f"]:
    """Numbers the patches of equally labelled faces that hang together by their edges."""
    face, other = np.arange(len(twin)) // 3, twin // 3
    joined = (face < other) & (labels[face] == labels[other])
    return mesh.topology.linked(np.column_stack([face[joined], other[joined]]), len(labels))
