import numpy as np
import pytest
from texture.portraits import HAIR, PRINT, SHIRT, SKIN, TROUSERS, apart, outfit, portrait, within

from oahuman.mannequin import Mannequin
from oahuman.records import Covering
from oahuman.texture.palette import draw_palette
from oahuman.wear import bodymap

BODY = Mannequin.load().canonical
BACK = BODY[:, 2] < -0.03


def filled(photo):
    return photo.fill.at(BODY)


def test_the_body_map_holds_the_whole_body_and_mirrors_it():
    places = bodymap.locate(BODY)
    assert (places > 0).all() and (places < (bodymap.COLUMNS, bodymap.ROWS)).all()
    off_middle = np.abs(BODY[:, 0]) > 0.01
    twins = bodymap.locate(BODY * [-1, 1, 1]) * [-1, 1] + [bodymap.COLUMNS, 0]
    np.testing.assert_allclose(twins[off_middle], places[off_middle], atol=1e-4)


@pytest.mark.parametrize("yaw", [0, 50, 180])
@pytest.mark.parametrize("cut", [{"sleeve": 0.36, "hem": 0.6}, {"sleeve": 0.66, "hem": 0.09}])
def test_sleeves_and_hems_go_round(yaw, cut):
    labels, _ = filled(portrait(yaw, **cut))
    below_neck = BODY[:, 1] < 1.44
    assert (labels == outfit(BODY, **cut))[below_neck].mean() > 0.96


def test_a_hidden_arm_mirrors_the_other():
    photo = portrait(sleeve=0.33)
    labels, _ = filled(photo.showing(photo.canonical[..., 0] > -0.1))
    assert (labels[(BODY[:, 0] < -0.2) & (BODY[:, 0] > -0.3)] == Covering.TOP).all()
    assert (labels[BODY[:, 0] < -0.37] == Covering.SKIN).all()


def test_a_head_and_shoulders_are_completed_with_clothes():
    photo = portrait(sleeve=0.2, hem=0.7)
    labels, colours = filled(photo.showing(within(photo.canonical, 1.36, 2)))
    assert (labels[within(BODY, 1.0, 1.35)] == Covering.TOP).all()
    legs = within(BODY, 0.12, 0.92, (0, 0.3))
    assert (labels[legs] == Covering.BOTTOM).all()
    assert apart(colours[legs], draw_palette(0)[Covering.BOTTOM]).max() < 1
    assert (labels[BODY[:, 1] < 0.07] == Covering.SHOES).all()


def test_bare_shins_do_not_undress_hidden_thighs():
    photo = portrait(hem=0.8)
    labels, _ = filled(photo.showing(~within(photo.canonical, 0.4, 1.0, (0, 0.3))))
    assert (labels[within(BODY, 0.44, 0.9, (0, 0.3))] == Covering.BOTTOM).all()
    assert (labels[within(BODY, 0.15, 0.36, (0, 0.3))] == Covering.SKIN).all()


def test_the_back_of_the_head_is_hair_and_a_hidden_face_is_skin():
    _, colours = filled(portrait(0))
    assert apart(colours[BACK & (BODY[:, 1] > 1.58)], HAIR).max() < 15
    _, colours = filled(portrait(180))
    assert apart(colours[within(BODY, 1.52, 1.65) & (BODY[:, 2] > 0.12)], SKIN).max() < 15


@pytest.mark.parametrize("half_width", [0.03, 0.09])
def test_a_tie_or_a_print_stays_in_front(half_width):
    photo = portrait()
    _, colours = filled(photo.painted(within(photo.canonical, 1.08, 1.4, (0, half_width)), PRINT))
    assert apart(colours[BACK & within(BODY, 1.06, 1.44)], SHIRT).max() < 15


def test_a_stripe_goes_round():
    photo = portrait()
    _, colours = filled(photo.painted(within(photo.canonical, 1.12, 1.2, (0, 0.2)), PRINT))
    assert apart(colours[BACK & within(BODY, 1.14, 1.18)], PRINT).max() < 60
    assert apart(colours[BACK & within(BODY, 0.3, 0.9)], TROUSERS).max() < 15


def test_any_four_seeds_in_a_row_give_different_legwear():
    for first in range(8):
        legwear = np.array([draw_palette(first + step)[Covering.BOTTOM] for step in range(4)])
        assert np.sort(apart(legwear[:, None], legwear))[:, 1].min() > 25


@pytest.mark.parametrize(("colour", "on_the_back"), [(HAIR, Covering.HAIR), (PRINT, Covering.TOP)])
def test_locks_go_down_the_back_only_if_they_match_the_head(colour, on_the_back):
    photo = portrait()
    locks = within(photo.canonical, 1.28, 1.5)
    photo = photo.painted(locks, colour).labelled(locks, Covering.HAIR)
    assert (filled(photo)[0][BACK & within(BODY, 1.35, 1.42, (0, 0.03))] == on_the_back).all()
