import numpy as np
import pytest
from outfits import COAT, SHIRT, TROUSERS
from texture.portraits import PRINT, apart, portrait, within

from oahuman.mannequin import Mannequin
from oahuman.records import Label
from oahuman.wear import bodymap

BODY = Mannequin.load().canonical
BACK = BODY[:, 2] < -0.03


def filled(photo):
    return photo.fill.colour_of(photo.surface.labels.argmax(axis=1), bodymap.locate(BODY)[:, 1])


def test_the_body_map_holds_the_whole_body_and_mirrors_it():
    places = bodymap.locate(BODY)
    assert (places > 0).all() and (places < (bodymap.COLUMNS, bodymap.ROWS)).all()
    off_middle = np.abs(BODY[:, 0]) > 0.01
    twins = bodymap.locate(BODY * [-1, 1, 1]) * [-1, 1] + [bodymap.COLUMNS, 0]
    np.testing.assert_allclose(twins[off_middle], places[off_middle], atol=1e-4)


@pytest.mark.parametrize("half_width", [0.03, 0.09])
def test_a_tie_or_a_print_stays_in_front(half_width):
    photo = portrait()
    colours = filled(photo.painted(within(photo.canonical, 1.08, 1.4, (0, half_width)), PRINT))
    assert apart(colours[BACK & within(BODY, 1.06, 1.44)], SHIRT).max() < 15


def test_a_stripe_goes_round():
    photo = portrait()
    colours = filled(photo.painted(within(photo.canonical, 1.12, 1.2, (0, 0.2)), PRINT))
    assert apart(colours[BACK & within(BODY, 1.14, 1.18)], PRINT).max() < 60
    assert apart(colours[BACK & within(BODY, 0.3, 0.9)], TROUSERS).max() < 15


def test_a_waistcoat_and_its_sleeves_keep_their_own_colours():
    photo = portrait(sleeve=0.66)
    sleeves = (np.abs(photo.canonical[..., 0]) > 0.18) & (photo.fitted.garments == Label.TOP)
    colours = filled(photo.painted(sleeves, (200, 40, 40)))
    assert apart(colours[within(BODY, 1.3, 1.5, (0.25, 0.6))], (200, 40, 40)).max() < 15
    assert apart(colours[BACK & within(BODY, 1.06, 1.42)], SHIRT).max() < 15


def test_a_stripe_goes_round_and_a_band_of_light_does_not():
    photo = portrait()
    stripe, lit = (within(photo.canonical, *rows, (0, 0.2)) for rows in ((1.1, 1.16), (1.22, 1.28)))
    colours = filled(photo.painted(stripe, PRINT).painted(lit, 1.5 * SHIRT))
    assert apart(colours[BACK & within(BODY, 1.12, 1.14)], PRINT).max() < 40
    assert np.ptp(colours[BACK & within(BODY, 1.2, 1.42)], axis=0).max() < 3


def test_a_colour_of_the_users_hides_the_photos_stripes():
    photo = portrait().wearing(Label.TOP, colour=(9, 9, 9), recoloured=True)
    colours = filled(photo.painted(within(photo.canonical, 1.12, 1.2, (0, 0.2)), PRINT))
    assert (colours[BACK & within(BODY, 1.06, 1.44)] == 9).all()


def test_a_lining_that_shows_in_front_stays_there():
    photo = portrait(coat=0.9)
    lining = within(photo.canonical, 1.08, 1.25, (0, 0.115))
    colours = filled(photo.painted(lining & (photo.fitted.garments == Label.OUTER), PRINT))
    assert apart(colours[BACK & within(BODY, 1.0, 1.4)], COAT).max() < 15
