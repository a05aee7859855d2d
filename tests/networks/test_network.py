import json
from dataclasses import dataclass

import pytest
import torch
from safetensors.torch import load_file, save_file

from oahuman.errors import InputError
from oahuman.networks import Network, network
from oahuman.networks.blocks import UNet


@dataclass(frozen=True)
class Size:
    width: int


class Small(Network):
    name, Config = "small", Size

    def __init__(self, config):
        super().__init__(config)
        self.unet = UNet(3, (config.width, 32), attention=1)


@pytest.fixture
def saved(tmp_path):
    Small(Size(8)).save(tmp_path)
    return tmp_path / "small.safetensors"


def test_a_saved_network_comes_back_at_its_size_in_half_precision(tmp_path):
    torch.manual_seed(0)
    original, picture = Small(Size(12)), torch.rand(1, 3, 8, 12)
    original.save(tmp_path)
    loaded = Small.load(tmp_path)
    assert loaded.config == Size(12) and not loaded.training
    assert {w.dtype for w in load_file(tmp_path / "small.safetensors").values()} == {torch.half}
    torch.testing.assert_close(loaded.unet(picture), original.unet(picture), atol=2e-3, rtol=0)


def test_a_folder_without_the_stage_leaves_the_shipped_one_in_use(saved, monkeypatch):
    monkeypatch.setattr(network, "SHIPPED", saved.parent)
    Small(Size(4)).save(saved.parent / "own")
    assert Small.load(saved.parent / "own").config == Size(4)
    assert Small.load(saved.parent / "empty").config == Size(8)


@pytest.mark.parametrize("length", [0, 20, -20])
def test_a_file_that_was_cut_short_is_named(saved, length):
    saved.write_bytes(saved.read_bytes()[:length])
    with pytest.raises(InputError, match=r"small\.safetensors is damaged"):
        Small.load(saved.parent)


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        (None, "damaged"),
        ("{", "damaged"),
        (json.dumps({"config": {"width": 8}}), "damaged"),
        (json.dumps({"format_version": 1, "config": {"depth": 8}}), "small network"),
        (json.dumps({"format_version": 1, "config": {"width": 16}}), "small network"),
        (json.dumps({"format_version": 99, "config": {"depth": 8}}), "later release"),
    ],
)
def test_a_foreign_header_is_refused_in_one_line(saved, header, reason):
    weights = {name: weight.clone() for name, weight in load_file(saved).items()}
    save_file(weights, saved, header and {"oahuman": header})
    with pytest.raises(InputError, match=reason) as refusal:
        Small.load(saved.parent)
    assert "\n" not in str(refusal.value)
