"""The real networks on scikit-image's astronaut, and on COCO photos where the data is at hand."""

import sys

import numpy as np
import pytest
from PIL import Image
from skimage.data import astronaut

from oahuman.errors import InputError, NoPersonError
from oahuman.mannequin import KEYPOINTS
from oahuman.perception import Perceiver
from oahuman.photo import read_photo

FACE, SUIT, HELMET, FLAG = (222, 110), (120, 320), (400, 440), (30, 60)


@pytest.fixture(scope="module")
def perceiver():
    return Perceiver()


@pytest.fixture(scope="module")
def photo():
    return read_photo(astronaut())


@pytest.fixture(scope="module")
def result(perceiver, photo):
    return perceiver.observe(photo)


def covers(result, *points):
    mask = result[0].mask_to_original(result[1].mask)
    return [bool(mask[y, x]) for x, y in points]


def test_the_mask_is_the_person_without_what_she_holds(perceiver, photo, result):
    assert len(perceiver.people(photo)) == 1
    assert covers(result, FACE, SUIT, HELMET, FLAG) == [True, True, False, False]


def test_landmarks_are_sure_only_where_seen(result):
    crop, seen = result
    named = dict(zip(KEYPOINTS, seen.keypoints, strict=True))
    assert crop.to_original(named["nose"][:2]) == pytest.approx([224, 124], abs=12)
    assert named["nose"][2] > 0.7 and named["left_ankle"][2] < 0.1
    assert named["left_shoulder"][0] > named["right_shoulder"][0] + 100
    assert crop.to_original(seen.face[1, :2]) == pytest.approx([224, 126], abs=8)
    assert seen.face[1, 2] < seen.face[:, 2].mean()
    assert "mediapipe" not in sys.modules


def test_points_correct_the_mask_without_the_slow_networks(perceiver, photo, result, monkeypatch):
    monkeypatch.delattr(perceiver, "_detector")
    monkeypatch.delattr(perceiver, "_segmenter")
    assert np.array_equal(perceiver.observe(photo, points=[SUIT])[1].mask, result[1].mask)
    badge, visor = (168, 348), (340, 440)
    corrected = perceiver.observe(photo, points=[FACE, visor], not_points=[badge])
    assert covers(corrected, FACE, SUIT, visor, badge) == [True, True, True, False]


def test_a_later_point_never_undoes_an_earlier_one(perceiver, photo, result):
    badge, visor, sleeve = (168, 348), (340, 440), (60, 400)
    on, off, before = [], [], result[1].mask
    for points, point in ((off, badge), (on, visor), (off, sleeve), (off, sleeve), (on, SUIT)):
        points.append(point)
        after = perceiver.observe(photo, 0, on, off)
        assert covers(after, *on, *off) == [True] * len(on) + [False] * len(off)
        undone = before & ~after[1].mask if points is on else after[1].mask & ~before
        assert undone.sum() < 0.002 * before.sum()
        before = after[1].mask


def test_a_given_mask_and_keypoints_are_kept(perceiver, photo):
    mask = np.zeros((512, 512), bool)
    mask[60:160, 180:270] = True
    keypoints = np.tile([200.0, 100.0, 0.8], (23, 1))
    crop, seen = perceiver.observe(photo, mask=mask, keypoints=keypoints)
    assert np.array_equal(crop.mask_to_original(seen.mask), mask)
    assert crop.to_original(seen.keypoints[:, :2]) == pytest.approx(keypoints[:, :2])


def test_a_large_cut_out_gives_the_same_person_within_its_alpha(perceiver):
    image = Image.fromarray(astronaut()).resize((3072, 3072)).convert("RGBA")
    image.paste((0, 0, 0, 0), (0, 2400, 3072, 3072))
    crop, seen = result = perceiver.observe(read_photo(image))
    assert max(seen.mask.shape) <= 2048
    assert covers(result, (1332, 660), (720, 1920), (720, 2410)) == [True, True, False]
    assert crop.to_original(seen.keypoints[0, :2]) / 6 == pytest.approx([224, 124], abs=12)


@pytest.mark.parametrize(
    ("choice", "error"),
    [
        ({"points": [FLAG]}, NoPersonError),
        ({"points": [(490, 30)]}, NoPersonError),
        ({"box": (400, 0, 510, 250)}, NoPersonError),
        ({"person": 1}, NoPersonError),
        ({"points": [(600, 10)]}, InputError),
        ({"box": (300, 300, 100, 100)}, InputError),
        ({"mask": np.ones((5, 5), bool)}, InputError),
    ],
)
def test_asking_for_nobody(perceiver, photo, choice, error):
    with pytest.raises(error):
        perceiver.observe(photo, **choice)


@pytest.mark.parametrize("number", [20247, 116479, 252332, 418281, 500663, 565776])
def test_photos_without_a_person(perceiver, data, number):
    with pytest.raises(NoPersonError, match="no person"):
        perceiver.observe(read_photo(data / "photos" / f"{number:012}.jpg"))


def test_where_boxes_overlap_the_points_person_wins(perceiver):
    pixels = astronaut()
    cut_out = perceiver.observe(read_photo(pixels))
    mask = cut_out[0].mask_to_original(cut_out[1].mask)
    pair = np.full((600, 640, 3), 200, np.uint8)
    pair[:512, :512][mask] = pixels[mask][:, ::-1]
    pair[88:, 128:][mask[:, ::-1]] = pixels[:, ::-1][mask[:, ::-1]]
    photo, behind, in_front = read_photo(pair), (260, 290), (340, 420)
    for point, other in (behind, in_front), (in_front, behind):
        assert covers(perceiver.observe(photo, points=[point]), point, other) == [True, False]


def test_somebody_upside_down_is_seen_as_they_are_upright(perceiver, photo, result):
    crop, seen = perceiver.observe(photo.upside_down())
    turned = crop.mask_to_original(seen.mask)[::-1, ::-1]
    upright = result[0].mask_to_original(result[1].mask)
    assert (turned & upright).sum() > 0.97 * (turned | upright).sum()
    assert 512 - crop.to_original(seen.keypoints[0, :2]) == pytest.approx([224, 124], abs=12)
    assert 512 - crop.to_original(seen.face[1, :2]) == pytest.approx([224, 126], abs=8)


def enlarged(path, box):
    with Image.open(path) as image:
        part = image.crop(box)
    return read_photo(part.resize((3 * part.width, 3 * part.height), Image.Resampling.BICUBIC))


def test_in_a_close_up_the_mask_is_the_head_and_not_the_background(perceiver, data):
    photo = enlarged(data / "photos/000000199055.jpg", (190, 25, 310, 140))
    assert covers(perceiver.observe(photo), (190, 240), (15, 15), (345, 15)) == [True, False, False]


def test_a_lone_hand_is_too_little_of_a_person(perceiver, data):
    with pytest.raises(NoPersonError, match="too little"):
        perceiver.observe(enlarged(data / "coco/000000000436.jpg", (35, 148, 238, 352)))


def test_a_doubtful_detection_with_a_clear_pose_is_a_person(perceiver, data):
    ball_gown = read_photo(data / "fashion/train/15312.jpg")
    assert covers(perceiver.observe(ball_gown), (410, 100), (340, 750)) == [True, True]


def test_an_animal_in_a_box_is_not_a_person(perceiver, data):
    with pytest.raises(NoPersonError, match="bear"):
        perceiver.observe(read_photo(data / "objects/000000000285.jpg"), box=(0, 60, 586, 640))
