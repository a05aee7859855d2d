import numpy as np

from oahuman.outfit import ends
from oahuman.outfit.settling import settle
from oahuman.records import Label, Wishes
from oahuman.wear.bodymap import COLUMNS, ROWS, SHOULDER, WAIST


def skirt_to(hem):
    labels = np.full((ROWS, COLUMNS), Label.SKIN)
    labels[hem:WAIST], labels[WAIST : SHOULDER - 30] = Label.SKIRT, Label.TOP
    return np.eye(len(Label), dtype=np.float32)[labels]


def test_a_hem_that_the_photo_shows_is_not_lifted():
    votes, logits = skirt_to(40), 10 * skirt_to(55) - 10
    votes[:, 5:-5] = 0
    settle(logits, votes, Label.SKIRT, Wishes())
    assert ends.end_of(logits, Label.SKIRT) == 40
