from dataclasses import replace

import numpy as np
import pytest
import torch
from fusion.captures import captured
from outfits import BLANK
from PIL import Image
from texture.portraits import HAND_ON_CHEST, portrait

from oahuman.errors import InputError
from oahuman.fusion.album import Album
from oahuman.fusion.appearance import (
    FAR,
    PARTS,
    Appearance,
    AppearanceConfig,
    difference,
    features_of,
)
from oahuman.networks import SHIPPED
from oahuman.perception.parsing import Parser
from oahuman.photo import read_photo
from oahuman.records import Label
from oahuman.training.appearance import fit_appearance

APPEARANCE = Appearance.load()


@pytest.fixture(scope="module")
def parser():
    return Parser(SHIPPED, torch.device("cpu"))


def looks_of(parser, pixels, mask):
    return APPEARANCE.embedded(features_of(parser(pixels, mask)))


def checked(photo):
    """With a shirt and trousers of the same mean colours as before."""
    squares = (photo.canonical[..., :2] // 0.04).sum(axis=2, keepdims=True) % 2
    cloth = np.isin(photo.fitted.garments, [Label.TOP, Label.TROUSERS])
    return photo.painted(cloth, photo.pixels * (0.4 + 1.2 * squares))


def test_a_back_is_nearer_to_its_front_than_other_clothes_in_the_same_colours(parser):
    front, back, other = (
        looks_of(parser, it.painted(it.fitted.labels == 0, 200).pixels, it.fitted.labels > 0)
        for it in (portrait(), portrait(180, HAND_ON_CHEST), checked(portrait(sleeve=0.66)))
    )
    assert difference(back, front[None]) < 0.12 and difference(other, front[None]) > 0.3


def test_real_strangers_are_far_and_their_own_portraits_are_not(parser, data):
    whole, heads = [], []
    for path in sorted((data / "street" / "validation").glob("*.jpg"))[:8]:
        pixels, mask = read_photo(path).pixels, np.asarray(Image.open(path.with_suffix(".png"))) > 0
        whole.append(looks_of(parser, pixels, mask))
        top = np.s_[: len(mask) // 3, ::-1]
        heads.append(looks_of(parser, pixels[top].copy(), mask[top].copy()))
    apart = np.array([[difference(head, one[None]) for one in whole] for head in heads])
    assert apart.diagonal().max() < FAR
    assert (apart[~np.eye(8, dtype=bool)] > FAR).mean() > 0.75


def test_who_has_the_colours_but_looks_different_is_refused_or_passed_over():
    def looking(photo, sign):
        it, labels = captured(photo), np.eye(len(Label))[photo.fitted.garments]
        features = np.tile(1e4 * sign * np.random.default_rng(0).normal(size=768), (len(Label), 1))
        parsing = replace(BLANK, probabilities=labels, features=features)
        return replace(it, observation=replace(it.observation, parsing=parsing))

    album = Album(looking(portrait(), 1), APPEARANCE)
    other, same = (looking(portrait(180), sign) for sign in (-1, 1))
    with pytest.raises(InputError, match=r"^other\.jpg is refused: .*look different"):
        album.add("other.jpg", [other])
    album.add("both.jpg", [other, same])
    assert album.captures[1].crop is same.crop


def test_each_part_is_compared_with_the_photo_that_shows_it():
    looks = np.eye(len(PARTS))
    above, below = looks.copy(), looks.copy()
    above[1], below[0], below[2:] = np.nan, np.nan, np.nan
    assert difference(looks, np.array([above, below])) == 0
    assert difference(above, np.array([below])) == 0
    assert difference(np.roll(looks, 1, axis=1), np.array([above, below])) > FAR


def test_the_fit_leaves_out_what_changes_between_one_persons_photos():
    rng = np.random.default_rng(0)
    features = 0.1 * rng.normal(size=(120, 3, len(PARTS), 768))
    features[..., :8] += rng.normal(size=(120, 1, len(PARTS), 8))
    features[..., 8:16] += 3 * rng.normal(size=(120, 3, len(PARTS), 8))
    features[:20, 0, 1] = np.nan
    real = np.arange(120) % 2 == 0
    features[real, ..., 20] += 30
    fitted = fit_appearance(features[:100], real[:100], AppearanceConfig(8))
    looks = fitted.embedded(features[100:][real[100:]])
    same = [difference(it[0], it[1:2]) for it in looks]
    others = [difference(one[0], other[1:2]) for one, other in zip(looks, looks[::-1], strict=True)]
    assert max(same) < 0.1 and min(others) > FAR
