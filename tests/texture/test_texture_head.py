from dataclasses import replace

import numpy as np
import pytest
from outfits import HAIR, SHIRT, SKIN
from PIL import Image
from scipy import ndimage
from texture.portraits import apart, portrait, within

from oahuman.camera import Camera
from oahuman.mannequin.face import COEFFICIENTS
from oahuman.perception.details import close_up
from oahuman.photo import read_photo
from oahuman.records import CloseUp, Label
from oahuman.texture import hair
from oahuman.texture.evidence import Cutout, cropped, draw
from oahuman.texture.texturer import Texturer, TextureSettings

DENIM, LEATHER = np.array([50, 80, 150]), np.array([25, 25, 30])


@pytest.fixture(scope="module")
def paint():
    texturer = Texturer()
    settings = {"size": 1024, "learned": False}
    return lambda photo: texturer(*photo.arguments, TextureSettings(**settings)).colour


def changed(photo, **fields):
    return replace(photo, fitted=replace(photo.fitted, **fields))


def test_the_far_cheek_of_a_fitted_face_is_the_near_one(paint):
    def cheek(places):
        return within(places, 1.55, 1.6, (0.045, 0.08)) & (places[..., 2] > 0.075)

    photo = changed(portrait(yaw=60), face_placed=True)
    photo = photo.painted(cheek(photo.canonical), DENIM)
    fitted = changed(photo, body=replace(photo.fitted.body, face=np.zeros(COEFFICIENTS)))
    for each, colour in (fitted, DENIM), (photo, SKIN):
        colours, places = each.seen(paint(each), yaw=-70)
        assert np.median(apart(colours[cheek(places) & (places[:, 0] < 0)], colour)) < 45


def test_a_close_up_gives_the_face_what_the_crop_is_too_coarse_for(paint):
    photo = changed(portrait(), face_placed=True)
    x, y, _ = photo.fitted.camera.project(np.array([0, 1.6, 0.1])).astype(int).tolist()
    box = (x - 45, y - 45, x + 45, y + 45)
    stripes = np.where(np.arange(360)[:, None, None] % 6 < 3, SKIN + 30, SKIN - 30)
    fine = changed(photo, close_up=CloseUp(stripes.repeat(360, axis=1).astype(np.uint8), box))
    it = photo.surface
    texels = (1024 * it.uv[it.uv_faces]).astype(int)
    brow = texels[
        (within(it.canonical, 1.64, 1.66, (0, 0.04)) & (it.canonical[:, 2] > 0.1))[it.faces]
    ]
    coarse, sharp = (paint(each)[brow[:, 1], brow[:, 0], 0].std() for each in (photo, fine))
    assert sharp > 8 > 2 * coarse


def test_only_a_shrunken_crop_gets_a_close_up_and_it_shows_the_same_place():
    ramp = np.add.outer(np.arange(3200) // 40, np.arange(1600) // 20).astype(np.uint8)
    photo = read_photo(np.dstack([ramp] * 3))
    face = np.array([[200.0, 100, 0], [260, 180, 0]])
    assert close_up(photo, photo.around([500, 300, 900, 1200]), face) is None
    crop = photo.around([300, 100, 1300, 3100])
    head = close_up(photo, crop, face)
    left, top, right, bottom = head.box
    shrunk = np.asarray(Image.fromarray(head.pixels).reduce(2), int)
    np.testing.assert_allclose(shrunk, crop.pixels[top:bottom, left:right], atol=1)


def test_hidden_hair_has_the_seen_hairs_colour_and_strands_that_run_down(paint):
    photo = portrait()
    texture, it = paint(photo), photo.surface
    camera = Camera.looking_at(np.array([0, 1.62, -2]), np.array([0, 1.62, 0]), 1000, 40, 40)
    column, row = (1024 * draw(it, camera).interpolate(it.uv, it.uv_faces)).astype(int).T
    behind = texture[row.T, column.T].astype(float)
    assert apart(behind.mean(axis=(0, 1)), HAIR) < 10
    down, across = (np.abs(np.diff(behind, axis=axis)).mean() for axis in (0, 1))
    assert across > 1.5 * down


def test_curly_hair_is_told_from_straight_hair():
    photo = portrait()
    camera = cropped(photo.fitted.camera, (150, 0, 210, 60), 2.5)
    noise, styles = np.random.default_rng(0).standard_normal((150, 150)), []
    for blur in (12, 1), (1.5, 1.5):
        shade = ndimage.gaussian_filter(noise, blur)
        pixels = (100 + 18 * shade / shade.std())[..., None].repeat(3, axis=2).astype(np.uint8)
        cutout = Cutout.of(camera, pixels, np.full((150, 150), Label.HAIR, np.uint8))
        styles.append(hair.style_of(cutout, photo.surface))
    assert styles[0].curl < 0.2 and styles[1].curl > 0.7
    assert styles[0].contrast == pytest.approx(0.15, abs=0.05)


@pytest.mark.parametrize(
    ("reach", "painted", "due"), [(0.76, DENIM, SKIN), (0.66, LEATHER, LEATHER)]
)
def test_hands_take_no_colour_from_what_they_hold_but_keep_their_gloves(paint, reach, painted, due):
    photo = portrait(yaw=25)
    photo = photo.painted(np.abs(photo.canonical[..., 0]) > reach, painted)
    texture = paint(photo)
    for yaw in (25, 205):
        colours, places = photo.seen(texture, yaw)
        assert np.quantile(apart(colours[np.abs(places[:, 0]) > 0.72], due), 0.95) < 40


def test_a_glove_that_is_labelled_as_the_sleeve_is_still_a_glove(paint):
    photo = portrait(yaw=25, sleeve=0.66)
    hands = np.abs(photo.canonical[..., 0]) > 0.66
    garments = np.where(hands, np.uint8(Label.TOP), photo.fitted.garments)
    for painted, due in (LEATHER, LEATHER), (SHIRT, SKIN):
        each = changed(photo.painted(hands, painted), garments=garments)
        colours, places = each.seen(paint(each), 205)
        assert np.median(apart(colours[np.abs(places[:, 0]) > 0.72], due)) < 40


def test_a_face_that_is_turned_away_gets_eyes_and_brows_in_its_own_skin(paint):
    photo = portrait(yaw=180)
    texture, it = paint(photo), photo.surface
    camera = Camera.looking_at(np.array([0, 1.6, 2]), np.array([0, 1.6, 0]), 1800, 90, 90)
    column, row = (1024 * draw(it, camera).interpolate(it.uv, it.uv_faces)).astype(int).T
    face = texture[row.T, column.T].astype(float)
    assert apart(np.median(face, axis=(0, 1)), SKIN) < 15
    assert (face[:45].max(axis=2) < 110).mean() > 0.02 > (face[45:].max(axis=2) < 110).mean()
