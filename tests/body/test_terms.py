from dataclasses import replace

import numpy as np
import pytest
from body.witnesses import MANNEQUIN, SEATED, STANDING, Sitting, body_in

from oahuman.body import anatomy, hypotheses, landmarks
from oahuman.body.estimate import OTHER_SIDE
from oahuman.body.network import CROP
from oahuman.body.outline import Outline
from oahuman.body.settings import FitSettings
from oahuman.body.stance import Gravity, Stance
from oahuman.mannequin import MIRRORED_JOINTS, Body, solver

SETTINGS = FitSettings()
SITTING = Sitting.of(body_in(STANDING))
ESTIMATE = SITTING.estimate(noise=0.05)
PIXEL = hypotheses.pixel_size(SITTING.body, ESTIMATE)
AWKWARD = STANDING | {"LeftArm": (0, -20, -100), "LeftLeg": (-15, 20, 0), "Head": (0, 60, 10)}


def cost(term, body):
    return sum(np.square(values).sum() for values, _ in term(body))


def outline_term(sitting, estimate, body):
    labels = estimate.coverings_on(sitting.observation.mask, sitting.camera)
    return Outline(labels, sitting.camera, estimate).term(body, PIXEL, SETTINGS.outline)


TERMS = {
    "points": lambda body: hypotheses.point_term(ESTIMATE, PIXEL, SETTINGS),
    "axes": lambda body: hypotheses.axis_term(ESTIMATE, 0, SETTINGS),
    "keypoints": lambda body: landmarks.keypoint_term(
        SITTING.observation.keypoints, SITTING.camera, ESTIMATE, PIXEL, 1.0
    ),
    "outline": lambda body: outline_term(SITTING, ESTIMATE, body),
    "limits": lambda body: anatomy.joint_limits,
    "clearance": anatomy.clearance_term,
    "stature": lambda body: anatomy.stature_term(1.8),
    "stance": lambda body: Stance(body, Gravity.estimated(SITTING.up, SITTING.camera, SETTINGS), 1),
}


@pytest.mark.parametrize("name", TERMS)
def test_gradients_match_finite_differences(name):
    body = Sitting.of(body_in(AWKWARD)).body
    term = TERMS[name](body)
    gradient = sum(2 * v.ravel() @ rows.reshape(-1, solver.UNKNOWNS) for v, rows in term(body))
    step = 1e-3 * gradient / np.linalg.norm(gradient)
    change = cost(term, solver.stepped(body, step)) - cost(term, solver.stepped(body, -step))
    assert change == pytest.approx(2 * gradient @ step, rel=0.05)


@pytest.mark.parametrize("pose", [STANDING, SEATED, {}])
def test_natural_poses_break_no_rule_of_anatomy(pose):
    body = body_in(pose)
    assert cost(anatomy.joint_limits, body) == pytest.approx(0)
    assert cost(anatomy.clearance_term(body), body) == 0


def test_a_body_may_run_behind_an_occluder_but_not_over_the_background():
    mask = SITTING.observation.mask.copy()
    mask[220:300] = False
    sitting = replace(SITTING, observation=replace(SITTING.observation, mask=mask))
    estimate = sitting.estimate()
    behind = cost(outline_term(sitting, estimate, sitting.body), sitting.body)
    shown = sitting.camera.warp(sitting.observation.mask * np.uint8(255), estimate.crop)
    bare = replace(estimate, silhouette=shown[::2, ::2] / 255)
    assert cost(outline_term(sitting, bare, sitting.body), sitting.body) > 2 * behind


def test_pooling_with_a_faultless_mirrored_look_changes_nothing():
    body, flip = SITTING.body, np.diag([-1.0, 1.0, 1.0])
    estimate = SITTING.estimate()
    axes = estimate.crop.rotation
    reflection = axes.T @ flip @ axes
    rotations = flip @ body.rotations[MIRRORED_JOINTS] @ flip
    rotations[0] = reflection @ body.rotations[0] @ flip
    twin = Body(body.shape, rotations, reflection @ body.translation)
    other = replace(SITTING.estimate(believed=twin), up=reflection @ SITTING.up)
    pooled = estimate.pooled_with_mirrored(other)
    true = estimate.crop.project(pooled.probes.linearise(body)[0]) - [0, 0, 3]
    assert np.allclose(pooled.points, true, atol=0.01 * np.array([CROP, CROP, 1]))
    assert np.allclose(pooled.rotations, estimate.rotations[0], atol=1e-5)
    assert np.allclose(pooled.up, SITTING.up)


def test_each_keypoint_s_twin_lies_across_the_body():
    keypoints = MANNEQUIN.pose(Body.t_pose()).keypoints
    assert np.allclose(keypoints[OTHER_SIDE] * [-1, 1, 1], keypoints, atol=2e-3)
