"""The shipped outfit network, given a parser that is right about all that it sees."""

from dataclasses import replace

import numpy as np
import pytest
from outfits import COLOURS, SHIRT, SKIN, labels_on
from texture.portraits import PRINT, apart, portrait, within

from oahuman.mannequin import Mannequin
from oahuman.outfit.choice import guessed_colour
from oahuman.outfit.dresser import Dresser
from oahuman.pipeline.stage_files import outfit_document, outfit_entry, read_outfit
from oahuman.records import CARRIED, CLOTH, LEGWEAR, Covering, FittedBody, Label, Parsing
from oahuman.surface.labels import labels_at
from oahuman.wear.colours import LUMA, without_sheen
from oahuman.wear.wishes import checked_wear, wishes_of

BODY = Mannequin.load().canonical
BACK = BODY[:, 2] < -0.03
CHOICES = np.array([(20, 20, 25), (60, 90, 150), (200, 180, 140)], float)


def parsed(photo, legwear=(0.98, 0.01, 0.01)):
    it = photo.fitted
    parsing = Parsing(
        (0, 0, it.camera.width, it.camera.height),
        np.eye(CARRIED + 1, dtype="f4")[it.garments[1::2, 1::2]] + np.float32(0.001),
        np.array(legwear),
        np.tile([0.8, 0.1, 0.1], (len(Label), 1)),
        np.tile(CHOICES, (len(Label), 1, 1)),
        np.tile([0.5, 0.3, 0.2], (len(Label), 1)),
        np.zeros((len(Label), 0)),
    )
    return photo.pixels, FittedBody(it.body, it.camera, it.labels), parsing


@pytest.fixture(scope="module")
def dress():
    dresser = Dresser()

    def dress(photo, legwear=(0.98, 0.01, 0.01), wear=(), wishes=None, seed=0):
        return dresser(*parsed(photo, legwear), wishes or wishes_of(checked_wear(wear)), seed)

    return dress


def worn(dressed):
    return labels_at(dressed.outfit, BODY).argmax(axis=1)


def kinds(dressed):
    return {garment["kind"]: garment for garment in outfit_entry(dressed.outfit)["garments"]}


def above(photo, height):
    return photo.showing(photo.canonical[..., 1] > height)


@pytest.mark.parametrize("yaw", [0, 50, 180])
@pytest.mark.parametrize("cut", [{"sleeve": 0.36, "hem": 0.6}, {"sleeve": 0.66, "hem": 0.09}])
def test_sleeves_and_hems_go_round(dress, yaw, cut):
    dressed = dress(portrait(yaw, **cut))
    assert (worn(dressed) == labels_on(BODY, **cut))[BODY[:, 1] < 1.44].mean() > 0.95
    for label, garment in dressed.outfit.garments.items():
        assert garment.seen and apart(garment.colour, COLOURS[label]) < 5


@pytest.mark.parametrize("hem", [0.15, 0.42])
def test_a_hem_that_is_seen_from_behind_goes_round(dress, hem):
    cut = {"legwear": Label.DRESS, "hem": hem}
    dressed = dress(portrait(180, **cut), legwear=(0, 0, 1))
    assert (worn(dressed) == labels_on(BODY, **cut))[BODY[:, 1] < 0.8].mean() > 0.95


def test_a_hidden_arm_mirrors_the_other(dress):
    photo = portrait(sleeve=0.33)
    labels = worn(dress(photo.showing(photo.canonical[..., 0] > -0.1)))
    assert (labels[(BODY[:, 0] < -0.2) & (BODY[:, 0] > -0.29)] == Label.TOP).all()
    assert (labels[BODY[:, 0] < -0.39] == Label.SKIN).all()


def test_an_open_coat_closes_behind(dress):
    dressed = dress(portrait(coat=0.6))
    assert (worn(dressed)[BACK & within(BODY, 0.66, 1.42, (0, 0.17))] == Label.OUTER).mean() > 0.98
    assert set(kinds(dressed)) == {"shoes", "trousers", "top", "coat"}


def test_a_dress_goes_on_below_a_wall_in_its_own_colour(dress):
    dressed = dress(above(portrait(legwear=Label.DRESS, hem=0.6), 0.9), legwear=(0.1, 0.2, 0.7))
    assert (worn(dressed)[within(BODY, 0.51, 1.3, (0, 0.17))] == Label.DRESS).all()
    assert apart(dressed.outfit.garments[Label.DRESS].colour, SHIRT) < 5
    assert {Covering.TOP, Covering.BOTTOM} <= set(np.unique(dressed.labels))


@pytest.mark.parametrize("wear", [(), "shorts", "skirt", "dress"])
def test_a_head_and_bare_shoulders_are_completed_with_clothes(dress, wear):
    photo = above(portrait(sleeve=0.2), 1.36)
    labels = worn(
        dress(photo.labelled(within(photo.canonical, 1.36, 1.5, (0, 1)), Label.SKIN), wear=wear)
    )
    assert np.isin(labels[within(BODY, 0.51, 1.3, (0, 0.17))], CLOTH).all()
    assert (labels[BODY[:, 1] < 0.03] == Label.SHOES).all()


@pytest.mark.parametrize(("strap", "shod"), [(SKIN, False), ((20, 20, 20), True)])
def test_feet_are_bare_unless_a_strap_shows(dress, strap, shod):
    photo = portrait(hem=0.5)
    feet = photo.fitted.garments == Label.SHOES
    toes = feet & (photo.canonical[..., 2] > 0.17)
    photo = photo.painted(feet, SKIN).labelled(feet & ~toes, Label.SKIN).painted(toes, strap)
    assert ("shoes" in kinds(dress(photo))) == shod


def test_bare_shins_do_not_undress_hidden_thighs(dress):
    photo = portrait(hem=0.8)
    labels = worn(dress(photo.showing(~within(photo.canonical, 0.4, 1.0, (0, 0.3)))))
    assert np.isin(labels[within(BODY, 0.51, 0.9, (0, 0.3))], CLOTH).all()
    assert (labels[within(BODY, 0.15, 0.36, (0, 0.3))] == Label.SKIN).all()


def test_the_back_of_the_head_is_hair_and_a_hidden_face_is_skin(dress):
    assert (worn(dress(portrait(0)))[BACK & (BODY[:, 1] > 1.6)] == Label.HAIR).all()
    face = within(BODY, 1.52, 1.63) & (BODY[:, 2] > 0.12)
    assert (worn(dress(portrait(180)))[face] == Label.SKIN).all()


@pytest.mark.parametrize("half_width", [0.03, 0.09])
def test_a_tie_or_a_print_is_not_the_shirts_colour(dress, half_width):
    photo = portrait()
    dressed = dress(photo.painted(within(photo.canonical, 1.08, 1.4, (0, half_width)), PRINT))
    assert apart(dressed.outfit.garments[Label.TOP].colour, SHIRT) < 5


def test_skin_that_passes_for_a_top_is_not_its_colour(dress):
    photo = above(portrait(180), 1.15)
    dressed = dress(photo.painted(within(photo.canonical, 1.24, 1.5, (0, 1)), COLOURS[Label.SKIN]))
    assert apart(dressed.outfit.garments[Label.TOP].colour, SHIRT) < 5


def test_the_default_is_the_likeliest_and_seeds_draw_others(dress):
    photo, legwear = above(portrait(), 1.15), (0.6, 0.4, 0)

    def drawn(seed):
        garments = dress(photo, legwear, seed=seed).outfit.garments
        return next((label, garments[label].colour) for label in LEGWEAR if label in garments)

    assert drawn(0) == (Label.TROUSERS, (20, 20, 25)) and drawn(3) == drawn(3)
    others = {drawn(seed) for seed in range(1, 9)}
    assert {label for label, _ in others} == {Label.TROUSERS, Label.SKIRT} and len(others) > 2


def test_a_black_and_white_photo_gets_grey_guesses(dress):
    photo = above(portrait(), 1.15)
    photo = replace(photo, pixels=photo.pixels[..., :1].repeat(3, axis=2))
    assert np.ptp(dress(photo, seed=1).outfit.colours, axis=1).max() == 0


@pytest.mark.parametrize("kind", ["trousers", "shorts", "skirt", "dress", "coat", "shoes", "boots"])
def test_each_wish_is_worn_where_the_photo_shows_nothing(dress, kind):
    garment = kinds(dress(above(portrait(), 1.45), wear={kind: "#803030"}))[kind]
    assert garment["colour"] == "#803030" and not garment["seen"]


@pytest.mark.parametrize("kind", ["shorts", "skirt", "coat", "boots"])
def test_no_wish_changes_what_the_photo_shows(dress, kind):
    plain, wished = dress(portrait()), dress(portrait(), wear=kind)
    assert (worn(plain) == worn(wished)).mean() > 0.999
    assert bool(wished.outfit.warnings) == (kind in ("skirt", "coat"))


def test_a_saved_outfit_gives_itself_back_and_an_edit_is_followed(dress):
    photo = above(portrait(), 1.15)
    first = dress(photo, seed=2)
    document = outfit_document(first.outfit)
    again = dress(photo, wishes=read_outfit(document))
    assert outfit_document(again.outfit) == document
    assert (worn(again) == worn(first)).mean() > 0.995
    next(it for it in document["garments"] if it["kind"] == "trousers").update(
        kind="skirt", end=0.3
    )
    edited = worn(dress(photo, wishes=read_outfit(document)))
    assert (edited[within(BODY, 0.32, 0.85, (0, 0.3))] == Label.SKIRT).all()
    assert not (edited[BODY[:, 1] < 0.28] == Label.SKIRT).any()


def test_a_second_photo_settles_what_the_first_hides():
    front, back = (portrait(yaw, legwear=Label.SKIRT, hem=0.35) for yaw in (0, 180))
    back = back.painted(back.fitted.garments == Label.TOP, SHIRT + 20)
    first, second = Dresser().together([parsed(above(front, 1.1)), parsed(back, (0.1, 0.85, 0.05))])
    skirt, top = (first.outfit.garments[label] for label in (Label.SKIRT, Label.TOP))
    assert skirt.seen and abs(skirt.end - 35) <= 6 and skirt.colour == tuple(COLOURS[Label.SKIRT])
    assert top.colour == tuple(SHIRT) and first.outfit.garments == second.outfit.garments
    assert not first.outfit.seen[:90].any() and second.outfit.seen[40:80].any()


def test_hair_on_the_crown_goes_down_to_the_nape(dress):
    nape = within(BODY, 1.56, 1.66, (0, 0.04)) & (BODY[:, 2] < 0)
    assert (worn(dress(portrait()))[nape] == Label.HAIR).all()


def test_fair_hair_loses_the_skys_colour_and_grey_hair_stays_grey():
    grey, fair = np.array([165.0, 160, 165]), np.array([185.0, 155, 120])
    warmed = without_sheen(grey, np.repeat([grey, fair], [70, 30], axis=0))
    assert warmed[0] - warmed[2] > 50 and abs((warmed - grey) @ LUMA) < 3
    assert apart(without_sheen(grey, np.repeat([grey, fair], [92, 8], axis=0)), grey) < 1


def test_hidden_hair_is_never_guessed_to_be_dyed():
    parsing = parsed(portrait())[2]
    parsing.colours[Label.HAIR, 0] = 140, 60, 110
    assert tuple(guessed_colour(parsing, Label.HAIR, None, None)) == tuple(CHOICES[2])


def test_hidden_hair_is_not_guessed_fairer_than_the_skin():
    parsing = parsed(portrait())[2]
    parsing.colour_probabilities[Label.HAIR] = 0.1, 0.1, 0.8
    dark = np.array([135.0, 84, 43])
    assert tuple(guessed_colour(parsing, Label.HAIR, dark, None)) == tuple(CHOICES[0])
