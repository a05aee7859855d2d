from dataclasses import replace

import numpy as np
import pytest
from body.witnesses import MANNEQUIN, SEATED, STANDING, Sitting, body_in, silhouette
from scipy.spatial.transform import Rotation

from oahuman.body import hypotheses, landmarks
from oahuman.body.estimate import OTHER_SIDE
from oahuman.body.fitter import fit_estimate
from oahuman.body.pose_prior import PosePrior
from oahuman.body.settings import FitSettings
from oahuman.camera import UP
from oahuman.mannequin import JOINT, Body
from oahuman.mannequin.face import FaceModel
from oahuman.mannequin.solver import Probes
from oahuman.records import FittedBody

STANDER = Sitting.of(body_in(STANDING))


def fit(sitting, estimate, observation=None, **given):
    observation = observation or sitting.observation
    return fit_estimate(
        estimate, observation, sitting.camera, PosePrior.load(), FitSettings(), **given
    )


def tilt_error(sitting, fitted):
    return np.degrees(np.linalg.norm(fitted.camera.to_view(UP) - sitting.up))


@pytest.mark.parametrize("pose", [STANDING, SEATED])
@pytest.mark.parametrize("hidden_from_row", [None, 200])
def test_the_fit_improves_on_a_rough_estimate(pose, hidden_from_row):
    sitting = Sitting.of(body_in(pose), hidden_from_row=hidden_from_row)
    estimate = sitting.estimate(noise=0.06)
    guessed = FittedBody(hypotheses.body_of(estimate, 0), sitting.camera, None)
    assert sitting.error(fit(sitting, estimate)) < min(0.035, 0.75 * sitting.error(guessed))


def test_the_world_is_upright_and_the_body_overlays_the_photo():
    fitted, mask = fit(STANDER, STANDER.estimate(noise=0.03)), STANDER.observation.mask
    assert MANNEQUIN.pose(fitted.body).vertices[:, 1].min() == pytest.approx(0, abs=1e-4)
    assert np.allclose([*fitted.body.translation[::2], fitted.camera.eye[0]], 0, atol=1e-5)
    assert fitted.camera.eye[2] > 2
    assert tilt_error(STANDER, fitted) < 2.5
    drawn = silhouette(fitted.body, fitted.camera)
    assert (drawn & mask).sum() / (drawn | mask).sum() > 0.93
    assert np.array_equal(fitted.labels > 0, mask)
    assert not fitted.exact


def test_a_stance_corrects_a_misjudged_pitch_but_a_seat_does_not():
    errors = []
    for sitting in (STANDER, Sitting.of(body_in(SEATED))):
        wrong = Rotation.from_rotvec([7, 0, 0], degrees=True).apply(sitting.up)
        errors.append(tilt_error(sitting, fit(sitting, replace(sitting.estimate(), up=wrong))))
    assert errors[0] < 3
    assert errors[1] == pytest.approx(7, abs=0.3)


def test_swapped_and_wild_keypoints_do_no_harm():
    keypoints = STANDER.observation.keypoints[OTHER_SIDE]
    keypoints[[9, 14], :2] = (10, 10), (290, 20)
    observation = replace(STANDER.observation, keypoints=keypoints)
    assert STANDER.error(fit(STANDER, STANDER.estimate(), observation)) < 0.01


def test_keypoints_that_a_person_placed_outvote_the_estimator():
    raised = Sitting.of(body_in(STANDING | {"LeftForeArm": (0, -110, 0)}))
    keypoints = raised.observation.keypoints.copy()
    keypoints[:, 2] = 1
    estimate = raised.estimate(noise=0.03, believed=STANDER.body)
    fitted = fit(raised, estimate, replace(raised.observation, keypoints=keypoints))
    wrist = fitted.camera.project(MANNEQUIN.pose(fitted.body).keypoints)[9, :2]
    assert np.linalg.norm(wrist - keypoints[9, :2]) < 10


def test_unseen_knees_of_somebody_upright_are_straight():
    sitting = Sitting.of(body_in(STANDING), hidden_from_row=200)
    sagging = {"UpLeg": (-25, 0, 0), "Leg": (50, 0, 0)}
    sagging = {side + name: turn for side in ("Left", "Right") for name, turn in sagging.items()}
    believed = Sitting.of(body_in(STANDING | sagging)).body
    believed = replace(sitting.body, rotations=believed.rotations.copy())
    believed.rotations[0] = sitting.body.rotations[0]
    estimate = sitting.estimate(noise=0.01, believed=believed)
    estimate.point_sigmas[estimate.points[:, 1] > 320] = (50, 0.15)
    estimate.axis_sigmas[1:9] = 0.4
    knee = fit(sitting, estimate).body.rotations[JOINT["LeftLeg"]]
    assert np.degrees(Rotation.from_matrix(knee).magnitude()) < 20


def test_the_guess_that_suits_the_photo_wins():
    sitting = Sitting.of(body_in(SEATED))
    estimate = sitting.estimate(noise=0.03)
    rotations = STANDER.estimate().rotations
    rotations[2] = estimate.rotations[2]
    assert sitting.error(fit(sitting, replace(estimate, rotations=rotations))) < 0.025


@pytest.mark.parametrize("height", [1.55, 1.9])
def test_a_given_height_is_the_stature(height):
    shape = fit(STANDER, STANDER.estimate(), height=height).body.shape
    assert MANNEQUIN.pose(Body.t_pose(shape)).vertices[:, 1].max() == pytest.approx(
        height, abs=0.01
    )


def test_a_body_alone_keeps_its_pose_and_is_placed_by_the_photo():
    turn = Rotation.from_rotvec([2.0, 0.5, -1.0]).as_matrix()
    given = STANDER.body.moved(turn, np.array([5.0, 0.0, 1.0]))
    fitted = fit(STANDER, STANDER.estimate(noise=0.03), body=given)
    assert fitted.exact
    assert np.allclose(fitted.body.rotations[1:], given.rotations[1:])
    assert np.array_equal(fitted.body.shape, given.shape)
    assert STANDER.error(fitted) < 0.015


def test_a_given_camera_keeps_its_world():
    sitting = Sitting.of(body_in(STANDING), eye=(0.5, 0.9, 3.0))
    fitted = fit(sitting, sitting.estimate(), camera_known=True)
    assert fitted.camera is sitting.camera
    assert np.allclose(fitted.body.translation, sitting.body.translation, atol=0.05)
    both = fit(sitting, sitting.estimate(), body=sitting.body, camera_known=True)
    assert both.body is sitting.body and both.camera is sitting.camera and both.exact


def seen_landmarks(probes, sitting):
    seen = sitting.camera.project(probes.linearise(sitting.body)[0])
    seen[:, 2] = (seen[:, 2] - seen[:, 2].mean()) * sitting.camera.focal / seen[:, 2].mean()
    return seen


def test_face_landmarks_turn_the_head():
    sitting = Sitting.of(body_in(STANDING | {"Head": (10, 25, 0)}))
    model, rows = FaceModel.load(), [263, 33, 362, 133, 291, 61]
    probes = Probes.blending(model.vertices[model.landmark_corners], model.landmark_barycentrics)
    face = seen_landmarks(probes, sitting)
    estimate = sitting.estimate(noise=0.03, believed=STANDER.body)
    fitted = fit(sitting, estimate, replace(sitting.observation, face=face))
    vertices = MANNEQUIN.pose(fitted.body).vertices
    eyes_and_mouth = fitted.camera.project(model.at_landmarks(vertices[model.vertices]))[rows, :2]
    head_height = 0.23 * sitting.camera.focal / 3.2
    assert np.linalg.norm(eyes_and_mouth - face[rows, :2], axis=1).max() < 0.03 * head_height


def test_hand_landmarks_bend_that_hand_s_fingers_only():
    fist = {f"LeftHand{digit}{n}": (-8, 0, -65) for digit in ("Middle", "Ring") for n in "12"}
    sitting = Sitting.of(body_in(STANDING | fist))
    hands = {"left": seen_landmarks(landmarks._hand("Left"), sitting)}
    observation = replace(sitting.observation, hands=hands)
    rotations = fit(sitting, sitting.estimate(), observation).body.rotations
    curls = Rotation.from_matrix(rotations).as_rotvec(degrees=True)[:, 2]
    assert curls[JOINT["LeftHandMiddle1"]] + curls[JOINT["LeftHandMiddle2"]] < -100
    assert 15 < curls[JOINT["RightHandMiddle2"]] < 40


def test_a_mask_of_a_few_pixels_still_gives_a_finite_body():
    mask = np.zeros_like(STANDER.observation.mask)
    mask[100:102, 150:152] = True
    observation = replace(STANDER.observation, mask=mask, keypoints=np.zeros((23, 3)))
    fitted = fit(STANDER, STANDER.estimate(), observation)
    assert np.isfinite(MANNEQUIN.pose(fitted.body).vertices).all()
