import shutil
from dataclasses import replace

import numpy as np
import pytest
from dataset.test_motion import STEP, pose, write_bvh

from oahuman.dataset.items import Kind, Split
from oahuman.dataset.prepare import PrepareSettings, prepare
from oahuman.dataset.scenes import Studio
from oahuman.dataset.sources.motion import read_motion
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


def test_a_later_run_replaces_a_namesake_only_if_told_or_if_it_has_moved(motions, tmp_path):
    prepare([motions], tmp_path / "set", OFFLINE)
    others = shutil.copytree(motions, tmp_path / "elsewhere" / motions.name)
    outcome = prepare([others], tmp_path / "set", OFFLINE)
    assert str(motions / "a.bvh") in outcome.skipped[others / "a.bvh"] and not outcome.added
    assert prepare([others / "a.bvh"], tmp_path / "set", replace(OFFLINE, overwrite=True)).added
    shutil.rmtree(motions)
    assert len(prepare([others], tmp_path / "set", OFFLINE).added) == 2


def test_a_fault_on_one_file_does_not_stop_the_rest(motions, tmp_path, monkeypatch):
    def read(path, source):
        return 1 / 0 if path.stem == "a" else read_motion(path, source)

    monkeypatch.setattr("oahuman.dataset.prepare.read_motion", read)
    outcome = prepare([motions], tmp_path / "set", OFFLINE)
    assert "a.bvh: unexpected ZeroDivisionError" in outcome.skipped[motions / "a.bvh"]
    assert [path.stem for path in outcome.added] == ["b", "c"]


def test_several_workers_make_the_same_set(motions, tmp_path):
    (motions / "bad.bvh").write_text("nothing of the kind")
    alone = prepare([motions], tmp_path / "alone", OFFLINE)
    assert prepare([motions], tmp_path / "shared", replace(OFFLINE, workers=2)) == alone
    for path in (tmp_path / "alone").rglob("*.npz"):
        twin = tmp_path / "shared" / path.relative_to(tmp_path / "alone")
        assert np.array_equal(np.load(path)["turns"], np.load(twin)["turns"])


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
