"""The head at the photo's full resolution, with its far side taken from the near one."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image

from oahuman.easing import ramp
from oahuman.mannequin import MIRRORED_JOINTS, Body, Mannequin, skin
from oahuman.mannequin.face import FaceModel, in_portrait
from oahuman.mesh import sample, smooth, unit
from oahuman.mesh.threads import frozen
from oahuman.records import DressedBody, Label, Surface
from oahuman.texture.bake import Head, Projection
from oahuman.texture.blending import Colours, RegionBlur, Weights
from oahuman.texture.evidence import SMALLEST_SIDE, Cutout, Evidence, cropped
from oahuman.texture.layout import Layout
from oahuman.wear.colours import in_grey, is_colourless, unlike

TEXELS_PER_METRE = 1.35
"""On the face, for each texel of the atlas' side."""

_NECK = 1.45, 1.49  # canonical heights
_MARGIN = 0.02
_OF_THE_HEAD = (Label.SKIN, Label.HAIR, Label.HAT)
_HOLLOW = 0.36
"""The most of its light that a hollow of the ear loses."""
_BRIGHTEST = 1.8  # times the skin


def head_share(surface: Surface) -> Weights:
    return ramp(surface.canonical[:, 1], *_NECK) * (np.abs(surface.canonical[:, 0]) < 0.15)


def head_cutout(
    pixels: UInt8[np.ndarray, "h w 3"], dressed: DressedBody, surface: Surface, size: int
) -> Cutout | None:
    """About as fine as the face's texels; None if the head is out of frame."""
    camera, close_up = dressed.camera, dressed.close_up
    seen = camera.project(surface.vertices[head_share(surface) > 0])
    scale = camera.focal / max(float(seen[:, 2].mean()), 0.1)
    box = np.array([seen.min(axis=0) - _MARGIN * scale, seen.max(axis=0) + _MARGIN * scale])[:, :2]
    box = box.clip(0, (camera.width, camera.height)).astype(int)
    left, top, right, bottom = close_up.box if close_up else box.ravel().tolist()
    if min(right - left, bottom - top) < SMALLEST_SIDE:
        return None
    picture = close_up.pixels if close_up else pixels[top:bottom, left:right]
    labels = Image.fromarray(dressed.garments[top:bottom, left:right])
    labels = labels.resize(picture.shape[1::-1], Image.Resampling.NEAREST)
    finer = picture.shape[1] / (right - left)
    close = cropped(camera, (left, top, right, bottom), finer)
    cutout = Cutout.of(close, picture, np.asarray(labels))
    scale *= finer
    return cutout.zoomed(np.clip(scale, 0.6 * size, TEXELS_PER_METRE * size) / scale)


@dataclass(frozen=True, eq=False)
class Mirror:
    """Each vertex's twin on the other side of the head."""

    points: Float[np.ndarray, "v 3"]
    colours: Colours
    trust: Weights
    better: Weights
    """1 where the photo only grazes a vertex, and shows its twin squarely."""

    @classmethod
    def none(cls, surface: Surface) -> "Mirror":
        nothing = np.zeros(len(surface.vertices), np.float32)
        return cls(surface.vertices, 0 * surface.vertices, nothing, nothing)

    @classmethod
    def of(cls, surface: Surface, layout: Layout, body: Body, evidence: Evidence) -> "Mirror":
        """Mirrored in the T-pose, so that a turned neck has its twin too."""
        mannequin, flip = Mannequin.load(), np.array([-1, 1, 1], np.float32)
        rest = mannequin.pose(replace(Body.t_pose(body.shape), face=body.face)).vertices
        aside = (rest[:, 0] + rest[mannequin.mirror, 0])[surface.anchors]
        skull = np.median(aside[surface.canonical[:, 1] > 1.62])
        twins = layout.spread * flip
        twins[:, 0] += skull * ramp(surface.canonical[:, 1], _NECK[0], 1.53)
        moves = np.linalg.inv(mannequin.to_rest(body))
        rig = MIRRORED_JOINTS[surface.skin_joints], surface.skin_weights, moves
        points = skin(twins, *rig)
        normals = unit(skin(twins + layout.normals * flip, *rig) - points)
        pixel, trust = evidence.find(points, normals, surface.canonical * flip)

        # Hair that stands off one side alone must not get the other side's cheek.
        labels, shown = surface.labels.argmax(axis=1), evidence.cutout.labels
        column, row = pixel.clip(0, np.subtract(shown.shape[::-1], 1)).astype(np.intp).T
        flat = np.linalg.norm(layout.spread - rest[surface.anchors], axis=1) < 0.012
        alike = (shown[row, column] == labels) | flat & np.isin(
            shown[row, column], (Label.SKIN, Label.HAIR)
        )
        alike &= np.isin(labels, _OF_THE_HEAD)
        trust = smooth(trust * alike, surface.faces, 3)
        trust = ramp(trust, 0.25, 0.8) * head_share(surface)

        toward = unit(evidence.cutout.camera.eye - surface.vertices)
        own = skin(layout.spread + layout.normals, surface.skin_joints, *rig[1:]) - surface.vertices
        ours, theirs = (np.einsum("vc,vc->v", unit(it), toward) for it in (own, normals))
        better = trust * ramp(theirs - ours, 0.2, 0.5) * ramp(ours, 0.6, 0.35)
        return cls(points, sample(evidence.cutout.pixels, pixel), trust, better)

    def offsets(self, photo: Colours, trust: Weights, blur: RegionBlur) -> Colours:
        """What the twins' colours need to meet the photo's, as one side is often in the shade."""
        weights = trust * self.trust * (1.15 - trust) * (1 - unlike(photo, self.colours))
        return blur.local(photo - self.colours, weights, fading=0.01)


def head_of(
    surface: Surface,
    cutout: Cutout | None,
    evidence: Evidence,
    mirror: Mirror,
    offsets: Colours,
) -> Head | None:
    """`offsets` are for the twins' colours."""
    if cutout is None:
        return None
    camera = cutout.camera
    trust = evidence.cutout.camera.warp((255 * evidence.trust + 0.5).astype(np.uint8), camera)
    picture = np.dstack([cutout.pixels, trust * (cutout.labels > 0)])
    layers = []
    for points, weights in (surface.vertices, head_share(surface)), (mirror.points, mirror.trust):
        pixel = camera.project(points)[:, :2]
        inside = np.minimum(pixel, [camera.width, camera.height] - pixel).min(axis=1)
        layers.append(np.column_stack([pixel, weights * ramp(inside, 0.0, 0.05 * camera.width)]))
    twins = np.column_stack([layers[1], offsets])
    return Head(frozen(picture, np.uint8), frozen(layers[0], np.float32), frozen(twins, np.float32))


def generic_face(surface: Surface, colours: Colours, trust: Weights) -> Projection:
    """For as much of the face as neither side shows, in the skin's `colours`."""
    x, y, z = surface.canonical.T
    oval = ramp(np.hypot(x / 0.066, (y - 1.592) / 0.085), 1.0, 0.82) * ramp(z, 0.09, 0.11)
    oval *= ramp(surface.labels[:, Label.SKIN], 0.5, 0.8)
    if oval.sum() < 1:
        return Projection.empty(len(x))
    # The shadow of a nose or an eye socket is too small to take features that are not its own.
    shown = smooth(np.column_stack([trust * oval, oval]), surface.faces, 40)
    weights = oval * ramp(shown[:, 0] / (shown[:, 1] + 1e-6), 0.3, 0.05)
    tone, (gain, offset) = np.average(colours, 0, oval), FaceModel.load().portrait
    # In a dim photo the whites of the eyes would glow.
    picture = (gain * tone + offset).clip(0, min(_BRIGHTEST * tone.max(), 255))
    picture = in_grey(picture) if is_colourless(tone[None]) else picture
    layer = np.column_stack([in_portrait(surface.canonical), weights])
    opaque = np.pad(picture, ((0, 0), (0, 0), (0, 1)), constant_values=255)
    return Projection.of(opaque, layer[:, None])


def ear_share(canonical: Float[np.ndarray, "v 3"]) -> Weights:
    x, y, z = canonical.T
    return ramp(np.hypot((y - 1.601) / 0.036, (z - 0.046) / 0.026), 1.1, 0.85) * (np.abs(x) > 0.04)


def with_shaded_ears(surface: Surface, colours: Colours) -> Colours:
    """A photo from the front shows no hollows. Light that gets into them has met skin twice."""
    around = smooth(surface.vertices, surface.faces, 12)
    depth = np.einsum("vc,vc->v", around - surface.vertices, surface.normals)
    hollow = ramp(depth, -0.001, 0.0025) * ear_share(surface.canonical)
    hollow *= surface.labels[:, Label.SKIN]
    bounced = (
        (1 - _HOLLOW)
        * colours
        * np.sqrt(colours.clip(1) / colours.max(axis=1, keepdims=True).clip(1))
    )
    return colours + hollow[:, None] * (bounced - colours)
