import numpy as np
import pytest

from oahuman.perception import Detection, boxes, people, tiling
from oahuman.photo import read_photo


class Detector:
    """Finds what of each person is in view, and is unsure of more than twenty."""

    def __init__(self, truth):
        self.truth, self.looks = np.array(truth, float), 0

    def __call__(self, photo):
        self.looks += 1
        seen = [boxes.intersection(box, np.array(photo.window)) for box in self.truth]
        seen = [box for box in seen if boxes.area(box)]
        return [Detection("person", 0.99 if len(seen) <= 20 else 0.6, box) for box in seen]


CROWD = [(x, y, x + 45, y + 95) for x in range(0, 400, 50) for y in range(0, 300, 100)]


@pytest.mark.parametrize(
    ("size", "truth", "looks"),
    [
        ((400, 300), CROWD[:5], 1),
        ((400, 300), CROWD, 5),
        ((1000, 100), [(180, 5, 220, 100), (500, 5, 540, 95), (600, 60, 990, 99)], 10),
        ((20, 5000), [(0, 100, 20, 150)], 12),
    ],
)
def test_everybody_is_found_once_and_whole(size, truth, looks):
    detector = Detector(truth)
    found = tiling.detect(detector, read_photo(np.zeros(size[::-1], np.uint8)))
    assert sorted(tuple(one.box) for one in people.distinct_people(found)) == sorted(truth)
    assert detector.looks == looks
