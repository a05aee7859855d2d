"""Photos of a painted mannequin, in which the true colour of every place is known."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from oahuman import mesh
from oahuman.camera import Camera, FieldFrame
from oahuman.mannequin import JOINT, Body, Mannequin
from oahuman.records import ClothedField, Covering, FittedBody, Surface
from oahuman.texture.evidence import PIXELS_PER_METRE, Cutout, Evidence, draw, scale_of
from oahuman.texture.fill import Fill
from oahuman.texture.palette import draw_palette
from oahuman.texture.sheet import View, cameras_for, compose

HAIR, SKIN, SHIRT, TROUSERS, SHOES = COLOURS = np.array(
    [(50, 35, 25), (215, 165, 135), (40, 130, 70), (60, 70, 140), (120, 60, 30)]
)
PRINT = np.array([240, 30, 200])
BACKGROUND = (255, 255, 0)

ARMS_DOWN = (("LeftArm", (0, 0, -65)), ("RightArm", (0, 0, 65)))
HAND_ON_CHEST = (("LeftArm", (45, -30, -75)), ("LeftForeArm", (0, -125, 0)), ARMS_DOWN[1])


def outfit(canonical, sleeve=0.36, hem=0.09):
    """The label of each place on the canonical body."""
    x, y, z = np.moveaxis(canonical, -1, 0)
    rules = {
        Covering.HAIR: (y > 1.68) | ((y > 1.55) & (z < 0.02)),
        Covering.SHOES: y < 0.09,
        Covering.SKIN: (y > 1.48) | (np.abs(x) > sleeve) | (y < hem),
        Covering.TOP: y > 1.02,
    }
    return np.select(list(rules.values()), list(rules), Covering.BOTTOM).astype(np.uint8)


@cache
def posed(turns=ARMS_DOWN):
    mannequin, body = Mannequin.load(), Body.t_pose()
    for joint, angles in turns:
        body.rotations[JOINT[joint]] = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    vertices = mannequin.pose(body).vertices
    return body, Surface(
        vertices,
        mannequin.faces,
        mesh.vertex_normals(vertices, mannequin.faces),
        mannequin.uv,
        mannequin.uv_faces,
        mannequin.skin_joints,
        mannequin.skin_weights,
        np.arange(len(vertices)),
        mannequin.canonical,
    )


@dataclass(frozen=True)
class Portrait:
    pixels: np.ndarray
    fitted: FittedBody
    surface: Surface
    field: ClothedField
    canonical: np.ndarray
    """What each pixel shows."""

    @property
    def arguments(self):
        return self.pixels, self.fitted, self.surface, self.field

    @property
    def evidence(self):
        cutout = Cutout.around_person(self.fitted.camera, self.pixels, self.fitted.labels)
        zoom = PIXELS_PER_METRE / scale_of(self.surface, cutout.camera)
        return Evidence.of(self.surface, cutout.zoomed(zoom))

    @property
    def fill(self):
        return Fill.of(self.evidence, draw_palette(0))

    @property
    def sheet(self):
        views = [View(camera, draw(self.surface, camera)) for camera in cameras_for(self.surface)]
        return compose(self.surface, views, self.evidence, self.fill)

    def labelled(self, where, label):
        labels = np.where(where, np.uint8(label), self.fitted.labels)
        return replace(self, fitted=replace(self.fitted, labels=labels))

    def painted(self, where, colour):
        return replace(self, pixels=np.where(where[..., None], colour, self.pixels).astype("u1"))

    def showing(self, where):
        return replace(self, fitted=replace(self.fitted, labels=self.fitted.labels * where))

    def seen(self, texture, yaw=None):
        """The texture from `yaw` or in the photo's camera, and the places that it shows."""
        it = self.surface
        camera = self.fitted.camera if yaw is None else Camera.orbiting(it.vertices, yaw, 320, 480)
        fragments = draw(it, camera)
        picture = mesh.sample(texture, fragments.interpolate(len(texture) * it.uv, it.uv_faces))
        return picture[fragments.mask], fragments.interpolate(it.canonical, it.faces)[
            fragments.mask
        ]


def portrait(yaw=0, turns=ARMS_DOWN, **cut):
    body, surface = posed(turns)
    eye = np.array([4 * np.sin(np.radians(yaw)), 1.2, 4 * np.cos(np.radians(yaw))])
    camera = Camera.framing(surface.vertices, eye, 360, 480)
    fragments = draw(surface, camera)
    canonical = fragments.interpolate(surface.canonical, surface.faces)
    labels = outfit(canonical, **cut) * fragments.mask
    pixels = np.vstack([BACKGROUND, COLOURS]).astype(np.uint8)[labels]
    frame = FieldFrame.around(surface.vertices, eye, 256)
    normals = frame.camera.to_view(surface.normals)
    screen = frame.camera.project(surface.vertices)
    maps = (
        mesh.unit(
            mesh.rasterize(screen, surface.faces, 256, 256, far).interpolate(normals, surface.faces)
        )
        for far in (False, True)
    )
    field = ClothedField(frame, np.zeros((1, 256, 256), np.float32), *maps)
    return Portrait(pixels, FittedBody(body, camera, labels), surface, field, canonical)


def within(canonical, low, high, out=(0, 0.15)):
    """Places between two heights, and between two distances from the midline."""
    x, y = np.abs(canonical[..., 0]), canonical[..., 1]
    return (low < y) & (y < high) & (out[0] <= x) & (x < out[1])


def apart(colours, colour):
    return np.linalg.norm(colours - colour, axis=-1)
