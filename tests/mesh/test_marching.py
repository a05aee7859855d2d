import numpy as np
import pytest
from trimesh import Trimesh

from oahuman.mesh import is_closed, isosurface


def test_a_ball_has_its_place_and_volume():
    centre = np.array([10.2, 14.6, 20.1])
    distance = np.linalg.norm(np.moveaxis(np.indices((22, 30, 34)), 0, -1) - centre, axis=-1)
    vertices, faces = isosurface(-distance, -8.0)
    assert is_closed(faces)
    np.testing.assert_allclose(np.linalg.norm(vertices - centre, axis=1), 8, atol=0.03)
    assert Trimesh(vertices, faces).volume == pytest.approx(4 / 3 * np.pi * 8**3, rel=0.02)


def test_every_pair_of_neighbouring_cells_fits_together():
    patterns = (np.arange(4096)[:, None] >> np.arange(12) & 1).reshape(16, 16, 16, 3, 2, 2)
    spaced = np.pad(patterns, [(0, 0)] * 3 + [(0, 1)] * 3)
    volume = spaced.transpose(0, 3, 1, 4, 2, 5).reshape(64, 48, 48)
    for axis in range(3):
        assert is_closed(isosurface(np.moveaxis(volume, 0, axis), 0.5)[1])


def test_samples_at_the_level_leave_vertices_apart():
    vertices, faces = isosurface(np.random.default_rng(0).integers(0, 3, (7, 8, 9)), 1)
    assert is_closed(faces)
    assert len(np.unique(vertices.round(2), axis=0)) == len(vertices)


def test_a_full_volume_ends_half_a_sample_out_and_an_empty_one_has_no_faces():
    vertices, faces = isosurface(np.ones((2, 3, 4)), 0.5)
    assert is_closed(faces)
    assert Trimesh(vertices, faces).bounds.tolist() == [[-0.5] * 3, [1.5, 2.5, 3.5]]
    assert isosurface(np.zeros((2, 3, 4)), 0.5)[1].shape == (0, 3)
