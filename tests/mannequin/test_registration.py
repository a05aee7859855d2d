import fast_simplification
import numpy as np
import pytest
import trimesh
from dressed_mannequin import bent, dressed, standing
from scipy.spatial.transform import Rotation

from oahuman.errors import InputError
from oahuman.mannequin import Mannequin
from oahuman.mannequin.registration import register

POSES = {
    "seated": {
        "LeftUpLeg": (-85, 0, 5),
        "RightUpLeg": (-80, 0, -10),
        "LeftLeg": (90, 0, 0),
        "RightLeg": (70, 0, 0),
        "LeftArm": (0, 0, -70),
        "RightArm": (0, 20, 70),
        "RightForeArm": (0, 100, 0),
    },
    "reaching": {"LeftArm": (0, -30, 60), "RightArm": (0, 0, 75), "Spine1": (15, 20, 0)},
}


def posed(name):
    rng = np.random.default_rng(len(name))
    body = bent(rng.normal(size=16), **POSES[name])
    return Mannequin.load().pose(
        body.moved(Rotation.random(rng=rng).as_matrix(), rng.normal(size=3))
    )


def keypoint_errors(body, truth):
    return np.linalg.norm(Mannequin.load().pose(body).keypoints - truth.keypoints, axis=1)


@pytest.mark.parametrize("name", POSES)
def test_the_mannequins_own_mesh_is_recovered_exactly(name):
    truth = posed(name)
    body, error = register(truth.vertices, Mannequin.load().faces)
    assert error < 1e-4
    assert keypoint_errors(body, truth).max() < 1e-3


@pytest.mark.parametrize("name", POSES)
def test_another_topology_is_fitted_though_unwelded_and_inside_out(name):
    truth = posed(name)
    vertices, faces = fast_simplification.simplify(truth.vertices, Mannequin.load().faces, 0.6)
    soup = vertices[faces[:, ::-1]].reshape(-1, 3)
    body, error = register(soup, np.arange(len(soup)).reshape(-1, 3))
    assert error < 0.004
    assert keypoint_errors(body, truth).mean() < 0.015


def test_a_clothed_mesh_gets_a_body_under_its_surface():
    mannequin, truth = Mannequin.load(), standing()
    vertices = dressed(truth)[0]
    faces = np.roll(mannequin.faces, 1, axis=0)
    body, _ = register(vertices, faces, [truth.moved(np.eye(3), np.full(3, 0.03))], clothed=True)
    volumes = [trimesh.Trimesh(mannequin.pose(b).vertices, faces).volume for b in (body, truth)]
    assert volumes[0] == pytest.approx(volumes[1], rel=0.08)


def test_a_ball_is_far_from_any_body():
    ball = trimesh.creation.icosphere(radius=0.5)
    assert register(ball.vertices, ball.faces)[1] > 0.02


def test_a_mesh_of_a_few_faces_is_refused():
    box = trimesh.creation.box()
    with pytest.raises(InputError, match="faces"):
        register(box.vertices, box.faces)
