"""What is done before and after the renderer."""

import numpy as np
import pytest
from outfits import COLOURS, SHIRT, SKIN, TROUSERS
from texture.portraits import PRINT, apart, portrait, within

from oahuman.mannequin import Mannequin
from oahuman.texture.hems import doubt_in
from oahuman.texture.sheet import STEPS_PER_METRE, WIDTH
from oahuman.texture.symmetry import with_bridges, with_twins
from oahuman.texture.vetting import without_profile

BODY = Mannequin.load().canonical
BACK = BODY[:, 2] < -0.03


def front_places(sheet):
    """The place of each pixel of the first view, and the origin for all others."""
    places = sheet.canonical.repeat(2, axis=0).repeat(2, axis=1) / STEPS_PER_METRE
    return places * ((np.arange(places.shape[1]) < WIDTH) & (sheet.labels > 0))[..., None]


@pytest.mark.parametrize(("yaw", "trusted"), [(15, 1), (75, 0)])
def test_the_features_of_an_estimated_profile_are_not_trusted(yaw, trusted):
    photo = portrait(yaw)
    it = photo.surface
    _, before = photo.evidence.find(it.vertices, it.normals, it.canonical)
    _, after = without_profile(photo.evidence, it).find(it.vertices, it.normals, it.canonical)
    features = within(BODY, 1.54, 1.63, (0, 0.05)) & (BODY[:, 2] > 0.12)
    assert after[features].sum() / before[features].sum() == pytest.approx(trusted, abs=0.05)
    np.testing.assert_array_equal(after[BODY[:, 1] < 1.45], before[BODY[:, 1] < 1.45])


def test_a_hidden_leg_is_shown_its_twin_but_not_a_foreign_patch():
    photo = portrait()
    photo = photo.painted(within(photo.canonical, 0.55, 0.65, (0.07, 0.13)), PRINT)
    sheet = photo.showing(photo.canonical[..., 0] < 0).sheet
    twinned, places = with_twins(sheet), front_places(sheet)
    leg, patch = (
        (places[..., 0] > 0.03) & within(places, *rows, (0.085, 0.115))
        for rows in ((0.7, 0.85), (0.57, 0.63))
    )
    assert not sheet.known[leg].any() and not twinned.known[patch].any()
    shown = twinned.known[leg] > 100
    assert shown.mean() > 0.7
    assert apart(twinned.photo[leg][shown], TROUSERS).max() < 10
    assert (twinned.known >= sheet.known).all()


def test_an_open_jacket_goes_on_behind_what_crosses_it():
    photo = portrait()
    photo = photo.painted(within(photo.canonical, 1.02, 1.46, (0, 0.05)), PRINT)
    sheet = photo.showing(~within(photo.canonical, 1.17, 1.27)).sheet
    bridged, places = with_bridges(sheet), front_places(sheet)
    for out, colour in ((0, 0.03), PRINT), ((0.07, 0.09), SHIRT):
        gap = within(places, 1.19, 1.25, out)
        assert not sheet.known[gap].any() and bridged.known[gap].min() > 100
        assert apart(bridged.photo[gap], colour).max() < 20


def test_a_hem_and_a_bare_back_are_doubted_and_cloth_is_not():
    surface = portrait(sleeve=0.66).surface
    filled = COLOURS[surface.labels.argmax(axis=1)]
    colours = np.where((BACK & within(BODY, 1.25, 1.42))[:, None], SKIN, filled)
    doubt = doubt_in(surface, colours, filled, np.zeros(len(BODY)))
    assert doubt[BACK & within(BODY, 1.28, 1.4, (0, 0.1)) | within(BODY, 1.01, 1.03)].min() > 0.99
    assert not doubt[within(BODY, 0.4, 0.7)].any()
