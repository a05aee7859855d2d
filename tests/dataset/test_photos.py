import json

import numpy as np
import pytest
from dataset.dolls import doll_set
from PIL import Image
from skimage.data import astronaut, coffee

from oahuman.dataset.items import Split
from oahuman.dataset.photos import cloth, covers
from oahuman.dataset.photos.annotations import THING, WORN, legwear_in, one_of, person_in, read_map
from oahuman.dataset.prepare import PrepareSettings, prepare
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.store import MANIFEST, PreparedSet
from oahuman.errors import InputError
from oahuman.records import Label, Pattern
from oahuman.training.tasks import outfit, parsing_samples

NAMES = ["null", "skin", "Suit", "jeans", "purse", "cummerbund"]
PERSON = np.pad(np.ones((200, 60), bool), ((20, 30), (70, 70)))


def write_map(folder, name, indices):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "labels.json").write_text(json.dumps(NAMES))
    Image.fromarray(np.array(indices, np.uint8)).save(folder / f"{name}.png")
    return folder / f"{name}.png"


def test_names_become_sets_of_labels(tmp_path):
    alone = read_map(write_map(tmp_path, "a", [[0, 1, 2, 4, 5]]))
    assert alone[0, 2:].tolist() == [one_of(Label.OUTER, Label.TROUSERS), THING, WORN]
    assert person_in(alone)[0].tolist() == [False, True, True, False, True]
    with_jeans = read_map(write_map(tmp_path, "b", [[2, 3]]))
    assert with_jeans[0, 0] == one_of(Label.OUTER)
    assert legwear_in(alone) == legwear_in(with_jeans) == Label.TROUSERS
    with pytest.raises(InputError, match="not a map of the 6 labels"):
        read_map(write_map(tmp_path, "c", [[6]]))


def test_covers_hide_the_share_that_is_asked():
    picture = np.zeros((*PERSON.shape, 3), np.uint8)
    disc = covers.placed(covers.disc(coffee()), PERSON, np.array([100, 120]), 0.35)
    for cover, share in (covers.wall(coffee(), PERSON, 0.45), 0.45), (disc, 0.35):
        pasted, where = covers.pasted(picture, cover)
        assert where[PERSON].mean() == pytest.approx(share, abs=0.04) and pasted[where].mean() > 30


def test_contrast_tells_plain_cloth_from_stripes_and_checks():
    rows, columns = np.indices(PERSON.shape) // 4 % 2
    looks = {Pattern.PLAIN: 0 * rows, Pattern.STRIPED: rows, Pattern.PATTERNED: rows ^ columns}
    for pattern, light in looks.items():
        assert cloth.pattern_of(np.dstack([40 + 150 * light] * 3), PERSON) == pattern


def test_photos_and_objects_are_added_to_a_set_of_format_1_and_drawn_from(tmp_path):
    doll_set(tmp_path / "set")
    (tmp_path / "set" / MANIFEST).write_text('{"format_version": 1}')
    assert PreparedSet.open(tmp_path / "set").items(Split.TRAIN)
    indices = np.zeros((512, 512))
    indices[20:220, 160:290], indices[220:, 20:360] = 1, 2
    for split, name in ("train", "labelled"), ("validation", "unlabelled"):
        (tmp_path / "mine" / split).mkdir(parents=True)
        Image.fromarray(astronaut()).save(tmp_path / "mine" / split / f"{name}.jpg")
    write_map(tmp_path / "mine" / "train", "labelled", indices)
    Image.fromarray(coffee()).save(tmp_path / "cup.jpg")
    thing = {"image_id": 1, "area": 9000, "segmentation": [[100, 100, 300, 100, 200, 300]]}
    document = {"images": [{"id": 1, "file_name": "cup.jpg"}], "annotations": [thing]}
    (tmp_path / "annotations.json").write_text(json.dumps(document))
    settings = PrepareSettings(perceptual=False, photos=(tmp_path / "mine",), objects=(tmp_path,))
    assert len(prepare([], tmp_path / "set", settings).added) == 3
    assert len(prepare([], tmp_path / "set", settings).kept) == 3

    prepared = PreparedSet.open(tmp_path / "set")
    (labelled,), (unlabelled,) = map(prepared.portraits, (Split.TRAIN, Split.VALIDATION))
    assert labelled.body is not None and labelled.camera.width == labelled.pixels.shape[1]
    assert unlabelled.body is not None and 0.2 < person_in(unlabelled.allowed).mean() < 0.6
    (backdrop,) = (it for split in Split for it in prepared.backdrops(split))
    assert backdrop.things[0].shape == pytest.approx((200, 200, 4), abs=2)
    assets = Assets(prepared, Split.TRAIN)
    for sample in parsing_samples.sample, outfit.sample:
        drawn = [sample(assets, np.random.default_rng(seed)) for seed in (0, 1, 2, 3, 0)]
        for name, part in drawn[0].items():
            np.testing.assert_array_equal(part, drawn[-1][name])
            assert {(it[name].shape, it[name].dtype) for it in drawn} == {(part.shape, part.dtype)}
