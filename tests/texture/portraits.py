"""Photos of a painted mannequin, in which the true colour of every place is known."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from outfits import COLOURS, labels_on, outfit
from scipy.spatial.transform import Rotation

from oahuman import mesh
from oahuman.camera import Camera, FieldFrame
from oahuman.mannequin import JOINT, Body, Mannequin
from oahuman.records import ClothedField, DressedBody, Surface
from oahuman.surface.labels import labels_at, straightened
from oahuman.texture.evidence import PIXELS_PER_METRE, Cutout, Evidence, draw, scale_of
from oahuman.texture.fill import Fill
from oahuman.texture.sheet import View, cameras_for, compose
from oahuman.wear import bodymap
from oahuman.wear.garments import coverings

PRINT = np.array([240, 30, 200])
BACKGROUND = (255, 255, 0)

ARMS_DOWN = (("LeftArm", (0, 0, -65)), ("RightArm", (0, 0, 65)))
HAND_ON_CHEST = (("LeftArm", (45, -30, -75)), ("LeftForeArm", (0, -125, 0)), ARMS_DOWN[1])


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
        None,
    )


@dataclass(frozen=True)
class Portrait:
    pixels: np.ndarray
    fitted: DressedBody
    surface: Surface
    field: ClothedField
    canonical: np.ndarray
    """What each pixel shows."""

    @property
    def arguments(self):
        return self.pixels, self.fitted, self.surface, self.field

    @property
    def evidence(self):
        cutout = Cutout.around_person(self.fitted.camera, self.pixels, self.fitted.garments)
        zoom = PIXELS_PER_METRE / scale_of(self.surface, cutout.camera)
        return Evidence.of(self.surface, cutout.zoomed(zoom))

    @property
    def fill(self):
        return Fill.of(self.evidence, self.fitted.outfit)

    @property
    def sheet(self):
        views = [View(camera, draw(self.surface, camera)) for camera in cameras_for(self.surface)]
        return compose(self.surface, views, self.evidence, self.fill)

    def labelled(self, where, label):
        labels = np.where(where, np.uint8(label), self.fitted.garments)
        return replace(self, fitted=replace(self.fitted, labels=labels > 0, garments=labels))

    def wearing(self, label, **changes):
        garments = self.fitted.outfit.garments
        garments = garments | {label: replace(garments[label], **changes)}
        worn = replace(self.fitted.outfit, garments=garments)
        return replace(self, fitted=replace(self.fitted, outfit=worn))

    def painted(self, where, colour):
        return replace(self, pixels=np.where(where[..., None], colour, self.pixels).astype("u1"))

    def showing(self, where):
        return self.labelled(np.logical_not(where), 0)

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
    labels, worn = labels_on(canonical, **cut) * fragments.mask, outfit(**cut)
    shares = straightened(labels_at(worn, surface.canonical), surface.vertices, surface.faces)
    surface = replace(surface, labels=shares)
    coarse = coverings(labels, bodymap.locate(canonical)[..., 1])
    pixels = np.vstack([BACKGROUND, COLOURS[1:]]).astype(np.uint8)[labels]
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
    return Portrait(
        pixels,
        DressedBody(body, camera, coarse, outfit=worn, garments=labels),
        surface,
        field,
        canonical,
    )


def within(canonical, low, high, out=(0, 0.15)):
    """Places between two heights, and between two distances from the midline."""
    x, y = np.abs(canonical[..., 0]), canonical[..., 1]
    return (low < y) & (y < high) & (out[0] <= x) & (x < out[1])


def apart(colours, colour):
    return np.linalg.norm(colours - colour, axis=-1)
