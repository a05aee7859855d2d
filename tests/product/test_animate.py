import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from animation.captures import STEP, pose, write_bvh
from product import doubles, mixamo_rig
from product.glb_reading import Glb, validate
from scipy.spatial import KDTree

from oahuman.errors import InputError


def read(path):
    return Glb(Path(path).read_bytes())


@pytest.mark.parametrize("stored", ["photo", "rest"])
def test_one_reconstruction_holds_both_poses(stored, fake, tmp_path):
    human = fake(doubles.photo(), pose=stored)
    glb = read(human.save(tmp_path / "a.glb"))
    assert list(glb.clips) == ["photo", "T-pose"][:: 1 if stored == "photo" else -1]
    for name, it in (("photo", human.character), ("T-pose", human.character.at_rest)):
        played = glb.skinned(nodes=glb.clip(name, 0))
        errors = np.linalg.norm(played - it.surface.vertices[it.uv_vertices], axis=1)
        assert errors.mean() < 0.002 and errors.max() < 0.05


@pytest.mark.validator
@pytest.mark.parametrize("options", [{}, {"animation": "walk"}])
def test_three_plays_its_own_clips_and_mixamos_as_they_are(options, fake, tmp_path):
    path = fake(doubles.photo(), **options).save(tmp_path / "a.glb")
    assert validate(path) == []
    name, frame = ("walk-forward", 10) if options else ("T-pose", 0)
    played, glb = mixamo_rig.play_in_three(path, name, frame / 30), read(path)
    assert np.abs(played["vertices"] - glb.skinned(nodes=glb.clip(name, frame))[::7]).max() < 1e-4
    assert mixamo_rig.worst_limb(played["joints"]) < 10


@pytest.mark.parametrize("version", [1, 2])
def test_animating_later_gives_what_asking_at_once_does(version, fake, oahuman):
    fake(doubles.photo()).save("a.glb")
    if version == 1:
        Path("a.glb").write_bytes(doubles.version_1_glb())
    assert (
        oahuman("animate", "a.glb", "walk").stdout == "a.glb -> a.walk.glb (walk, walk-forward)\n"
    )
    before, later = read("a.glb"), read("a.walk.glb")
    at_once = read(fake(doubles.photo(), animation="walk").save("b.glb"))
    assert list(later.clips) == list(at_once.clips) == ["walk", "walk-forward", "T-pose", "photo"]
    for name in later.clips:
        ours, truth = (glb.skinned(nodes=glb.clip(name, 9)) for glb in (later, at_once))
        assert np.abs(ours - truth).max() < 0.005
    assert np.abs(later.attribute("NORMAL") - at_once.attribute("NORMAL")).mean() < 1e-3
    for old, new in zip(before.json["images"], later.json["images"], strict=True):
        assert before.view(old["bufferView"]) == later.view(new["bufferView"])


@pytest.mark.validator
def test_clips_add_up_and_one_persons_clips_fit_another(fake, oahuman):
    fake(doubles.photo(), animation="idle", height=1.5).save("short.glb")
    fake(doubles.photo(), animation="walk", height=2.0).save("tall.glb")
    idle = read("short.glb").skinned(nodes=read("short.glb").clip("idle", 40))
    assert (
        oahuman("animate", "short.glb", "tall.glb", "-o", "short.glb", "--overwrite").exit_code == 0
    )
    short, tall = read("short.glb"), read("tall.glb")
    assert list(short.clips) == ["walk", "walk-forward", "idle", "T-pose", "photo"]
    assert np.abs(short.skinned(nodes=short.clip("idle", 40)) - idle).max() < 1e-5
    ours, theirs = (glb.skinned(nodes=glb.clip("walk-forward", 25)) for glb in (short, tall))
    assert KDTree(0.75 * theirs).query(ours)[0].max() < 0.05
    assert validate("short.glb") == []


def test_reconstruct_takes_a_file_and_notices_when_it_changes(fake, oahuman):
    doubles.photo().save("a.jpg")
    write_bvh(Path("step.bvh"), [pose(**STEP)] * 3)
    words = "reconstruct", "a.jpg", "-o", "out", "--animation", "step.bvh"
    assert oahuman(*words).exit_code == 0 and read("out/a.glb").clips["step"] == 7
    assert '"animation": "step.bvh"' in Path("out/a.json").read_text()
    assert "already done" in oahuman(*words).stdout
    write_bvh(Path("step.bvh"), [pose(**STEP)] * 4)
    assert "already done" not in oahuman(*words).stdout
    assert "only a GLB" in oahuman(*words, "--format", "obj").stderr


@pytest.mark.parametrize("clip", ["run", "gone.bvh", 3])
def test_a_bad_clip_is_refused_before_any_work(clip, fake):
    with pytest.raises(InputError, match=str(clip)):
        fake(doubles.photo(), animation=clip)
    assert fake.perceiver.calls == 0


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("a.glb run", "a clip is idle, walk"),
        ("a.glb gone.bvh", "gone.bvh"),
        ("a.glb walk -o a.glb", "--overwrite"),
        ("a.glb walk -o b.fbx", "must end in .glb"),
        ("a.glb other.glb -o other.glb --overwrite", "is the clip"),
        ("a.glb text.fbx --blender nowhere", "nowhere was not found"),
        ("text.fbx walk", "not a GLB"),
        ("cut.glb walk", "damaged"),
        ("other.glb walk", "not written by oahuman"),
        ("later.glb walk", "later oahuman"),
        ("scene.glb walk", "2 people"),
    ],
)
def test_a_failure_is_one_line_and_changes_nothing(words, reason, fake, oahuman):
    whole = fake(doubles.photo()).save("a.glb").read_bytes()
    Path("cut.glb").write_bytes(whole[:-5000])
    Path("other.glb").write_bytes(whole.replace(b"oahuman ", b"Blender ", 1))
    Path("later.glb").write_bytes(whole.replace(b'"format_version":2', b'"format_version":9'))
    Path("text.fbx").write_text("words")
    if "scene" in words:
        fake.perceiver.crowd = 2
        fake.everyone(doubles.photo()).save("scene.glb")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run = oahuman("animate", *words.split())
    assert run.exit_code == 1 and reason in run.stderr and run.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_animate_does_not_import_torch(tmp_path):
    (tmp_path / "a.glb").write_bytes(doubles.version_1_glb())
    command = [sys.executable, "-X", "importtime", "-m", "oahuman", "animate", "a.glb", "walk"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "oahuman.animation" in imported and "torch" not in imported
