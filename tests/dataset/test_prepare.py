import shutil
from dataclasses import replace

import numpy as np
import pytest
from dataset.test_motion import STEP, pose, write_bvh

from oahuman.dataset.items import Kind, Split
from oahuman.dataset.prepare import PrepareSettings, prepare
from oahuman.dataset.rendering.scenes import Assets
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
    assets = Assets(PreparedSet.open(tmp_path), Split.TRAIN)
    assert {item.kind for item in assets.items} == {Kind.PERSON, Kind.BOTTOM}
    assert assets.scene(np.random.default_rng(0)).figure.items[0].source == "rocketbox"


@pytest.fixture
def scans_read(monkeypatch):
    """Empty files pass for scans; this notes the files of each."""
    seen = {}

    def read(files, settings, path, source):
        seen[files.name] = files
        clip = read_motion(write_bvh(path.with_suffix(".txt"), [pose(**STEP)]), source)
        return replace(clip, name=files.name)

    monkeypatch.setattr("oahuman.dataset.prepare._person", read)
    return seen


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [folder / name for name in names]


@pytest.mark.parametrize("wildcard", ["", "*/*.obj"])
def test_scans_get_their_bodies_from_another_source(tmp_path, scans_read, wildcard):
    touch(tmp_path, "release/0007/0007.obj", "release/0007/._0007.obj")
    fit = touch(tmp_path, "fits/0007/mesh_smplx.obj", "fits/0007/smplx_param.pkl")
    touch(tmp_path, "other/0008.ply", "other/0008_smpl.obj", "release/0008/0008.obj")
    scans = sorted(tmp_path.glob("release/*/0*.obj" if wildcard else "release"))
    outcome = prepare([tmp_path / "other", tmp_path / "fits", *scans], tmp_path / "set", OFFLINE)
    assert len(outcome.added) == 3 and not outcome.skipped
    assert [scans_read["0007"].body, scans_read["0007"].parameters] == fit
    assert scans_read["0008"].body is None


@pytest.mark.parametrize("roots", [["2K2K"], ["2K2K/train", "2K2K/test/1M"]])
def test_2k2k_has_its_bodies_and_its_own_test_split(tmp_path, scans_read, roots):
    folder, held_out = tmp_path / "test", [f"{number:05}" for number in range(1, 9)]
    touch(folder, *(f"2K2K/test/1M/{name}/{name}.ply" for name in held_out))
    touch(folder, "2K2K/train/1M/00012/00012.ply")
    (body,) = touch(folder, "2K2K/train/1M/00012/smplx10475_rigid_mesh.obj")
    prepare([folder / root for root in roots], tmp_path / "set", OFFLINE)
    assert sorted(scans_read) == [*held_out, "00012"] and scans_read["00012"].body == body
    tested = PreparedSet.open(tmp_path / "set").clips(Split.TEST)
    assert [clip.name for clip in tested] == held_out


def test_preparing_again_takes_a_test_folder_out_of_training(motions, tmp_path, monkeypatch):
    root = tmp_path / "theirs"
    shutil.copytree(motions, root / "test")
    with monkeypatch.context() as earlier:
        earlier.setattr("oahuman.dataset.prepare.HELD_OUT_FOLDERS", {})
        prepare([root], tmp_path / "set", OFFLINE)
    assert PreparedSet.open(tmp_path / "set").clips(Split.TRAIN)
    prepare([root], tmp_path / "set", OFFLINE)
    assert clips_in(tmp_path / "set") == [("theirs.test", name) for name in "abc"]
    assert len(PreparedSet.open(tmp_path / "set").clips(Split.TEST)) == 3
