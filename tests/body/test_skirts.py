from dataclasses import replace

import numpy as np
from body.witnesses import MANNEQUIN, STANDING, Sitting, body_in

from oahuman.body.fitter import fit_estimate
from oahuman.body.pose_prior import PosePrior
from oahuman.body.settings import FitSettings
from oahuman.body.skirts import with_room_in_skirt
from oahuman.mannequin import JOINT
from oahuman.records import CARRIED, Label, Parsing

SITTING = Sitting.of(body_in(STANDING), eye=(0.0, 1.2, 3.0))
SPLAYED = body_in(STANDING | {"LeftUpLeg": (0, 0, 22), "RightUpLeg": (0, 0, -22)})


def gowned(label):
    """An observation of a cone from the hips to the floor, and an estimate of legs that fill it."""
    x, top, _ = SITTING.camera.project(MANNEQUIN.pose(SITTING.body).joints)[JOINT["Hips"]]
    floor = np.nonzero(SITTING.observation.mask)[0].max() + 3
    rows, columns = np.mgrid[:400, :300]
    cone = (rows > top) & (rows < floor) & (abs(columns - x) < 30 + 0.5 * (rows - top))
    keypoints = SITTING.observation.keypoints.copy()
    keypoints[13:, 2] = 0.1
    parsing = Parsing((0, 0, 300, 400), np.eye(CARRIED + 1)[cone * label], *[None] * 5)
    mask = SITTING.observation.mask | cone
    seen = replace(SITTING.observation, mask=mask, keypoints=keypoints, parsing=parsing)
    rotations = np.concatenate([SITTING.body.rotations[:1], SPLAYED.rotations[1:]])
    believed = replace(SITTING.body, rotations=rotations)
    return seen, SITTING.estimate(noise=0.03, believed=believed)


def between_ankles(seen, estimate):
    fitted = fit_estimate(estimate, seen, SITTING.camera, PosePrior.load(), FitSettings())
    joints = MANNEQUIN.pose(fitted.body).joints
    return np.linalg.norm(joints[JOINT["LeftFoot"]] - joints[JOINT["RightFoot"]])


def test_legs_do_not_spread_to_fill_a_gown():
    seen, estimate = gowned(Label.DRESS)
    assert between_ankles(seen, estimate) > 0.7
    assert between_ankles(seen, with_room_in_skirt(estimate, seen.parsing, SITTING.camera)) < 0.45


def test_legs_in_trousers_are_believed():
    seen, estimate = gowned(Label.TROUSERS)
    after = with_room_in_skirt(estimate, seen.parsing, SITTING.camera)
    assert np.array_equal(after.point_sigmas, estimate.point_sigmas)
    assert not after.room.any()
