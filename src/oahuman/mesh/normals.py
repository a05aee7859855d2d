"""Normals and tangents."""

import numpy as np
from jaxtyping import Float
from numba import njit

from oahuman.mesh.raster import checked
from oahuman.mesh.shapes import Faces, Vertices
from oahuman.mesh.threads import frozen


def unit(vectors: Float[np.ndarray, "*vectors d"]) -> Float[np.ndarray, "*vectors d"]:
    """Vectors scaled to length 1; zero stays zero."""
    length = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return vectors / np.maximum(length, 1e-20)


def face_normals(vertices: Vertices, faces: Faces) -> Float[np.ndarray, "faces 3"]:
    """Unit normals; zero for faces without area."""
    return unit(_area_vectors(frozen(vertices, np.float32), checked(faces, len(vertices)))[0])


def face_areas(vertices: Vertices, faces: Faces) -> Float[np.ndarray, "faces"]:
    vectors, _ = _area_vectors(frozen(vertices, np.float32), checked(faces, len(vertices)))
    return np.linalg.norm(vectors, axis=1)


def vertex_normals(vertices: Vertices, faces: Faces) -> Vertices:
    """Unit normals, the faces' weighted by area; zero for unused vertices."""
    return unit(_area_vectors(frozen(vertices, np.float32), checked(faces, len(vertices)))[1])


def tangents(
    vertices: Vertices,
    normals: Vertices,
    faces: Faces,
    uv: Float[np.ndarray, "corners 2"],
    uv_faces: Faces,
) -> Float[np.ndarray, "corners 4"]:
    """A unit tangent along +u and a sign for each UV vertex, as glTF defines them.

    sign * cross(normal, tangent) points up the texture (along -v), like a normal map's green.
    """
    sides = vertices[faces[:, 1:]] - vertices[faces[:, :1]]
    du, dv = np.moveaxis(uv[uv_faces[:, 1:]] - uv[uv_faces[:, :1]], 2, 0)[..., None]
    turn = np.sign(du[:, 0] * dv[:, 1] - du[:, 1] * dv[:, 0])
    weight = turn * face_areas(vertices, faces)[:, None]
    right = weight * unit(sides[:, 0] * dv[:, 1] - sides[:, 1] * dv[:, 0])
    up = weight * unit(sides[:, 0] * du[:, 1] - sides[:, 1] * du[:, 0])
    right, up = (
        np.column_stack([np.bincount(uv_faces.ravel(), c.repeat(3), len(uv)) for c in axis.T])
        for axis in (right, up)
    )

    normal = np.zeros((len(uv), 3))
    normal[uv_faces] = normals[faces]
    tangent = unit(right - normal * np.sum(right * normal, axis=1, keepdims=True))
    # Where the UVs have no area any perpendicular will do, but it must have length 1.
    flat = np.linalg.norm(tangent, axis=1) < 0.5
    spare = np.eye(3)[np.abs(normal[flat]).argmin(axis=1)]
    tangent[flat] = unit(spare - normal[flat] * np.sum(spare * normal[flat], axis=1, keepdims=True))
    sign = np.where(np.sum(np.cross(normal, tangent) * up, axis=1) < 0, -1, 1)
    return np.column_stack([tangent, sign]).astype(np.float32)


def tangent_frames(
    vertices: Vertices,
    normals: Vertices,
    faces: Faces,
    uv: Float[np.ndarray, "corners 2"],
    uv_faces: Faces,
) -> Float[np.ndarray, "corners 3 3"]:
    """For each UV vertex, rows of the directions that a normal map's red, green and blue mean."""
    right, outward = tangents(vertices, normals, faces, uv, uv_faces), np.zeros((len(uv), 3), "f4")
    outward[uv_faces] = normals[faces]
    return np.stack([right[:, :3], np.cross(outward, right[:, :3]) * right[:, 3:], outward], axis=1)


@njit(cache=True, nogil=True)
def _area_vectors(
    vertices: Vertices, faces: Faces
) -> tuple[Float[np.ndarray, "faces 3"], Vertices]:
    """Each face's normal times its area, and their sums around each vertex."""
    by_face = np.empty((len(faces), 3), np.float32)
    by_vertex = np.zeros((len(vertices), 3), np.float32)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            component = np.float32(0.5) * (
                (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
                - (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            )
            by_face[face, axis] = component
            by_vertex[a, axis] += component
            by_vertex[b, axis] += component
            by_vertex[c, axis] += component
    return by_face, by_vertex
