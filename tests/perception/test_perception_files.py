import json

import numpy as np
import pytest
from PIL import Image

from oahuman.errors import InputError
from oahuman.mannequin import KEYPOINTS
from oahuman.perception.files import read_keypoints, read_mask, write_keypoints, write_mask
from oahuman.photo import read_photo
from oahuman.records import Observation

PHOTO = read_photo(np.zeros((60, 80, 3), np.uint8))
MASK = np.zeros((60, 80), bool)
MASK[20:40, 30:45] = True
BYTES = MASK.astype(np.uint8)

ARM, LEG = ("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle")
ARMS = [f"{side}_{name}" for side in ("right", "left") for name in ARM]
LEGS = [f"{side}_{name}" for side in ("right", "left") for name in LEG]
HEAD = ["right_eye", "left_eye", "right_ear", "left_ear"]
FEET = [f"{side}_{name}" for side in ("left", "right") for name in ("big_toe", "small_toe", "heel")]
PLACES = {name: [5.0 + 3 * index, 50.0 - index, 0.9] for index, name in enumerate(KEYPOINTS)}


def flat(names):
    return [value for name in names for value in PLACES.get(name, [40, 30, 1])]


def palette_mask():
    image = Image.fromarray(BYTES)
    image.putpalette([0, 0, 0, 128, 0, 0])
    return image


def read_json(tmp_path, content):
    (tmp_path / "k.json").write_text(json.dumps(content))
    return read_keypoints(tmp_path / "k.json", PHOTO)


@pytest.mark.parametrize(
    "image",
    [
        Image.fromarray(MASK),
        Image.fromarray(BYTES),
        Image.fromarray(BYTES * 255),
        Image.fromarray(BYTES.astype(np.uint16) * 65535),
        Image.fromarray(BYTES.astype(np.uint16)),
        Image.fromarray(np.dstack([0 * BYTES, 0 * BYTES, BYTES * 200])),
        Image.fromarray(np.dstack([0 * BYTES] * 3 + [BYTES * 255])),
        Image.fromarray(BYTES * 255).convert("RGBA"),
        Image.fromarray(BYTES * 255).convert("LA"),
        palette_mask(),
    ],
)
def test_masks_as_tools_save_them(tmp_path, image):
    image.save(tmp_path / "m.png")
    assert np.array_equal(read_mask(tmp_path / "m.png", PHOTO), MASK)


@pytest.mark.parametrize(("pixels", "reason"), [(BYTES.T, "60×80.*80×60"), (0 * BYTES, "empty")])
def test_unusable_masks(tmp_path, pixels, reason):
    Image.fromarray(pixels).save(tmp_path / "m.png")
    with pytest.raises(InputError, match=reason):
        read_mask(tmp_path / "m.png", PHOTO)


def test_what_is_written_from_a_crop_reads_back_in_the_whole_photo(tmp_path):
    crop = PHOTO.around((30, 20, 45, 40))
    whole = np.array(list(PLACES.values()))
    keypoints = np.column_stack([crop.from_original(whole[:, :2]), whole[:, 2]])
    observation = Observation(crop.mask_from_original(MASK), keypoints)
    write_mask(tmp_path / "m.png", crop, observation)
    write_keypoints(tmp_path / "k.json", crop, observation)
    assert np.array_equal(read_mask(tmp_path / "m.png", PHOTO), MASK)
    assert read_keypoints(tmp_path / "k.json", PHOTO) == pytest.approx(whole)


@pytest.mark.parametrize(
    "names",
    [
        ["nose", "neck", *ARMS, *LEGS, *HEAD],
        ["nose", "neck", *ARMS, "mid_hip", *LEGS, *HEAD, *FEET],
    ],
)
def test_openpose_layouts(tmp_path, names):
    keypoints = read_json(tmp_path, {"people": [{"pose_keypoints_2d": flat(names)}]})
    assert keypoints.tolist() == [PLACES[name] if name in names else [0] * 3 for name in KEYPOINTS]


def test_coco_annotations_give_the_largest_person_with_flags_as_confidences(tmp_path):
    large = np.reshape(flat(KEYPOINTS[:17]), (17, 3))
    large[:, 2] = [0, 1] + [2] * 15
    people = [{"keypoints": (large * scale).ravel().tolist()} for scale in ([0.5, 0.5, 1], 1, 0)]
    keypoints = read_json(tmp_path, {"annotations": [*people, {"bbox": [0, 0, 1, 1]}]})
    assert keypoints[:17, :2] == pytest.approx(large[:, :2])
    assert keypoints[:3, 2].tolist() == [0, 0.5, 1]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ({"people": []}, "nobody"),
        ({"keypoints": [1, 2, 1] * 5}, "5 keypoints"),
        ({"keypoints": "none"}, "not triples"),
        ({"keypoints": [500, 500, 1] * 17}, "outside the 80×60"),
        ([{"image_id": n, "keypoints": [5, 5, 1] * 17} for n in (1, 2)], "several photos"),
    ],
)
def test_unusable_keypoints(tmp_path, content, reason):
    with pytest.raises(InputError, match=reason):
        read_json(tmp_path, content)
