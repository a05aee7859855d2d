"""The page in Chromium."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from web.browsing import choose_file, chromium, click_photo, turn_model
from web.stand_in import encoded, eventually, pair

from oahuman.web.actions import ADD, REMOVE, STAGES
from oahuman.web.page import OBSERVED

pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on the PATH"),
]
expect.set_options(timeout=30_000)

DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
    document.querySelector("#picture .shown").dispatchEvent(event);
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser, server):
    """Afterwards, checks that it neither made nor was refused any request to another host."""
    context = browser.new_context(viewport={"width": 900, "height": 760})
    requests, faults = [], []
    context.on("request", lambda request: requests.append(request.url.removeprefix("blob:")))
    page = context.new_page()
    page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.goto(server.url)
    yield page
    context.close()
    assert requests and not [url for url in requests if not url.startswith((server.url, "data:"))]
    assert not faults


def shares(page):
    """How much of the viewer is green, and how much magenta."""
    box = page.locator("#viewer").bounding_box()
    shot = page.screenshot(clip=box | {"height": box["height"] - 40})
    r, g, b = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int).transpose(2, 0, 1)
    return (g > np.maximum(r, b) + 50).mean(), (np.minimum(r, b) > g + 50).mean()


def test_from_a_photo_to_a_download(page, server, stand_in):
    choose_file(page, "two.png", encoded(pair((20, 170, 40))))
    expect(page.locator(".person")).to_have_count(2)
    page.get_by_role("button", name="Person 1").click()
    page.get_by_text(ADD).click()
    click_photo(page, 0.75, 0.5)
    page.get_by_text(REMOVE).click()
    click_photo(page, 0.75, 0.25)
    click_photo(page, 0.75, 0.75)
    expect(page.locator(".removed")).to_have_count(2)
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".removed")).to_have_count(1)

    stand_in.may_paint.clear()
    page.get_by_role("button", name="Make the 3D model").click()
    expect(page.get_by_text(STAGES["texture"])).to_be_visible()
    stand_in.may_paint.set()
    asked = stand_in.calls[-1][1]
    assert asked.person == 1
    np.testing.assert_allclose([*asked.point, *asked.not_point], [(360, 160), (360, 80)], atol=2)

    eventually(lambda: shares(page)[0] > 0.01, 60)
    assert shares(page)[1] == 0
    page.get_by_text(OBSERVED).click()
    eventually(lambda: min(shares(page)) > 0.001, 60)
    from_the_front = shares(page)[1]
    turn_model(page, 120)
    eventually(lambda: shares(page)[1] > 1.5 * from_the_front)

    with page.expect_download() as download:
        page.get_by_role("link", name="Download GLB").click()
    assert download.value.suggested_filename == "two.glb"
    assert download.value.path().read_bytes().startswith(b"glTF")

    choose_file(page, "next.png", encoded(pair()))
    expect(page.locator(".downloads, #viewer canvas")).to_have_count(0)
    assert len(server.visits) == 1
    page.close()
    eventually(lambda: len(server.visits) == 0)


def test_names_stay_text_and_a_bad_file_is_one_line(page):
    name = '<img id=made src=x> ${1+1} {{value}} `"&amp; @children 写真.png'
    expect(page.get_by_text("Drop a photo here")).to_be_visible()
    page.evaluate(DROP, [name, list(encoded(pair()))])
    expect(page.locator(".mask")).to_be_visible()
    expect(page.locator(".caption b")).to_have_text(name)
    page.evaluate(DROP, [name, list(b"text")])
    expect(page.get_by_role("alert")).to_contain_text(f"{name} is not an intact JPEG")
    expect(page.locator(".mask")).to_be_visible()
    expect(page.locator("#made")).to_have_count(0)
