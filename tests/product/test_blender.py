import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from product import doubles
from scipy import ndimage
from scipy.spatial import KDTree

from oahuman.export import model_files
from oahuman.export.fbx import run_blender
from oahuman.mannequin import JOINTS

pytestmark = [
    pytest.mark.blender,
    pytest.mark.skipif(not shutil.which("blender"), reason="Blender is not on the PATH"),
]


@pytest.mark.parametrize(("pose", "suffix"), [("photo", ".glb"), ("rest", ".fbx")])
def test_blender_imports_bends_and_renders_it(pose, suffix, tmp_path, oahuman):
    character = doubles.character().at_rest if pose == "rest" else doubles.character().grounded()
    path = tmp_path / "a person.glb"
    path.write_bytes(model_files({"human": character}, path, "oahuman 0")[path])
    if suffix == ".fbx":
        assert oahuman("fbx", path).exit_code == 0
        assert "--overwrite" in oahuman("fbx", path).stderr
    run_blender(Path(__file__).with_name("in_blender.py"), path.with_suffix(suffix), tmp_path)

    found, shape = json.loads(Path("found.json").read_text()), np.load("mesh.npz")
    assert sorted(found["bones"]) == sorted(f"mixamorig:{name}" for name in JOINTS)
    assert np.allclose(found["scale"], 1) and found["coloured"]
    assert found["pictures"] == [[256, 256]] * 2

    before, after, (a, b) = shape["before"], shape["after"], shape["edges"].T
    apart, same = KDTree(character.surface.vertices).query(before)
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


def test_blenders_failure_is_one_line(oahuman):
    Path("a.glb").write_bytes(b"glTF and then nothing of the kind")
    result = oahuman("fbx", "a.glb")
    assert result.exit_code == 1 and result.stderr.startswith("error: Blender failed")
    assert result.stderr.count("\n") == 1 and not Path("a.fbx").exists()
