import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from trimesh import Trimesh
from trimesh.creation import box, icosphere, torus

from oahuman import fof, mesh
from oahuman.errors import InputError


def waves(depth, terms):
    return fof.basis((2 * np.arange(depth) + 1) / depth - 1, terms)


def field_of(volume):
    """The field that takes exactly these values at as many depths."""
    return np.tensordot(np.linalg.inv(waves(len(volume), len(volume))), volume, 1)


def count_fans(faces):
    """Groups of corners that touch across edges: one a vertex, if the mesh is a manifold."""
    corner = {tuple(edge): index for index, edge in enumerate(mesh.half_edges(faces).tolist())}
    across = [corner[a, c] for a, c in faces[:, [0, 2, 1, 0, 2, 1]].reshape(-1, 2).tolist()]
    graph = coo_matrix((np.ones(faces.size), (np.arange(faces.size), across)), [faces.size] * 2)
    return connected_components(graph, directed=False)[0]


def assert_sound(vertices, faces):
    assert (vertices.dtype, faces.dtype) == (np.float32, np.int32)
    assert vertices.flags.c_contiguous and faces.flags.c_contiguous
    assert mesh.is_closed(faces)
    assert count_fans(faces) == len(vertices)
    assert np.abs(vertices).max() <= 1
    assert not KDTree(vertices).query_pairs(1e-5)
    assert mesh.face_areas(vertices, faces).min() > 1e-10
    assert Trimesh(vertices, faces, process=False).volume > 0


def test_one_vertex_on_each_edge_that_dense_evaluation_cuts():
    rng = np.random.default_rng(0)
    field = rng.normal(0, 0.3, (6, 9, 11)) * (rng.random((9, 11)) < 0.7)
    inside = np.pad(np.tensordot(waves(14, 6), field, 1) > 0.5, 1)
    cuts = np.vstack(
        [np.argwhere(np.diff(inside, axis=axis)) + np.eye(3)[axis] / 2 for axis in range(3)]
    )
    vertices, _ = fof.decode(field, depth=14)
    grid = (vertices[:, ::-1] * [1, -1, 1] + 1) / 2 * [14, 9, 11] + 0.5
    found = np.where(np.abs(grid - grid.round()) < 1e-3, grid.round(), np.floor(grid) + 0.5)
    assert sorted(found.tolist()) == sorted(cuts.tolist())


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(st.tuples(*[st.integers(1, 9)] * 3), st.integers(0, 1000), st.booleans())
def test_noise_gives_a_sound_mesh(shape, seed, ties):
    rng = np.random.default_rng(seed)
    volume = rng.integers(0, 3, shape) / 2 if ties else rng.normal(0.5, 3, shape)
    volume[0, 0, 0] = 1
    assert_sound(*fof.decode(field_of(volume), len(volume)))


@pytest.mark.parametrize("blur", [0, 0.7])
def test_a_ball_comes_back_without_terraces(blur):
    centre = np.array([0.1, -0.2, 0.15])
    ball = icosphere(4, 0.7)
    field = fof.encode(ball.vertices + centre, ball.faces, 64, 64)
    vertices, faces = fof.decode(gaussian_filter(field, (0, blur, blur)))
    assert_sound(vertices, faces)
    pixels_off = 32 * np.abs(np.linalg.norm(vertices - centre, axis=1) - 0.7)
    assert pixels_off.mean() < 0.06
    assert pixels_off.max() < 0.5
    outward = mesh.unit(vertices - centre)
    cosines = np.sum(outward * mesh.vertex_normals(vertices, faces), axis=1)
    outline = np.abs(outward[:, 2]) < 0.4
    assert np.degrees(np.arccos(cosines[outline].clip(max=1))).mean() < 3


def test_a_ring_keeps_its_hole_and_volume():
    ring = torus(0.6, 0.25)
    ring.vertices = ring.vertices[:, [1, 2, 0]]
    result = Trimesh(*fof.decode(fof.encode(ring.vertices, ring.faces, 64, 32)))
    assert result.euler_number == 0
    assert result.volume == pytest.approx(ring.volume, rel=0.02)


def test_flat_walls_do_not_bulge():
    block = box([1, 1, 1])
    vertices, _ = fof.decode(fof.encode(block.vertices, block.faces, 32, 32))
    np.testing.assert_allclose(np.abs(vertices).max(axis=1), 0.5, atol=0.005)


def test_a_full_field_is_the_cube():
    vertices, faces = fof.decode(np.full((1, 20, 30), 2.0))
    assert_sound(vertices, faces)
    np.testing.assert_allclose(np.abs(vertices).max(axis=1), 1)


@pytest.mark.parametrize("value", [0, -1])
def test_an_empty_field_gives_an_empty_mesh(value):
    vertices, faces = fof.decode(np.full((1, 8, 8), value))
    assert vertices.shape == faces.shape == (0, 3)


@pytest.mark.parametrize(
    ("field", "depth", "message"),
    [
        (np.zeros((8, 8)), None, "shape"),
        (np.zeros((0, 8, 8)), None, "shape"),
        (np.full((2, 8, 8), np.nan), None, "finite"),
        (np.zeros((2, 8, 8)), 0, "depth"),
    ],
)
def test_bad_input_is_named(field, depth, message):
    with pytest.raises(InputError, match=message):
        fof.decode(field, depth)
