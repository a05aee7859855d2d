from dataclasses import replace

import numpy as np
import pytest
import torch
from body.witnesses import MANNEQUIN, STANDING, Sitting, body_in
from dataset.dolls import doll_set
from PIL import Image

from oahuman.body.network import BodyNetwork
from oahuman.camera import Camera
from oahuman.dataset.garments.dressing import choose_outfit
from oahuman.dataset.items import Split
from oahuman.dataset.photos.annotations import NOBODY, one_of
from oahuman.dataset.photos.portraits import Portrait
from oahuman.dataset.poses.library import PoseLibrary
from oahuman.dataset.prepare import PrepareSettings, prepare
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.store import PreparedSet
from oahuman.errors import InputError
from oahuman.mannequin import JOINT, SHAPES, Body
from oahuman.networks import hub
from oahuman.records import Covering, Label
from oahuman.training.loop import Run, Schedule
from oahuman.training.optimiser import optimisers
from oahuman.training.pack import pack
from oahuman.training.tasks import body_samples, geometry_samples, texture_samples
from oahuman.training.tasks.body import BodyTask
from oahuman.training.tasks.geometry import GeometryTask
from oahuman.wear.bodymap import COLUMNS, ROWS

SITTING = Sitting.of(body_in(STANDING))


def test_a_packed_set_trains_the_body_on_photos_without_the_hub(tiny, tmp_path, monkeypatch):
    allowed = np.where(SITTING.observation.mask, one_of(Label.OUTER), NOBODY).astype(np.uint16)
    portrait = Portrait("a", "mine.train", SITTING.photo.pixels, allowed)
    doll_set(tmp_path / "set").add(replace(portrait, body=SITTING.body, camera=SITTING.camera))
    assert pack("body", tmp_path / "set", tmp_path / "packed") < 30e6
    with pytest.raises(InputError, match="not empty"):
        pack("body", tmp_path / "set", tmp_path / "packed")

    monkeypatch.delattr(hub, "fetch")
    monkeypatch.setattr(body_samples, "PHOTOS", 1)
    task = BodyTask(tmp_path / "packed", tiny)
    assets = Assets(PreparedSet.open(tmp_path / "packed"), Split.TRAIN)
    sample = task.sample(assets, np.random.default_rng(0))
    visible, labels = sample["layers"][..., 3] > 0, sample["layers"][..., 6]
    assert not sample["rendered"] and np.median(labels[visible]) == Covering.TOP
    x, y = ((sample["points"][0, :, :2] + 1) * len(labels) / 2).astype(int).T
    inside = (np.abs(sample["points"][0, :, :2]) < 1).all(axis=1)
    assert sample["layers"][y[inside], x[inside], 5].mean() > 0.7

    # Without cached features, as on a GPU, the backbone's adapters learn too.
    batch = {name: torch.tensor(part[None]) for name, part in sample.items()}
    sum(task(batch).values()).backward()
    assert task.network.adapters[0].up[0].weight.grad.any()


def test_a_body_run_of_format_1_resumes_with_adapters(prepared, tiny, tmp_path):
    older, schedule = BodyTask(prepared, tiny), Schedule(steps=9)
    older.network = BodyNetwork.load(tiny)
    for weight in older.network.parameters():
        weight.grad = torch.ones_like(weight)
    before = optimisers(older, 1e-3)
    for optimiser in before:
        optimiser.step()
    state = {
        "format_version": 1,
        "schedule": vars(schedule),
        "task": {f"network.{name}": it for name, it in older.network.state_dict().items()},
        "optimisers": [optimiser.state_dict() for optimiser in before],
        "clock": (5, 1.0, 8),
        "history": [],
    }
    torch.save(state, tmp_path / "body.checkpoint")
    run = Run("body", BodyTask(prepared, tiny), prepared, tmp_path, schedule)
    assert run.step == 5 and len(run.task.network.adapters)
    muon, layer = run.optimisers[0], run.task.network.read_picture
    assert torch.equal(layer.weight, older.network.read_picture.weight)
    assert len(muon.state) == len(before[0].state)
    assert all(state["momentum"].shape == weight.shape for weight, state in muon.state.items())


def test_prepared_skeletons_are_among_the_drawn_poses(tmp_path):
    rng, shape = np.random.default_rng(0), np.zeros(SHAPES)
    raised = PoseLibrary().draw(rng, shape, legs="standing", arms="raised")
    skeleton = np.column_stack([MANNEQUIN.pose(raised).keypoints[:17, :2] * [99, -99], np.ones(17)])
    np.savez(tmp_path / "raised.npz", keypoints=[skeleton] * 3)
    np.savez(tmp_path / "other.npz", joints=skeleton)
    settings = PrepareSettings(perceptual=False, skeletons=tuple(tmp_path.glob("*.npz")))
    (reason,) = prepare([], tmp_path / "set", settings).skipped.values()
    assert "other.npz has no `keypoints`" in reason

    library = PoseLibrary(PreparedSet.open(tmp_path / "set").clips(Split.TRAIN))
    joints = np.array([MANNEQUIN.skeleton(library.draw(rng, shape))[0] for _ in range(40)])
    assert 0.25 < (joints[:, JOINT["LeftHand"], 1] > joints[:, JOINT["Neck"], 1]).mean() < 0.75


def test_a_real_garments_print_is_on_the_chest_alone(tmp_path):
    crop = np.full((192, 160, 3), (200, 30, 30), np.uint8)
    crop[70:130, 60:100] = 30, 30, 200
    (tmp_path / "cloth").mkdir()
    Image.fromarray(crop).save(tmp_path / "cloth" / "a.png")
    doll_set(tmp_path / "set")
    prepare([], tmp_path / "set", PrepareSettings(perceptual=False, fabrics=(tmp_path / "cloth",)))
    assets, rng = Assets(PreparedSet.open(tmp_path / "set"), Split.TRAIN), np.random.default_rng(0)
    outfit = choose_outfit(assets.items, rng)
    scene = assets.in_real_cloth(assets.scene(rng, outfit, Body.t_pose(outfit.shape)), rng, 1)
    views = (
        scene.render(Camera.orbiting(scene.figure.vertices, yaw, 200, 200)) for yaw in (0, 180)
    )
    front, back = (it.albedo[it.labels == Covering.TOP].argmax(axis=1) for it in views)
    assert 0.01 < (front == 2).mean() < 0.2 and (back == 0).mean() > 0.99


@pytest.mark.parametrize("drawable", [False, True])
def test_geometry_learns_a_photos_outline_and_the_renderer_only_drawable_pixels(
    drawable, prepared, tiny, tmp_path, monkeypatch
):
    mask = SITTING.observation.mask
    allowed = np.where(mask, one_of(Label.OUTER), NOBODY).astype(np.uint16)
    outer = np.uint8(Label.OUTER)
    labels = mask * outer, np.full((ROWS, COLUMNS), outer)
    fitted = SITTING.body, SITTING.camera
    portrait = Portrait(
        "a", "mine.train", SITTING.photo.pixels, allowed, *fitted, *labels, drawable
    )
    doll_set(tmp_path).add(portrait)
    assets, rng = Assets(PreparedSet.open(tmp_path), Split.TRAIN), np.random.default_rng(1)
    for samples in geometry_samples, texture_samples:
        monkeypatch.setattr(samples, "PHOTOS", 1)

    sheet = texture_samples.sample(assets, rng)
    assert sheet["rendered"] != drawable
    if drawable:
        assert 0 < (sheet["weight"] > 127).sum() < 0.5 * (sheet["labels"] > 0).sum()
        task = GeometryTask(prepared, tiny, size=128)
        sample = task.sample(assets, rng)
        losses = task({name: torch.tensor(part[None]) for name, part in sample.items()})
        assert losses["occupancy"] > 0 and losses["coefficients"] == losses["normals"] == 0
