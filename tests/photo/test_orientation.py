import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from oahuman.photo import read_photo
from oahuman.photo.orientation import is_upside_down


def figure(head, shoulders, hips, knees, ankles, turn=0):
    """Keypoints at these heights, in a picture that is turned by so many degrees."""
    heights = [head] * 5 + [shoulders] * 2 + [hips] * 6 + [knees] * 2 + [ankles] * 2
    places = np.column_stack([np.resize([-0.1, 0.1], 17), np.negative(heights), np.zeros(17)])
    return Rotation.from_euler("z", turn, degrees=True).apply(places) + np.array([0, 0, 0.9])


@pytest.mark.parametrize(("turn", "expected"), [(0, False), (100, False), (150, True), (180, True)])
def test_somebody_who_lies_is_not_upside_down(turn, expected):
    assert is_upside_down(figure(1.6, 1.4, 0.9, 0.5, 0.1, turn)) == expected


def test_neither_is_somebody_who_touches_their_toes_or_is_hardly_seen():
    assert not is_upside_down(figure(0.3, 0.5, 0.9, 0.5, 0.1))
    assert not is_upside_down(figure(1.6, 1.4, 0.9, 0.5, 0.1, 180) * [1, 1, 0.2])


def test_a_turned_crop_is_the_crop_of_the_turned_photo():
    pixels = np.random.default_rng(0).integers(0, 256, (48, 64, 4), np.uint8)
    turned = read_photo(pixels).around((4, 6, 30, 20), margin=0).upside_down()
    expected = read_photo(pixels[::-1, ::-1].copy()).around((34, 28, 60, 42), margin=0)
    for name in ("pixels", "alpha", "intrinsics", "placement"):
        assert np.allclose(getattr(turned, name), getattr(expected, name))
