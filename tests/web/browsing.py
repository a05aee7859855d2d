"""Chromium, with WebGL in software and its back/forward cache on, and a visitor's gestures."""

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
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=FLAGS,
            ignore_default_args=["--disable-back-forward-cache"],
        )
        yield browser
        browser.close()


def visit(page, url):
    page.goto(url)
    page.locator("[data-ready]").wait_for()


def choose_file(page, name, contents):
    with page.expect_file_chooser() as chooser:
        page.locator("[data-browse]").click()
    chooser.value.set_files({"name": name, "mimeType": "image/jpeg", "buffer": contents})


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def position(page, selector, x, y):
    """In the window, from shares of an element's sides."""
    page.locator(selector).scroll_into_view_if_needed()
    box = page.locator(selector).bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def click_photo(page, x, y, times=1):
    page.mouse.click(*position(page, ".photo", x, y), click_count=times)


def drag(page, selector, start, end):
    page.mouse.move(*position(page, selector, *start))
    page.mouse.down()
    page.mouse.move(*position(page, selector, *end), steps=3)
    page.mouse.up()


def swipe(page, start, end):
    """A finger's drag, between places in the window."""
    session = page.context.new_cdp_session(page)
    for step in range(5):
        x, y = (a + (b - a) * step / 4 for a, b in zip(start, end, strict=True))
        kind = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
