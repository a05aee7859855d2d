"""`--also` and `also=`, with stages that find the painted mannequin in any photo."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from product import doubles

from oahuman.errors import InputError
from oahuman.export import render


@pytest.fixture
def photos(oahuman, fake):
    for index, name in enumerate(("a.png", "b.png", "c.png")):
        doubles.photo(100 + index).save(name)
    Image.fromarray(np.asarray(doubles.photo())[..., ::-1]).save("other.png")
    Image.new("RGB", (240, 320)).save("nobody.png")
    Path("text.png").write_text("no picture")


def test_paths_images_and_arrays_are_named_in_the_report_and_shown_in_the_preview(fake, photos):
    heard, also = [], [Path("b.png").resolve(), doubles.photo(), np.asarray(doubles.photo())]
    human = fake("a.png", also=also, progress=lambda *news: heard.append(news))
    report, alone = json.loads(human.save("a.json").read_text()), fake("a.png")
    assert report["options"]["also"] == ["b.png", "also[1]", "also[2]"]
    assert report["also"] == [{"box": report["box"], "same_pose": True}] * 3
    assert alone.report["also"] == [] and "also" not in alone.report["options"]
    assert human.preview().height > alone.preview().height
    shares = [done for _, done in heard]
    assert shares == sorted(set(shares)) and [it for it, _ in heard].count("matching") == 3
    assert fake("a.png", also="b.png").report["options"]["also"] == ["b.png"]


def test_what_a_further_photo_shows_is_not_hidden(fake, photos):
    """The stand-in's texture says that photos showed the whole front."""
    top = (render(doubles.character(), doubles.CAMERA)[..., 3] > 0) & (np.arange(320) < 150)[
        :, None
    ]
    alone, both = (fake("a.png", mask=top, also=also).report for also in ([], ["b.png"]))
    assert both["hidden_fraction"] < alone["hidden_fraction"] - 0.15
    assert 0.2 < both["seen_fraction"] < 0.55


@pytest.mark.parametrize(
    ("also", "reason"),
    [
        (["b.png"] * 9, "up to 8 photos, not 9"),
        ([3], "list of paths"),
        (["b.png", "gone.png"], "gone.png does not exist"),
        (["text.png"], "text.png is not an intact"),
    ],
)
def test_bad_photos_are_refused_before_any_work(fake, photos, also, reason):
    with pytest.raises(InputError, match=reason):
        fake("a.png", also=also)
    assert fake.perceiver.calls == 0


def test_a_bad_array_is_named(fake, photos):
    with pytest.raises(InputError, match=r"^also\[1\]: a photo's shape"):
        fake("a.png", also=["b.png", np.zeros((4, 4, 7))])


@pytest.mark.parametrize(
    ("words", "status", "reason"),
    [
        ("--also b.png --also other.png", 1, "other.png is refused: it does not seem to show"),
        ("--also nobody.png", 1, "nobody.png is refused: no person"),
        ("--also gone.png", 1, "gone.png does not exist"),
        ("c.png --also b.png", 1, "one first photo, not with 2"),
        ("--also b.png --person all", 2, "also is for one person"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(oahuman, photos, words, status, reason):
    run = oahuman("reconstruct", "a.png", "-o", "out", *words.split())
    assert run.exit_code == status and run.stderr.count("\n") == 1 and reason in run.stderr
    assert not list(Path("out").glob("*"))


def test_the_digest_covers_the_contents_of_every_photo(oahuman, photos):
    def run(*also):
        return oahuman("reconstruct", "a.png", "-o", "out", *(f"--also={it}" for it in also))

    assert run("b.png").exit_code == 0
    Path("b.png").rename("renamed.png")
    assert "already done" in run("renamed.png").output
    for also in ([], ["c.png"], ["renamed.png", "c.png"]):
        assert "pass --overwrite" in run(*also).stderr


def test_a_further_photo_is_never_overwritten(oahuman, photos):
    Path("a.png").rename("b.jpg")
    before = Path("b.png").read_bytes()
    assert oahuman("reconstruct", "b.jpg", "--also", "b.png", "--overwrite").exit_code == 0
    assert Path("b.png").read_bytes() == before and Path("b.preview.png").exists()
