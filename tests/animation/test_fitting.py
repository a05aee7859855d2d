from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from animation.captures import pose
from product import doubles
from scipy import ndimage
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.animation import fit, read_clips
from oahuman.easing import ramp
from oahuman.mannequin import JOINT, Mannequin, Part, skin
from oahuman.mannequin.rigged import Animation, forward_kinematics


@cache
def person(scale=1.0):
    return doubles.character().moved(np.zeros(3), scale).at_rest.rigged


def played(clip, rigged, chosen=slice(None)):
    world, joints = forward_kinematics(clip.rotations, clip.hips, rigged.offsets)
    moves = np.tile(np.eye(4), (*joints.shape[:2], 1, 1))
    moves[..., :3, :3] = world
    moves[..., :3, 3] = joints - np.einsum("fjab,jb->fja", world, rigged.joints)
    bound = rigged.vertices[chosen], rigged.skin_joints[chosen], rigged.skin_weights[chosen]
    return np.array([skin(*bound, frame) for frame in moves])


def assert_planted(clip, rigged):
    """Some foot is always on the floor, and no point slides for as long as it touches it."""
    soles = played(clip, rigged, rigged.vertices[:, 1] < 0.02)
    assert np.abs(soles[..., 1].min(axis=1)).max() < 0.012
    slides = [
        np.linalg.norm(np.ptp(path[touch], axis=0))
        for path in soles.swapaxes(0, 1)
        for touch in ndimage.find_objects(ndimage.label(path[:, 1] < 0.004)[0])
    ]
    assert len(slides) > 50 and max(slides) < 0.02


@pytest.mark.parametrize("scale", [0.8, 1.15])
def test_the_walk_loops_with_a_stride_to_scale_and_planted_feet(scale):
    spot, forward = fit(read_clips("walk"), person(scale))
    assert (spot.name, forward.name) == ("walk", "walk-forward")
    np.testing.assert_allclose(spot.rotations[0], spot.rotations[-1], atol=2e-3)
    np.testing.assert_allclose(spot.hips[0], spot.hips[-1], atol=1e-3)
    hip_height = person(scale).joints[0, 1]
    assert forward.hips[-1] - forward.hips[0] == pytest.approx([0, 0, 1.38 * hip_height], abs=0.08)
    assert_planted(forward, person(scale))


def test_the_idle_loops_and_sways_on_planted_feet():
    (idle,) = fit(read_clips("idle"), person())
    np.testing.assert_allclose(idle.rotations[0], idle.rotations[-1], atol=2e-3)
    assert 0.02 < np.ptp(idle.hips[:, 0]) < 0.1
    assert_planted(idle, person())


def test_a_walk_that_skates_above_the_floor_is_planted():
    (walk,) = read_clips("walk")
    skating = replace(walk, hips=walk.hips * [1, 1, 1.15] + [0, 0.3, 0], loops=False)
    assert_planted(fit([skating], person())[0], person())


@pytest.mark.parametrize("name", ["accad/Male1_B3_Walk", "cmu/02_01"])
def test_captured_walks_are_planted(data, name):
    assert_planted(fit(read_clips(data / "poses" / f"{name}.bvh"), person())[0], person())


def test_a_jump_leaves_the_floor():
    hips = np.tile([0, 0.95, 0], (61, 1))
    hips[22:39, 1] += 0.35 * (1 - np.linspace(-1, 1, 17) ** 2)
    (jump,) = fit([Animation("jump", np.array([pose()] * 61), hips)], person())
    lowest = played(jump, person())[..., 1].min(axis=1)
    assert lowest[30] > 0.3 and np.abs(lowest[[0, 10, 50, 60]]).max() < 0.01


def test_arms_clear_a_wide_coat_and_are_not_lifted_without_one():
    slim, parts = person(), Mannequin.load().parts
    trunk = np.isin(parts, [Part.CHEST, Part.HIPS, Part.LEFT_THIGH, Part.RIGHT_THIGH])
    vertices = slim.vertices.copy()
    vertices[trunk, ::2] *= 1 + 0.7 * ramp(vertices[trunk, 1:2], 1.3, 1.05)
    wide, (walk,) = replace(slim, vertices=vertices), read_clips("walk")

    def deepest(clip):
        depths = []
        for posed in played(clip, wide)[::4]:
            hands, normals = posed[parts == Part.LEFT_HAND], mesh.vertex_normals(posed, wide.faces)
            nearest = np.flatnonzero(trunk)[KDTree(posed[trunk]).query(hands)[1]]
            depths.append(((posed[nearest] - hands) * normals[nearest]).sum(axis=1).max())
        return max(depths)

    plain = fit([walk], slim)[0]
    assert deepest(plain) > 0.03 and deepest(fit([walk], wide)[0]) < 0.005
    arm = JOINT["LeftArm"]
    assert np.abs(plain.rotations[:, arm] - walk.rotations[:, arm]).max() < 0.1
