from dataclasses import replace

import numpy as np
import pytest
from dataset.dolls import doll_set
from scipy.ndimage import correlate1d

from oahuman.camera import Camera, FieldFrame
from oahuman.dataset.items import Split
from oahuman.dataset.rendering.contact_sheet import contact_sheet
from oahuman.dataset.rendering.flaws import CameraFlaws
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.rendering.shots import shoot
from oahuman.dataset.rendering.sprites import Layer, thing
from oahuman.errors import InputError


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    return doll_set(tmp_path_factory.mktemp("prepared"))


@pytest.fixture(scope="module")
def assets(prepared):
    return Assets(prepared, Split.TRAIN)


def shot_of(assets, seed, hidden=None):
    rng = np.random.default_rng(seed)
    return shoot(assets, assets.scene(rng), rng, hidden)


def whole(shot, size=192):
    return shot.view(FieldFrame.around(shot.scene.figure.vertices, shot.camera.eye, size).camera)


@pytest.mark.parametrize("hidden", [0.0, 0.2, 0.5, 0.8])
def test_the_share_asked_for_is_hidden(assets, hidden):
    for seed in range(5):
        shot = shot_of(assets, seed, hidden)
        view = whole(shot)
        measured = 1 - view.true_visible.sum() / view.truth.mask.sum()
        assert measured == pytest.approx(hidden, abs=0.03 if hidden else 0.002)
        assert shot.hidden == pytest.approx(measured, abs=0.03)


def test_a_share_that_leaves_nobody_is_refused(assets):
    with pytest.raises(InputError, match="hidden share"):
        shot_of(assets, 0, hidden=1.0)


def test_a_seed_gives_one_picture_whatever_came_before(prepared, assets):
    first = [whole(shot_of(assets, seed, 0.5)) for seed in range(3)][-1]
    again = whole(shot_of(Assets(prepared, Split.TRAIN), 2, 0.5))
    np.testing.assert_array_equal(first.picture, again.picture)
    np.testing.assert_array_equal(first.visible, again.visible)


def test_masks_are_imperfect_but_close_and_inside_the_frame(assets):
    overlaps = []
    for seed in range(6):
        view = whole(shot_of(assets, seed, 0.4), 256)
        assert not view.visible[~view.in_frame].any()
        assert not view.picture[~view.in_frame].any()
        both, either = view.visible & view.true_visible, view.visible | view.true_visible
        overlaps.append(both.sum() / either.sum())
    assert 0.85 < np.mean(overlaps) < 0.995


def test_a_crop_agrees_with_the_whole_photo(assets):
    for seed in range(3):
        shot = replace(shot_of(assets, seed, 0.5), camera_flaws=None, mask_flaws=None)
        photo = shot.view(shot.camera)
        assert photo.in_frame.all()
        np.testing.assert_array_equal(
            photo.picture[photo.visible], photo.truth.colour[photo.visible]
        )
        left, top, right, bottom = np.rint(shot.visible_box).astype(int)
        assert photo.visible[top:bottom, left:right].sum() > 0.99 * photo.visible.sum()
        crop = Camera.framing(shot.visible_points, shot.camera.eye, 128, 128)
        warped = shot.camera.warp(photo.visible.astype(np.uint8), crop, smooth=False)
        assert (warped == shot.view(crop).visible).mean() > 0.985


def test_pasting_covers_the_pixels_that_sampling_says():
    placement = np.array([[0.012, 0.004, -0.1], [-0.004, 0.012, 0.2], [0, 0, 1]])
    layer, picture = Layer(thing("bag", 0), placement, np.ones(3)), np.zeros((64, 80, 3), np.uint8)
    covered = layer.paste(picture, np.eye(3))
    centres = np.indices((64, 80))[::-1].reshape(2, -1).T + 0.5
    assert 0.2 < covered.mean() < 0.9
    assert (covered.ravel() == layer.covers(centres)).mean() > 0.999
    np.testing.assert_array_equal(picture.any(axis=2), covered)


def test_developing_blurs_and_adds_noise_as_much_as_it_says():
    picture = np.random.default_rng(0).integers(60, 200, (40, 50, 3), np.uint8)
    flaws = CameraFlaws(0.6, 1.0, 0.0, 1.0, 0.0, 1.0, jpeg_quality=None, seed=0)
    blurred = picture.astype(float)
    for axis in (0, 1):
        blurred = correlate1d(blurred, [0.18, 0.64, 0.18], axis, mode="nearest")
    assert np.abs(flaws.apply(picture, 1.0) - blurred).max() <= 1.01
    assert (replace(flaws, noise=6.0).apply(picture, 1.0) - blurred).std() == pytest.approx(6, 0.1)


def test_the_contact_sheet_has_a_person_in_every_row(prepared):
    sheet = np.array(contact_sheet(prepared, rows=2, columns=1, height=64))
    assert sheet.shape == (128, 5 * 32, 3)
    assert all((row[:, -32:] < 255).any(axis=2).mean() > 0.03 for row in np.split(sheet, 2))
