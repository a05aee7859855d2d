import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from product import doubles, mixamo_rig
from product.glb_reading import Glb
from scipy import ndimage
from scipy.spatial import KDTree

from oahuman.blender import run_blender
from oahuman.export.fbx import convert
from oahuman.mannequin import JOINTS

pytestmark = [
    pytest.mark.blender,
    pytest.mark.skipif(not shutil.which("blender"), reason="Blender is not on the PATH"),
]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """A folder with one person as photographed, and walking as a GLB and as an FBX."""
    folder = tmp_path_factory.mktemp("models")
    with pytest.MonkeyPatch.context() as patch:
        reconstruct = doubles.install(patch.setattr)
        reconstruct(doubles.photo()).save(folder / "as seen.glb")
        reconstruct(doubles.photo(), animation="walk").save(folder / "walking.glb")
    convert(folder / "walking.glb", folder / "walking.fbx")
    return folder


@pytest.mark.parametrize("name", ["as seen.glb", "walking.glb", "walking.fbx"])
def test_blender_imports_plays_bends_and_renders_it(name, models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    glb = Glb((models / name).with_suffix(".glb").read_bytes())
    run_blender(Path(__file__).with_name("in_blender.py"), models / name, tmp_path)

    found, shape = json.loads(Path("found.json").read_text()), np.load("mesh.npz")
    assert sorted(found["bones"]) == sorted(f"mixamorig:{name}" for name in JOINTS)
    assert np.allclose(found["scale"], 1) and found["coloured"]
    assert found["pictures"].count([256, 256]) >= 2
    assert all(any(clip in action for action in found["actions"]) for clip in glb.clips)
    if "walk" in glb.clips:
        truth = glb.skinned(nodes=glb.clip("walk-forward", 10))
        assert KDTree(truth).query(shape["played"])[0].max() < 1e-3
    else:
        assert np.abs(shape["opened"] - shape["before"]).max() < 1e-4

    before, after, (a, b) = shape["before"], shape["after"], shape["edges"].T
    apart, same = KDTree(np.unique(glb.attribute("POSITION"), axis=0)).query(before)
    assert apart.max() < 1e-4
    moved = np.linalg.norm(after - before, axis=1)
    assert moved.max() > 0.4 and moved[before[:, 1].argmax()] < 1e-4
    welded = np.zeros_like(after)
    welded[same] = after
    assert np.abs(welded[same] - after).max() < 1e-4, "a seam has opened"
    lengths = [np.linalg.norm(points[a] - points[b], axis=1) for points in (before, after)]
    assert (lengths[1] - lengths[0]).max() < 0.04

    picture = np.asarray(Image.open("bent.png"), float)
    inside = picture[ndimage.binary_erosion(picture[..., 3] == 255), :3]
    assert len(inside) > 10_000 and (inside.max(axis=1) < 40).mean() < 0.001
    for worn in (doubles.SHIRT, doubles.TROUSERS, doubles.SKIN):
        assert (np.abs(inside - worn).max(axis=1) < 30).mean() > 0.04


@pytest.mark.validator
def test_three_plays_the_fbxs_own_clip_and_a_mixamo_clip(models):
    glb = Glb((models / "walking.glb").read_bytes())
    played = mixamo_rig.play_in_three(models / "walking.fbx", "walk-forward", 10 / 30)
    truth = glb.skinned(nodes=glb.clip("walk-forward", 10))
    assert KDTree(truth).query(played["vertices"])[0].max() < 2e-3
    assert mixamo_rig.worst_limb(played["joints"]) < 10


@pytest.mark.validator
def test_a_glb_of_version_1_gives_an_fbx_on_mixamos_axes(oahuman):
    Path("old.glb").write_bytes(doubles.version_1_glb())
    assert oahuman("fbx", "old.glb").exit_code == 0
    assert "--overwrite" in oahuman("fbx", "old.glb").stderr
    assert mixamo_rig.worst_limb(mixamo_rig.play_in_three("old.fbx")["joints"]) < 10


def test_a_clip_comes_back_from_an_fbx(models, oahuman):
    run = oahuman("animate", models / "as seen.glb", models / "walking.fbx", "-o", "a.glb")
    assert run.exit_code == 0
    glbs = Glb(Path("a.glb").read_bytes()), Glb((models / "walking.glb").read_bytes())
    assert glbs[0].clips["walk-forward"] == glbs[1].clips["walk-forward"]
    for frame in (5, 20):
        ours, truth = (glb.joint_matrices(nodes=glb.clip("walk-forward", frame)) for glb in glbs)
        assert np.linalg.norm(ours[:, :3, 3] - truth[:, :3, 3], axis=1).max() < 0.06


def test_blenders_failure_is_one_line(models, oahuman):
    Path("a.fbx").write_bytes(b"Kaydara and then nothing of the kind")
    result = oahuman("animate", models / "as seen.glb", "a.fbx", "-o", "a.glb")
    assert result.exit_code == 1 and result.stderr.startswith("error: Blender failed")
    assert result.stderr.count("\n") == 1 and not Path("a.glb").exists()
