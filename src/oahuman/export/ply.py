"""Characters as one binary PLY mesh with a colour at each vertex."""

from collections.abc import Iterable

import numpy as np
from jaxtyping import UInt8

from oahuman import mesh
from oahuman.export.character import Character

_VERTEX = np.dtype([("position", "<f4", 3), ("normal", "<f4", 3), ("colour", "u1", 3)])
_FACE = np.dtype([("count", "u1"), ("corners", "<i4", 3)])


def ply(characters: Iterable[Character], generator: str) -> bytes:
    vertices, faces = np.empty(0, _VERTEX), np.empty(0, _FACE)
    for character in characters:
        it = character.surface
        points, triangles = np.empty(len(it.vertices), _VERTEX), np.empty(len(it.faces), _FACE)
        points["position"], points["normal"] = it.vertices, it.normals
        points["colour"] = _vertex_colours(character)
        triangles["count"], triangles["corners"] = 3, it.faces + len(vertices)
        vertices, faces = np.concatenate([vertices, points]), np.concatenate([faces, triangles])
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"comment {generator}",
        f"element vertex {len(vertices)}",
        *(f"property float {name}" for name in ("x", "y", "z", "nx", "ny", "nz")),
        *(f"property uchar {name}" for name in ("red", "green", "blue")),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    return "\n".join(header).encode() + vertices.tobytes() + faces.tobytes()


def _vertex_colours(character: Character) -> UInt8[np.ndarray, "v 3"]:
    """The mean of a sample inside each face about the vertex, so that fine cloth does not alias."""
    it, texture = character.surface, character.textures.colour
    corners = it.uv[it.uv_faces]
    inward = (corners + corners.mean(axis=1, keepdims=True)) / 2
    samples = mesh.sample(texture, len(texture) * inward).reshape(-1, 3)
    owners, count = it.faces.ravel(), len(it.vertices)
    sums = np.column_stack([np.bincount(owners, channel, count) for channel in samples.T])
    return np.rint(sums / np.bincount(owners, minlength=count).clip(1)[:, None]).astype(np.uint8)
