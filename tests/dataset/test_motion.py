import numpy as np
import pytest
from animation.captures import STEP, pose, write_bvh

from oahuman.dataset.sources.motion import read_motion
from oahuman.errors import InputError
from oahuman.mannequin import JOINT, SHAPES, Body, Mannequin

MEAN = np.zeros(SHAPES)


def posed(rotations):
    return Mannequin.load().pose(Body(MEAN, rotations, np.zeros(3)))


@pytest.mark.parametrize("z_up", [False, True])
def test_a_pose_comes_back_without_its_heading(tmp_path, z_up):
    clip = read_motion(write_bvh(tmp_path / "step.bvh", [pose(Hips=(0, 130, 0), **STEP)], z_up))
    assert (clip.name, clip.source) == ("step", tmp_path.name)
    read, written = posed(clip.rotations[0]), posed(pose(**STEP))
    np.testing.assert_allclose(read.joints, written.joints, atol=0.005)
    ends = [JOINT[name] for name in ("Head", "LeftHand", "RightHand", "LeftFoot")]
    np.testing.assert_allclose(read.rotations[ends], written.rotations[ends], atol=0.02)


def test_calibration_broken_and_repeated_frames_are_dropped(tmp_path):
    broken = pose(**STEP | {"Neck": (0, 170, 0)})
    other = pose(**STEP | {"RightUpLeg": (-80, 0, 0)})
    path = write_bvh(tmp_path / "a.bvh", [pose(), broken, pose(**STEP), pose(**STEP), other])
    rotations = read_motion(path).rotations
    assert len(rotations) == 2
    np.testing.assert_allclose(rotations[:, JOINT["Neck"]], [np.eye(3)] * 2, atol=1e-4)


def test_an_unknown_skeleton_is_refused(tmp_path):
    with pytest.raises(InputError, match="unknown skeleton"):
        read_motion(write_bvh(tmp_path / "a.bvh", [pose(**STEP)], prefix="Bip01_"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[:500],
        lambda text: text[:-200],
        lambda text: text.replace("Frames: 1", "Frames: 2"),
        lambda text: text.replace("}", "", 1),
        lambda text: text.replace("OFFSET 0 1", "OFFSET a b"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, damage):
    path = write_bvh(tmp_path / "damaged.bvh", [pose(**STEP)])
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match="damaged"):
        read_motion(path)


@pytest.mark.parametrize(
    "name",
    [
        "accad/Male1_A1_Stand",
        "cmu/02_01",
        "cmu/salsa_01",
        "makehuman_community/cc_by/StandingAtAttention",
    ],
)
def test_each_skeleton_stands_upright_and_looks_ahead(data, name):
    rotations = read_motion(data / "poses" / f"{name}.bvh").rotations
    world = np.mean([posed(frame).rotations for frame in rotations], axis=0)
    for joint in "Hips", "Spine2", "Head", "LeftFoot", "RightFoot":
        assert np.diag(world[JOINT[joint]]).min() > 0.75, joint
