"""Real photos through the real models. The astronaut is waist-up, and comes with scikit-image."""

import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image
from product.glb_reading import validate
from scipy.spatial import KDTree
from skimage.data import astronaut
from typer.testing import CliRunner

from oahuman import Reconstructor, StageCache, mesh
from oahuman.cli import app
from oahuman.errors import InputError, NoPersonError
from oahuman.export import render
from oahuman.mannequin import JOINT

STAGE_FILES = {
    "mask": "png",
    "keypoints": "json",
    "body": "obj",
    "camera": "json",
    "outfit": "json",
}


@pytest.fixture(scope="module")
def human(reconstructor):
    return reconstructor(astronaut())


@pytest.fixture
def oahuman(reconstructor, monkeypatch, tmp_path):
    monkeypatch.setattr(Reconstructor, "from_pretrained", lambda *_: reconstructor)
    monkeypatch.chdir(tmp_path)
    Image.fromarray(astronaut()).save("eileen.png")
    return lambda *words: CliRunner().invoke(app, ["reconstruct", *map(str, words)])


def closed_surface(path):
    found = trimesh.load_mesh(path, process=False)
    vertices, faces, _ = mesh.weld(np.array(found.vertices), np.array(found.faces), 1e-6)
    assert mesh.is_closed(faces) and mesh.components(faces, len(vertices)).max() == 0
    assert abs(vertices[:, 1].min()) < 1e-5 and found.volume > 0.03
    return vertices, faces


def coverage(human):
    sighting = human.stages.sighting
    shown = render(human.character, human.camera)[..., 3] > 0
    return shown[sighting.crop.mask_to_original(sighting.mask)].mean()


def test_half_a_person_gives_a_whole_one(human, tmp_path):
    vertices, faces = closed_surface(human.save(tmp_path / "a.glb"))
    assert abs(len(faces) - 40_000) <= 2 and 1.4 < human.height < 2.0
    joints = human.character.joints
    assert joints[JOINT["Head"], 1] > joints[JOINT["Hips"], 1] > joints[JOINT["LeftFoot"], 1] + 0.3
    assert human.camera.eye[2] > vertices[:, 2].max() and 0.3 < human.hidden_fraction < 0.85


def test_it_overlays_the_photo_in_the_photos_colours(human):
    assert coverage(human) > 0.85
    picture, sighting = render(human.character, human.camera), human.stages.sighting
    both = (picture[..., 3] > 0) & sighting.crop.mask_to_original(sighting.mask)
    assert np.corrcoef(picture[both, :3].ravel(), astronaut()[both].ravel())[0, 1] > 0.8
    nose = human.camera.project(np.array(human.report["keypoints"]["nose"]))
    assert np.linalg.norm(nose[:2] - (225, 123)) < 15


@pytest.mark.validator
def test_the_khronos_validator_finds_nothing(human, tmp_path):
    assert validate(human.save(tmp_path / "a.glb")) == []


def test_the_same_photo_gives_the_same_file(reconstructor, human, tmp_path):
    """Also with the stages of another run, none of which may have changed its inputs."""
    cache, photo = StageCache(), Image.fromarray(astronaut())
    other = reconstructor(photo, cache=cache, lighting="photo", texture_size=256)
    again = reconstructor(photo, cache=cache)
    assert again.character.surface.faces is other.character.surface.faces
    assert again.files(tmp_path / "a.glb") == human.files(tmp_path / "a.glb")


def test_a_placed_joint_is_obeyed(reconstructor):
    cache = StageCache()
    wrist = np.array(reconstructor.joints(astronaut(), cache=cache)["left_wrist"])
    raised = (420, 160)
    found = reconstructor.joints(astronaut(), cache=cache, joint={"left_wrist": raised})
    assert np.linalg.norm(wrist - raised) > 150
    assert np.linalg.norm(np.subtract(found["left_wrist"], raised)) < 25


def test_the_options_shape_the_model(oahuman):
    words = "--point 220,350 --pose rest --height 1.7 --faces 8000 --texture-size 512 --format obj"
    more = "--lighting photo --quality high --focal 85 --seed 3 --wear skirt=#803030"
    assert oahuman("eileen.png", "-o", "out", *words.split(), *more.split()).exit_code == 0
    vertices, faces = closed_surface("out/eileen.obj")
    assert abs(len(faces) - 8000) <= 2 and np.ptp(vertices[:, 1]) == pytest.approx(1.7, abs=1e-4)
    assert np.ptp(vertices[:, 0]) > 1.4 and Image.open("out/eileen.colour.jpg").size == (512, 512)
    garments = json.loads(Path("out/eileen.json").read_text())["outfit"]["garments"]
    assert ("skirt", "#803030") in [(garment["kind"], garment["colour"]) for garment in garments]


def test_saved_stages_give_the_same_person(oahuman):
    assert oahuman("eileen.png", "-o", "first", "--save-stages").exit_code == 0
    given = [f"--{name}=first/eileen.{name}.{suffix}" for name, suffix in STAGE_FILES.items()]
    assert oahuman("eileen.png", "-o", "second", *given).exit_code == 0
    first, second = (closed_surface(f"{run}/eileen.glb")[0] for run in ("first", "second"))
    assert KDTree(first).query(second)[0].mean() < 0.006
    reports = [json.loads(Path(run, "eileen.json").read_text()) for run in ("first", "second")]
    assert np.allclose(*(list(report["keypoints"].values()) for report in reports), atol=0.003)


def test_a_picture_of_nobody_is_refused(reconstructor):
    with pytest.raises(NoPersonError):
        reconstructor(np.full((200, 300, 3), 128, np.uint8))


@pytest.mark.parametrize("name", ["000000253956", "000000456496"], ids=["cut", "seated"])
def test_hidden_people_come_out_whole(reconstructor, data, name, tmp_path):
    human = reconstructor(data / "photos" / f"{name}.jpg", faces=10_000, texture_size=512)
    closed_surface(human.save(tmp_path / "a.ply"))
    assert coverage(human) > 0.8


def test_three_people_share_a_floor_and_overlay_the_photo(reconstructor, data):
    photo = data / "photos" / "000000252219.jpg"
    group = reconstructor.everyone(photo, faces=10_000, texture_size=512)
    assert len(group.humans) == 3
    for human, placed in zip(group.humans, group.characters.values(), strict=True):
        apart = group.camera.project(placed.joints) - human.camera.project(human.character.joints)
        assert np.abs(apart[:, :2]).max() < 0.01 and placed.lowest < 0.15


def test_a_seated_man_is_seen_from_all_round(reconstructor, data, tmp_path):
    front, *others = (data / "multiview" / f"{number}.jpg" for number in (5, 1, 3))
    human = reconstructor(front, also=others, faces=10_000, texture_size=512)
    closed_surface(human.save(tmp_path / "a.ply"))
    assert [it["same_pose"] for it in human.report["also"]] == [True, True]
    assert human.report["seen_fraction"] > 0.5 and coverage(human) > 0.85
    with pytest.raises(InputError, match=r"^also\[0\] is refused: it does not seem to show"):
        reconstructor(front, also=[astronaut()])
