import shutil

import numpy as np
import pytest
from dataset.test_motion import STEP, pose, write_bvh

from oahuman.dataset.items import Kind, Split
from oahuman.dataset.prepare import PrepareSettings, prepare
from oahuman.dataset.scenes import Studio
from oahuman.dataset.store import PreparedSet
from oahuman.errors import InputError

OFFLINE = PrepareSettings(perceptual=False)


@pytest.fixture
def motions(tmp_path):
    folder = tmp_path / "motions"
    folder.mkdir()
    for name in "abc":
        write_bvh(folder / f"{name}.bvh", [pose(), pose(**STEP)])
    return folder


def clips_in(folder):
    prepared = PreparedSet.open(folder)
    return sorted((clip.source, clip.name) for split in Split for clip in prepared.clips(split))


def test_bad_files_are_named_and_skipped(motions, tmp_path):
    bad = [motions / name for name in ("bad.bvh", "junk.glb", "empty.obj")]
    for path in bad:
        path.write_text("nothing of the kind")
    outcome = prepare([motions], tmp_path / "set", OFFLINE)
    assert set(outcome.skipped) == set(bad)
    assert all(path.name in reason for path, reason in outcome.skipped.items())
    assert clips_in(tmp_path / "set") == [("motions", name) for name in "abc"]


def test_an_interrupted_run_goes_on(motions, tmp_path):
    def interrupt(done, total, path):
        if (done, total) == (2, 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        prepare([motions], tmp_path / "set", OFFLINE, interrupt)
    outcome = prepare([motions], tmp_path / "set", OFFLINE)
    assert [path.stem for path in outcome.kept] == ["a", "b"]
    assert [path.stem for path in outcome.added] == ["c"]


def test_a_licence_marks_a_source_and_namesakes_do_not_overwrite(motions, tmp_path):
    for folder in ("licensed", "more"):
        (motions / folder).mkdir()
        shutil.copy(motions / "a.bvh", motions / folder)
    (motions / "licensed" / "LICENSE.txt").touch()
    outcome = prepare([motions], tmp_path / "set", OFFLINE)
    assert ("licensed", "a") in clips_in(tmp_path / "set")
    assert "same name" in outcome.skipped[motions / "more" / "a.bvh"]


def test_sources_with_nothing_in_them_are_refused_before_any_writing(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        prepare([tmp_path / "missing"], tmp_path / "set", OFFLINE)
    with pytest.raises(InputError, match="has no avatar"):
        prepare([tmp_path], tmp_path / "set", OFFLINE)
    assert not (tmp_path / "set").exists()


def test_an_avatar_and_a_garment_are_prepared_and_drawn(data, tmp_path):
    sources = data / "avatars/rocketbox/Male_Adult_01.glb", data / "wardrobe/community/JeansSkirt"
    assert not prepare(sources, tmp_path, OFFLINE).skipped
    studio = Studio(PreparedSet.open(tmp_path), Split.TRAIN)
    assert {item.kind for item in studio.items} == {Kind.PERSON, Kind.BOTTOM}
    assert studio.scene(np.random.default_rng(0)).figure.items[0].source == "rocketbox"
