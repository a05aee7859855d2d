import numpy as np

from oahuman.outfit.votes import PIXELS_PER_METRE, Overlay
from oahuman.records import Label
from oahuman.training.tasks import outfit_samples
from oahuman.wear.bodymap import COLUMNS, CROTCH, NECK, ROWS, WAIST


def test_a_cuff_on_the_hip_is_no_truth_but_a_shirt_tail_is():
    votes = np.zeros((ROWS, COLUMNS, len(Label)), np.float32)
    votes[20 : WAIST + 10, 6:18, Label.TROUSERS] = 1
    votes[WAIST + 10 : NECK, 6:18, Label.OUTER] = 1
    votes[CROTCH : CROTCH + 6, 18:20, Label.OUTER] = 1
    votes[WAIST : WAIST + 5, 6:18] = np.array(Label) == Label.TOP
    truth = outfit_samples._without_cuffs(votes.copy())
    assert not truth[:WAIST, :, Label.OUTER].any()
    np.testing.assert_array_equal(truth[WAIST:], votes[WAIST:])


def test_a_coat_reaches_as_low_as_its_unbroken_edge():
    rows = (np.arange(PIXELS_PER_METRE) * 100 // PIXELS_PER_METRE)[:, None].repeat(60, axis=1)
    overlay = Overlay(None, rows * COLUMNS, np.ones(rows.shape))
    labels = np.full(rows.shape, Label.SKIRT, np.uint8)
    labels[:, -6:][(rows[:, -6:] >= 40) | (rows[:, -6:] < 20)] = Label.OUTER
    covered = np.flatnonzero(outfit_samples._coat_rows(overlay, labels))
    assert 38 <= covered[0] <= 42 and covered[-1] == CROTCH


def test_mislabelled_patches_are_small_and_of_what_is_worn():
    labels = np.zeros((240, 120), np.uint8)
    labels[20:110, 30:90], labels[110:220, 30:90] = Label.TOP, Label.SKIRT
    wrong = np.array(
        [outfit_samples._mislabelled(labels, np.random.default_rng(seed)) for seed in range(60)]
    )
    shares = (wrong != labels).sum(axis=(1, 2)) / (labels > 0).sum()
    assert 0.15 < (shares > 0).mean() < 0.6 and shares.max() < 0.1
    assert set(np.unique(wrong)) == {Label.NONE, Label.TOP, Label.SKIRT}


def test_a_jacket_has_a_back_where_the_arms_hide_its_edges():
    votes = np.zeros((ROWS, COLUMNS, len(Label)), np.float32)
    votes[20:WAIST, 8:16, Label.TROUSERS] = votes[WAIST:NECK, 8:16, Label.TOP] = 1
    votes[WAIST - 8 : WAIST, 5:8, Label.OUTER] = votes[NECK - 8 : NECK, 5:8, Label.OUTER] = 1
    back = outfit_samples._closed_behind(votes, np.zeros(ROWS, bool))[:, 0].argmax(axis=1)
    assert (back[WAIST - 8 : NECK] == Label.OUTER).all()
    assert (back[20 : WAIST - 10] == Label.TROUSERS).all()
