from dataclasses import replace

import numpy as np
import pytest
from outfits import HAIR, SHIRT, SKIN
from scipy import ndimage
from texture.portraits import (
    HAND_ON_CHEST,
    PRINT,
    apart,
    portrait,
    within,
)

from oahuman import mesh
from oahuman.errors import InputError, ReconstructionError
from oahuman.records import Label, Pattern
from oahuman.texture.texturer import Texturer, TextureSettings


@pytest.fixture(scope="module")
def paint():
    texturer = Texturer()

    def paint(photo, **settings):
        return texturer(*photo.arguments, TextureSettings(**{"size": 512, "steps": 1} | settings))

    return paint


def test_nothing_outside_the_mask_matters_and_a_seed_gives_one_result(paint):
    photo = portrait()
    photo = photo.showing(~within(photo.canonical, 0.7, 1.15, (0.04, 0.3)))
    noise = np.random.default_rng(0).integers(256, size=photo.pixels.shape)
    first, second = paint(photo), paint(photo.painted(photo.fitted.labels == 0, noise))
    for name, texture in vars(first).items():
        np.testing.assert_array_equal(texture, vars(second)[name])


def test_a_mask_that_takes_in_some_background_is_not_trusted_at_its_edge(paint):
    photo = portrait()
    labels = photo.fitted.garments
    grown = np.where(labels > 0, labels, ndimage.maximum_filter(labels, 7))
    astray = photo.fitted.camera.moved(np.array([0.004, 0, 0]))
    colour = paint(
        replace(photo, fitted=replace(photo.fitted, garments=grown, camera=astray))
    ).colour
    yellowness = colour[..., :2].min(axis=2).astype(int) - colour[..., 2]
    assert (yellowness > 70).mean() < 5e-4


def test_the_back_has_no_print_and_no_face(paint):
    photo = portrait()
    x, y, _ = np.moveaxis(photo.canonical, 2, 0)
    lettering = within(photo.canonical, 1.15, 1.36, (0, 0.09)) & (np.sin(200 * x + 90 * y) > 0)
    photo = photo.painted(lettering, PRINT)
    textures = paint(photo, steps=2)
    colours, places = photo.seen(textures.colour, 180)
    assert np.quantile(apart(colours[within(places, 1.06, 1.42)], SHIRT), 0.995) < 45
    assert np.quantile(apart(colours[within(places, 1.6, 1.72, (0, 0.05))], HAIR), 0.99) < 45
    assert photo.seen(textures.observed, 180)[0].mean() < 3
    assert (apart(photo.seen(textures.colour, 0)[0], PRINT) < 70).sum() > 0.4 * lettering.sum()


def test_a_hand_that_the_mesh_misses_leaves_no_hand_on_the_shirt(paint):
    photo = portrait(turns=HAND_ON_CHEST)
    hand = photo.canonical[..., 0] > 0.55
    astray = np.roll(hand, -7, axis=0)
    assert (astray & within(photo.canonical, 1.06, 1.4)).sum() > 100
    photo = photo.painted(astray, SKIN).labelled(astray, Label.SKIN)
    colours, places = portrait().seen(paint(photo).colour, 0)
    assert apart(colours[within(places, 1.06, 1.4)], SKIN).min() > 100


@pytest.mark.parametrize("colour", [(32, 32, 36), (112, 115, 121)])
def test_unseen_legs_are_painted_as_the_outfit_says(paint, colour):
    photo = portrait(sleeve=0.2).wearing(Label.TROUSERS, colour=colour, seen=False)
    photo = photo.showing(within(photo.canonical, 1.33, 2, (0, 0.25)))
    textures = paint(photo)
    for yaw in (0, 180):
        colours, places = photo.seen(textures.colour, yaw)
        assert apart(colours[within(places, 0.3, 0.85)].mean(axis=0), colour) < 20
        assert apart(colours[within(places, 0.5, 1.3)], SKIN).min() > 25
        assert (
            photo.seen(textures.labels, yaw)[0][within(places, 0.3, 0.85)] == Label.TROUSERS
        ).all()


def test_plain_cloth_gets_no_pattern_from_a_busy_front(paint):
    photo = portrait()
    checks = np.sin(200 * photo.canonical[..., :2]).prod(axis=2) > 0.3
    photo = photo.painted(checks & within(photo.canonical, 1.05, 1.4, (0, 0.1)), PRINT)
    back, places = photo.seen(paint(photo).colour, 180)
    assert np.quantile(apart(back[within(places, 1.1, 1.35, (0, 0.1))], SHIRT), 0.99) < 40


def test_seen_texels_are_the_photos_own(paint):
    photo = portrait()
    noise = np.random.default_rng(0).normal(0, 60, photo.pixels.shape)
    mottled = photo.pixels + ndimage.gaussian_filter(noise, 1.0, axes=(0, 1))
    photo = photo.painted(photo.fitted.labels > 0, mottled.clip(0, 255))
    textures = paint(photo, size=1536, lighting="photo", learned=False)
    trusted = photo.seen(textures.observed)[0] > 250
    error = photo.seen(textures.colour)[0] - photo.pixels[photo.fitted.labels > 0]
    assert trusted.mean() > 0.55
    assert 10 * np.log10(255**2 / np.mean(error[trusted] ** 2)) > 34


def test_broad_shading_is_divided_out_unless_it_is_wanted(paint):
    photo = portrait()
    light = 1 + 2.5 * photo.canonical[..., :1].clip(-0.15, 0.15)
    photo = photo.painted(photo.fitted.garments == Label.TOP, photo.pixels * light)

    def contrast(lighting):
        colours, places = photo.seen(paint(photo, lighting=lighting).colour, 0)
        flanks = within(places, 1.08, 1.28, (0.05, 0.11))
        return np.mean(colours[flanks, 1] * np.sign(places[flanks, 0]))

    assert abs(contrast("even")) < 0.5 * contrast("photo")


def test_a_fine_pattern_carries_over_to_the_back(paint):
    photo = portrait()
    stripes = np.sin(2 * np.pi * photo.canonical[..., 0] / 0.035) > 0
    photo = photo.painted(stripes & (photo.fitted.garments == Label.TOP), (200, 220, 200))
    photo = photo.wearing(Label.TOP, pattern=Pattern.PATTERNED)
    texture = paint(photo, size=1024).colour
    (front, ahead), (back, behind) = (photo.seen(texture, yaw) for yaw in (0, 180))
    front, back = front[within(ahead, 1.1, 1.35, (0, 0.1))], back[within(behind, 1.1, 1.35)]
    assert 0.6 < back[:, 0].std() / front[:, 0].std() < 1.4
    assert apart(back.mean(axis=0), front.mean(axis=0)) < 25


def test_stripes_far_apart_carry_over_to_the_back_and_stay_level(paint):
    photo = portrait()
    stripes = photo.canonical[..., 1] % 0.07 < 0.018
    photo = photo.painted(stripes & (photo.fitted.garments == Label.TOP), (220, 220, 220))
    photo = photo.wearing(Label.TOP, pattern=Pattern.STRIPED)
    back, places = photo.seen(paint(photo, size=1024).colour, 180)
    patch = within(places, 1.1, 1.35, (0, 0.1))
    red, ring = back[patch, 0], (places[patch, 1] / 0.005).astype(int)
    along_rings = ndimage.mean(red, ring, ring)
    assert along_rings.std() > max(30, 0.8 * red.std())


def test_a_hidden_hem_is_a_sharp_and_level_line(paint):
    photo = portrait()
    back, places = photo.seen(paint(photo, size=1024).colour, 180)
    waist = within(places, 0.94, 1.1, (0, 0.1))
    greenness, height = back[waist, 1] - back[waist, 2], places[waist, 1]
    assert (np.abs(greenness) < 30).mean() < 0.04
    assert height[greenness < 0].max() - height[greenness > 0].min() < 0.015


def test_the_far_side_is_dark_in_its_own_furrows_and_not_behind_the_photos_marks(paint):
    photo = portrait()
    it = photo.surface
    furrow = np.exp(-(((it.canonical[:, 1] - 0.65) / 0.02) ** 2)) * (it.normals[:, 2] < 0)
    vertices = it.vertices - 0.012 * furrow[:, None] * it.normals
    it = replace(it, vertices=vertices, normals=mesh.vertex_normals(vertices, it.faces))
    marked = photo.painted(within(photo.canonical, 1.24, 1.26, (0, 0.06)), 0.7 * photo.pixels)
    plain, places = photo.seen(paint(photo).colour, 180)
    change = (photo.seen(paint(replace(marked, surface=it)).colour, 180)[0] - plain).mean(axis=1)
    assert np.quantile(change[within(places, 0.6, 0.68, (0.06, 0.13))], 0.1) < -4
    assert np.quantile(change[within(places, 1.2, 1.3, (0, 0.06))], 0.1) > -3


def test_one_broad_shadow_is_not_taken_for_stripes(paint):
    photo = portrait()
    light = 1 - 0.6 * np.exp(-(((photo.canonical[..., 1:2] - 1.22) / 0.025) ** 2))
    photo = photo.painted(photo.fitted.garments == Label.TOP, 220 * light)
    photo = photo.wearing(Label.TOP, colour=(220, 220, 220))
    back, places = photo.seen(paint(photo, learned=False).colour, 180)
    away = within(places, 1.06, 1.14, (0, 0.1)) | within(places, 1.3, 1.42, (0, 0.1))
    assert back[away, 0].std() < 14


def test_a_black_and_white_photo_gets_no_colour(paint):
    photo = portrait(180)
    photo = photo.showing(within(photo.canonical, 1.1, 2))
    grey = photo.painted(photo.fitted.labels > 0, photo.pixels.mean(axis=2, keepdims=True))
    for label, garment in photo.fitted.outfit.garments.items():
        grey = grey.wearing(label, colour=(sum(garment.colour) // 3,) * 3)
    assert np.ptp(paint(grey).colour, axis=2).max() <= 2


def test_texels_between_charts_repeat_the_nearest_chart(paint):
    photo = portrait()
    colour = paint(photo, learned=False).colour
    empty = ~mesh.rasterize_uv(photo.surface.uv, photo.surface.uv_faces, 512).mask
    _, nearest = ndimage.distance_transform_edt(empty, return_indices=True)
    assert (apart(colour.astype(int), colour[tuple(nearest)])[empty] < 20).mean() > 0.9
    assert colour.max(axis=2).min() > 0


def test_the_normal_map_restores_folds_that_the_mesh_lacks(paint):
    photo = portrait()
    it, camera = photo.surface, photo.field.frame.camera
    rows, columns = np.indices((256, 256))
    folds = 0.25 * np.dstack([np.sin(columns * 0.8), np.sin(rows * 0.8), 0 * rows])
    folded = mesh.unit(photo.field.front_normals + folds).astype(np.float32)
    texture = paint(
        replace(photo, field=replace(photo.field, front_normals=folded)), size=1024, learned=False
    ).normal

    seen = mesh.rasterize(camera.project(it.vertices), it.faces, 256, 256)
    local = mesh.sample(texture, seen.interpolate(1024 * it.uv, it.uv_faces)) / 127.5 - 1
    along = mesh.tangents(it.vertices, it.normals, it.faces, it.uv, it.uv_faces)
    along, out = seen.interpolate(along, it.uv_faces), seen.interpolate(it.normals, it.faces)
    axes = along[..., :3], np.cross(out, along[..., :3]) * along[..., 3:], out
    mapped = camera.to_view(mesh.unit(np.einsum("hwa,ahwb->hwb", local, axes)))
    belly = within(seen.interpolate(it.canonical, it.faces), 0.95, 1.2, (0, 0.09))
    without = apart(photo.field.front_normals, folded)[belly].mean()
    assert apart(mapped, folded)[belly].mean() < 0.35 * without


@pytest.mark.parametrize("wrong", [{"size": 0}, {"lighting": "flat"}, {"steps": 0}, {"seed": -1}])
def test_wrong_settings_are_refused(wrong):
    with pytest.raises(InputError):
        TextureSettings(**wrong)


def test_a_photo_that_shows_none_of_the_mesh_is_refused(paint):
    photo = portrait()
    with pytest.raises(ReconstructionError, match="too little of the person"):
        paint(photo.showing(False))
    aside = replace(photo.fitted, camera=photo.fitted.camera.moved(np.array([3.0, 0, 0])))
    with pytest.raises(ReconstructionError, match="too little of the mesh"):
        paint(replace(photo, fitted=aside))


@pytest.mark.parametrize("pattern", [Pattern.STRIPED, Pattern.PLAIN])
def test_broad_stripes_meet_round_the_body_in_their_own_colours(paint, pattern):
    inks = np.array([(230, 230, 230), (200, 30, 40), (20, 20, 20), (30, 60, 200)])

    def band(places):
        return (places[..., 1] / 0.05).astype(int) % len(inks)

    photo = portrait().wearing(Label.TOP, pattern=pattern)
    photo = photo.painted(photo.fitted.garments == Label.TOP, inks[band(photo.canonical)])
    back, places = photo.seen(paint(photo, lighting="photo").colour, 180)
    trunk = within(places, 1.07, 1.35, (0, 0.12))
    assert (apart(back[trunk], inks[band(places[trunk])]) < 40).mean() > 0.7


def test_a_pattern_goes_on_below_a_cover_and_leaves_the_tie_in_front(paint):
    photo = portrait().wearing(Label.TOP, pattern=Pattern.PATTERNED)
    checks = np.sin(120 * photo.canonical[..., :2]).prod(axis=2) > 0
    photo = photo.painted(checks & (photo.fitted.garments == Label.TOP), (220, 220, 220))
    photo = photo.painted(within(photo.canonical, 1.1, 1.45, (0, 0.018)), PRINT)
    photo = photo.showing(photo.canonical[..., 1] > 1.22)
    back, places = photo.seen(paint(photo).colour, 180)
    assert back[within(places, 1.07, 1.18), 0].std() > 50
    assert (apart(back[within(places, 1.07, 1.4)], PRINT) < 60).mean() < 0.005
