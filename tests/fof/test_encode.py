import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from trimesh.creation import box, cylinder, icosphere, torus
from trimesh.transformations import euler_matrix
from trimesh.util import concatenate

from oahuman import fof
from oahuman.errors import InputError

SIZE, TERMS = 16, 12
TILT = euler_matrix(0.9, 0.5, 0.2)


def encode(shape, **options):
    return fof.encode(shape.vertices, shape.faces, SIZE, TERMS, **options)


def ball(radius, centre=(0.01, 0.02, 0.03)):
    return icosphere(1, radius).apply_transform(TILT).apply_translation(centre)


def slabs(*depths):
    return concatenate([box(bounds=[[-1, -1, low], [1, 1, high]]) for low, high in depths])


def naive_field(shape, samples=4000):
    """Counts, for many points on each ray, the faces before them, and integrates by summing."""
    centres = (2 * np.arange(SIZE) + 1) / SIZE - 1
    rays = np.stack(np.broadcast_arrays(centres, -centres[:, None], 1), axis=-1)
    z = (2 * np.arange(samples) + 1) / samples - 1
    winding = np.zeros((SIZE, SIZE, samples))
    for corners in shape.triangles:
        flat = np.column_stack([corners[:, :2], np.ones(3)])
        weights = rays @ np.linalg.inv(flat)
        hit = (weights >= 0).all(axis=-1)
        winding[hit] += np.sign(np.linalg.det(flat)) * (weights[hit] @ corners[:, 2:] < z)
    waves = np.cos(np.pi * np.arange(TERMS) * (z[:, None] + 1) / 2)
    return np.moveaxis((winding != 0) @ waves, 2, 0) * 2 / samples


SHAPES = {
    "ring": torus(0.6, 0.25, 12, 8).apply_transform(TILT),
    "apart": ball(0.4, (0.3, 0.4, 0.5)) + ball(0.4, (0.2, 0.3, -0.5)),
    "overlapping": ball(0.6, (0.1, 0.2, 0.3)) + ball(0.6, (-0.1, 0, -0.2)),
    "nested": ball(0.9) + ball(0.5),
    "many layers": concatenate([ball(radius) for radius in np.linspace(0.7, 0.95, 8)]),
}


@pytest.mark.parametrize("name", SHAPES)
def test_agrees_with_numerical_integration(name):
    field = encode(SHAPES[name])
    assert field.dtype == np.float32
    np.testing.assert_allclose(field, naive_field(SHAPES[name]), atol=5e-3)


def test_the_series_gives_the_occupancy_back():
    shape = slabs((-0.6, -0.1), (0.3, 0.9))
    ray = fof.encode(shape.vertices, shape.faces, 2, 200)[:, 0, 0]
    occupancy = fof.basis(np.array([-0.8, -0.4, 0.1, 0.3, 0.6]), 200) @ ray
    np.testing.assert_allclose(occupancy, [0, 1, 0, 0.5, 1], atol=0.02)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_large_field_is_the_closed_form_of_its_intervals(threads, monkeypatch):
    monkeypatch.setattr("oahuman.mesh.threads._threads", threads)
    shape = SHAPES["apart"] + box(bounds=[[-0.9, -0.9, -1], [-0.5, 0.9, 0.999]])
    field = fof.encode(shape.vertices, shape.faces, 200, 70)
    ends = fof.intervals(shape.vertices, shape.faces, 200, most=2).astype(float) + 1
    for term in (1, 2, 22, 23, 46, 69):
        rises = np.diff(np.sin(term * np.pi / 2 * ends)).sum(axis=(2, 3))
        np.testing.assert_allclose(field[term], rises / (term * np.pi / 2), atol=1e-5)
    assert field.flags.c_contiguous
    assert field.flags.writeable


def test_inside_out_is_the_same_solid_but_a_cavity_within_another():
    inverted = ball(0.5)
    inverted.invert()
    np.testing.assert_allclose(encode(inverted), encode(ball(0.5)), atol=1e-5)
    hollow = encode(ball(0.9)) - encode(ball(0.5))
    np.testing.assert_allclose(encode(ball(0.9) + inverted), hollow, atol=1e-5)


def test_an_open_unwelded_tube_is_capped():
    can = cylinder(0.5, 1.2, sections=12)
    wall = np.abs(can.face_normals[:, 2]) < 0.5
    soup = can.apply_transform(TILT).triangles[wall].reshape(-1, 3)
    field = fof.encode(soup, np.arange(len(soup)).reshape(-1, 3), SIZE, TERMS)
    np.testing.assert_allclose(field, encode(can), atol=2e-3)


def test_rays_through_edges_and_corners_are_counted_once():
    edge = 1 - 5 / SIZE  # a pixel's centre
    thickness = encode(box([2 * edge, 2 * edge, 1]).subdivide())[0]
    assert set(np.unique(thickness.round(5))) == {0, 1}
    assert thickness.sum() == pytest.approx((edge * SIZE) ** 2)


def test_leaving_the_cube_is_an_error_unless_clipped():
    with pytest.raises(InputError, match=r"reaches 1\.5"):
        encode(box([3, 3, 3]))
    np.testing.assert_allclose(encode(box([3, 3, 3]), clip=True), encode(box([2, 2, 2])), atol=1e-6)


def test_no_faces_give_an_empty_field():
    assert not fof.encode(np.zeros((0, 3)), np.zeros((0, 3), int), 4, 2).any()


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(
    st.lists(st.tuples(st.integers(-40, 32), st.integers(1, 8)), min_size=1, max_size=8),
    st.integers(1, 5),
)
def test_intervals_are_the_union_with_the_narrowest_gaps_filled(layers, most):
    shape = slabs(*((low / 32, (low + thickness) / 32) for low, thickness in layers))
    filled = [any(0 <= z - low < thickness for low, thickness in layers) for z in range(-32, 32)]
    ends = list(np.flatnonzero(np.diff([0, *filled, 0])) / 32 - 1)
    while len(ends) > 2 * most:
        gap = 1 + 2 * np.diff(ends)[1::2].argmin()
        del ends[gap : gap + 2]
    expected = np.reshape(ends + [-1] * (2 * most - len(ends)), (most, 2))
    found = fof.intervals(shape.vertices, shape.faces, 4, most, closed=True)
    np.testing.assert_allclose(found, np.broadcast_to(expected, (4, 4, most, 2)), atol=1e-6)


def test_intervals_lie_where_the_field_does():
    shape = SHAPES["apart"]
    lengths = np.diff(fof.intervals(shape.vertices, shape.faces, SIZE)).sum(axis=(2, 3))
    np.testing.assert_allclose(lengths, encode(shape)[0], atol=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vertices": np.zeros((3, 2))}, "vertices must be numbers of shape"),
        ({"vertices": [[0, 0, 0], [0, 0], [0]]}, "vertices must be numbers of shape"),
        ({"vertices": np.full((3, 3), np.nan)}, "finite"),
        ({"faces": [[0.0, 1.0, 2.0]]}, "faces must be integers"),
        ({"faces": [[0, 1, 3]]}, "there are 3"),
        ({"faces": [[-1, 1, 2]]}, "vertices -1 to 2"),
        ({"size": 0}, "size"),
        ({"terms": 2.5}, "terms"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        fof.encode(**{"vertices": np.eye(3), "faces": [[0, 1, 2]], **change})
