import numpy as np
import pytest
from PIL import Image

from oahuman.perception.landmarks import Square
from oahuman.perception.pose import distance_to, on_heat


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("size", [32, 128])
def test_a_turned_crop_maps_back_to_the_picture(mirrored, size):
    picture = np.zeros((120, 160), np.uint8)
    picture[40:50, 90:100] = 255
    square = Square(np.array([80.0, 60.0]), 100.0, np.array([1.0, -2.0]), mirrored)
    crop = np.asarray(square.cut(Image.fromarray(picture), size))
    y, x = (np.mgrid[:size, :size] + 0.5) / size
    unit = np.array([np.average(x, weights=crop), np.average(y, weights=crop)])
    assert square.to_picture(unit) == pytest.approx([95, 45], abs=0.4)


def test_distances_match_a_full_search():
    rng = np.random.default_rng(0)
    mask, xy = rng.random((30, 40)) < 0.02, rng.integers(-12, 50, (60, 2))
    exact = np.linalg.norm(np.argwhere(mask)[None, :, ::-1] - xy[:, None], axis=2).min(axis=1)
    assert distance_to(mask, xy + 0.5, 6) == pytest.approx(np.minimum(exact, 6))


def test_landmarks_move_only_to_a_high_peak_nearby():
    heat = np.zeros((64, 64, 3))
    heat[20, 33] = 0.9, 0.3, 0.9
    start = np.array([[31.0, 21], [31, 21], [10, 50]])
    unit, peaks = on_heat(start / 64, heat)
    assert unit * 64 == pytest.approx(np.array([[33, 20], [31, 21], [10, 50]]))
    assert peaks == pytest.approx([0.9, 0.3, 0])
