from dataclasses import replace

import numpy as np
import pytest
from body.witnesses import MANNEQUIN, SEATED, STANDING, Sitting, body_in

from oahuman.body.fitter import fit_estimate
from oahuman.body.pose_prior import PosePrior
from oahuman.body.settings import FitSettings
from oahuman.fusion.bodies import Given, fit_together
from oahuman.fusion.capture import Capture
from oahuman.mannequin import JOINT

STRIDING = STANDING | {"LeftUpLeg": (-30, 0, 0), "RightUpLeg": (15, 0, 0), "RightLeg": (30, 0, 0)}
SIDE, BEHIND = (3.2, 1.4, 0.4), (-0.8, 1.5, -3.0)
ANKLES = [JOINT["LeftFoot"], JOINT["RightFoot"]]


def captured(sitting, estimate=None, **given):
    estimate = estimate or sitting.estimate(noise=0.05)
    fitted = fit_estimate(
        estimate, sitting.observation, sitting.camera, PosePrior.load(), FitSettings(), **given
    )
    return Capture(sitting.photo, sitting.observation, estimate, fitted)


def photo_of(pose, eye):
    return captured(Sitting.of(body_in(pose), eye))


@pytest.fixture(scope="module")
def front():
    """Of a stride with the legs hidden, which the estimator doubtfully takes for standing."""
    sitting = Sitting.of(body_in(STRIDING), hidden_from_row=200)
    standing = np.concatenate([sitting.body.rotations[:1], body_in(STANDING).rotations[1:]])
    estimate = sitting.estimate(noise=0.05, believed=replace(sitting.body, rotations=standing))
    hidden = estimate.probes.linearise(body_in(STANDING))[0][:, 1] < 0.8
    estimate.point_sigmas[hidden] *= 8
    estimate.axis_sigmas[1:9] *= 6
    return sitting, captured(sitting, estimate)


def test_one_photo_keeps_its_own_fit(front):
    assert fit_together([front[1]], FitSettings(), Given()) == ([front[1].fitted], [])


def test_photos_in_one_pose_place_the_legs_that_the_first_hides(front):
    sitting, first = front
    others = [photo_of(STRIDING, eye) for eye in (SIDE, BEHIND)]
    fitted, same = fit_together([first, *others], FitSettings(), Given())
    assert same == [True, True] and sitting.error(first.fitted, ANKLES) > 0.15
    assert sitting.error(fitted[0], ANKLES) < 0.06
    assert MANNEQUIN.pose(fitted[0].body).vertices[:, 1].min() == pytest.approx(0, abs=1e-4)


def test_a_photo_in_another_pose_shares_only_the_shape():
    sittings = Sitting.of(body_in(STANDING)), Sitting.of(body_in(SEATED), SIDE)
    fitted, same = fit_together([*map(captured, sittings)], FitSettings(), Given())
    assert same == [False] and np.array_equal(*(it.body.shape for it in fitted))
    assert max(sitting.error(it) for sitting, it in zip(sittings, fitted, strict=True)) < 0.035


def test_a_given_body_stays_and_lends_its_shape():
    sitting = Sitting.of(body_in(STANDING))
    first = captured(sitting, body=sitting.body, camera_known=True)
    given = Given(body=True, camera=True)
    fitted, _ = fit_together([first, photo_of(STANDING, SIDE)], FitSettings(), given)
    assert fitted[0] is first.fitted and np.array_equal(fitted[1].body.shape, sitting.body.shape)


def test_a_given_height_holds():
    photos = [captured(Sitting.of(body_in(STANDING)), height=1.9), photo_of(STANDING, SIDE)]
    body = fit_together(photos, FitSettings(), Given(height=1.9))[0][0].body
    upright = MANNEQUIN.pose(body.t_pose(body.shape)).vertices
    assert np.ptp(upright[:, 1]) == pytest.approx(1.9, abs=0.03)
