"""The server, through the requests that the page makes."""

import gc
import io
import re
import weakref
import zipfile
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import httpx
import numpy as np
import pytest
import trimesh
from PIL import ExifTags, Image
from web.stand_in import PATIENCE, encoded, eventually, pair

from oahuman.web import transfer
from oahuman.web.settings import Garment, guessed_garments
from oahuman.web.view.controls import STAGES

NOBODY = encoded(Image.new("L", (64, 64)))


class Visitor:
    """Its gestures do not wait for their work; `settle` does."""

    def __init__(self, server):
        self.http = httpx.Client(
            base_url=server.url, trust_env=False, verify=False, timeout=PATIENCE
        )
        self.view = self.http.put("visits").json()
        self.address = f"visits/{self.view['token']}"

    @property
    def html(self):
        return unescape(self.view["left"] + self.view["right"])

    @property
    def problems(self):
        return re.findall(r'role="alert">(.*?)<', self.html)

    @property
    def outdated(self):
        return "".join(re.findall(r"before you changed the (.*?)\.", self.html))

    def _take(self, answer):
        self.view = answer.raise_for_status().json()
        return self

    def send(self, kind, **fields):
        address = f"{self.address}/gestures/{self.view['gestures']}"
        return self.http.put(address, json={"kind": kind} | fields)

    def do(self, kind, value=None, **fields):
        return self._take(self.send(kind, value=value, **fields))

    def click(self, tool, x, y):
        return self.do("tool", tool).do("click", at=(x, y), reach=0.02)

    def move(self, joint, to):
        return self.do("joint", name=joint, to=to)

    def joint(self, name):
        """Its state, and its place in percent of the photo's sides."""
        pattern = rf'(\w+)" data-joint="{name}"[^>]*left:(.*?)%;top:(.*?)%'
        state, x, y = re.search(pattern, self.html).groups()
        return state, round(float(x)), round(float(y))

    def upload(self, contents, name="photo.png", also=False):
        address, params = f"{self.address}/photo", {"name": name, "also": also}
        return self._take(self.http.put(address, params=params, content=contents))

    def look(self):
        return self._take(self.http.get(self.address))

    def wait_for(self, words):
        eventually(lambda: words in self.look().html)

    def settle(self):
        eventually(lambda: not self.look().view["busy"])
        return self

    def drop(self, contents=None, name="photo.png"):
        return self.upload(contents or encoded(pair()), name).settle()

    def make(self):
        return self.do("make").settle()

    def model(self):
        return self.http.get(self.view["model"]["address"]).raise_for_status().content


@pytest.fixture
def visitor(server):
    return Visitor(server)


def asked(stand_in, *names):
    return tuple(stand_in.calls[-1][1].get(name, "not passed") for name in names)


def texels(glb):
    (model,) = trimesh.load(io.BytesIO(glb), "glb").geometry.values()
    return np.asarray(model.visual.material.baseColorTexture.convert("RGB"), int).reshape(-1, 3)


def test_eight_uploads_of_one_name_at_once_each_get_their_own_result(server, scratch):
    shirts = [(r, g, b) for r in (0, 255) for g in (0, 255) for b in (0, 255)]

    def visit(shirt):
        return Visitor(server).drop(encoded(pair(shirt))).make().model()

    with ThreadPoolExecutor(8) as pool:
        models = list(pool.map(visit, shirts))
    for own, model in enumerate(models):
        shares = [(np.abs(texels(model) - shirt).max(axis=1) < 12).mean() for shirt in shirts]
        assert np.flatnonzero(np.array(shares) > 0.02).tolist() == [own]
    assert not [path for path in scratch.rglob("*") if path.is_file()]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF"])
def test_the_focal_length_and_orientation_are_kept_and_the_exif_is_not_given_out(
    visitor, stand_in, kind
):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = 85
    visitor.drop(encoded(pair().rotate(90, expand=True), kind, exif=exif.tobytes()))
    assert "480 × 320 · 85 mm lens · 4 people" in visitor.html
    shown = visitor.http.get(re.search(r'src="(visits/.*?)"', visitor.html)[1])
    assert not Image.open(io.BytesIO(shown.content)).getexif()
    assert shown.headers["cache-control"] == "no-store"
    visitor.make()
    assert stand_in.calls[-1][0].focal_known


def test_the_sample_formats_are_read(visitor, data):
    for name in ("pillow_heif/arrow.heic", "pillow_heif/L_16__128x128.png", "pillow/flower.webp"):
        visitor.upload((data / "formats" / name).read_bytes(), name)
        assert f"<b>{name.split('/')[1]}</b>" in visitor.html


def test_make_waits_for_the_clicks_before_it(visitor, stand_in):
    stand_in.may_look.clear()
    assert "Finding the people" in visitor.upload(encoded(pair())).html
    visitor.do("person", 1).click("add", 0.75, 0.5).click("remove", 0.75, 0.25)
    visitor.click("remove", 0.8, 0.8).do("undo").do("height", "1,62 m").do("make")
    assert visitor.html.count('class="pending"') == 3 and "Waiting for the outline" in visitor.html
    stand_in.may_look.set()
    assert "<b>1.62 m" in visitor.settle().html and not visitor.outdated
    assert asked(stand_in, "person", "point", "not_point") == (1, ((360, 160),), ((360, 80),))


def test_nothing_is_made_after_a_click_that_fails(visitor, stand_in):
    visitor.drop()
    stand_in.may_look.clear()
    visitor.click("choose", 0.5, 0.01).do("make")
    stand_in.may_look.set()
    click, model = visitor.settle().problems
    assert "nobody was found" in click and "no model was made" in model
    assert visitor.view["model"] is None


def test_a_gesture_that_is_sent_again_is_taken_once(visitor):
    visitor.drop().click("add", 0.2, 0.5).click("add", 0.3, 0.5)
    assert [visitor.send("undo").status_code for _ in range(2)] == [200, 200]
    assert visitor.settle().html.count('class="added"') == 1


def test_a_model_is_marked_for_as_long_as_the_choices_are_not_its_own(visitor, stand_in):
    visitor.drop().do("height", "162").make()
    assert visitor.do("height", "1.62").do("look", "observed").outdated == ""
    assert visitor.do("option", "rest", name="pose").do("height", "x").outdated == "pose and height"
    visitor.do("option", "photo", name="pose").do("height", "162")
    assert visitor.click("remove", 0.25, 0.5).settle().outdated == "mask"
    assert visitor.do("person", 1).settle().outdated == "person"
    assert "Download the earlier GLB" in visitor.html
    assert visitor.do("undo").do("undo").settle().outdated == ""

    stand_in.may_paint.clear()
    visitor.do("make").wait_for(STAGES["texture"])
    assert "for your earlier choices" in visitor.do("option", "high", name="quality").html
    stand_in.may_paint.set()
    assert visitor.settle().outdated == "quality"


def test_another_photo_stops_the_running_and_the_queued_job(visitor, server, stand_in):
    queued = Visitor(server).drop().do("height", "175")
    stand_in.may_paint.clear()
    calls, finished = len(stand_in.calls), stand_in.finished
    visitor.drop().do("make").wait_for(STAGES["texture"])
    queued.do("make").wait_for("number 2 in the queue")
    for each in (queued, visitor):
        assert "<progress" not in each.drop(encoded(pair((0, 0, 0)))).html
    queued.do("make")
    stand_in.may_paint.set()
    assert queued.settle().view["model"] and not visitor.look().view["model"]
    assert (len(stand_in.calls), stand_in.finished) == (calls + 2, finished + 1)
    assert (
        asked(stand_in, "height") == ("not passed",) and not stand_in.calls[-1][0].pixels[0, 0, 0]
    )


def test_a_click_on_a_marker_or_on_the_chosen_person_loses_nothing(visitor, stand_in):
    visitor.drop().click("add", 0.25, 0.5).click("add", 0.255, 0.5).click("remove", 0.25, 0.25)
    visitor.click("remove", 0.25, 0.75).click("add", 0.25, 0.76)
    visitor.click("choose", 0.25, 0.4).do("person", 0).make()
    added, removed = ((120, 160), (120, 243.2)), ((120, 80),)
    assert asked(stand_in, "person", "point", "not_point") == (0, added, removed)


def test_removing_the_point_that_chose_a_person_keeps_the_person(visitor, stand_in):
    visitor.drop().click("choose", 0.75, 0.5).click("remove", 0.75, 0.5).make()
    point, not_point, box = asked(stand_in, "point", "not_point", "box")
    assert (point, not_point) == ((), ((360, 160),)) and 240 < box[0] < 360 < box[2]


def test_a_moved_joint_reaches_the_model_until_it_is_undone_or_freed(visitor, stand_in):
    assert "data-joint" not in visitor.drop().make().html
    stand_in.may_look.clear()
    assert "Fitting the body" in visitor.do("tool", "joint").html and not visitor.outdated
    assert 'data-kind="undo" disabled' in visitor.html
    stand_in.may_look.set()
    fitted = visitor.settle().joint("left_wrist")
    assert fitted[0] == "fitted" and visitor.joint("left_big_toe") == ("beyond", 31, 97)

    stand_in.may_look.clear()
    visitor.move("left_wrist", (0.4, 0.25)).move("right_knee", (0.1, 0.5))
    assert visitor.joint("left_wrist") == ("placed", 40, 25)
    assert "Waiting for the pose" in visitor.do("make").html
    stand_in.may_look.set()
    visitor.settle()
    assert asked(stand_in, "joint") == ({"left_wrist": (192, 80), "right_knee": (48, 160)},)
    assert visitor.move("right_knee", None).settle().outdated == "joints"
    assert visitor.joint("right_knee")[0] == "fitted"
    fits = stand_in.fits
    assert visitor.do("undo").settle().outdated == ""
    assert visitor.do("undo").do("undo").settle().joint("left_wrist") == fitted
    assert stand_in.fits == fits


def test_moved_joints_outlast_a_new_mask_but_not_the_person(visitor, stand_in):
    visitor.drop().do("tool", "joint").move("nose", (0.25, 0.1)).click("joint", 0.75, 0.5)
    visitor.click("remove", 0.25, 0.5).click("choose", 0.25, 0.3).do("height", "tall")
    assert "1 joint moved" in visitor.settle().html
    assert visitor.do("tool", "joint").settle().joint("nose") == ("placed", 25, 10)
    visitor.do("height", "").make()
    assert asked(stand_in, "person", "joint") == (0, {"nose": (120, 32)})
    visitor.do("tool", "choose").do("person", 1).make()
    assert asked(stand_in, "joint") == ("not passed",)
    assert visitor.do("tool", "joint").do("undo").settle().joint("nose")[0] == "placed"


def test_a_fit_that_fails_moves_no_joint(visitor, stand_in, monkeypatch):
    before = visitor.drop().do("tool", "joint").settle().joint("nose")
    monkeypatch.setattr(stand_in, "fits", None)
    assert len(visitor.move("nose", (0.5, 0.5)).settle().problems) == 1
    assert visitor.joint("nose") == before


def test_another_guess_is_another_seed(visitor, stand_in):
    assert visitor.drop().make().do("seed", "another").do("seed", "another").outdated == "guess"
    assert "seed 2" in visitor.make().html and asked(stand_in, "seed") == (2,)
    visitor.drop().make()
    assert asked(stand_in, "seed") == ("not passed",)


def test_the_stages_results_go_with_their_photo(visitor, server):
    visitor.drop().do("tool", "joint").move("nose", (0.25, 0.1)).make()
    picture = server.visits.find(visitor.view["token"]).picture
    cache, crop = weakref.ref(picture.cache), weakref.ref(picture.made.human.stages.sighting.crop)
    visitor.do("option", "rest", name="pose").make()
    assert picture.made.human.stages.sighting.crop is crop()
    del picture
    gc.disable()  # the promise must not wait for a collection
    try:
        visitor.drop()
        assert cache() is None and crop() is None
    finally:
        gc.enable()


def test_guessed_garments_can_be_chosen_until_the_person_or_the_photo_changes(visitor, stand_in):
    assert "Legwear" not in visitor.drop().html
    assert "Legwear" in visitor.make().html and "Footwear" not in visitor.html
    assert asked(stand_in, "wear", "animation") == ("not passed", "not passed")
    assert visitor.do("colour", "#803030", name="legwear").outdated == "legwear"
    visitor.do("garment", "skirt", name="legwear").do("garment", "boots", name="footwear")
    visitor.click("add", 0.25, 0.5).do("option", "walk", name="animation").make()
    assert asked(stand_in, "wear", "animation") == ({"skirt": "#803030"}, "walk")
    assert "the guess is trousers" in visitor.html
    visitor.do("colour", "", name="legwear").do("option", "photo", name="pose").make()
    assert asked(stand_in, "wear", "animation") == ({"skirt": None}, "not passed")
    assert "Legwear" not in visitor.do("person", 1).settle().html
    visitor.make()
    assert asked(stand_in, "wear") == ("not passed",)
    assert "Legwear" not in visitor.do("garment", "dress", name="legwear").drop().html
    visitor.make()
    assert asked(stand_in, "wear") == ("not passed",)


def test_only_hidden_legwear_and_footwear_count_as_guessed():
    seen = {"top": False, "skirt": True, "tights": False, "boots": False}
    garments = [{"kind": kind, "colour": "#202430", "seen": seen[kind]} for kind in seen]
    report = {"outfit": {"garments": garments}}
    assert guessed_garments(report) == {"footwear": Garment("boots", "#202430")}


def test_every_download_is_the_file_that_it_says(visitor):
    visitor.drop(name="夏の 写真.JPG").make()
    links = re.findall(r'href="(.*?)"', visitor.html)
    glb, obj, ply, report, preview = map(visitor.http.get, links)
    assert glb.headers["content-disposition"].endswith("%E3%81%AE%20%E5%86%99%E7%9C%9F.glb")
    archive = zipfile.ZipFile(io.BytesIO(obj.content))
    assert "mtllib 夏の_写真.mtl\n" in archive.read("夏の_写真.obj").decode()
    assert all(name.startswith("夏の_写真.") for name in archive.namelist())
    assert ply.content.startswith(b"ply") and preview.content.startswith(b"\x89PNG")
    assert report.json()["options"]["person"] == 0
    tinted = visitor.do("look", "observed").model()
    assert 0.2 < (np.abs(texels(tinted) - texels(glb.content)).max(axis=1) > 30).mean() < 0.9


def test_each_failure_is_one_line(visitor, stand_in, monkeypatch, caplog):
    cut = encoded(pair(), "JPEG")[:3000]
    assert visitor.upload(cut, "a/cut.jpg").problems == ["cut.jpg is truncated or damaged"]
    (line,) = visitor.drop(NOBODY).problems
    assert "no person was found" in line and "drag a box" in line
    (line,) = visitor.click("add", 0.5, 0.5).settle().problems
    assert "click on a person first" in line
    (line,) = visitor.drop().do("height", "tall").make().problems
    assert "give a height from 1 to 2.5 m" in line and not visitor.do("height", "").problems
    monkeypatch.setattr(stand_in, "silhouette", None)
    (line,) = visitor.make().problems
    assert "see the server" in line and "TypeError" in caplog.text
    monkeypatch.setattr(transfer, "MAX_UPLOAD_BYTES", 10**6)
    assert "b is larger than the limit of 1 MB" in visitor.upload(bytes(10**6 + 1), "b").problems


def test_a_photo_of_nobody_does_not_hide_a_broken_file(visitor, stand_in):
    stand_in.may_look.clear()
    visitor.upload(NOBODY).upload(b"text", "notes.jpg")
    stand_in.may_look.set()
    file, photo = visitor.settle().problems
    assert file.startswith("notes.jpg is not an intact") and photo.startswith("no person")


def test_files_go_with_their_result_and_their_photo(visitor):
    visitor.drop()
    first, second = (visitor.make().view["model"]["address"] for _ in range(2))
    assert [visitor.http.get(at).status_code for at in (first, second)] == [404, 200]
    assert visitor.http.get(re.sub("/.*?/", "/unknown/", second, count=1)).status_code == 404
    visitor.drop()
    assert visitor.http.get(second).status_code == 404


def test_gestures_that_the_page_does_not_offer_are_refused(visitor):
    for kind, fields in (
        ("option", {"name": "mask", "value": "mask.png"}),
        ("garment", {"name": "legwear", "value": "none"}),
        ("colour", {"name": "legwear", "value": "red"}),
        ("click", {"at": (2, 0), "reach": 0}),
        ("joint", {"name": "tail", "to": (0, 0)}),
        ("seed", {"value": "-1"}),
    ):
        assert visitor.send(kind, **fields).status_code == 422


def test_gradio_gives_out_and_takes_in_no_file(visitor, server, scratch):
    (scratch / "gradio").mkdir(exist_ok=True)
    (other := scratch / "gradio" / "of-another-app.txt").write_text("private")
    for place in (other, server.url):
        assert visitor.http.get(f"gradio_api/file={place}").status_code == 404
    other.unlink()
    assert visitor.http.post("gradio_api/upload", files={"files": b"text"}).status_code == 404
    for route in ("queue/join", "run/predict"):
        assert visitor.http.post(f"gradio_api/{route}", json={"data": []}).status_code == 404


def test_the_page_answers_only_to_its_own_name_and_forbids_other_hosts(visitor):
    assert visitor.http.get("", headers={"host": "elsewhere.invalid"}).status_code == 400
    assert "default-src 'self'" in visitor.http.get("").headers["content-security-policy"]
    assert visitor.http.get("config").json()["analytics_enabled"] is False


def test_added_photos_reach_the_model_until_they_are_removed(visitor, stand_in):
    name = "<img src=x> & back.png"
    visitor.drop().make().upload(encoded(pair((9, 9, 9))), name, also=True)
    assert visitor.outdated == "photos" and "<img src=x>" not in visitor.view["left"]
    visitor.make()
    ((further,),) = asked(stand_in, "also")
    assert further.name == name and further.source.pixels[0, 0].tolist() == [9, 9, 9]
    assert not visitor.outdated

    (key,) = re.findall(r'data-kind="remove-photo" value="(.*?)"', visitor.html)
    assert visitor.http.get(f"{visitor.address}/{key}/photo.jpg").status_code == 200
    assert visitor.do("remove-photo", key).outdated == "photos"
    assert visitor.http.get(f"{visitor.address}/{key}/photo.jpg").status_code == 404
    visitor.make()
    assert asked(stand_in, "also") == ("not passed",)


def test_a_photo_that_cannot_be_added_leaves_the_others(visitor):
    assert "no first photo" in visitor.upload(NOBODY, also=True).problems[0]
    visitor.drop()
    for number in range(9):
        visitor.upload(NOBODY, f"{number}.png", also=True)
    assert visitor.problems == ["8.png is one too many: 8 photos can be added"]
    assert "notes.txt is not" in visitor.upload(b"text", "notes.txt", also=True).problems[0]
    assert visitor.html.count("remove-photo") == 8 and "data-add disabled" in visitor.html
    assert "remove-photo" not in visitor.drop().html
