"""The server, through the requests that the page makes."""

import io
import json
import re
import secrets
import zipfile
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
import trimesh
from PIL import ExifTags, Image
from web.stand_in import encoded, eventually, pair

from oahuman.web import transfer
from oahuman.web.actions import ADD, CHOOSE, REMOVE


class Visitor:
    def __init__(self, server):
        self.http = httpx.Client(base_url=server.url, trust_env=False, verify=False, timeout=60)
        self.page = secrets.token_hex(6)
        events = self.http.get("config").json()["dependencies"]
        self.events = {event["api_name"]: event["id"] for event in events}

    def post(self, route, action, *data, **event):
        body = {"data": data, "event_data": event, "fn_index": self.events[action]}
        return self.http.post(f"gradio_api/{route}", json=body | {"session_hash": self.page})

    def do(self, action, *data, **event):
        return self.post("run/predict", action, *data, **event).json()["data"]

    def start(self, height=""):
        return self.post("queue/join", "reconstruct", "photo", "even", "fast", height)

    def outcome(self):
        lines = self.http.get(f"gradio_api/queue/data?session_hash={self.page}").text.split("\n\n")
        messages = [json.loads(line.removeprefix("data:")) for line in lines if line]
        (last,) = (message for message in messages if message["msg"] == "process_completed")
        return last["output"]["data"]

    def upload(self, contents, name="photo.png"):
        return self.http.put("visits", params={"name": name}, content=contents).json()

    def drop(self, contents, name="photo.png"):
        self.do("show_photo", **self.upload(contents, name))
        return self.do("find_people")

    def reconstruct(self, height=""):
        self.start(height)
        return self.outcome()


@pytest.fixture
def visitor(server):
    return Visitor(server)


def texels(glb):
    (model,) = trimesh.load(io.BytesIO(glb), "glb").geometry.values()
    return np.asarray(model.visual.material.baseColorTexture.convert("RGB"), int).reshape(-1, 3)


def test_eight_uploads_of_one_name_at_once_each_get_their_own_result(server, scratch):
    shirts = [(r, g, b) for r in (0, 255) for g in (0, 255) for b in (0, 255)]

    def visit(shirt):
        visitor = Visitor(server)
        visitor.drop(encoded(pair(shirt)))
        return visitor.http.get(visitor.reconstruct()[1]).content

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
    picture = visitor.drop(encoded(pair().rotate(90, expand=True), kind, exif=exif.tobytes()))[0]
    assert "480 × 320 · 85 mm lens · 2 people" in picture
    shown = visitor.http.get(re.search(r'src="(visits/.*?)"', picture)[1]).content
    assert not Image.open(io.BytesIO(shown)).getexif()
    visitor.reconstruct()
    assert stand_in.calls[-1][0].focal_known


def test_the_sample_formats_are_read(visitor, data):
    for name in ("pillow_heif/arrow.heic", "pillow_heif/L_16__128x128.png", "pillow/flower.webp"):
        assert "token" in visitor.upload((data / "formats" / name).read_bytes(), name)


def test_clicks_reach_the_reconstruction_and_undo_takes_them_back(visitor, stand_in):
    visitor.drop(encoded(pair()))
    visitor.do("click", CHOOSE, person=1)
    visitor.do("click", ADD, x=0.75, y=0.5)
    visitor.do("click", REMOVE, x=0.75, y=0.25)
    visitor.do("click", REMOVE, x=0.8, y=0.8)
    visitor.do("undo")
    assert "nobody was found" in visitor.do("click", CHOOSE, x=0.5, y=0.01)[1]
    assert "1.62 m" in visitor.reconstruct(height="1,62")[0]
    asked = stand_in.calls[-1][1]
    assert (asked.person, asked.point, asked.not_point) == (1, ((360, 160),), ((360, 80),))


def test_every_download_is_the_file_that_it_says(visitor):
    visitor.drop(encoded(pair()), "夏の 写真.JPG")
    panel, model = visitor.reconstruct()
    glb, obj, ply, report, preview = map(visitor.http.get, re.findall(r'href="(.*?)"', panel))
    assert glb.headers["content-disposition"].endswith("%E3%81%AE%20%E5%86%99%E7%9C%9F.glb")
    assert {"human.obj", "human.mtl"} < set(zipfile.ZipFile(io.BytesIO(obj.content)).namelist())
    assert ply.content.startswith(b"ply") and preview.content.startswith(b"\x89PNG")
    assert report.json()["options"]["person"] == 0
    tinted = visitor.http.get(model.removesuffix("glb") + "observed.glb").content
    assert 0.2 < (np.abs(texels(tinted) - texels(glb.content)).max(axis=1) > 30).mean() < 0.9


def test_each_failure_is_one_line(visitor, stand_in, monkeypatch, caplog):
    assert "no longer holds this photo" in visitor.reconstruct()[0]
    assert visitor.upload(b"text", "notes.jpg")["error"].startswith("notes.jpg is not an intact")
    cut = encoded(pair(), "JPEG")[:3000]
    assert visitor.upload(cut, "a/cut.jpg") == {"error": "cut.jpg is truncated or damaged"}
    assert "no person was found" in visitor.drop(encoded(Image.new("L", (64, 64))))[1]
    assert "click on a person first" in visitor.do("click", ADD, x=0.5, y=0.5)[1]
    visitor.drop(encoded(pair()))
    assert "must be a number of metres" in visitor.reconstruct(height="tall")[0]
    assert "from 1.0 to 2.5, not 175" in visitor.reconstruct(height="175")[0]
    monkeypatch.setattr(stand_in, "silhouette", None)
    assert "see the server" in visitor.reconstruct()[0] and "TypeError" in caplog.text
    monkeypatch.setattr(transfer, "MAX_UPLOAD_BYTES", 10**6)
    assert visitor.upload(bytes(10**6 + 1), "b") == {"error": "b is larger than the limit of 1 MB"}


def test_a_result_is_never_shown_beside_a_later_photo(visitor, stand_in):
    visitor.drop(encoded(pair()))
    stand_in.may_paint.clear()
    before = len(stand_in.calls)
    visitor.start()
    eventually(lambda: len(stand_in.calls) > before)
    visitor.drop(encoded(pair((0, 0, 0))))
    stand_in.may_paint.set()
    assert "visits/" not in json.dumps(visitor.outcome())


def test_files_go_with_their_result_and_their_photo(visitor):
    visitor.drop(encoded(pair()))
    first, second = (visitor.reconstruct()[1] for _ in range(2))
    assert [visitor.http.get(at).status_code for at in (first, second)] == [404, 200]
    assert visitor.http.get(re.sub("/.*?/", "/guess/", second, count=1)).status_code == 404
    visitor.drop(encoded(pair()))
    assert visitor.http.get(second).status_code == 404


def test_gradio_gives_out_and_takes_in_no_file(visitor, server, scratch):
    (scratch / "gradio").mkdir(exist_ok=True)
    (other := scratch / "gradio" / "of-another-app.txt").write_text("private")
    for place in (other, server.url):
        assert visitor.http.get(f"gradio_api/file={place}").status_code == 404
        named = {"path": str(place), "meta": {"_type": "gradio.FileData"}}
        assert visitor.start(height=named).status_code == 400
    other.unlink()
    assert visitor.http.post("gradio_api/upload", files={"files": b"text"}).status_code == 404


def test_the_page_answers_only_to_its_own_name_and_forbids_other_hosts(visitor):
    assert visitor.http.get("", headers={"host": "elsewhere.invalid"}).status_code == 400
    assert "default-src 'self'" in visitor.http.get("").headers["content-security-policy"]
    assert visitor.http.get("config").json()["analytics_enabled"] is False
