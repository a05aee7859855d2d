"""A reconstructor without networks, and the page served with it on a free loopback port."""

import base64
import io
import json
import struct
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace

import numpy as np
from outfits import outfit
from PIL import Image
from product import doubles

from oahuman.errors import NoPersonError
from oahuman.export import render
from oahuman.export.sighting import Sighting, in_crop
from oahuman.mannequin import KEYPOINTS
from oahuman.pipeline.human import Human, Stages
from oahuman.pipeline.options import CheckedOptions
from oahuman.pipeline.stopwatch import COSTS, Stopwatch
from oahuman.records import DressedBody, FittedBody, Model, Observation
from oahuman.web.server import PageServer, listen

WIDTH, HEIGHT = doubles.CAMERA.width, doubles.CAMERA.height
PATIENCE = 120
"""Seconds after which a test that is waiting has failed."""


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


@dataclass(frozen=True, eq=False, repr=False)
class Dressed(Human):
    """Its report tells of guessed legwear and seen footwear. If animated, it spins."""

    animation: str | None = None

    @cached_property
    def report(self):
        kind, colour = next(iter((self.options.wear or {"trousers": None}).items()))
        garments = [
            {"kind": "top", "colour": "#c83228", "pattern": "plain", "seen": True},
            {"kind": kind, "colour": colour or "#3c6ec8", "pattern": "plain", "seen": False},
            {"kind": "shoes", "colour": "#202020", "pattern": "plain", "seen": True},
        ]
        return super().report | {"outfit": {"garments": garments, "hair": "short"}}

    def files(self, path, *generator):
        files = super().files(path, *generator)
        return {path: spinning(files[path])} if self.animation and path.suffix == ".glb" else files


def spinning(glb):
    """With an animation that turns the first node, the hips, all the way round."""
    end = 20 + int.from_bytes(glb[12:16], "little")
    gltf, times = json.loads(glb[20:end]), np.arange(4, dtype="f4")
    turns = np.outer(np.sin(times * np.pi / 3), [0, 1, 0, 0])
    turns[:, 3] = np.cos(times * np.pi / 3)
    for values, facts in (
        (times, {"type": "SCALAR", "min": [0], "max": [3]}),
        (turns.astype("f4"), {"type": "VEC4"}),
    ):
        uri = "data:application/octet-stream;base64," + base64.b64encode(values).decode()
        size, view = {"byteLength": values.nbytes}, len(gltf["bufferViews"])
        gltf["accessors"].append({"bufferView": view, "componentType": 5126, "count": 4} | facts)
        gltf["bufferViews"].append({"buffer": len(gltf["buffers"])} | size)
        gltf["buffers"].append({"uri": uri} | size)
    sampler = {"input": len(gltf["accessors"]) - 2, "output": len(gltf["accessors"]) - 1}
    channel = {"sampler": 0, "target": {"node": 0, "path": "rotation"}}
    text = json.dumps(gltf | {"animations": [{"samplers": [sampler], "channels": [channel]}]})
    text = text.encode() + b" " * (-len(text) % 4)
    body = struct.pack("<I4s", len(text), b"JSON") + text + glb[end:]
    return glb[:8] + struct.pack("<I", 12 + len(body)) + body


class StandIn:
    """Sees a `pair` in all but plain photos, and dyes the shirt as the photo's first pixel.

    It is as slow as a test wants: it waits while `may_look` or `may_paint` is cleared.
    """

    def __init__(self):
        self.perceiver, self.calls, self.finished = self, [], 0
        self.fits, self.doubtful = 0, False
        self.may_look, self.may_paint = threading.Event(), threading.Event()
        self.hurry()
        self.silhouette = render(doubles.character(), doubles.CAMERA)[..., 3] > 0

    def hurry(self):
        self.may_look.set()
        self.may_paint.set()

    def people(self, photo):
        """The last two have no body: they are there to crowd the first one's number."""
        boxes = np.array([[0.13, 0.08, 0.37, 0.95], [0.63, 0.08, 0.87, 0.95]])
        boxes = np.vstack([boxes, boxes[0] + 0.005, boxes[0] + 0.01])
        boxes *= np.tile(photo.original_size, 2)
        return [SimpleNamespace(box=box) for box in boxes] if np.ptp(photo.pixels) else []

    def observe(self, photo, person, points, not_points, box):
        assert self.may_look.wait(PATIENCE)
        return self._observe(photo, person, points, not_points, box)

    def _observe(self, photo, person, points, not_points, box):
        if not self.people(photo):
            raise NoPersonError("no person was found in the photo")
        if person is None:
            x, y = points[0] if box is None else np.reshape(box, (2, 2)).mean(axis=0)
            if y < 0.08 * photo.height:
                raise NoPersonError("nobody was found at the point")
            person = int(2 * x / photo.width)
        halves = np.hstack([self.silhouette & (person == side) for side in (0, 1)])
        mask = np.array(Image.fromarray(halves).resize(photo.original_size))
        y, x = np.indices(mask.shape)
        for clicks, inside in ((points, True), (not_points, False)):
            for at in clicks:
                mask[np.hypot(x - at[0], y - at[1]) < 15] = inside
        crop = photo.around(self.people(photo)[person].box, margin=0.1)
        return crop, Observation(crop.mask_from_original(mask), np.zeros((23, 3)))

    def joints(self, photo, *, cache, **options):
        """The first person's, whose left foot is far below the photo. Placed ones are obeyed."""
        assert self.may_look.wait(PATIENCE)
        self.fits += 1
        pixels = doubles.CAMERA.project(doubles.character().keypoints)[:, :2].tolist()
        found = dict(zip(KEYPOINTS, map(tuple, pixels), strict=True))
        return found | {"left_big_toe": (150, 3 * HEIGHT)} | (CheckedOptions(**options).joint or {})

    def __call__(self, photo, *, progress=None, cache, **options):
        self.calls.append((photo, dict(options)))
        animation = options.pop("animation", None)
        asked, stage = CheckedOptions(**options), Stopwatch(progress)
        whom = asked.person, asked.point, asked.not_point, asked.box
        crop, seen = cache.run("perception", self._observe, photo, *whom)
        for name in COSTS:
            with stage(name):
                assert name != "texture" or self.may_paint.wait(PATIENCE)
        body, textures = doubles.striding(), doubles.textures()
        shirt = (textures.colour == doubles.SHIRT).all(axis=2, keepdims=True)
        textures = replace(textures, colour=np.where(shirt, photo.pixels[0, 0], textures.colour))
        camera = in_crop(doubles.CAMERA, crop)
        fitted = FittedBody(body, camera, seen.mask, doubtful=self.doubtful)
        fitted = DressedBody(**vars(fitted), outfit=outfit(), garments=seen.mask)
        stages = Stages(Sighting(crop, seen.mask), seen, fitted)
        model = Model(doubles.surface_of(body), textures, body)
        human = Dressed.of(model, photo, stages, asked, stage.seconds)
        self.finished += 1
        return replace(human, animation=animation)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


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
            thread.join(PATIENCE)
            assert not thread.is_alive()
