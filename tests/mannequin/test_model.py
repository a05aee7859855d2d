import numpy as np
import pytest
from mannequin.bodies import random_body
from scipy.spatial.transform import Rotation

from oahuman import mesh
from oahuman.mannequin import JOINT, JOINTS, KEYPOINTS, MIRRORED_JOINTS, Body, Mannequin, Part

MANNEQUIN = Mannequin.load()
FLIP = np.array([-1, 1, 1])


def naive_pose(body):
    vertices, joints = MANNEQUIN.bind(body.shape)
    turns, transforms = [], []
    for joint, parent in enumerate(MANNEQUIN.parents):
        if parent < 0:
            turn, place = body.rotations[joint], body.translation
        else:
            turn = turns[parent] @ body.rotations[joint]
            place = (transforms[parent] @ [*joints[joint], 1])[:3]
        transform = np.eye(4)
        transform[:3, :3] = turn @ MANNEQUIN.to_t_pose[joint]
        transform[:3, 3] = place - transform[:3, :3] @ joints[joint]
        turns.append(turn)
        transforms.append(transform)
    blended = np.einsum(
        "vk,vkij->vij", MANNEQUIN.skin_weights, np.array(transforms)[MANNEQUIN.skin_joints]
    )
    return np.einsum("vij,vj->vi", blended[:, :3, :3], vertices) + blended[:, :3, 3]


def test_it_is_one_closed_surface_of_an_adults_size_that_faces_outward():
    vertices, faces = MANNEQUIN.canonical, MANNEQUIN.faces
    assert mesh.is_closed(faces) and mesh.components(faces, len(vertices)).max() == 0
    assert len(vertices) - len(mesh.edges(faces)) + len(faces) == 2
    assert 0.045 < np.linalg.det(vertices[faces]).sum() / 6 < 0.1
    assert 1.55 < vertices[:, 1].max() < 1.9


def test_its_sides_mirror_each_other_in_any_shape():
    posed = MANNEQUIN.pose(Body.t_pose(random_body(0).shape))
    apart = np.abs(posed.vertices[MANNEQUIN.mirror] * FLIP - posed.vertices).max(axis=1)
    # A few skin weights at the shoulders differ between the sides.
    assert np.quantile(apart, 0.98) < 2e-3 and apart.max() < 0.015
    np.testing.assert_allclose(posed.joints[MIRRORED_JOINTS] * FLIP, posed.joints, atol=5e-3)


def test_the_t_pose_stands_on_the_floor_facing_z_with_level_arms_and_palms_down():
    posed = MANNEQUIN.pose(Body.t_pose())
    joint = dict(zip(JOINTS, posed.joints, strict=True))
    point = dict(zip(KEYPOINTS, posed.keypoints, strict=True))
    assert posed.vertices[:, 1].min() == pytest.approx(0, abs=1e-5)
    np.testing.assert_allclose(
        mesh.unit(joint["LeftHand"] - joint["LeftArm"]), [1, 0, 0], atol=0.03
    )
    assert mesh.unit(joint["LeftFoot"] - joint["LeftUpLeg"])[1] < -0.99
    assert mesh.unit(joint["LeftHandIndex1"] - joint["LeftHandPinky1"])[2] > 0.8
    assert point["nose"][2] > point["left_ear"][2] + 0.05
    assert point["left_big_toe"][2] > point["left_heel"][2] + 0.15
    assert posed.vertices[MANNEQUIN.parts == Part.LEFT_HAND, 0].min() > 0.5


def test_skin_weights_are_shares_with_the_heaviest_first():
    np.testing.assert_allclose(MANNEQUIN.skin_weights.sum(axis=1), 1, atol=2e-3)
    assert MANNEQUIN.skin_weights.min() >= 0 and np.diff(MANNEQUIN.skin_weights).max() < 1e-3


@pytest.mark.parametrize("seed", range(3))
def test_posing_matches_the_naive_way(seed):
    body = random_body(seed)
    posed = MANNEQUIN.pose(body)
    np.testing.assert_allclose(posed.vertices, naive_pose(body), atol=1e-5)
    np.testing.assert_allclose(posed.joints[JOINT["Hips"]], body.translation)
    np.testing.assert_allclose(MANNEQUIN.localise(posed.rotations), body.rotations, atol=1e-9)


def test_the_bind_pose_moves_nothing():
    shape = random_body(0).shape
    posed = MANNEQUIN.pose(MANNEQUIN.bind_pose(shape))
    np.testing.assert_allclose(posed.vertices, MANNEQUIN.bind(shape)[0], atol=1e-4)


def test_a_moved_body_moves_rigidly():
    body, offset = random_body(0), np.array([1.0, 2.0, -3.0])
    turn = Rotation.from_rotvec([0.3, 2.0, -0.5]).as_matrix()
    expected = MANNEQUIN.pose(body).vertices @ turn.T + offset
    np.testing.assert_allclose(
        MANNEQUIN.pose(body.moved(turn, offset)).vertices, expected, atol=1e-4
    )
