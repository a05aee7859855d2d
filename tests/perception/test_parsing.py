import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from skimage.data import astronaut, brick, coffee

from oahuman.networks import SHIPPED
from oahuman.perception import Perceiver
from oahuman.perception.parsing import Parser
from oahuman.perception.parsing_network import ParsingConfig, ParsingNetwork
from oahuman.photo import read_photo
from oahuman.records import CARRIED, CLOTH, Label, Parsing

NOWHERE = np.empty((0, 2))
MASK = np.pad(np.ones((100, 80), bool), ((0, 0), (20, 0)))


@pytest.fixture(scope="module")
def parser():
    return Parser(SHIPPED, torch.device("cpu"))


@pytest.fixture(scope="module")
def mask():
    crop, seen = Perceiver().observe(read_photo(astronaut()))
    return crop.mask_to_original(seen.mask)


def parsing_with(*patches):
    """The person is the mask, but for these rows of it, each with its probability."""
    own = MASK.astype(np.float32)
    for rows, probability in patches:
        own[rows, 20:80] = probability
    return Parsing((0, 0, 100, 100), np.eye(CARRIED + 1)[Label.TOP] * own[..., None], *[None] * 5)


def mended(parser, pixels, mask):
    return parser.mended(pixels, mask, parser(pixels, mask), NOWHERE, NOWHERE)


def test_only_sure_patches_are_dropped(parser):
    parsing = parsing_with((np.s_[5:20], 0.05), (np.s_[40:60], 0.3))
    kept = parser.mended(None, MASK, parsing, NOWHERE, NOWHERE)
    assert not kept[5:20, 20:80].any() and (kept == MASK)[25:].all()


def test_a_doubtful_island_goes_with_its_patch_and_a_sure_one_stays(parser):
    parsing = parsing_with((np.s_[10:60], 0.05))
    parsing.probabilities[20:30, 30:40, Label.TOP] = 0.8
    parsing.probabilities[40:50, 60:70, Label.TOP] = 0.95
    kept = parser.mended(None, MASK, parsing, NOWHERE, NOWHERE)
    assert not kept[15:35, 25:45].any() and kept[40:50, 60:70].all()


def test_a_point_of_the_users_has_the_last_word(parser):
    parsing = parsing_with((np.s_[5:20], 0.05), (np.s_[40:60], 0.05))
    lacking, rows = MASK.copy(), np.s_[10, 50, 72, 92]
    lacking[70:75] = lacking[90:95] = False
    kept = parser.mended(None, lacking, parsing, np.array([[50.0, 50]]), np.array([[50.0, 92]]))
    assert kept[list(rows), 50].tolist() == [False, True, True, False]


def test_the_whole_person_is_never_dropped(parser):
    parsing = Parsing((0, 0, 100, 100), np.zeros((100, 100, CARRIED + 1)), *[None] * 5)
    assert (parser.mended(None, MASK, parsing, NOWHERE, NOWHERE) == MASK).all()


@pytest.mark.parametrize(
    "texture", [brick()[..., None] * [0.5, 0.9, 0.7], np.resize(coffee()[:, :512], (512, 512, 3))]
)
def test_a_thing_in_the_mask_is_found_and_the_person_is_not(parser, mask, texture):
    outline = Image.new("1", (512, 512))
    ImageDraw.Draw(outline).polygon([(10, 330), (250, 300), (270, 420), (20, 460)], fill=1)
    thing = np.array(outline)
    pixels = np.where(thing[..., None], texture, astronaut()).astype(np.uint8)
    kept = mended(parser, pixels, mask | thing)
    assert kept[thing].mean() < 0.1 and kept[mask & ~thing].mean() > 0.9


def test_the_astronauts_hair_face_and_suit_are_named(parser, mask):
    parsing = parser(astronaut(), mask)
    corner, size = np.array(parsing.window[:2]), np.subtract(parsing.window[2:], parsing.window[:2])

    def label_at(*pixel):
        column, row = ((pixel - corner) / size * parsing.probabilities.shape[1::-1]).astype(int)
        return parsing.probabilities[row, column].argmax()

    assert [label_at(225, 40), label_at(225, 130), label_at(340, 100)] == [
        Label.HAIR,
        Label.SKIN,
        0,
    ]
    assert label_at(120, 330) in CLOTH


def test_a_strays_file_of_format_1_still_finds_the_occluders(parser, mask, tmp_path):
    network = ParsingNetwork(ParsingConfig(32, 1))
    torch.nn.init.constant_(network.head.bias, -9)
    network.save(tmp_path)
    (tmp_path / "parsing.safetensors").rename(tmp_path / "strays.safetensors")
    older, whole = Parser(tmp_path, torch.device("cpu")), mask | (np.arange(512) > 400)
    np.testing.assert_array_equal(
        older(astronaut(), mask).legwear, parser(astronaut(), mask).legwear
    )
    assert mended(older, astronaut(), whole)[whole].all()
    assert mended(parser, astronaut(), whole)[:250, 420:].mean() < 0.1
