"""The page in Chromium."""

import io
import shutil
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from web.browsing import choose_file, chromium, click_photo, drag, position, press, swipe, visit
from web.proxy import proxied
from web.stand_in import PATIENCE, encoded, eventually, pair

from oahuman.web.view.controls import STAGES
from oahuman.web.view.model import LOOKS
from oahuman.web.view.photo import TOOLS

pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on the PATH"),
]
expect.set_options(timeout=1000 * PATIENCE)

DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
    document.querySelector("#picture").dispatchEvent(event);
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def proxy(server):
    with proxied(server) as running:
        yield running


@pytest.fixture
def page(browser, proxy):
    """At a phone's width. Afterwards, checks that it asked nothing of another host."""
    context = browser.new_context(viewport={"width": 390, "height": 600}, has_touch=True)
    context.set_default_timeout(1000 * PATIENCE)
    requests, faults = [], []
    context.on("request", lambda request: requests.append(request.url.removeprefix("blob:")))
    page = context.new_page()
    page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    page.on("pageerror", lambda error: faults.append(error))
    visit(page, proxy.url)
    yield page
    context.close()
    assert requests and not [url for url in requests if not url.startswith((proxy.url, "data:"))]
    assert not faults


def viewer(page):
    """Where it shows the green shirt, the magenta tint and anything at all."""
    shot = page.locator("#viewer").screenshot(style="#over { display: none }")
    pixels = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int)[4:-4, 12:-12]
    r, g, b = pixels.transpose(2, 0, 1)
    return g > np.maximum(r, b) + 50, np.minimum(r, b) > g + 50, np.ptp(pixels, axis=2) > 20


def overlap(first, second):
    return (first & second).sum() / max(1, (first | second).sum())


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download GLB").click()
    assert download.value.path().read_bytes().startswith(b"glTF")
    return download.value.suggested_filename


def test_from_a_photo_to_a_download(page, stand_in):
    choose_file(page, "two.png", encoded(pair((20, 170, 40))))
    expect(page.locator(".mask")).to_be_visible()
    numbers = [number.bounding_box() for number in page.locator(".person button").all()]
    for one, other in combinations(numbers, 2):
        assert max(abs(one["x"] - other["x"]), abs(one["y"] - other["y"])) >= one["width"]

    stand_in.may_look.clear()
    drag(page, ".photo", (0.9, 0.9), (0.6, 0.1))
    expect(page.get_by_text("Outlining the person")).to_be_visible()
    press(page, TOOLS["remove"])
    click_photo(page, 0.75, 0.75, times=2)
    press(page, "Make the 3D model")
    expect(page.locator("#make")).to_contain_text("Waiting for the outline")
    stand_in.may_paint.clear()
    stand_in.may_look.set()
    expect(page.locator("#make")).to_contain_text(STAGES["texture"])
    stand_in.may_paint.set()
    asked = stand_in.calls[-1][1]
    np.testing.assert_allclose(asked["box"], (288, 32, 432, 288), atol=2)
    np.testing.assert_allclose(asked["not_point"], [(360, 240)], atol=2)

    def shows_the_whole_model():
        green, _, anything = viewer(page)
        rows = anything.any(axis=1)
        return green.mean() > 0.01 and rows.mean() > 0.7 and not (rows[0] or rows[-1])

    def turned_and_at_rest():
        before, after = viewer(page)[2], viewer(page)[2]
        return overlap(before, front) < 0.6 and overlap(before, after) == 1

    eventually(shows_the_whole_model)
    _, magenta, front = viewer(page)
    assert not magenta.any()
    drag(page, "#viewer", (0.2, 0.5), (0.6, 0.5))
    eventually(turned_and_at_rest)
    side = viewer(page)[2]
    press(page, LOOKS["observed"])
    eventually(lambda: (now := viewer(page))[1].any() and overlap(now[2], side) > 0.8)
    press(page, "Reset view")
    eventually(lambda: overlap(viewer(page)[2], front) > 0.8)
    assert downloaded(page) == "two.glb"

    press(page, "Skirt")
    page.get_by_label("Colour of the legwear").fill("#803030")
    press(page, "Walk")
    expect(page.locator(".outdated")).to_contain_text("changed the pose, animation and legwear")
    press(page, "Make it again")
    expect(page.locator(".outdated")).to_have_count(0)
    asked = stand_in.calls[-1][1]
    assert (asked["wear"], asked["animation"]) == ({"skirt": "#803030"}, "walk")

    def moves():
        before, after = viewer(page)[2], viewer(page)[2]
        return before.any() and after.any() and overlap(before, after) < 0.95

    for _ in range(3):  # one change could be from the last model to this one
        eventually(moves)
    choose_file(page, "next.png", encoded(pair()))
    expect(page.locator(".downloads, #viewer canvas")).to_have_count(0)


def test_a_visit_outlives_breaks_and_ends_with_its_page(page, proxy, server, stand_in, monkeypatch):
    server.visits.clear()
    choose_file(page, "two.png", encoded(pair()))
    stand_in.may_paint.clear()
    press(page, "Make the 3D model")
    expect(page.locator("#make")).to_contain_text(STAGES["texture"])
    with proxy.cut():
        expect(page.locator("#notice")).to_contain_text("cannot be reached")
        stand_in.may_paint.set()
    assert downloaded(page) == "two.glb"

    page.evaluate("addEventListener('pageshow', (e) => console.log('cached', e.persisted))")
    page.goto(f"{proxy.url}favicon.ico")
    with page.expect_console_message(lambda said: said.text == "cached true"):
        page.evaluate("history.back()")
    assert downloaded(page) == "two.glb"
    page.reload()
    assert downloaded(page) == "two.glb"

    monkeypatch.setattr(server.visits, "limits", replace(server.visits.limits, closed_seconds=0))
    page.close()
    eventually(lambda: len(server.visits) == 0)


def test_messages_are_text_true_and_in_sight(page, server):
    name = '<img id=made src=x> ${1+1} {{value}} `"&amp; @children 写真.png'
    page.evaluate(DROP, [name, list(encoded(pair()))])
    expect(page.locator(".mask")).to_be_visible()
    expect(page.locator(".caption b")).to_have_text(name)
    expect(page.locator(".caption span")).to_be_in_viewport(ratio=1)
    page.evaluate(DROP, [name, list(b"text")])
    expect(page.get_by_role("alert")).to_contain_text(f"{name} is not an intact JPEG")
    expect(page.locator(".mask")).to_be_visible()
    expect(page.locator("#made")).to_have_count(0)

    page.get_by_label("Height").press_sequentially("5'44\"\n")
    expect(page.get_by_text("give a height")).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Height")).to_have_value("5'44\"")

    server.visits.clear()
    press(page, "T-pose")
    expect(page.get_by_text("no longer holds your photo")).to_be_in_viewport()
    choose_file(page, "again.png", encoded(pair()))
    expect(page.locator(".mask")).to_be_visible()


def test_photos_are_added_and_removed(page, stand_in):
    choose_file(page, "front.png", encoded(pair()))
    with page.expect_file_chooser() as chooser:
        press(page, "Add a photo")
    picture = {"mimeType": "image/png", "buffer": encoded(pair())}
    chooser.value.set_files([picture | {"name": name} for name in ("back.png", "side.png")])
    press(page, "Remove back.png")
    expect(page.locator("#also figcaption")).to_have_text(["side.png"])
    expect(page.locator(".caption b")).to_have_text("front.png")
    press(page, "Make the 3D model")
    expect(page.locator("#result")).to_contain_text("hidden in all photos")
    assert [it.name for it in stand_in.calls[-1][1]["also"]] == ["side.png"]


def test_a_doubtful_pose_is_corrected_with_a_mouse_and_a_finger(page, stand_in, monkeypatch):
    monkeypatch.setattr(stand_in, "doubtful", True)
    choose_file(page, "two.png", encoded(pair()))
    press(page, "Make the 3D model")
    press(page, "Correct the joints")
    expect(page.locator(".bones")).to_be_in_viewport()

    def joint(name):
        return position(page, f"[data-joint={name}]", 0.5, 0.5)

    def in_window(x, y):
        box = page.locator(".photo").bounding_box()
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    stand_in.may_look.clear()
    swipe(page, joint("left_wrist"), in_window(0.4, 0.2))
    expect(page.get_by_text("Fitting the body")).to_be_visible()
    page.mouse.move(*joint("right_knee"))
    page.mouse.down()
    page.mouse.move(*in_window(0.1, 0.6), steps=3)
    stand_in.may_look.set()
    expect(page.get_by_text("Fitting the body")).to_have_count(0)
    np.testing.assert_allclose(joint("right_knee"), in_window(0.1, 0.6), atol=1)
    page.mouse.up()
    press(page, "Make it again")
    expect(page.locator(".outdated")).to_have_count(0)
    placed = stand_in.calls[-1][1]["joint"]
    assert list(placed) == ["left_wrist", "right_knee"]
    np.testing.assert_allclose(list(placed.values()), [(192, 64), (48, 192)], atol=2)

    page.mouse.click(*joint("left_wrist"))
    expect(page.locator(".joint.placed")).to_have_count(1)
    press(page, "Undo")
    expect(page.locator(".joint.placed")).to_have_count(2)
