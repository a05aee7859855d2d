import json
from pathlib import Path

import numpy as np
import pytest
from product import doubles

from oahuman.errors import InputError
from oahuman.mannequin import KEYPOINTS
from oahuman.photo import read_photo
from oahuman.pipeline.corrections import Corrections
from oahuman.records import Observation


def test_a_joint_is_placed_reported_and_saved_as_placed(fake, oahuman):
    doubles.photo().save("a.png")
    words = "--person 0 --joint left_wrist=200,90.5 --joint nose=120,40 --save-stages -o out"
    assert oahuman("reconstruct", "a.png", *words.split()).exit_code == 0
    options = json.loads(Path("out/a.json").read_text())["options"]
    assert options["joint"] == {"nose": [120, 40], "left_wrist": [200, 90.5]}
    saved = json.loads(Path("out/a.keypoints.json").read_text())["keypoints"]
    saved = dict(zip(KEYPOINTS, np.reshape(saved, (-1, 3)).tolist(), strict=False))
    assert saved["left_wrist"] == [200, 90.5, 1]
    assert (saved["right_wrist"][2], saved["right_knee"][2]) == (0, 0.9)


def test_a_hand_or_a_face_that_was_found_elsewhere_is_dropped():
    photo, landmarks = read_photo(doubles.photo()), np.linspace((50, 50, 0), (70, 70, 0), 21)
    hands = {"left": landmarks, "right": landmarks}
    seen = Observation(None, np.zeros((23, 3)), landmarks, hands)
    near = Corrections(joints={"left_wrist": [55, 55], "nose": [55, 55]}).placed_in(photo, seen)
    assert len(near.hands) == 2 and near.face is not None
    far = Corrections(joints={"left_wrist": [90, 55], "nose": [90, 55]}).placed_in(photo, seen)
    assert list(far.hands) == ["right"] and far.face is None
    assert len(seen.hands) == 2 and not seen.keypoints.any()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"joint": {"tail": (1, 2)}}, "no joint 'tail'; there are nose"),
        ({"joint": "nose"}, "NAME=X,Y"),
        ({"joint": {"nose": (1, float("nan"))}}, "NAME=X,Y"),
        ({"joint": {"nose": None}}, "NAME=X,Y"),
        ({"joint": "nose=5000,2"}, "far outside the 240×320 photo"),
        ({"joint": "nose=1,2", "body": "a.obj"}, "not both"),
    ],
)
def test_a_bad_joint_is_refused_before_any_work(fake, options, words):
    with pytest.raises(InputError, match=words):
        fake(doubles.photo(), **options)
    assert fake.perceiver.calls == 0
