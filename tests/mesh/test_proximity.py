import numpy as np
import pytest
import trimesh

from oahuman import mesh


@pytest.mark.parametrize("count", [1, 4, 5, 9, 333])
def test_closest_points_match_a_search_of_every_face(count):
    rng = np.random.default_rng(count)
    corners = rng.normal(size=(count, 1, 3)) + rng.normal(0, 0.4, (count, 3, 3))
    points = rng.normal(0, 1.2, (60, 3))
    faces = np.arange(3 * count).reshape(-1, 3)
    distances, found, weights = mesh.closest_points(points, corners.reshape(-1, 3), faces)
    for point, distance, face, blend in zip(points, distances, found, weights, strict=True):
        places = trimesh.triangles.closest_point(corners, np.tile(point, (count, 1)))
        gaps = np.linalg.norm(places - point, axis=1)
        assert face == gaps.argmin() and distance == pytest.approx(gaps.min())
        assert blend @ corners[face] == pytest.approx(places[face])


def test_faces_without_area_are_a_segment_and_a_point():
    vertices = np.array([[0, 0, 0], [1, 0, 0], [2, 0, 0], [0, 5, 0]], np.float32)
    faces, points = np.array([[0, 1, 2], [3, 3, 3]]), np.array([[1.5, 1, 0], [0, 5, 2]])
    distances, found, weights = mesh.closest_points(points, vertices, faces)
    assert distances == pytest.approx([1, 2]) and found.tolist() == [0, 1]
    places = np.einsum("nc,ncd->nd", weights, vertices[faces])
    assert places == pytest.approx(np.array([[1.5, 0, 0], [0, 5, 0]]))


def test_rays_hit_the_nearest_face_ahead_of_them():
    box, rng = trimesh.creation.box().subdivide().subdivide(), np.random.default_rng(0)
    directions = np.concatenate([mesh.unit(rng.normal(size=(200, 3))), np.eye(3)])
    to_side, centre = 0.5 / np.abs(directions).max(axis=1), 0 * directions
    for origins, expected in (centre, to_side), (-3 * directions, 3 - to_side):
        distances, found = mesh.first_hits(origins, directions, box.vertices, box.faces)
        assert distances == pytest.approx(expected)
        hits = origins + distances[:, None] * directions
        assert trimesh.triangles.closest_point(box.triangles[found], hits) == pytest.approx(hits)
    distances, found = mesh.first_hits(directions, directions, box.vertices, box.faces)
    assert np.isinf(distances).all() and (found == -1).all()
