import errno
import gc
import itertools
import json
import os
import re
import subprocess
import sys
import time
import weakref
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, PngImagePlugin
from product import doubles

from oahuman import files
from oahuman.batch.endings import STAGE_ENDINGS
from oahuman.batch.inputs import result_names
from oahuman.pipeline import loading, reconstructor, result


def put(*names, **settings):
    for index, name in enumerate(names):
        Path(name).parent.mkdir(exist_ok=True)
        doubles.photo(100 + index).save(name, **settings)


def listing(folder="out"):
    return sorted(path.name for path in Path(folder).glob("*"))


def snapshot(folder="out"):
    return {path: (path.stat().st_ino, path.read_bytes()) for path in Path(folder).iterdir()}


def results(*stems):
    return sorted(f"{stem}.{suffix}" for stem in stems for suffix in ("glb", "json", "png"))


def test_help_and_wrong_usage_do_not_import_torch():
    script = (
        "import sys; from typer.testing import CliRunner; from oahuman.cli import app\n"
        "for words in ('--help', 'train --help', 'reconstruct', 'reconstruct a --faces 3'):\n"
        "    print(CliRunner().invoke(app, words).exit_code, end=' ')\n"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "0 0 2 2 False\n"


@pytest.mark.parametrize(
    "words",
    [
        "reconstruct a.jpg --point 3",
        "reconstruct a.jpg --point 3,x",
        "reconstruct a.jpg --point 3,4 --point 5",
        "reconstruct a.jpg --box 1,2,3",
        "reconstruct a.jpg --person first",
        "reconstruct a.jpg --person all --height 1.8",
        "reconstruct a.jpg --height 180",
        "reconstruct a.jpg --focal 0",
        "reconstruct a.jpg --views -1",
        "reconstruct a.jpg --texture-size 7",
        "reconstruct a.jpg --device tpu",
        "prepare scans -o set --units feet",
        "train body set -o run --steps 3 --minutes 2",
    ],
)
def test_wrong_usage_is_one_line_and_status_2(oahuman, words):
    run = oahuman(*words.split())
    assert run.exit_code == 2 and run.stderr.count("\n") == 1 and listing(".") == []


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("reconstruct gone.jpg -o out", "gone.jpg does not exist"),
        ("reconstruct text.jpg -o out", "text.jpg is not"),
        ("reconstruct cut.jpg -o out", "truncated"),
        ("reconstruct black.png -o out", "black.png: no person"),
        ("reconstruct black.png -o out --person all", "black.png: no person"),
        ("reconstruct empty -o out", "holds no photos"),
        ("reconstruct a.jpg -o out --mask black.png", "9×9 pixels"),
        ("reconstruct a.jpg -o out --camera gone.json", "gone.json does not exist"),
        ("reconstruct a.jpg -o out --keypoints text.jpg", "not a JSON file"),
        ("reconstruct a.jpg -o out --weights nowhere", "not a folder"),
        ("reconstruct a.jpg -o text.jpg/out", "not a folder"),
        ("fbx text.jpg", "not a GLB"),
        ("fbx gone.glb", "gone.glb"),
        ("train body empty -o out", "not a prepared set"),
    ],
)
def test_a_failure_is_one_line_and_leaves_nothing(oahuman, fake, words, reason):
    put("a.jpg")
    Path("text.jpg").write_text("words")
    Path("cut.jpg").write_bytes(Path("a.jpg").read_bytes()[:2000])
    Image.new("RGB", (9, 9)).save("black.png")
    Path("empty").mkdir()
    run = oahuman(*words.split())
    assert run.exit_code == 1 and run.stdout == "" and not Path("out").exists()
    assert reason in run.stderr and run.stderr.count("\n") == 1


def test_a_full_disk_leaves_no_part_of_a_result(oahuman, fake, monkeypatch):
    put("a.jpg")
    synced = []

    def fill_up(descriptor):
        synced.append(descriptor)
        if len(synced) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_up)
    run = oahuman("reconstruct", "a.jpg", "-o", "out")
    assert run.exit_code == 1 and "No space left" in run.stderr and os.listdir("out") == []  # noqa: PTH208


@pytest.mark.parametrize("failing", ["fsync", "replace"])
@pytest.mark.parametrize("nth", [2, 3])
def test_a_failure_while_overwriting_leaves_the_old_result(
    oahuman, fake, monkeypatch, failing, nth
):
    put("a.jpg")
    oahuman("reconstruct", "a.jpg", "-o", "out")
    before, calls, real = snapshot(), itertools.count(1), getattr(os, failing)

    def fill_up(*arguments):
        if next(calls) == nth:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(os, failing, fill_up)
    run = oahuman("reconstruct", "a.jpg", "-o", "out", "--seed", 3, "--overwrite")
    assert run.exit_code == 1 and "cannot write out/a." in run.stderr and snapshot() == before


def test_a_killed_runs_partial_files_are_cleared_but_not_a_running_ones(oahuman, fake, monkeypatch):
    put("a.jpg")
    script = (
        "import os, runpy, sys, pathlib; write = runpy.run_path(sys.argv[1])['write_atomically']\n"
        "os.fsync = lambda _: (print(flush=True), input()); write(pathlib.Path('out/b.glb'), b'')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-I", "-c", script, files.__file__], **pipes) as writer:
        writer.stdout.readline()
        oahuman("reconstruct", "a.jpg", "-o", "out")
        assert len(list(Path("out").glob(".*.partial"))) == 1
        writer.kill()
    others = [".0123456789ab.partial", ".download.partial"]
    for name in others:
        Path("out", name).touch()
    oahuman("reconstruct", "a.jpg", "-o", "out")
    assert listing() == others + results("a")
    tomorrow = time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    oahuman("reconstruct", "a.jpg", "-o", "out")
    assert listing() == others[1:] + results("a")


@pytest.mark.parametrize("linked", [False, True])
def test_the_preview_gives_way_to_the_users_picture(oahuman, fake, linked):
    put("out/a.png", "out/a.jpg" if linked else "a.jpg")
    if linked:
        Path("a.jpg").symlink_to("out/a.jpg")
    before = snapshot()
    for flags in ([], ["--overwrite"]):
        assert oahuman("reconstruct", "a.jpg", "-o", "out", *flags).exit_code == 0
    assert before.items() < snapshot().items() and "a.preview.png" in listing()


@pytest.mark.parametrize("name", ["a.obj", "a.json", "a.colour.jpg", "a.view-000.png"])
def test_the_users_own_file_is_never_replaced(oahuman, fake, name):
    put("a.jpg")
    Path("out").mkdir()
    Path("out", name).write_text("the user's own")
    before = snapshot()
    run = oahuman("reconstruct", "a.jpg", "-o", "out", "--format=obj", "--views=1", "--overwrite")
    assert run.exit_code == 1 and "never replaced" in run.stderr and snapshot() == before


def test_edited_stage_files_outlive_an_overwrite_and_the_others_follow_it(oahuman, fake):
    put("a.jpg")
    words = ["reconstruct", "a.jpg", "-o", "out", "--save-stages", "--seed"]
    oahuman(*words, 0)
    mask, keypoints, body = (Path(f"out/a.{end}") for end in list(STAGE_ENDINGS.values())[:3])
    painted, notes = Image.open(mask), PngImagePlugin.PngInfo()
    notes.add_text("Software", painted.text["Software"])  # as editors keep it
    painted.paste(255, (100, 100, 130, 130))
    painted.save(mask, pnginfo=notes)
    keypoints.write_text(keypoints.read_text().replace("0.9", "1", 1))
    body.write_bytes(re.sub(rb", checksum \w+", b"", body.read_bytes()))  # of an earlier release
    before = snapshot()
    run = oahuman(*words, 1, "--overwrite")
    assert {path for path in before if snapshot()[path] == before[path]} == {mask, keypoints, body}
    assert run.exit_code == 0 and "a.keypoints.json may have edits" in run.stderr
    assert "already done" in oahuman(*words, 1).stdout
    mask.unlink()
    oahuman(*words, 1)
    assert "a.mask.png" not in oahuman(*words, 2, "--overwrite").stderr and mask.exists()


def test_maps_are_lossless_and_one_that_was_painted_on_outlives_an_overwrite(oahuman, fake):
    put("a.jpg")
    words = ["reconstruct", "a.jpg", "-o", "out", "--maps", "--seed"]
    oahuman(*words, 0)
    colour, garments = Path("out/a.colour.png"), Path("out/a.garments.png")
    assert np.array_equal(Image.open(colour), doubles.textures().colour)
    assert np.array_equal(Image.open(garments), doubles.textures().labels)
    Image.open(colour).rotate(90).save(colour)
    before = snapshot()
    run = oahuman(*words, 1, "--overwrite")
    assert {path for path in before if snapshot()[path] == before[path]} == {colour}
    assert run.exit_code == 0 and "a.colour.png may have edits" in run.stderr


def test_a_mask_that_an_editor_saved_is_not_a_photo(oahuman, fake):
    put("in/a.jpg")
    words = ("-o", "in", "--save-stages")
    oahuman("reconstruct", "in", *words)
    Image.open("in/a.mask.png").copy().save("in/a.mask.png")
    put("in/b.mask.png")
    for inputs, done in (["in"], 1), (sorted(Path("in").glob("*.*g")), 0):
        run = oahuman("reconstruct", *inputs, *words)
        assert run.stdout.endswith(f"{done} done, {2 - done} already done, 0 failed\n")


def test_a_gpu_that_torch_cannot_use_gives_way_to_the_cpu_with_one_line(oahuman, fake, monkeypatch):
    def too_old(*_, **__):
        raise RuntimeError("The NVIDIA driver on your system is too old. Please update it.\nMore")

    def load(weights, device):
        devices.append(loading.find_device(device))
        return fake

    put("a.jpg")
    devices = []
    monkeypatch.setattr(loading, "best_device", cache(loading.best_device.__wrapped__))
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: False)
    monkeypatch.setattr("torch.ones", too_old)
    monkeypatch.setattr(reconstructor.Reconstructor, "from_pretrained", load)
    asked = oahuman("reconstruct", "a.jpg", "--device", "cuda")
    default = oahuman("reconstruct", "a.jpg")
    assert (asked.exit_code, default.exit_code, devices) == (1, 0, ["cpu"])
    assert default.stderr.startswith("warning: using the CPU")
    assert all(run.stderr.count("\n") == 1 and "too old" in run.stderr for run in (asked, default))


def test_one_bad_photo_does_not_stop_a_folder_and_names_are_plain_text(oahuman, fake):
    put("in/[red]a :smile:.JPG", "in/写真.webp", "in/.hidden.jpg")
    Path("in/b\x1b[2J\n.jpg").write_text("words")
    Path("in/notes.txt").write_text("words")
    run = oahuman("reconstruct", "in", "in/写真.webp", "-o", "out")
    assert run.exit_code == 1 and listing() == results("[red]a :smile:", "写真")
    assert "in/[red]a :smile:.JPG" in run.stdout and "\x1b" not in run.output
    assert run.stdout.endswith("2 done, 0 already done, 1 failed: in/b\\x1b[2J\\n.jpg\n")


def test_a_fault_on_one_photo_does_not_stop_the_rest(oahuman, fake):
    put("in/a.png", "in/b.png")
    observe = fake.perceiver.observe
    fake.perceiver.observe = lambda photo, *given: [None, observe][photo.pixels[0, 0, 0] - 100](
        photo, *given
    )
    run = oahuman("reconstruct", "in", "-o", "out")
    assert run.exit_code == 1 and "unexpected TypeError" in run.stderr and listing() == results("b")


@pytest.mark.parametrize(
    "names",
    [
        ["a.jpg", "a.png", "A.webp", "a-jpg.png"],
        ["x/a.jpg", "y/a.jpg"],
        ["a.jpg", "a.mask.jpg", "a.person-1.jpg", "a.person-1.view-090.png"],
        ["n" * 240 + "1.jpg", "n" * 240 + "2.jpg"],
    ],
)
def test_no_two_photos_share_a_file(names):
    endings = ("png", "mask.png", "person-1.png", "person-1.view-090.png")
    found = result_names([Path(name) for name in [*names, "b.jpg"]])
    made = [f"{name}.{ending}".lower() for name in found for ending in endings]
    assert len(set(made)) == len(made) and max(map(len, made)) < 256 and found[-1] == "b"


def test_results_beside_the_photos_neither_replace_them_nor_become_them(oahuman, fake):
    put("in/a.jpg", "in/a.png", "in/b.png")
    photos = snapshot("in")
    words = ("-o", "in", "--format", "obj", "--views", 1, "--save-stages", "--maps")
    assert oahuman("reconstruct", "in", *words).exit_code == 0
    assert {"a-jpg.obj", "a-png.obj", "b.obj", "b.preview.png"} < set(listing("in"))
    done = snapshot("in")
    assert oahuman("reconstruct", "in", *words).stdout.endswith(
        "0 done, 3 already done, 0 failed\n"
    )
    assert oahuman("reconstruct", *Path("in").glob("*.*g"), *words).exit_code == 0
    assert snapshot("in") == done
    assert oahuman("reconstruct", "in/a.jpg", "-o", "in", "--overwrite").exit_code == 0
    assert photos.items() < snapshot("in").items()


@pytest.mark.parametrize("lost", ["b.glb", "b.json"])
def test_a_rerun_does_only_what_is_missing(oahuman, fake, lost):
    put("in/a.jpg", "in/b.jpg")
    oahuman("reconstruct", "in", "-o", "out")
    Path("out", lost).unlink()
    kept = snapshot()
    assert oahuman("reconstruct", "in", "-o", "out").exit_code == 0
    assert fake.perceiver.calls == 3 and listing() == results("a", "b")
    assert kept.items() < snapshot().items()


@pytest.mark.parametrize("change", ["photo", "options", "weights"])
def test_another_result_is_neither_current_nor_replaced_unasked(oahuman, fake, change):
    put("a.jpg")
    words = ["reconstruct", "a.jpg", "-o", "out"]
    oahuman(*words)
    if change == "photo":
        put("a.jpg", quality=30)
    else:
        Path("texture.safetensors").write_text("others")
        words += ["--seed", 5] if change == "options" else ["--weights", "."]
    before = snapshot()
    run = oahuman(*words)
    assert run.exit_code == 1 and "--overwrite" in run.stderr and snapshot() == before
    assert oahuman(*words, "--overwrite").exit_code == 0
    assert Path("out/a.glb").read_bytes() != before[Path("out/a.glb")][1]
    assert "already done" in oahuman(*words).stdout


def test_saved_stages_give_the_same_result_and_are_never_overwritten(oahuman, fake):
    put("a.jpg")
    words = ["reconstruct", "a.jpg", "-o", "out", "--height", 1.9, "--save-stages"]
    oahuman(*words)
    first, saved = json.loads(Path("out/a.json").read_text()), snapshot()
    endings = {"mask": "png", "keypoints": "json", "body": "obj", "camera": "json"}
    given = {name: Path(f"out/a.{name}.{suffix}") for name, suffix in endings.items()}
    options = [word for name, path in given.items() for word in (f"--{name}", path)]
    assert oahuman(*words, *options, "--overwrite").exit_code == 0
    second = json.loads(Path("out/a.json").read_text())
    assert second["options"]["mask"] == "a.mask.png" and second["box"] == first["box"]
    assert second["keypoints"]["nose"] == pytest.approx(first["keypoints"]["nose"], abs=1e-4)
    rows = [report["camera"]["world_to_camera"][1] for report in (first, second)]
    assert rows[0] == pytest.approx(rows[1], abs=1e-4)
    assert all(snapshot()[path] == saved[path] for path in given.values())
    assert "is an input" in oahuman(*words, "--camera", "out/a.json", "--overwrite").stderr


def test_everybody_gets_files_and_so_does_the_scene(oahuman, fake):
    put("a.jpg")
    fake.perceiver.crowd, words = 2, ("reconstruct", "a.jpg", "-o", "out", "--person", "all")
    assert oahuman(*words).exit_code == 0
    assert listing() == results("a", "a.person-0", "a.person-1")
    assert "already done" in oahuman(*words).stdout
    Path("out/a.person-1.glb").unlink()
    assert oahuman(*words).exit_code == 0 and Path("out/a.person-1.glb").exists()


def test_no_exif_reaches_the_results(oahuman, fake):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "a secret"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "a secret"
    put("a.jpg", exif=exif)
    oahuman("reconstruct", "a.jpg", "-o", "out", "--views", 1, "--save-stages")
    assert len(listing()) == 10 and b"a secret" in Path("a.jpg").read_bytes()
    for _, contents in snapshot().values():
        assert not any(sign in contents for sign in (b"a secret", b"Exif\0", b"eXIf"))


def test_finished_results_are_let_go(oahuman, fake, monkeypatch):
    put(*(f"in/{index}.png" for index in range(6)))
    seen, alive, make = [], [], result.Result.files

    def watched(self, path, generator):
        if path.suffix == ".glb":
            seen.append(weakref.ref(self))
            alive.append(sum(one() is not None for one in seen))
        return make(self, path, generator)

    monkeypatch.setattr(result.Result, "files", watched)
    gc.disable()
    try:
        oahuman("reconstruct", "in", "-o", "out")
    finally:
        gc.enable()
    assert len(alive) == 6 and max(alive) <= 2


def test_accelerate_shares_a_folder_between_two_processes(oahuman):
    put("in/b.png", "in/c.png", "in/d.png")
    Path("in/a.jpg").write_text("words")
    Path("run.py").write_text(
        "from oahuman.cli import app; from product import doubles; doubles.install(setattr); app()"
    )
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu"]
    run = subprocess.run(
        [
            *launch,
            "--num_processes=2",
            "--main_process_port=0",
            "run.py",
            "reconstruct",
            "in",
            "-o",
            "out",
        ],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert run.returncode and listing() == results("b", "c", "d"), run.stderr
    assert run.stdout.count(" -> ") == 3
    assert run.stdout.count("3 done, 0 already done, 1 failed: in/a.jpg") == 1
