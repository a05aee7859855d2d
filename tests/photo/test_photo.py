import numpy as np
import pytest

from oahuman.photo import read_photo


@pytest.fixture(scope="module")
def photo():
    pixels = np.zeros((1500, 2000, 4), np.uint8)
    pixels[..., 3] = 255
    pixels[:8, :8, 3] = 0
    pixels[700:760, 900:1020, :3] = 255
    return read_photo(pixels)


@pytest.mark.parametrize("longest", [2048, 500, 130])
def test_a_crop_sees_the_world_as_the_original_does(photo, longest):
    crop = photo.around((801, 333, 1205, 1111), longest=longest)
    assert max(crop.width, crop.height) <= longest
    assert crop.alpha.shape == crop.pixels.shape[:2]
    y, x = np.mgrid[: crop.height, : crop.width] + 0.5
    weights = crop.pixels[..., 0] * (crop.alpha == 255) * (y > crop.height / 4)
    middle = np.array([np.average(x, weights=weights), np.average(y, weights=weights)])
    assert crop.to_original(middle) == pytest.approx([960, 730], abs=0.5)
    assert crop.from_original(crop.to_original(middle)) == pytest.approx(middle)
    ray = np.array([0.1, -0.2, 1.0])
    assert crop.to_original((crop.intrinsics @ ray)[:2]) == pytest.approx(
        (photo.intrinsics @ ray)[:2]
    )
    assert crop.placement @ crop.intrinsics == pytest.approx(photo.intrinsics)


def test_a_crop_has_its_margin_up_to_the_frame(photo):
    assert photo.around((900, 700, 1000, 900)).window == (800, 600, 1100, 1000)
    assert photo.around((0, 1400, 100, 1500)).window == (0, 1350, 150, 1500)


def test_masks_pass_between_crop_and_original(photo):
    crop = photo.around((600, 400, 1400, 1000), longest=600)
    mask = np.zeros((1500, 2000), bool)
    mask[500:900, 700:1300] = True
    small = crop.mask_from_original(mask)
    assert small.shape == (crop.height, crop.width)
    assert (crop.mask_to_original(small) != mask).sum() < 0.01 * mask.sum()


def test_a_thumbnail_keeps_shape_and_place(photo):
    thumbnail = photo.thumbnail(200)
    assert thumbnail.shape == (150, 200, 3)
    assert thumbnail[73, 96, 0] == 255 and thumbnail[73, 110, 0] == 0
