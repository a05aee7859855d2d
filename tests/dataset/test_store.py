import json
from dataclasses import replace

import numpy as np
import pytest
from dataset.dolls import NAMES, doll
from scipy.spatial.transform import Rotation

from oahuman.dataset.items import Kind, Split
from oahuman.dataset.poses.library import Clip
from oahuman.dataset.splits import split_of
from oahuman.dataset.store import MANIFEST, PreparedSet
from oahuman.errors import InputError
from oahuman.mannequin import Body, Mannequin


def stored(folder, entry):
    PreparedSet.create(folder).add(entry)
    prepared, split = PreparedSet.open(folder), split_of(entry.name, entry.source)
    (back,) = prepared.items(split) + prepared.clips(split)
    return back


def test_an_item_comes_back_to_within_its_quantisation(tmp_path):
    mannequin = Mannequin.load()
    extras = {"covers": np.arange(12, dtype=np.uint8).reshape(3, 4)}
    item = replace(
        doll(), uv=mannequin.uv, uv_faces=mannequin.uv_faces, extras=extras, own_pose=Body.t_pose()
    )
    back = stored(tmp_path, item)
    assert (back.name, back.source, back.kind, back.loose) == (item.name, "dolls", "person", False)
    assert np.abs(back.vertices - item.vertices).max() < 1.3e-4
    assert np.abs(back.uv[back.uv_faces] - item.uv[item.uv_faces]).max() < 1.3e-4
    assert np.abs(back.texture.astype(int) - item.texture).mean() < 3
    for name in ("faces", "labels", "anchors"):
        np.testing.assert_array_equal(getattr(back, name), getattr(item, name))
    np.testing.assert_array_equal(back.extras["covers"], extras["covers"])
    np.testing.assert_array_equal(back.own_pose.translation, item.own_pose.translation)


def test_a_skin_needs_no_mesh(tmp_path):
    item = doll()
    meshless = ("vertices", "faces", "uv", "uv_faces", "labels", "anchors")
    skin = replace(item, kind=Kind.SKIN, **{name: getattr(item, name)[:0] for name in meshless})
    back = stored(tmp_path, skin)
    assert back.vertices.shape == back.faces.shape == (0, 3)
    assert back.texture.shape == item.texture.shape


def test_a_clip_comes_back_to_within_a_quarter_of_a_degree(tmp_path):
    rotations = Rotation.random(5 * 52, rng=0)
    back = stored(tmp_path, Clip("walk", "mine", rotations.as_matrix().reshape(5, 52, 3, 3)))
    error = Rotation.from_matrix(back.rotations.reshape(-1, 3, 3)) * rotations.inv()
    assert np.degrees(error.magnitude().max()) < 0.25


def test_folders_that_are_not_sound_are_named(tmp_path):
    with pytest.raises(InputError, match="not a prepared set"):
        PreparedSet.open(tmp_path)
    PreparedSet.create(tmp_path).add(doll())
    (file,) = tmp_path.rglob("*.npz")
    file.write_bytes(file.read_bytes()[:500])
    with pytest.raises(InputError, match=f"{file.name} is damaged"):
        PreparedSet.open(tmp_path).items(Split.TRAIN)
    (tmp_path / MANIFEST).write_text(json.dumps({"format_version": 0}))
    with pytest.raises(InputError, match="has format 0"):
        PreparedSet.open(tmp_path)


def test_listed_names_keep_their_split_and_scans_are_for_testing():
    assert [split_of(name, "rocketbox") for name in NAMES] == list(Split)
    assert split_of(NAMES[0], "scans") == Split.TEST


def test_other_names_are_split_75_10_15():
    splits = [split_of(f"{number:04}", "thuman") for number in range(2000)]
    shares = [splits.count(split) / len(splits) for split in Split]
    assert shares == pytest.approx([0.75, 0.10, 0.15], abs=0.02)


def test_no_face_or_outfit_of_valids_test_people_is_trained_on(data):
    seen = {split: set() for split in Split}
    for path in (data / "avatars" / "valid").glob("*.glb"):
        seen[split_of(path.stem, "valid")].update(path.stem.rsplit("_", 1))
    assert seen[Split.TEST]
    assert not seen[Split.TEST] & seen[Split.TRAIN]
