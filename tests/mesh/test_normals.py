import numpy as np
import pytest
from trimesh.creation import icosphere

from oahuman import mesh

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], np.float32)
FACES = np.array([[0, 1, 2], [0, 2, 3]])


def test_normals_and_areas_agree_with_trimesh():
    egg = icosphere(2).apply_scale([1, 2, 0.5])
    summed = np.zeros_like(egg.vertices)
    np.add.at(summed, egg.faces, egg.triangles_cross[:, None])
    summed /= np.linalg.norm(summed, axis=1, keepdims=True)
    arrays = egg.vertices, egg.faces
    np.testing.assert_allclose(mesh.face_normals(*arrays), egg.face_normals, atol=1e-5)
    np.testing.assert_allclose(mesh.face_areas(*arrays), egg.area_faces, atol=1e-6)
    np.testing.assert_allclose(mesh.vertex_normals(*arrays), summed, atol=1e-5)


def test_no_area_gives_a_zero_normal():
    assert not mesh.face_normals(SQUARE, np.array([[0, 1, 1]])).any()
    assert not mesh.vertex_normals(SQUARE, FACES[:1])[3].any()


@pytest.mark.parametrize(
    ("uv", "expected"),
    [
        ([[0, 1], [1, 1], [1, 0], [0, 0]], [1, 0, 0, 1]),
        ([[1, 1], [0, 1], [0, 0], [1, 0]], [-1, 0, 0, -1]),
        ([[0, 0], [0, 1], [1, 1], [1, 0]], [0, 1, 0, 1]),
    ],
    ids=["upright", "mirrored", "turned"],
)
def test_tangents_follow_gltf(uv, expected):
    normals = mesh.vertex_normals(SQUARE, FACES)
    tangents = mesh.tangents(SQUARE, normals, FACES, np.array(uv, float)[::-1], 3 - FACES)
    np.testing.assert_allclose(tangents, [expected] * 4, atol=1e-6)


@pytest.mark.parametrize("spread", [0, 1])
def test_tangents_are_unit_and_perpendicular_whatever_the_uvs(spread):
    ball = icosphere(1)
    uv = spread * np.random.default_rng(0).random((len(ball.vertices), 2))
    tangents = mesh.tangents(ball.vertices, ball.vertices, ball.faces, uv, ball.faces)[:, :3]
    np.testing.assert_allclose(np.linalg.norm(tangents, axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(np.sum(tangents * ball.vertices, axis=1), 0, atol=1e-6)
