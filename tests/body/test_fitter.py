from dataclasses import replace

import numpy as np
import pytest
from body.witnesses import MANNEQUIN, STANDING, Sitting, body_in, silhouette

from oahuman.body.fitter import BodyFitter
from oahuman.errors import InputError, NoPersonError

SITTING = Sitting.of(body_in(STANDING))


@pytest.fixture(scope="module")
def fitter():
    return BodyFitter()


@pytest.mark.parametrize("quality", ["fast", "high"])
def test_the_shipped_weights_find_a_standing_figure(fitter, quality):
    fitted = fitter(SITTING.photo, SITTING.observation, quality=quality)
    drawn, mask = silhouette(fitted.body, fitted.camera), SITTING.observation.mask
    assert (drawn & mask).sum() / (drawn | mask).sum() > 0.7
    assert 1.4 < MANNEQUIN.pose(fitted.body).vertices[:, 1].max() < 2.0
    assert np.array_equal(fitted.labels > 0, mask)


def test_bad_input_is_named(fitter):
    nobody = replace(SITTING.observation, mask=np.zeros_like(SITTING.observation.mask))
    with pytest.raises(NoPersonError, match="empty"):
        fitter(SITTING.photo, nobody)
    with pytest.raises(InputError, match="fast or high"):
        fitter(SITTING.photo, SITTING.observation, quality="best")


def test_a_photo_that_is_upside_down_gives_the_same_body(fitter):
    seen = SITTING.observation
    keypoints = seen.keypoints * [-1, -1, 1] + [*SITTING.photo.original_size, 0]
    turned = replace(seen, mask=seen.mask[::-1, ::-1].copy(), keypoints=keypoints)
    fits = fitter(SITTING.photo, seen), fitter(SITTING.photo.upside_down(), turned)
    usual, found = (MANNEQUIN.pose(fitted.body).keypoints for fitted in fits)
    assert np.linalg.norm(found - usual, axis=1).mean() < 0.02
    places = [fitted.camera.project(found)[:, :2] for fitted in fits]
    assert np.abs(places[0] + places[1] - SITTING.photo.original_size).mean() < 4
