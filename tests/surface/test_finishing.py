from dataclasses import replace

import numpy as np
import pytest
from outfits import labels_on, outfit
from surface import people

from oahuman import mesh
from oahuman.mannequin import Mannequin
from oahuman.records import Covering
from oahuman.surface.build import DEFAULTS, fine_shape

SHIRT_HEM, SHORTS_HEM = 0.92, 0.58


@pytest.fixture(scope="module")
def change():
    """A person in a shirt and shorts: each vertex's canonical place, and how far it rose."""
    body, mannequin = people.body_in(people.POSES["standing"]), Mannequin.load()
    vertices, faces = people.dressed(body)
    field = people.field_of((vertices, faces), body, eye=(0.0, 0.1, 4.0))
    seen = mesh.rasterize(field.frame.resized(512).camera.project(vertices), faces, 512, 512)
    height = seen.interpolate(mannequin.canonical, faces)[..., 1]
    worn = np.array([Covering.SKIN, Covering.BOTTOM, Covering.TOP, Covering.SKIN], np.uint8)
    labels = worn[np.digitize(height, [SHORTS_HEM, SHIRT_HEM, 1.47])] * seen.mask
    worn = outfit(hem=SHORTS_HEM, waist=SHIRT_HEM)
    before, _, spread = fine_shape(field, body, worn, DEFAULTS)
    after = fine_shape(replace(field, labels=labels, exact=True), body, worn, DEFAULTS)[0]
    normals = mesh.vertex_normals(np.ascontiguousarray(before.posed), before.faces)
    canonical = mannequin.canonical[spread.tree.query(before.spread)[1]]
    return *canonical.T, normals[:, 2], ((after.posed - before.posed) * normals).sum(axis=1)


def test_what_the_photo_shows_stays(change):
    x, y, _, forward, rise = change
    assert np.abs(rise[(np.abs(x) < 0.1) & (y > 1) & (y < 1.4) & (forward > 0.8)]).max() < 1e-4


def test_hidden_cloth_folds_and_hidden_skin_does_not(change):
    x, y, _, forward, rise = change
    back = (forward < -0.5) & (np.abs(x) < 0.16)
    shirt, calves = rise[back & (y > 1.02) & (y < 1.35)], rise[back & (y > 0.25) & (y < 0.45)]
    assert shirt.std() > 5e-4 > 5 * calves.std() and abs(shirt.mean()) < 1e-3


@pytest.mark.parametrize("hem", [SHIRT_HEM, SHORTS_HEM])
def test_a_hem_goes_round_the_back(change, hem):
    x, y, _, forward, rise = change
    back = (forward < -0.5) & (np.abs(x) < 0.2)
    above, below = (rise[back & (np.abs(y - hem - off) < 0.012)].mean() for off in (0.018, -0.018))
    assert above - below > 0.002


def test_a_hem_that_shows_steps_where_the_photo_has_it_and_not_the_body_map():
    body, mannequin = people.body_in(people.POSES["standing"]), Mannequin.load()
    solid = people.dressed(body)
    field = people.field_of(solid, body, eye=(0.0, 1.0, 4.0))
    camera, hem = field.frame.resized(512).camera, SHIRT_HEM + 0.02
    seen = mesh.rasterize(camera.project(solid[0]), solid[1], 512, 512)
    garments = labels_on(seen.interpolate(mannequin.canonical, solid[1]), waist=hem) * seen.mask
    pictured = replace(field, labels=garments, garments=garments, exact=True)
    worn = outfit(waist=SHIRT_HEM)
    (before, _, spread), (after, _, _) = (
        fine_shape(it, body, worn, DEFAULTS) for it in (field, pictured)
    )
    x, y, z = mannequin.canonical[spread.tree.query(before.spread)[1]].T
    rise, belly = (after.posed - before.posed)[:, 2], (np.abs(x) < 0.08) & (z > 0.05)
    above, below = (rise[belly & (np.abs(y - hem - off) < 0.01)].mean() for off in (0.015, -0.015))
    assert above > 0.0005 and below < -0.0005
