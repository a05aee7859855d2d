from dataclasses import replace

import numpy as np
import pytest
from fusion.captures import shaped
from outfits import SHIRT, SKIN, TROUSERS
from PIL import Image, ImageDraw, ImageFont
from texture.portraits import HAND_ON_CHEST, PRINT, apart, portrait, within

from oahuman import mesh
from oahuman.fusion.painting import Layer, paint_over
from oahuman.fusion.shapes import moved
from oahuman.records import Label, Pattern
from oahuman.texture.texturer import Texturer, TextureSettings

SETTINGS = TextureSettings(1024, learned=False)
WHITE = np.array([235, 235, 235])


@pytest.fixture(scope="module")
def paint():
    texturer = Texturer()

    def paint(first, *others):
        layers = [Layer.of(shaped(it), it.surface, SETTINGS) for it in others]
        textures = texturer(*first.arguments, SETTINGS, [it.lent for it in layers])
        return paint_over(textures, first.surface, first.fitted, layers, SETTINGS)

    return paint


def lettering(canonical):
    """1 on the letters of a word across the back, whose strokes are about a centimetre wide."""
    word = Image.new("L", (300, 120))
    font = ImageFont.load_default(84)
    ImageDraw.Draw(word).text((150, 60), "BACK", 255, font, "mm", stroke_width=2)
    pixel = [150, 1360] - 1000 * canonical[..., :2]
    return mesh.sample(np.asarray(word), pixel) / 255 * (canonical[..., 2] < 0)


def stripes(canonical):
    return within(canonical, 1.04, 1.4, (0, 0.18)) & (canonical[..., 1] % 0.06 < 0.03)


def test_a_print_on_the_back_can_be_read_and_the_front_stays(paint):
    front, back = portrait(), portrait(170, HAND_ON_CHEST)
    alone = paint(front)
    both = paint(front, back.painted(lettering(back.canonical) > 0.5, WHITE))
    colours, places = front.seen(both.colour, 180)
    panel = within(places, 1.24, 1.36, (0, 0.13))
    letters = lettering(places[panel]) > 0.5
    found = apart(colours[panel], WHITE) < apart(colours[panel], SHIRT)
    assert (found & letters).sum() / (found | letters).sum() > 0.8
    assert front.seen(both.observed, 180)[0][panel].mean() > 250
    assert front.seen(alone.observed, 180)[0][panel].max() == 0

    (before, places), (after, _) = (front.seen(it.colour) for it in (alone, both))
    assert np.abs(before - after)[within(places, 0.2, 1.4, (0, 0.1))].mean() < 0.5
    flank = front.seen(both.observed, 270)
    assert flank[0][within(flank[1], 0.3, 0.7)].min() < 128


def test_stripes_meet_although_the_side_was_fitted_too_low(paint):
    front, side = (it.painted(stripes(it.canonical), WHITE) for it in (portrait(), portrait(55)))
    side = replace(side, surface=moved(side.surface, side.surface.vertices - [0, 0.02, 0]))
    colours, places = front.seen(paint(front, side).colour, 55)
    flank = within(places, 1.08, 1.28, (0.07, 0.15)) & (places[:, 0] > 0)
    found = apart(colours[flank], WHITE) < apart(colours[flank], SHIRT)
    assert (found == stripes(places[flank])).mean() > 0.82  # unaligned, a third would agree


def test_broad_shade_on_the_back_is_evened_out(paint):
    front, back = portrait(), portrait(180)
    shade = np.interp(back.canonical[..., :1], [-0.2, 0.2], [0.7, 1.1])
    colours, places = front.seen(
        paint(front, back.painted(np.True_, back.pixels * shade)).colour, 180
    )
    assert apart(colours[within(places, 1.1, 1.35)], SHIRT).mean() < 8


def test_a_pattern_that_only_the_back_shows_goes_round(paint):
    front, back = portrait(), portrait(180)
    checks = (back.canonical[..., :2] // 0.02).sum(axis=2) % 2 == 0
    back = back.painted(checks & (back.fitted.garments == Label.TROUSERS), TROUSERS + 60)
    hidden = front.showing(front.canonical[..., 1] > 1.05)
    textures = paint(hidden.wearing(Label.TROUSERS, pattern=Pattern.PATTERNED), back)
    colours, places = front.seen(textures.colour)
    assert colours[within(places, 0.55, 0.8, (0.07, 0.13))].std(axis=0).min() > 15


def test_a_hand_that_the_fit_missed_is_not_printed_on_the_trousers(paint):
    front, back = portrait(), portrait(180)
    patch = within(back.canonical, 0.3, 0.42)
    textures = paint(front, back.painted(patch, SKIN).labelled(patch, Label.SKIN))
    colours, places = front.seen(textures.colour, 180)
    assert apart(colours[within(places, 0.31, 0.41)], TROUSERS).max() < 50


def test_the_sharper_photo_of_a_place_wins(paint):
    near = portrait()
    mark = within(near.canonical, 1.2, 1.26, (0, 0.04))
    camera = near.fitted.camera.resized(120, 160)
    small = replace(near.fitted, camera=camera, garments=near.fitted.garments[1::3, 1::3])
    far, near = (
        replace(
            near, pixels=near.pixels[1::3, 1::3], fitted=small, canonical=near.canonical[1::3, 1::3]
        ),
        near.painted(mark, PRINT),
    )
    for order in ((far, near), (near, far)):
        colours, places = near.seen(paint(*order).colour)
        assert np.median(apart(colours[within(places, 1.21, 1.25, (0, 0.03))], PRINT)) < 25
