import json

import numpy as np
import pytest
import trimesh
from PIL import Image
from product import doubles
from product.glb_reading import Glb

import oahuman
from oahuman.camera import Camera
from oahuman.errors import InputError, ReconstructionError
from oahuman.export import render
from oahuman.mannequin import KEYPOINTS, Mannequin
from oahuman.pipeline.loading import SHIPPED, find_device, find_weights, weights_digest
from oahuman.records import Label

STAGES = ["perception", "body", "outfit", "geometry", "surface", "texture", "export"]


def test_the_public_names_are_there(fake):
    assert oahuman.Reconstructor.from_pretrained() is fake and callable(oahuman.fof.encode)
    assert all(hasattr(oahuman, name) for name in oahuman.__all__)
    assert not hasattr(oahuman, "reconstructor")


@pytest.mark.parametrize("height", [None, 1.55])
def test_the_model_stands_on_the_floor_and_overlays_the_photo(fake, height, tmp_path):
    heard = []
    human = fake(doubles.photo(), height=height, progress=lambda *news: heard.append(news))
    report = json.loads(human.save(tmp_path / "a.json").read_text())
    assert report == human.report and list(report["seconds"]) == STAGES
    assert [stage for stage, _ in heard] == STAGES and sorted(heard, key=lambda n: n[1]) == heard

    vertices = Glb(human.save(tmp_path / "a.glb").read_bytes()).attribute("POSITION")
    assert vertices[:, 1].min() == 0
    entry = report["camera"]
    camera = Camera(np.array(entry["intrinsics"]), np.array(entry["world_to_camera"]), 240, 320)
    seen = camera.project(vertices)[:, :2]
    assert np.abs(np.r_[seen.min(axis=0), seen.max(axis=0)] - report["box"]).max() < 2
    assert list(report["keypoints"]) == list(KEYPOINTS[:17])
    truth = doubles.CAMERA.project(doubles.character().keypoints[:17])
    found = camera.project(np.array(list(report["keypoints"].values())))
    assert np.abs(found - truth)[:, :2].max() < 0.01
    assert report["hidden_fraction"] < 0.03 and report["warnings"] == []


def test_the_height_is_that_of_the_rest_pose(fake, tmp_path):
    human = fake(doubles.photo(), height=1.91, pose="rest")
    vertices = Glb(human.save(tmp_path / "a.GLB").read_bytes()).attribute("POSITION")
    assert np.ptp(vertices[:, 1]) == pytest.approx(1.91, abs=1e-5) == human.report["height"]
    assert human.report["keypoints"]["left_wrist"][0] > 0.6


def test_wishes_reach_the_outfit_stage(fake):
    fake(doubles.photo(), wear={"skirt": "#803030"})
    assert fake.dresser.wishes.colours == {Label.SKIRT: (128, 48, 48)}


def test_the_report_warns_of_a_small_and_mostly_hidden_person(fake):
    whole = render(doubles.character(), doubles.CAMERA)[..., 3] > 0
    head = whole & (np.arange(320) < 95)[:, None]
    report = fake(doubles.photo(), mask=head).report
    assert report["hidden_fraction"] == pytest.approx(1 - head.sum() / whole.sum(), abs=0.03)
    assert ["very small" in line for line in report["warnings"]] == [True, False]
    assert "mostly a guess" in report["warnings"][1]
    assert "covers only" in fake(doubles.photo(), mask=np.roll(whole, 25, 1)).warnings[-1]


def test_pictures_show_the_person(fake, tmp_path):
    human = fake(doubles.photo())
    preview = np.asarray(Image.open(human.save(tmp_path / "a.png")))
    assert (preview == (255, 200, 0)).all(axis=2).sum() > 500
    front, back = (np.asarray(view, int) for view in human.tinted().turntable(2))
    tinted = [(view[view[..., 3] == 255] @ [1, -2, 1, 0] > 120).mean() for view in (front, back)]
    assert tinted[0] < 0.7 < tinted[1] and front[0, 0, 3] == 0


def test_one_person_who_fails_is_left_out_of_the_group(fake, monkeypatch):
    fake.perceiver.crowd, observe = 3, fake.perceiver.observe

    def observe_but_one(photo, person, *others):
        if person == 1:
            raise ReconstructionError("too little is visible")
        return observe(photo, person, *others)

    monkeypatch.setattr(fake.perceiver, "observe", observe_but_one)
    group = fake.everyone(doubles.photo())
    assert list(group.characters) == ["person-0", "person-2"]
    assert group.report["warnings"] == ["person-1 is left out: too little is visible"]


@pytest.mark.parametrize(
    "options",
    [
        {"pose": "sitting"},
        {"faces": 40_000.5},
        {"height": float("nan")},
        {"point": (1, 2, 3)},
        {"box": (5, 5, 1, 9)},
        {"person": 0, "box": (1, 1, 9, 9)},
        {"body": doubles.striding(), "camera": doubles.CAMERA.moved(np.array([0, 0, -9]))},
    ],
)
def test_bad_options_are_refused_before_any_work(fake, options):
    with pytest.raises(InputError):
        fake(doubles.photo(), **options)
    assert fake.perceiver.calls == 0


def test_an_unknown_suffix_is_refused(fake, tmp_path):
    with pytest.raises(InputError, match="suffix"):
        fake(doubles.photo()).save(tmp_path / "a.stl")


def test_weights_and_devices_are_checked(tmp_path):
    assert find_weights(None) == SHIPPED and find_device("cpu") == "cpu"
    for wrong in (tmp_path, tmp_path / "missing"):
        with pytest.raises(InputError, match="weights"):
            find_weights(wrong)
    (tmp_path / "texture.safetensors").write_bytes(b"others")
    assert weights_digest(find_weights(tmp_path)) != weights_digest(SHIPPED)
    with pytest.raises(InputError, match="not available"):
        find_device("cuda:99")


def test_only_a_marked_id_goes_to_the_hub(tmp_path, monkeypatch):
    asked = []
    (tmp_path / "texture.safetensors").touch()
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda name, **_: asked.append(name) or tmp_path
    )
    with pytest.raises(InputError, match="runs/tuend are not a folder"):
        find_weights("runs/tuend")
    assert find_weights("hf://owner/name") == tmp_path and asked == ["owner/name"]


def test_a_camera_is_in_the_units_of_its_body(fake, tmp_path):
    mannequin = Mannequin.load()
    vertices = 100 * mannequin.pose(doubles.striding()).vertices
    trimesh.Trimesh(vertices, mannequin.faces, process=False).export(tmp_path / "cm.ply")
    camera = doubles.CAMERA.moved(np.zeros(3), 100)
    human = fake(doubles.photo(), body=tmp_path / "cm.ply", camera=camera)
    assert human.hidden_fraction < 0.03 and human.warnings == []
    assert human.height == pytest.approx(doubles.character().height, abs=0.01)
