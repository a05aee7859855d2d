from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from surface import people

from oahuman import mesh
from oahuman.body.face import fit_face, fit_profile
from oahuman.body.pockets import pocketed
from oahuman.camera import Camera
from oahuman.mannequin import JOINT, Body, Mannequin, Part
from oahuman.mannequin.face import DETAIL, EXPRESSION, IDENTITY, FaceModel, view_terms
from oahuman.pipeline.stage_files.bodies import body_file, read_body
from oahuman.records import CARRIED, Covering, Label, Observation, Parsing

SMILE = EXPRESSION.start + 12
AVERAGE = Body.t_pose()


def somebody(smile=0.0, shape=0.7):
    face = FaceModel.load().mean.copy()
    face[IDENTITY] += shape * np.random.default_rng(0).standard_normal(len(face[IDENTITY]))
    face[SMILE] = smile
    return replace(AVERAGE, face=face)


def landmarks_of(body):
    model = FaceModel.load()
    return model.at_landmarks(Mannequin.load().pose(body).vertices[model.vertices])


def photographed(body, pixels_per_metre=1000, yaw=20):
    """The camera, the landmarks that the network would give, and the labels."""
    mannequin, model, middle = Mannequin.load(), FaceModel.load(), np.array([0, 1.58, 0.1])
    toward = np.array([np.sin(np.radians(yaw)), 0, np.cos(np.radians(yaw))])
    side = round(0.4 * pixels_per_metre)
    camera = Camera.looking_at(middle + 2 * toward, middle, 2 * pixels_per_metre, side, side)
    turn = mannequin.skeleton(body)[1][JOINT["Head"]]
    bias = np.tensordot(view_terms(toward @ turn), model.landmark_bias, 1) @ turn.T
    seen = camera.project(landmarks_of(body) + bias)
    seen[:, 2] = pixels_per_metre * (seen[:, 2] - 2)
    screen = camera.project(mannequin.pose(body).vertices)
    mask = mesh.rasterize(screen, mannequin.faces, side, side).mask
    return camera, seen, mask * np.uint8(Covering.SKIN)


def gap(one, other):
    return np.linalg.norm(landmarks_of(one) - landmarks_of(other), axis=1).mean()


def test_a_face_moves_the_head_alone_and_its_shape_is_symmetric():
    mannequin = Mannequin.load()
    moves = mannequin.pose(somebody()).vertices - mannequin.canonical
    assert np.abs(moves[mannequin.canonical[:, 1] < 1.4]).max() < 1e-4 < 0.005 < np.abs(moves).max()
    assert np.quantile(np.abs(moves - moves[mannequin.mirror] * [-1, 1, 1]), 0.999) < 1e-3


@pytest.mark.parametrize("yaw", [0, -40])
def test_the_fit_finds_a_face_on_a_turned_head(yaw):
    true = somebody()
    rotations = true.rotations.copy()
    rotations[JOINT["Head"]] = Rotation.from_euler("xy", [4, -5], degrees=True).as_matrix()
    true = replace(true, rotations=rotations)
    fitted = fit_face(AVERAGE, *photographed(true, yaw=yaw))
    assert gap(fitted, true) < 0.005 and gap(AVERAGE, true) > 0.01
    # Most of that is the head's distance, which one photo cannot tell from its size.
    errors = landmarks_of(fitted) - landmarks_of(true)
    assert np.linalg.norm(errors - errors.mean(axis=0), axis=1).mean() < 0.0015


def test_a_smile_is_not_taken_for_shape():
    face = fit_face(AVERAGE, *photographed(somebody(smile=0.7, shape=0))).face
    assert face[EXPRESSION].argmax() + EXPRESSION.start == SMILE and face[SMILE] > 0.4
    assert (
        np.abs(face - FaceModel.load().mean)[IDENTITY].max() < 0.7 and face[EXPRESSION].min() >= 0
    )


def test_a_smaller_face_is_nearer_the_mean():
    fits = [fit_face(AVERAGE, *photographed(somebody(), scale)) for scale in (1500, 300, 100)]
    large, middling, small = (
        np.linalg.norm((it.face - FaceModel.load().mean)[IDENTITY]) for it in fits
    )
    assert large > middling > small and small < 0.5 * large


@pytest.mark.parametrize("body", [AVERAGE, somebody(smile=0.3)], ids=["without", "with"])
def test_a_saved_body_opens_with_or_without_a_face(body, tmp_path):
    (tmp_path / "body.obj").write_bytes(body_file(body, "test"))
    given = read_body(tmp_path / "body.obj")
    assert not given.exact and (given.body.face is None) == (body.face is None)
    assert gap(given.body, body) < 1e-6


@pytest.mark.parametrize(("label", "hidden"), [(Label.TROUSERS, True), (Label.SKIN, False)])
def test_a_hand_goes_out_of_sight_where_the_photo_shows_cloth(label, hidden):
    mannequin = Mannequin.load()
    body = people.body_in({"Arm": (65, 2, -74), "ForeArm": (0, -52, 0)})
    camera = Camera.framing(mannequin.pose(body).vertices, np.array([0, 1.2, 4.0]), 400, 600)
    probabilities = np.tile(np.eye(CARRIED + 1, dtype=np.float32)[label], (6, 4, 1))
    parsing = Parsing((0, 0, 400, 600), probabilities, *[np.zeros(0)] * 5)
    seen = Observation(np.ones((600, 400), bool), np.zeros((23, 3)), parsing=parsing)

    def fingers_shown(body):
        screen = camera.project(people.dressed(body)[0])
        drawn = mesh.rasterize(screen, mannequin.faces, 400, 600)
        return (drawn.interpolate(np.abs(mannequin.canonical[:, 0]), mannequin.faces) > 0.76).sum()

    after = pocketed(body, camera, seen)
    assert (fingers_shown(after) < 0.4 * fingers_shown(body)) == hidden
    trunk = np.isin(mannequin.parts, [Part.HIPS, Part.HEAD])
    np.testing.assert_allclose(
        *(mannequin.pose(it).vertices[trunk] for it in (body, after)), atol=2e-3
    )


def test_a_face_that_was_stored_without_detail_keeps_its_shape():
    face = somebody().face
    face[DETAIL] = 0
    assert gap(replace(AVERAGE, face=face[: DETAIL.start]), replace(AVERAGE, face=face)) < 1e-6


def test_a_profile_is_placed_by_its_outline_alone():
    true = somebody(shape=0.3)
    rotations = true.rotations.copy()
    rotations[JOINT["Head"]] = Rotation.from_euler("x", 6, degrees=True).as_matrix()
    true = replace(true, rotations=rotations)
    camera, _, labels = photographed(true, yaw=85)
    assert gap(fit_profile(AVERAGE, camera, labels), true) < 0.004 < 0.01 < gap(AVERAGE, true)
    assert fit_profile(AVERAGE, camera, np.full_like(labels, Covering.HAIR)).face is None
    camera, _, labels = photographed(true, yaw=10)
    assert fit_profile(AVERAGE, camera, labels).face is None
