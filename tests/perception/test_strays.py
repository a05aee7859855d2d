import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from skimage.data import astronaut, brick

from oahuman.networks import SHIPPED
from oahuman.perception import Perceiver
from oahuman.perception.strays import StrayFinder, believed
from oahuman.photo import read_photo

NOWHERE = np.empty((0, 2))
MASK = np.pad(np.ones((100, 80), bool), ((0, 0), (20, 0)))


def chances_with(*patches):
    chances = np.zeros((100, 100))
    for rows, chance in patches:
        chances[rows, 20:80] = chance
    return chances


def test_only_large_and_sure_patches_are_dropped():
    chances = chances_with((np.s_[5:20], 0.95), (np.s_[40:60], 0.7), (np.s_[80:82], 0.99))
    strays = believed(chances, MASK, NOWHERE)
    assert strays[5:20, 20:80].all() and not strays[25:].any()


def test_a_point_of_the_users_keeps_its_patch():
    chances = chances_with((np.s_[5:20], 0.95), (np.s_[40:60], 0.95))
    strays = believed(chances, MASK, np.array([[50.0, 50.0], [-9, 300]]))
    assert strays[10, 50] and not strays[30:].any()


def test_a_patch_wholly_within_the_person_may_be_a_print():
    assert not believed(chances_with((np.s_[40:60], 0.99)), MASK | True, NOWHERE).any()


def test_most_of_a_person_is_never_dropped():
    assert not believed(np.ones((100, 100)), MASK, NOWHERE).any()


@pytest.fixture(scope="module")
def mask():
    crop, seen = Perceiver().observe(read_photo(astronaut()))
    return crop.mask_to_original(seen.mask)


def test_a_thing_in_the_mask_is_found_and_the_person_is_not(mask):
    find = StrayFinder(SHIPPED, torch.device("cpu"))
    outline = Image.new("1", (512, 512))
    ImageDraw.Draw(outline).polygon([(10, 330), (250, 300), (270, 420), (20, 460)], fill=1)
    thing = np.array(outline)
    pixels = np.where(thing[..., None], brick()[..., None] * [0.5, 0.9, 0.7], astronaut())
    strays = find(pixels.astype(np.uint8), mask | thing, NOWHERE)
    assert strays[thing].mean() > 0.9 and strays[mask & ~thing].mean() < 0.1
    assert not find(astronaut(), mask, NOWHERE).any()
