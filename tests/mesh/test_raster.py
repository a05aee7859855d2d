import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates
from scipy.spatial import Delaunay

from oahuman.camera import Camera
from oahuman.mesh import rasterize, rasterize_uv, sample

CAMERA = Camera.looking_at(np.array([0.3, 0.2, 2.5]), np.zeros(3), 50.0, 48, 40)
TRIANGLE = np.array([[0, 1, 2]])


def pixel_centres(width, height):
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1) + 0.5


def cast_rays(vertices, faces, farthest):
    """Solves eye + t * ray = a + u (b - a) + v (c - a) for every pixel and face."""
    ahead = np.dstack([pixel_centres(48, 40), np.ones((40, 48))])
    rays = CAMERA.unproject(ahead) - CAMERA.eye
    depths = []
    for a, b, c in vertices[faces]:
        system = np.stack(np.broadcast_arrays(b - a, c - a, -rays), axis=-1)
        u, v, t = np.moveaxis(np.linalg.solve(system, CAMERA.eye - a), -1, 0)
        depths.append(np.where((u >= 0) & (v >= 0) & (u + v <= 1), t, np.nan))
    depths = np.array(depths)
    face = np.nan_to_num(-depths if farthest else depths, nan=np.inf).argmin(axis=0)
    depth = np.take_along_axis(depths, face[None], 0)[0]
    return np.where(np.isnan(depth), -1, face), depth, CAMERA.eye + depth[..., None] * rays


@pytest.mark.parametrize("farthest", [False, True])
def test_agrees_with_ray_casting(farthest):
    vertices = np.random.default_rng(0).uniform(-1, 1, (45, 3))
    faces = np.arange(45).reshape(-1, 3)
    face, depth, points = cast_rays(vertices, faces, farthest)
    fragments = rasterize(CAMERA.project(vertices), faces, 48, 40, farthest)
    assert (fragments.face != face).sum() <= 2  # centres within a snap of an edge
    same = fragments.mask & (fragments.face == face)
    assert same.sum() > 500
    np.testing.assert_allclose(fragments.depth[same], depth[same], atol=2e-3)
    blended = fragments.interpolate(vertices, faces)
    np.testing.assert_allclose(blended[same], points[same], atol=2e-3)
    assert np.isposinf(fragments.depth[~fragments.mask]).all()
    assert not blended[~fragments.mask].any()


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(st.sets(st.tuples(st.integers(0, 16), st.integers(0, 16)), max_size=25), st.booleans())
def test_a_tiling_covers_each_pixel_once(half_pixels, flipped):
    # Corners at half pixels put many centres exactly on edges and on vertices.
    points = np.array([(-2, -2), (18, -2), (-2, 18), (18, 18), *sorted(half_pixels)]) / 2
    faces = Delaunay(points).simplices
    if flipped:
        faces[::2] = faces[::2, ::-1]
    screen = np.column_stack([points, np.ones(len(points))])
    assert (sum(rasterize(screen, face[None], 8, 8).mask for face in faces) == 1).all()


def test_top_and_left_edges_own_their_pixels():
    square = np.array([[1.5, 1.5, 1], [4.5, 1.5, 1], [4.5, 3.5, 1], [1.5, 3.5, 1]])
    expected = np.zeros((6, 6), bool)
    expected[1:3, 1:4] = True
    assert (rasterize(square, np.array([[0, 1, 2], [0, 2, 3]]), 6, 6).mask == expected).all()


@pytest.mark.parametrize("corner", [(0, 8, -1), (0, 8, 0), (np.nan, 8, 1), (0, 1e12, 1), (4, 0, 1)])
def test_unusable_faces_are_dropped(corner):
    assert not rasterize(np.array([(0, 0, 1), (8, 0, 1), corner]), TRIANGLE, 8, 8).mask.any()


def test_a_face_far_larger_than_the_picture_covers_it():
    screen = np.array([(-5e5, -5e5, 2), (5e5, -5e5, 2), (0, 5e5, 2)])
    np.testing.assert_allclose(rasterize(screen, TRIANGLE, 8, 8).depth, 2)


def test_no_faces_give_an_empty_picture():
    vertices, faces = np.zeros((0, 3)), np.zeros((0, 3), int)
    fragments = rasterize(vertices, faces, 4, 3)
    assert not fragments.mask.any()
    assert fragments.interpolate(vertices, faces).shape == (3, 4, 3)


def test_indices_are_checked():
    screen = np.array([(0, 0, 1), (8, 0, 1), (0, 8, 1)])
    with pytest.raises(IndexError):
        rasterize(screen, TRIANGLE + 1, 8, 8)
    with pytest.raises(IndexError):
        rasterize(screen, TRIANGLE, 8, 8).interpolate(screen, TRIANGLE[:0])


def test_texels_find_their_own_uv():
    uv = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
    faces = np.array([[0, 2, 1], [0, 3, 2]])
    fragments = rasterize_uv(uv, faces, 16)
    np.testing.assert_allclose(16 * fragments.interpolate(uv, faces), pixel_centres(16, 16), 1e-5)
    assert fragments.interpolate(uv[:, 0], faces).shape == (16, 16)


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_sampling_agrees_with_scipy(dtype):
    rng = np.random.default_rng(0)
    picture = rng.uniform(0, 255, (7, 9, 3)).astype(dtype)
    xy = rng.uniform(-3, 12, (10, 20, 2))
    places = [xy[..., 1] - 0.5, xy[..., 0] - 0.5]
    expected = np.dstack(
        [map_coordinates(picture[..., c], places, float, 1, "nearest") for c in range(3)]
    )
    np.testing.assert_allclose(sample(picture, xy), expected, atol=1e-3)
    np.testing.assert_allclose(sample(picture[..., 1], xy), expected[..., 1], atol=1e-3)


def test_sampling_stays_in_the_picture_at_any_position():
    xy = np.array([[np.nan, 0], [np.inf, -np.inf], [1e30, 1e30]])
    assert sample(np.array([[1.0, 2.0], [3.0, 4.0]]), xy).tolist() == [1, 2, 4]


def test_a_texture_in_strips_is_the_whole_texture():
    uv, faces = np.random.default_rng(0).random((30, 2), np.float32), np.arange(30).reshape(-1, 3)
    whole = rasterize_uv(uv, faces, 64)
    strips = [rasterize_uv(uv, faces, 64, slice(top, top + 25)) for top in (0, 25, 50)]
    np.testing.assert_array_equal(np.vstack([it.face for it in strips]), whole.face)
    weights = np.vstack([it.barycentric for it in strips])
    np.testing.assert_allclose(weights, whole.barycentric, atol=1e-4)
