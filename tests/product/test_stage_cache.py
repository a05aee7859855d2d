"""Which stages run again. That the real ones then give the same file is in test_end_to_end."""

import weakref
from dataclasses import replace

import numpy as np
import pytest
from outfits import outfit
from product import doubles

from oahuman import StageCache
from oahuman.errors import ReconstructionError
from oahuman.pipeline import reconstructor
from oahuman.records import DressedBody

ALL = ["perception", "body", "outfit", "geometry", "surface", "texture"]


@pytest.fixture
def ran():
    return []


@pytest.fixture
def spied(fake, ran, monkeypatch):
    """Its stages note their names in `ran`. Wishes dye the garments and move their ends."""

    def noted(name, function):
        return lambda *given: ran.append(name) or function(*given)

    def dress(photos, wishes, seed):
        usual = outfit()
        garments = {
            label: replace(
                it, colour=wishes.colours.get(label, it.colour), end=wishes.ends.get(label, it.end)
            )
            for label, it in usual.garments.items()
        }
        worn = replace(usual, garments=garments)
        return [DressedBody(**vars(it), outfit=worn, garments=it.labels) for _, it, _ in photos]

    monkeypatch.setattr(
        reconstructor, "build_surface", noted("surface", reconstructor.build_surface)
    )
    fake.perceiver.observe = noted("perception", fake.perceiver.observe)
    fake.fitter.estimate = noted("body", fake.fitter.estimate)
    fake.dresser.together = noted("outfit", dress)
    return replace(
        fake,
        shape_predictor=noted("geometry", fake.shape_predictor),
        texturer=noted("texture", fake.texturer),
    )


@pytest.mark.parametrize(
    ("change", "stages"),
    [
        ({}, []),
        ({"pose": "rest"}, []),
        ({"animation": "idle"}, []),
        ({"lighting": "photo"}, ["texture"]),
        ({"seed": 3}, ["outfit", "texture"]),
        ({"wear": {"trousers": "red"}}, ["outfit", "texture"]),
        ({"wear": {"shorts": "navy"}}, ALL[2:]),
        ({"joint": {"nose": (100, 50)}}, ["body", "surface", "texture"]),
        ({"focal": 85}, ["perception", "body", "surface", "texture"]),
    ],
)
def test_only_the_stages_that_an_option_changes_run_again(spied, ran, change, stages):
    cache, first = StageCache(), {"wear": {"trousers": "navy"}}
    spied(doubles.photo(), cache=cache, **first)
    assert ran == ALL
    ran.clear()
    again = spied(doubles.photo(), cache=cache, **first | change)
    assert ran == stages
    whole = spied(doubles.photo(), **first | change)
    assert again.report | {"seconds": None} == whole.report | {"seconds": None}
    assert np.array_equal(again.character.textures.colour, whole.character.textures.colour)


def test_photos_count_by_their_contents(spied, ran, tmp_path):
    cache, pixels, back = StageCache(), np.array(doubles.photo()), tmp_path / "back.png"

    def looks():
        ran.clear()
        spied(pixels, also=[back], cache=cache)
        return ran.count("perception")

    doubles.photo().save(back)
    assert [looks(), looks()] == [2, 0]
    doubles.photo(121).save(back)
    assert looks() == 1
    pixels[100, 100] += 1
    assert looks() == 2


def test_joints_stops_after_the_body_and_a_whole_run_goes_on_from_there(spied, ran):
    cache = StageCache()
    joints = spied.joints(doubles.photo(), cache=cache)
    assert ran == ALL[:2]
    truth = doubles.CAMERA.project(doubles.character().keypoints)[:, :2]
    np.testing.assert_allclose(list(joints.values()), truth, atol=0.01)
    spied(doubles.photo(), cache=cache)
    assert ran == ALL


def test_another_reconstructor_takes_nothing_over(spied, ran):
    cache = StageCache()
    for reconstruct in (spied, replace(spied)):
        reconstruct(doubles.photo(), cache=cache)
    assert ran == 2 * ALL


def test_a_cache_holds_one_result_of_each_stage_and_none_of_a_failure():
    cache = StageCache()
    first = weakref.ref(cache.run("surface", np.zeros, 3))
    assert first() is not None and len(cache.run("surface", np.zeros, 4)) == 4
    assert first() is None

    def fail(size):
        raise ReconstructionError("no mesh")

    with pytest.raises(ReconstructionError):
        cache.run("surface", fail, 5)
    assert len(cache.run("surface", np.zeros, 5)) == 5
