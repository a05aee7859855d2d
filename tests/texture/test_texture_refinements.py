"""What the default adds to the plain fill before and after the renderer."""

import numpy as np
import pytest
from texture.portraits import PRINT, SHIRT, SKIN, TROUSERS, apart, portrait, within

from oahuman.mannequin import Mannequin
from oahuman.records import Covering
from oahuman.texture.fill import Fill
from oahuman.texture.hems import Regions
from oahuman.texture.materials import refined
from oahuman.texture.palette import draw_palette
from oahuman.texture.sheet import STEPS_PER_METRE, WIDTH
from oahuman.texture.symmetry import with_bridges, with_twins
from oahuman.texture.vetting import vetted

BODY = Mannequin.load().canonical
BACK = BODY[:, 2] < -0.03


def filled(photo):
    evidence = vetted(photo.evidence, photo.surface, face_placed=False)
    return refined(Fill.of(evidence, draw_palette(0)), evidence).at(BODY)


def front_places(sheet):
    """The place of each pixel of the first view, and the origin for all others."""
    places = sheet.canonical.repeat(2, axis=0).repeat(2, axis=1) / STEPS_PER_METRE
    return places * ((np.arange(places.shape[1]) < WIDTH) & (sheet.labels > 0))[..., None]


def test_a_waistcoat_and_its_sleeves_keep_their_own_colours():
    photo = portrait(sleeve=0.66)
    sleeves = (np.abs(photo.canonical[..., 0]) > 0.18) & (photo.fitted.labels == Covering.TOP)
    _, colours = filled(photo.painted(sleeves, (200, 40, 40)))
    assert apart(colours[within(BODY, 1.3, 1.5, (0.25, 0.6))], (200, 40, 40)).max() < 15
    assert apart(colours[BACK & within(BODY, 1.06, 1.42)], SHIRT).max() < 15


def test_a_stripe_goes_round_and_a_band_of_light_does_not():
    photo = portrait()
    stripe, lit = (within(photo.canonical, *rows, (0, 0.2)) for rows in ((1.1, 1.16), (1.22, 1.28)))
    _, colours = filled(photo.painted(stripe, PRINT).painted(lit, 1.5 * SHIRT))
    assert apart(colours[BACK & within(BODY, 1.12, 1.14)], PRINT).max() < 40
    assert np.ptp(colours[BACK & within(BODY, 1.2, 1.42)], axis=0).max() < 3


@pytest.mark.parametrize("label", [Covering.SHOES, Covering.SKIN])
def test_a_stray_patch_at_the_frames_edge_makes_no_boot_and_bares_no_leg(label):
    photo = portrait()
    low = 0.4 if label == Covering.SHOES else 0.62
    patch = within(photo.canonical, low, low + 0.1, (0, 0.3)) & (photo.canonical[..., 0] > 0)
    photo = photo.showing(patch | (photo.canonical[..., 1] > low + 0.1)).labelled(patch, label)
    legs = within(BODY, 0.14, 0.9, (0, 0.3))
    assert (photo.fill.at(BODY)[0][legs] == label).mean() > 0.1
    assert (filled(photo)[0][legs] == Covering.BOTTOM).all()


@pytest.mark.parametrize(
    ("yaw", "placed", "trusted"), [(15, False, 1), (75, False, 0), (75, True, 1)]
)
def test_the_features_of_an_estimated_profile_are_not_trusted(yaw, placed, trusted):
    photo = portrait(yaw)
    it = photo.surface
    _, before = photo.evidence.find(it.vertices, it.normals, it.canonical)
    _, after = vetted(photo.evidence, it, placed).find(it.vertices, it.normals, it.canonical)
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


def test_a_hem_moves_to_where_the_colours_change_and_a_bare_back_is_doubted():
    photo = portrait(sleeve=0.66)
    fill, everywhere = photo.fill, np.ones(len(BODY))
    _, colours = fill.at(BODY)
    colours[within(BODY, 0.97, 1.05, (0, 0.2))] = SHIRT
    colours[BACK & within(BODY, 1.25, 1.42)] = SKIN
    regions = Regions.settled(fill, photo.surface, BODY, colours, everywhere, 0 * everywhere)
    assert (regions.labels[within(BODY, 0.995, 1.4)] == Covering.TOP).all()
    assert (regions.labels[within(BODY, 0.5, 0.945)] == Covering.BOTTOM).all()
    assert regions.doubt[BACK & within(BODY, 1.28, 1.4, (0, 0.1))].min() > 0.99
    assert not regions.doubt[within(BODY, 0.4, 0.7)].any()
