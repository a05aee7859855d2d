import numpy as np
import pytest
import torch

from oahuman.geometry.prints import PrintsNetwork
from oahuman.records import Covering

ROWS, COLUMNS = np.indices((96, 96))
EVERYWHERE = np.ones((96, 96), bool)
LABELS = np.where(ROWS < 16, Covering.SKIN, Covering.TOP).astype(np.uint8)


@pytest.fixture(scope="module")
def remove():
    return torch.inference_mode()(PrintsNetwork.load().remove)


def cloth(shade):
    return (shade[..., None] * [60, 110, 190]).astype(np.uint8)


def test_checks_go_and_skin_is_left_alone(remove):
    picture = cloth(np.ones((96, 96)))
    picture[(ROWS // 6 + COLUMNS // 6) % 2 == 0] = 230, 220, 60
    plain = remove(picture, EVERYWHERE, LABELS)
    np.testing.assert_array_equal(plain[:16], picture[:16])
    assert plain[24:].std(axis=(0, 1)).max() < 0.1 * picture[24:].std(axis=(0, 1)).max()


def test_soft_folds_stay(remove):
    fold = np.exp(-(((ROWS - 55 + 0.004 * (COLUMNS - 30) ** 2) / 4) ** 2))
    picture = cloth(1 - 0.3 * fold)
    assert np.abs(remove(picture, EVERYWHERE, LABELS).astype(int) - picture).max() < 8


def test_a_picture_without_clothes_is_unchanged(remove):
    picture = np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)
    np.testing.assert_array_equal(remove(picture, ~EVERYWHERE, LABELS), picture)
