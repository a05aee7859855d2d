from dataclasses import replace

import numpy as np
import pytest
import trimesh
from product import doubles
from scipy.spatial.transform import Rotation

from oahuman.evaluation.metrics.alignment import aligning, matching
from oahuman.evaluation.metrics.posture import knee_bends, lean, sound_edges
from oahuman.evaluation.metrics.surfaces import Shell, Truth
from oahuman.evaluation.sections.baselines import bare
from oahuman.mannequin import JOINT, Body, Mannequin


def ball(radius, centre=(0, 0, 0)):
    sphere = trimesh.creation.icosphere(4, radius)
    return Shell.of(sphere.vertices + centre, sphere.faces.astype(np.int32))


def joined(one, other):
    faces = np.vstack([one.faces, other.faces + len(one.vertices)])
    return Shell.of(np.vstack([one.vertices, other.vertices]), faces)


def square(turn=0.0):
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], float)
    corners = Rotation.from_euler("y", turn, degrees=True).apply(corners)
    return Shell.of(corners, np.array([[0, 1, 2], [0, 2, 3]], np.int32))


def test_a_surface_is_no_distance_from_itself():
    assert max(Truth(ball(0.5)).score(ball(0.5)).values()) < 1e-4


def test_concentric_balls_are_the_difference_of_their_radii_apart():
    scores = Truth(ball(0.5)).score(ball(0.5).inflated(0.02))
    assert (scores["chamfer"], scores["p2s"]) == pytest.approx((2, 2), abs=0.01)


def test_distances_are_to_the_surface_and_not_to_its_vertices():
    lifted = square().moved(lambda points: points + np.array([0, 0, 0.01]))
    assert Truth(square()).score(lifted)["chamfer"] == pytest.approx(1, abs=1e-3)


def test_p2s_runs_from_the_truth_and_so_overlooks_a_floater():
    scores = Truth(ball(0.5)).score(joined(ball(0.5), ball(0.05, (1.5, 0, 0))))
    assert scores["p2s"] < 1e-4
    assert scores["chamfer"] == pytest.approx(100 / 101 / 2, rel=0.03)  # 1 part in 101 is 1 m off


def test_faces_without_area_do_no_harm():
    flat = square()
    faulty = Shell.of(flat.vertices, np.vstack([[[0, 0, 1]], flat.faces]).astype(np.int32))
    assert Truth(flat).score(faulty)["chamfer"] < 1e-4


def test_seen_and_unseen_are_scored_apart():
    def bulging_behind(points):
        return points * np.where(points[:, 2:] < 0, 1.04, 1)

    truth = Truth(ball(0.5), seen=lambda points: points[:, 2] > 0)
    scores = truth.score(ball(0.5).moved(bulging_behind))
    assert scores["chamfer_seen"] < 0.1 and scores["chamfer_unseen"] == pytest.approx(2, abs=0.15)
    all_seen = Truth(ball(0.5), seen=lambda points: np.ones(len(points), bool))
    assert "chamfer_unseen" not in all_seen.score(ball(0.5))


def test_the_normal_error_of_nothing_is_the_share_of_the_picture_that_the_truth_covers():
    # A unit normal, halved, is 1/4 from the background in squares; and there are four views.
    far_off = ball(0.5, (0, 9, 0))
    assert Truth(ball(0.5)).score(far_off)["normal"] == pytest.approx(np.pi * 0.45**2, rel=0.01)


def test_the_outer_surface_leaves_out_a_covered_layer():
    outer = joined(ball(0.49), ball(0.5)).outer()
    assert len(outer.faces) == len(ball(0.5).faces)
    assert np.linalg.norm(outer.vertices, axis=1).min() > 0.499


def test_matching_finds_a_scale_and_a_shift():
    points = np.random.default_rng(0).normal(size=(9, 3))
    found = matching(points, 1.7 * points + (1, 2, 3))
    assert [found.scale, *found.offset] == pytest.approx([1.7, 1, 2, 3])


def test_aligning_undoes_size_and_place_despite_a_floater_but_never_a_turn():
    true = bare(doubles.striding())
    moved = joined(true, ball(0.04, (0.8, 0, 0))).moved(lambda points: 37 * points + 5)
    placement = aligning(moved.samples, true.samples)
    assert np.abs(placement(37 * true.vertices + 5) - true.vertices).max() < 0.005

    tipped = true.moved(Rotation.from_euler("x", 10, degrees=True).apply)
    assert Truth(true).score(tipped.moved(aligning(tipped.samples, true.samples)))["chamfer"] > 2


def test_lean_is_toward_the_photographer_and_knees_are_in_degrees():
    def joints(body):
        return Mannequin.load().skeleton(body)[0]

    upright, eye = Body.t_pose(), np.array([0, 1.5, 5])
    turn = Rotation.from_euler("x", 7, degrees=True).as_matrix()
    tipped = upright.moved(turn, np.zeros(3))
    assert lean(joints(tipped), eye) - lean(joints(upright), eye) == pytest.approx(7, abs=0.01)

    bent = joints(upright)
    hip, knee, ankle = (JOINT[f"Left{name}"] for name in ("UpLeg", "Leg", "Foot"))
    bent[[hip, knee, ankle]] = [[0, 1, 0], [0, 0.5, 0], [0, 0, -0.5]]
    assert knee_bends(bent)[0] == pytest.approx(45, abs=0.01)


def test_edges_are_unsound_where_a_vertex_follows_the_wrong_bone():
    body = doubles.striding()
    surface, rest = doubles.surface_of(body), Body.t_pose(body.shape)
    joints = surface.skin_joints.copy()
    joints[::10] = JOINT["LeftHand"]
    assert sound_edges(surface, body, body) == 1
    assert sound_edges(surface, body, rest) > 0.99
    assert sound_edges(replace(surface, skin_joints=joints), body, rest) < 0.9
