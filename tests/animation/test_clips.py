import json
import struct

import numpy as np
import pytest
from animation.captures import STEP, pose, write_bvh
from scipy.spatial.transform import Rotation

from oahuman import gltf
from oahuman.animation import read_clips
from oahuman.animation.bvh import read_bvh
from oahuman.animation.retargeting import mean_offsets
from oahuman.dataset.sources import loops
from oahuman.errors import InputError
from oahuman.mannequin import JOINT, JOINTS, Mannequin
from oahuman.mannequin.rigged import forward_kinematics

BODY = [joint for joint, name in enumerate(JOINTS) if not name[-1].isdigit() or "Spine" in name]


def joints_of(rotations, hips=(0, 0, 0)):
    return forward_kinematics(rotations, np.array(hips), mean_offsets())[1][..., BODY, :]


def write_glb(path, frames, interpolation="LINEAR"):
    """A second of motion, on bones with arbitrary axes, in centimetres under a scaled root."""
    document, parents = gltf.Document("another program"), Mannequin.load().parents
    axes = Rotation.random(len(JOINTS), random_state=0).as_matrix()
    above = np.where((parents >= 0)[:, None, None], axes[parents], np.eye(3)).transpose(0, 2, 1)
    times = document.accessor(np.linspace(1, 2, len(frames), dtype="f4"))
    samplers, channels = [], []
    for joint, name in enumerate(JOINTS):
        document.add(
            "nodes",
            name=name,
            translation=(above[joint] @ mean_offsets()[joint] * 100).tolist(),
            rotation=Rotation.from_matrix(above[joint] @ axes[joint]).as_quat().tolist(),
            children=np.flatnonzero(parents == joint).tolist(),
        )
        keys = Rotation.from_matrix(above[joint] @ frames[:, joint] @ axes[joint]).as_quat()
        keys[1::2] *= -1
        if interpolation == "CUBICSPLINE":
            keys = np.stack([0 * keys, keys, 0 * keys], axis=1).reshape(-1, 4)
        output = document.accessor(keys.astype("f4"))
        samplers.append({"input": times, "output": output, "interpolation": interpolation})
        channels.append({"sampler": joint, "target": {"node": joint, "path": "rotation"}})
    document.add("animations", name="mixamo.com", samplers=samplers, channels=channels)
    turned = np.diag([-0.01, 0.01, -0.01, 1]).ravel().tolist()  # it faces -Z
    path.write_bytes(document.to_glb([document.add("nodes", matrix=turned, children=[0])]))
    return path


@pytest.mark.parametrize("order", ["XYZ", "ZXY", "ZYX", "YXZ"])
def test_bvh_angles_compose_as_scipys_do(order, tmp_path):
    channels = " ".join(f"{axis}rotation" for axis in order)
    head = f"HIERARCHY\nROOT a {{\nOFFSET 0 0 0\nCHANNELS 3 {channels}\n}}\nMOTION\n"
    (tmp_path / "a.bvh").write_text(f"{head}Frames: 1\nFrame Time: 1\n20 -70 130\n")
    found = Rotation.from_quat(read_bvh(tmp_path / "a.bvh").poses.quaternions[0, 0])
    assert found.approx_equal(Rotation.from_euler(order, [20, -70, 130], degrees=True))


@pytest.mark.parametrize("z_up", [False, True])
def test_a_bvh_comes_at_30_frames_a_second_from_the_origin_along_z(z_up, tmp_path):
    frames, hips = [pose(Hips=(0, 90, 0), **STEP)] * 11, np.linspace([3, 1, 2], [4, 1, 2], 11)
    (clip,) = read_clips(write_bvh(tmp_path / "a step.bvh", frames, z_up, hips=hips))
    assert (clip.name, len(clip.hips), clip.rate) == ("a step", 31, pytest.approx(30))
    np.testing.assert_allclose(clip.hips, np.linspace([0, 1, 0], [0, 1, 1], 31), atol=1e-3)
    np.testing.assert_allclose(joints_of(clip.rotations[7]), joints_of(pose(**STEP)), atol=0.005)


@pytest.mark.parametrize("interpolation", ["LINEAR", "CUBICSPLINE"])
def test_a_glbs_clip_is_read_whatever_its_bones_axes(interpolation, tmp_path):
    frames = np.array([pose(**STEP | {"RightUpLeg": (angle, 0, 0)}) for angle in (0, -20, -40)])
    (clip,) = read_clips(write_glb(tmp_path / "kick.glb", frames, interpolation))
    assert (clip.name, len(clip.hips)) == ("kick", 31)
    between = pose(**STEP | {"RightUpLeg": (-28, 0, 0)})
    np.testing.assert_allclose(joints_of(clip.rotations[21]), joints_of(between), atol=0.005)


def test_a_changed_file_is_read_again(tmp_path):
    for count in (1, 11):
        (clip,) = read_clips(write_bvh(tmp_path / "a.bvh", [pose(**STEP)] * count))
        assert len(clip.hips) == 3 * count - 2


def test_an_unknown_skeleton_is_told_what_it_lacks(tmp_path):
    path = write_bvh(tmp_path / "a.bvh", [pose(**STEP)])
    path.write_text(path.read_text().replace("ForeArm", "Elbow"))
    with pytest.raises(InputError, match="Mixamo's bones it lacks LeftForeArm, RightForeArm;"):
        read_clips(path)


def test_a_clip_of_days_is_refused_before_it_fills_the_memory(tmp_path):
    with pytest.raises(InputError, match="may last up to"):
        read_clips(write_bvh(tmp_path / "a.bvh", [pose(**STEP)] * 2, step=1e6))


@pytest.mark.parametrize(
    "damage",
    [
        lambda it: it.pop("animations"),
        lambda it: it["nodes"][JOINT["Head"]].update(children=[0]),
        lambda it: it["nodes"][3].update(rotation=[0, 0, 0, 0]),
        lambda it: it["nodes"][3].update(translation=[0, 0, 0]),
        lambda it: it["accessors"][1].update(count=10**9),
        lambda it: it["animations"][0]["channels"][0].update(sampler=99),
    ],
)
def test_a_damaged_glb_is_named(damage, tmp_path):
    path = write_glb(tmp_path / "odd.glb", np.array([pose(**STEP)] * 2))
    with gltf.reading(path) as file:
        damage(file.json)
    text = json.dumps(file.json).encode()
    path.write_bytes(
        struct.pack("<4s4I", b"glTF", 2, 0, len(text), 0) + text + bytes(8) + file.buffer
    )
    with pytest.raises(InputError, match=r"odd\.glb"):
        read_clips(path)


def test_the_built_in_clips_are_what_the_baking_makes(data):
    baked = loops.bake(data / "poses" / "accad")
    for name in ("idle", "walk"):
        np.testing.assert_allclose(read_clips(name)[0].hips, baked[f"{name}.hips"], atol=1e-4)
