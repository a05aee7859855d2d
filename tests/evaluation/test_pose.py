"""The sections pose and multiview, with a body that is known."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from product import doubles
from scipy.spatial.transform import Rotation

from oahuman.camera import UP, Camera
from oahuman.dataset.items import Split
from oahuman.errors import InputError
from oahuman.evaluation import multiview
from oahuman.evaluation.cases import read_manifest
from oahuman.evaluation.schedule import SECTIONS
from oahuman.evaluation.sections import pose
from oahuman.records import FittedBody

UNIT = 7.0
"""Of the calibration, in a metre."""
CAMERAS = [
    Camera.looking_at(np.array([4 * np.sin(yaw), 1.6, 4 * np.cos(yaw)]), UP, 500, 240, 320)
    for yaw in (0.0, 1.2, 2.5, 3.9, 5.0)
]


@pytest.fixture
def folder(tmp_path):
    """The first view has left and right swapped, and only the last two show the left wrist."""
    numbers = []
    for index, camera in enumerate(CAMERAS):
        found = camera.project(doubles.character().keypoints[:17])
        found[:, 2] = 0.8
        if index == 0:
            found[1:] = found[1:].reshape(-1, 2, 3)[:, ::-1].reshape(-1, 3)
        found[9, 2] *= index > 2
        people = {"people": [{"pose_keypoints_2d": found.ravel().tolist()}]}
        (tmp_path / f"{index}_keypoints.json").write_text(json.dumps(people))
        Image.new("RGB", (240, 320)).save(tmp_path / f"{index}.jpg")
        extrinsics = camera.moved(np.zeros(3), UNIT).world_to_camera[:3]
        numbers += [index, *camera.intrinsics.ravel(), 0, 0, *extrinsics.ravel()]
    (tmp_path / "cameras.txt").write_text(" ".join(map(str, numbers)))
    return tmp_path


def test_joints_are_triangulated_in_spite_of_a_swapped_view(folder):
    views, truth = multiview.read_views(folder), doubles.character().keypoints[multiview.JOINTS]
    known = ~np.isnan(views[0].joints[:, 0])
    assert len(views) == 5 and np.flatnonzero(~known).tolist() == [4]
    scale = np.linalg.norm(views[0].joints[0]) / np.linalg.norm(truth[0])
    assert scale == pytest.approx(1, abs=0.15)
    np.testing.assert_allclose(views[0].joints[known], scale * truth[known], atol=1e-3)


def test_a_turned_body_is_wrong_until_rotation_is_taken_out(folder, monkeypatch):
    view, body = multiview.read_views(folder)[1], doubles.striding()
    turn = Rotation.from_euler("y", 30, degrees=True).as_matrix()
    capture = SimpleNamespace(crop=None, estimate=None, fitted=FittedBody(body, CAMERAS[1], None))
    monkeypatch.setattr(pose, "body_of", lambda *_: body.moved(turn, np.zeros(3)))
    monkeypatch.setattr(pose, "level_camera", lambda _: CAMERAS[1])
    scores = pose.triangulated_pose(SimpleNamespace(body=lambda *_: capture), view).scores
    assert scores["oahuman"]["mpjpe"] < 0.1 and scores[pose.AVERAGE]["pa_mpjpe"] > 5
    assert scores[pose.ESTIMATOR]["pa_mpjpe"] < 0.1 < 5 < scores[pose.ESTIMATOR]["mpjpe"]


@pytest.mark.parametrize(("text", "words"), [("0 1 2", "24 numbers"), ("", "3 cameras or more")])
def test_a_bad_calibration_is_refused(folder, text, words):
    (folder / "cameras.txt").write_text(text)
    with pytest.raises(InputError, match=words):
        multiview.read_views(folder)


@pytest.mark.parametrize("split", [Split.TEST, Split.VALIDATION])
def test_the_pose_section_has_300_different_views(split):
    section = SECTIONS["pose"]
    views = section.choose(read_manifest(split))[: section.full]
    assert len({it.name for it in views}) == len({replace(it, name="") for it in views}) >= 300
