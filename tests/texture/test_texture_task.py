import numpy as np
import pytest
import torch
from dataset.dolls import doll_set
from safetensors.torch import save_file

from oahuman.dataset.items import Split
from oahuman.dataset.rendering.scenes import Assets
from oahuman.networks.lpips_vgg import CARRIED_FILE, Perceptual
from oahuman.texture.renderer import Renderer, RendererConfig
from oahuman.training.tasks.texture import TextureTask, strips
from oahuman.training.tasks.texture_samples import sample


@pytest.fixture(scope="module")
def assets(tmp_path_factory):
    return Assets(doll_set(tmp_path_factory.mktemp("prepared")), Split.TRAIN)


@pytest.fixture(scope="module")
def samples(assets):
    return [sample(assets, np.random.default_rng(seed)) for seed in range(6)]


def test_a_seed_gives_one_sample_and_all_have_one_shape(assets, samples):
    for name, part in sample(assets, np.random.default_rng(0)).items():
        np.testing.assert_array_equal(part, samples[0][name])
        assert {(one[name].shape, one[name].dtype) for one in samples} == {(part.shape, part.dtype)}


def test_targets_line_up_with_the_inputs_and_keep_the_photos_colours(samples):
    for one in samples:
        assert not one["target"][one["labels"] == 0].any()
    differences = np.concatenate(
        [(one["target"].astype(int) - one["photo"])[one["known"] > 200] for one in samples]
    )
    assert np.abs(differences.mean(axis=0)).max() < 8
    assert np.median(np.abs(differences)) < 16


def test_training_lowers_the_loss(samples, tmp_path):
    torch.manual_seed(0)
    save_file(
        {name: w.abs() for name, w in Perceptual().state_dict().items()}, tmp_path / CARRIED_FILE
    )
    Renderer(RendererConfig((8, 8, 8, 8), 8)).save(tmp_path)
    task = TextureTask(tmp_path, tmp_path)
    fullest = max(samples, key=lambda it: it["target"][48:96, -128:-64].mean())
    batch = {name: torch.tensor(part[None]) for name, part in fullest.items()}
    batch["fill"] //= 2  # Dolls are so plain that the fill leaves nothing to mend.
    for name in ("normals", "labels", "fill", "photo", "known", "target", "weight"):
        batch[name] = batch[name][:, 48:96, -128:-64]
    batch["canonical"] = batch["canonical"][:, 24:48, -64:-32]
    before = task.measures(batch)
    optimiser = torch.optim.Adam(task.network.parameters(), 3e-3)
    for _ in range(12):
        optimiser.zero_grad()
        sum(task.losses(batch).values()).backward()
        optimiser.step()
    after = task.measures(batch)
    assert after["one step: hidden error"] < 0.9 * before["one step: hidden error"]
    assert after["fill: hidden error"] == before["fill: hidden error"]
    assert task.pictures(batch).shape == (1, 3, 48, 4 * 64)


def test_a_strip_keeps_its_maps_in_line_and_most_of_the_person(samples):
    batch = {name: torch.tensor(np.stack([it[name] for it in samples])) for name in samples[0]}
    places = torch.from_numpy(np.indices(batch["labels"].shape[1:])).permute(1, 2, 0)
    batch["fill"] = places.expand(len(samples), -1, -1, -1)
    batch["canonical"] = batch["fill"][:, ::2, ::2]
    torch.manual_seed(0)
    cut = strips(batch)
    assert cut["labels"].numel() < batch["labels"].numel() / 6
    assert torch.equal(cut["canonical"], cut["fill"][:, ::2, ::2])
    assert torch.equal(cut["reference"], batch["reference"])
    for labels, strip, where in zip(batch["labels"], cut["labels"], cut["fill"], strict=True):
        assert torch.equal(labels[where.unbind(2)], strip)
        assert (strip > 0).sum() > 0.7 * (labels[where[:, 0, 0]] > 0).sum()
