"""Chromium, with WebGL in software, and a visitor's gestures."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        yield browser
        browser.close()


def choose_file(page, name, contents):
    with page.expect_file_chooser() as chooser:
        page.locator("[data-browse]").click()
    chooser.value.set_files({"name": name, "mimeType": "image/jpeg", "buffer": contents})


def click_photo(page, x, y):
    """At shares of its sides."""
    box = page.locator(".photo").bounding_box()
    page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])


def turn_model(page, pixels):
    box = page.locator("#viewer canvas").bounding_box()
    x, y = box["x"] + box["width"] / 4, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + pixels, y, steps=4)
    page.mouse.up()
