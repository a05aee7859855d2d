from dataclasses import replace

import numpy as np
from scipy.ndimage import map_coordinates
from surface import people

from oahuman import mesh
from oahuman.records import Covering
from oahuman.surface import clothing
from oahuman.surface.draft import Draft, twins
from oahuman.surface.flatten import flatten, signed_areas
from oahuman.surface.occupancy import Occupancy
from oahuman.surface.outline import reach_outline
from oahuman.surface.simplify import simplify
from oahuman.surface.visibility import Visibility


def torus():
    x, y, z = np.indices((60, 60, 24)) - np.array([29.4, 29.3, 11.6])[:, None, None, None]
    vertices, faces = mesh.isosurface((8 - np.hypot(np.hypot(x, y) - 19, z)).astype(np.float32), 0)
    vertices = (vertices - np.array([29.4, 29.3, 11.6])) / 100
    return Draft.of(vertices, vertices, faces)


def test_simplifying_keeps_shape_and_topology_and_favours_what_is_important():
    draft = torus()
    small = simplify(draft, np.where(draft.posed[:, 0] > 0, 30.0, 1.0), 1500)
    x, y, z = small.posed.T
    assert mesh.is_closed(small.faces) and len(small.faces) == 1500 == 2 * len(x)
    assert np.abs(np.hypot(np.hypot(x, y) - 0.19, z) - 0.08).max() < 0.008
    assert (x > 0).mean() > 0.7


def test_a_chart_that_cannot_lie_flat_is_cut_until_nothing_overlaps():
    draft = torus()
    draft = simplify(draft, np.ones(len(draft.points)), 800)
    labels = (draft.posed[draft.faces[:, 0], 0] > 0.2).astype(int)
    charts, flat = flatten(draft, labels, twins(draft.faces))
    assert signed_areas(flat).min() > 0
    for chart in np.unique(charts):
        corners = flat[charts == chart]
        sides = np.roll(corners, -1, axis=1) - corners
        within = (sides.conj() * (corners.mean(axis=1)[:, None, None] - corners)).imag > 0
        assert (within.all(axis=2).sum(axis=1) == 1).all()


def test_occupancy_is_trilinear_in_its_samples():
    body = people.body_in(people.POSES["standing"])
    occupancy = Occupancy.of(people.field_of(people.dressed(body), body))
    rng = np.random.default_rng(0)
    cube = occupancy.frame.to_cube(people.dressed(body)[0]) + rng.normal(0, 0.01, (1, 3))
    x, y, z = cube.T
    grid = [(1 - y) * 128 + 0.5, (1 + x) * 128 + 0.5, (1 + z) * 63.5]
    naive = map_coordinates(occupancy.samples[occupancy.ray], grid, order=1)
    np.testing.assert_allclose(occupancy.in_cube(cube), naive, atol=1e-3)


def test_thickness_is_measured():
    body = people.body_in(people.POSES["standing"])
    bare = people.dressed(body, 0.0)[0]
    trousers = Occupancy.of(people.field_of(people.dressed(body, 0.02), body))
    thickness = clothing.thickness(trousers, bare)
    assert abs(np.median(thickness[bare[:, 1] < 0.7]) - 0.02) < 0.004


def test_the_surface_widens_to_the_mask_and_never_narrows():
    body = people.body_in(people.POSES["standing"])
    vertices, faces = people.dressed(body, 0.005)
    field = people.field_of((vertices, faces), body)
    camera, draft = field.frame.resized(512).camera, Draft.of(vertices, vertices, faces)

    def outline(points):
        return mesh.rasterize(camera.project(points), faces, 512, 512).mask

    mask = outline(people.dressed(body, 0.017)[0])
    mask[300:] = False
    labelled = replace(field, labels=mask * np.uint8(Covering.TOP))
    seen, before = Visibility.of(vertices, faces, labelled), outline(vertices)
    after = reach_outline(draft, labelled, seen, np.ones(len(vertices))).posed
    assert (mask & ~outline(after)).sum() < 0.45 * (mask & ~before).sum()
    np.testing.assert_array_equal(outline(after)[360:], before[360:])
