from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from trimesh import Trimesh
from trimesh.creation import icosphere

from oahuman import mesh

BALL = icosphere(1)
VERTICES, FACES = np.array(BALL.vertices, np.float32), np.array(BALL.faces, np.int32)


def directed(rings):
    return Counter((ring[i - 1], ring[i]) for ring in rings for i in range(len(ring)))


def test_edges_and_adjacency():
    expected = {(min(edge), max(edge)) for edge in directed(FACES[:30])}
    assert list(map(tuple, mesh.edges(FACES[:30]))) == sorted(expected)
    matrix = mesh.adjacency(FACES[:30], 50).toarray()
    assert set(map(tuple, np.argwhere(np.triu(matrix) == 1))) == expected
    assert (matrix == matrix.T).all()


def test_smoothing_goes_halfway_to_the_neighbours_and_spares_loose_vertices():
    values = np.random.default_rng(0).normal(size=(len(VERTICES) + 1, 2))
    expected = values.copy()
    for _ in range(2):
        means = [expected[ring].mean(axis=0) for ring in BALL.vertex_neighbors]
        expected[:-1] = (expected[:-1] + means) / 2
    np.testing.assert_allclose(mesh.smooth(values, FACES, 2), expected, atol=1e-6)


def test_components_are_numbered_by_size():
    faces = np.array([[1, 2, 3], [4, 5, 6], [6, 7, 8]])
    assert mesh.components(faces, 9).tolist() == [2, 1, 1, 1, 0, 0, 0, 0, 0]


def test_compact_keeps_the_faces():
    kept, faces = mesh.compact(FACES[20:30])
    assert (kept[faces] == FACES[20:30]).all()
    assert len(kept) == len(np.unique(FACES[20:30]))


@pytest.mark.parametrize(
    "faces",
    [FACES[1:], FACES[:0], np.vstack([FACES[:1, ::-1], FACES[1:]]), np.vstack([FACES, FACES])],
    ids=["holed", "empty", "one face flipped", "doubled"],
)
def test_what_is_not_closed(faces):
    assert not mesh.is_closed(faces)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.sets(st.integers(0, len(FACES) - 1), max_size=len(FACES) - 1))
def test_any_holes_are_found_and_capped(removed):
    faces = np.delete(FACES, sorted(removed), axis=0)
    loops = mesh.boundary_loops(faces)
    assert directed(loops) == directed(faces) - directed(faces[:, ::-1])
    assert all(len(set(loop)) == len(loop) for loop in loops)
    vertices, capped = mesh.cap_holes(VERTICES, faces)
    assert mesh.is_closed(capped)
    assert (capped[: len(faces)] == faces).all()
    assert len(vertices) == len(VERTICES) + len(loops)


def test_weld_closes_a_soup_and_drops_collapsed_faces():
    soup = np.vstack([VERTICES[FACES].reshape(-1, 3), VERTICES[[0, 0, 1]]])
    soup += np.random.default_rng(0).uniform(-1e-5, 1e-5, soup.shape)
    vertices, faces, index = mesh.weld(soup, np.arange(len(soup)).reshape(-1, 3), 1e-4)
    assert (len(vertices), len(faces)) == (len(VERTICES), len(FACES))
    assert mesh.is_closed(faces)
    np.testing.assert_allclose(vertices[index], soup, atol=1e-4)


def test_subdivision_keeps_the_shape():
    matrix, faces = mesh.subdivide(FACES, len(VERTICES))
    vertices = matrix @ VERTICES
    assert mesh.is_closed(faces)
    assert (vertices[: len(VERTICES)] == VERTICES).all()
    assert Trimesh(vertices, faces).volume == pytest.approx(BALL.volume, 1e-5)
    centres = vertices[faces].reshape(len(FACES), 12, 3).mean(axis=1)
    np.testing.assert_allclose(centres, BALL.triangles_center, atol=1e-6)


def test_faces_without_area_link_no_vertex_to_itself():
    faces = np.array([[0, 0, 2], [3, 3, 3], [2, 1, 0], [0, 1, 2]])
    assert mesh.edges(faces).tolist() == [[0, 1], [0, 2], [1, 2]]
    assert mesh.adjacency(faces, 5).sum(axis=1).ravel().tolist() == [[2, 2, 2, 0, 0]]
    assert mesh.adjacency(faces[:0], 5).nnz == 0
