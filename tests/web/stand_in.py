"""A reconstructor without networks, and the page served with it on a free loopback port."""

import io
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from PIL import Image
from product import doubles

from oahuman.errors import NoPersonError
from oahuman.export import render
from oahuman.export.sighting import Sighting, in_crop
from oahuman.human import Human, Stages
from oahuman.options import Options
from oahuman.records import FittedBody, Model, Observation
from oahuman.stopwatch import STARTS, Stopwatch
from oahuman.web.server import PageServer, listen

WIDTH, HEIGHT = doubles.CAMERA.width, doubles.CAMERA.height


def pair(backdrop=(150, 165, 180)):
    """Two people side by side."""
    picture = Image.new("RGB", (2 * WIDTH, HEIGHT), backdrop)
    person = Image.fromarray(render(doubles.character(), doubles.CAMERA))
    for left in (0, WIDTH):
        picture.paste(person, (left, 0), person)
    return picture


def encoded(picture, kind="PNG", **settings):
    picture.save(file := io.BytesIO(), kind, **settings)
    return file.getvalue()


class StandIn:
    """Sees a `pair` in all but plain photos, and dyes the shirt as the photo's first pixel."""

    def __init__(self):
        self.perceiver, self.calls = self, []
        self.may_paint = threading.Event()
        self.may_paint.set()
        self.silhouette = render(doubles.character(), doubles.CAMERA)[..., 3] > 0

    def people(self, photo):
        boxes = np.array([[0.13, 0.08, 0.37, 0.95], [0.63, 0.08, 0.87, 0.95]])
        boxes *= np.tile(photo.original_size, 2)
        return [SimpleNamespace(box=box) for box in boxes] if np.ptp(photo.pixels) else []

    def observe(self, photo, person=None, points=(), not_points=()):
        if not self.people(photo):
            raise NoPersonError("no person was found in the photo")
        if person is None and points[0][1] < 0.08 * photo.height:
            raise NoPersonError("nobody was found at the point")
        person = int(2 * points[0][0] / photo.width) if person is None else person
        halves = np.hstack([self.silhouette & (person == side) for side in (0, 1)])
        mask = np.array(Image.fromarray(halves).resize(photo.original_size))
        y, x = np.indices(mask.shape)
        for clicks, inside in ((points, True), (not_points, False)):
            for at in clicks:
                mask[np.hypot(x - at[0], y - at[1]) < 15] = inside
        crop = photo.around(self.people(photo)[person].box, margin=0.1)
        return crop, Observation(crop.mask_from_original(mask), np.zeros((23, 3)))

    def __call__(self, photo, *, progress=None, **options):
        asked, stage = Options(**options), Stopwatch(progress)
        self.calls.append((photo, asked))
        crop, seen = self.observe(photo, asked.person, asked.point, asked.not_point)
        for name in STARTS:
            with stage(name):
                assert name != "texture" or self.may_paint.wait(60)
        body, textures = doubles.striding(), doubles.textures()
        shirt = (textures.colour == doubles.SHIRT).all(axis=2, keepdims=True)
        textures = replace(textures, colour=np.where(shirt, photo.pixels[0, 0], textures.colour))
        camera = in_crop(doubles.CAMERA, crop)
        stages = Stages(Sighting(crop, seen.mask), seen, FittedBody(body, camera, seen.mask))
        model = Model(doubles.surface_of(body), textures, body)
        return Human.of(model, photo, stages, asked, stage.seconds)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def served(reconstructor):
    with listen("127.0.0.1", 0) as listener:
        server = PageServer(reconstructor, listener)
        thread = threading.Thread(target=server.run_until_stopped, daemon=True)
        thread.start()
        eventually(lambda: server.started)
        try:
            yield server
        finally:
            server.should_exit = True
            thread.join(30)
            assert not thread.is_alive()
