import numpy as np
import pytest
import skimage.data
import torch
from simulated_device import DEVICE, SimulatedDevice, is_there
from torch.nn.modules.module import register_module_forward_pre_hook

from oahuman import Reconstructor
from oahuman.evaluation.metrics.perceptual import Lpips


@pytest.fixture
def device(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    return SimulatedDevice()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda there: there + torch.ones(2), "two devices"),
        (lambda there: torch.nn.Linear(2, 2)(there), "two devices"),
        (lambda there: torch.nn.Linear(2, 2).to(DEVICE)(there.cpu()), "two devices"),
        (lambda there: np.asarray(2 * there), "read as an array"),
        (lambda there: torch.tensor(np.ones(2), device=there.device), "float64"),
    ],
)
def test_the_simulation_refuses_what_a_device_would(device, fault, message):
    with device, pytest.raises((RuntimeError, TypeError), match=message):
        fault(torch.ones(2).to(DEVICE))


def test_every_network_of_a_reconstruction_runs_on_the_device(device):
    photo, clicks = skimage.data.astronaut(), {"point": (220, 300), "not_point": (150, 400)}
    placed = set()

    def note(module, inputs):
        placed.update(map(is_there, module.parameters(recurse=False)))

    with device, register_module_forward_pre_hook(note):
        reconstruct = Reconstructor.from_pretrained(device=DEVICE.type)
        human = reconstruct(photo, quality="high", faces=5000, texture_size=256, **clicks)
    assert placed == {True}
    assert 1.4 < human.height < 2


def test_lpips_runs_on_the_device(device):
    truth = skimage.data.astronaut()[::8, ::8]
    with device:
        same, other = Lpips(DEVICE)([truth, truth[::-1].copy()], truth)
    assert same == 0 < other
