"""Sheets for the renderer to learn from, with the errors that the earlier stages make."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from PIL import Image
from scipy import ndimage

from oahuman.dataset.figure import Figure
from oahuman.dataset.scenes import Rendering, Studio
from oahuman.dataset.shots import View as Photograph
from oahuman.dataset.shots import shoot
from oahuman.easing import linear_ramp
from oahuman.mannequin import Mannequin
from oahuman.mesh import unit, vertex_normals
from oahuman.records import Covering
from oahuman.texture.evidence import PIXELS_PER_METRE, Cutout, Evidence, cropped, scale_of
from oahuman.texture.fill import Fill
from oahuman.texture.materials import refined
from oahuman.texture.palette import Palette, draw_palette
from oahuman.texture.sheet import (
    BODY_DIRECTIONS,
    HEAD_DIRECTIONS,
    Direction,
    View,
    cameras_for,
    compose,
    tile,
)
from oahuman.training.task import Sample

BODY_VIEWS = 2
"""Of the four that inference draws; the renderer takes any number."""
BLACK = 16.0
"""Colours are scaled about this much below black, so that haze can be matched too."""

Picture = UInt8[np.ndarray, "h w 3"]
Labels = UInt8[np.ndarray, "h w"]


@dataclass(frozen=True)
class FlawedMesh:
    vertices: Float[np.ndarray, "v 3"]
    faces: Int[np.ndarray, "f 3"]
    normals: Float[np.ndarray, "v 3"]
    canonical: Float[np.ndarray, "v 3"]


def sample(studio: Studio, rng: np.random.Generator) -> Sample:
    """A `Sheet`'s arrays, and the `target` that the renderer should make of them."""
    scene = studio.scene(rng)
    shot = shoot(studio, scene, rng)
    mesh = _flawed_mesh(scene.figure, rng)
    zoom = PIXELS_PER_METRE / scale_of(mesh, shot.camera)
    camera = cropped(shot.camera, shot.visible_box, zoom)
    photo = shot.view(camera)
    labels = _flawed_labels(photo.truth.labels, photo.visible, rng)
    cutout = Cutout.of(camera, photo.picture, labels, zoom)
    evidence = Evidence.of(mesh, cutout, photo.truth.fragments)

    body = [BODY_DIRECTIONS[index] for index in rng.choice(4, BODY_VIEWS, replace=False)]
    cameras = cameras_for(mesh, _jostled(body, rng), _jostled(list(HEAD_DIRECTIONS), rng))
    truths = [scene.render(camera) for camera in cameras]
    target, true_labels = _target(truths, photo, photo.true_visible & (evidence.trust > 0.3))
    fill = refined(Fill.of(evidence, _true_palette(target, true_labels, rng)), evidence)
    sheet = compose(mesh, [View(truth.camera, truth.fragments) for truth in truths], evidence, fill)
    if not fill.seen[Covering.BOTTOM]:
        # Legs that the photo says nothing about are dressed, whatever this person really wears.
        bare = (true_labels == Covering.SKIN) & (sheet.labels == Covering.BOTTOM)
        target[bare] = sheet.fill[bare]
    return vars(sheet) | {"target": target}


def _jostled(directions: list[Direction], rng: np.random.Generator) -> list[Direction]:
    return [(yaw + rng.normal(0, 14), pitch + rng.normal(0, 7)) for yaw, pitch in directions]


def _flawed_mesh(figure: Figure, rng: np.random.Generator) -> FlawedMesh:
    """The true surface, with a reconstruction's blunter normals and a fitted body's drift."""
    body_normals = vertex_normals(figure.posed.vertices, Mannequin.load().faces)
    bluntness = np.float32(np.clip(rng.uniform(-0.3, 1.15), 0, 1))
    normals = figure.normals + bluntness * (body_normals[figure.anchors] - figure.normals)
    frequencies, phases = rng.normal(0, 5, (3, 3)), rng.uniform(0, 2 * np.pi, 3)
    waves = np.sin(figure.canonical @ frequencies.astype(np.float32) + phases.astype(np.float32))
    below_chin = 1 - 0.85 * linear_ramp(figure.canonical[:, 1:2], 1.35, 1.5)
    drift = waves * below_chin * (rng.uniform(0, 0.025) * np.array([0.5, 1, 0.5], np.float32))
    return FlawedMesh(figure.vertices, figure.faces, unit(normals), figure.canonical + drift)


def _flawed_labels(
    labels: Labels, visible: Bool[np.ndarray, "h w"], rng: np.random.Generator
) -> Labels:
    """Borders wander and a patch may be misnamed, as with the labels of a real photo."""
    height, width = labels.shape

    def waves(spread: float) -> Float[np.ndarray, "h w"]:
        coarse = rng.normal(0, spread, (height // 16 + 2, width // 16 + 2)).astype(np.float32)
        image = Image.fromarray(coarse).resize((width, height), Image.Resampling.BILINEAR)
        return np.asarray(image)

    wander = rng.uniform(0.3, 2.5)
    rows = (np.arange(height)[:, None] + waves(wander) + 0.5).astype(np.intp).clip(0, height - 1)
    columns = (np.arange(width) + waves(wander) + 0.5).astype(np.intp).clip(0, width - 1)
    grown = np.where(labels > 0, labels, ndimage.maximum_filter(labels, 13))
    flawed = grown[rows, columns]
    flawed[flawed == Covering.NONE] = Covering.TOP
    if rng.random() < 0.25:
        right, wrong = rng.integers(1, len(Covering), 2)
        flawed[(flawed == right) & (waves(1.0) > 0.8)] = wrong
    return flawed * visible


def _target(
    truths: list[Rendering], photo: Photograph, trusted: Bool[np.ndarray, "h w"]
) -> tuple[Picture, Labels]:
    """The albedo, with each region scaled to the mean colour that it has in the photo.

    A photo cannot tell a grey shirt from a white one in shade. Left to guess, the renderer would
    shift every real colour toward the average; so it learns to keep colours and remove shading.
    """
    regions = photo.truth.labels[trusted]
    area = np.bincount(regions, minlength=len(Covering))[:, None]

    def totals(picture: Picture) -> Float[np.ndarray, "labels 3"]:
        colours = picture[trusted].T
        sums = np.column_stack([np.bincount(regions, colour, len(Covering)) for colour in colours])
        return sums + BLACK * area + 100

    gains = (totals(photo.picture) / totals(photo.truth.albedo)).astype(np.float32)
    labels, albedo = tile([t.labels for t in truths]), tile([t.albedo for t in truths])
    curves = ((np.arange(256) + BLACK) * gains[..., None] - BLACK + 0.5).clip(0, 255)
    curves[Covering.NONE] = 0
    entries = (labels[..., None] * np.int16(3) + np.arange(3, dtype=np.int16)) * 256 + albedo
    return curves.astype(np.uint8).take(entries), labels


def _true_palette(target: Picture, labels: Labels, rng: np.random.Generator) -> Palette:
    """Unseen regions get their true colours here, so that the renderer learns to follow a palette.

    At inference the seed draws it: the renderer then adds to a choice, not to a muddy average.
    """
    palette = draw_palette(int(rng.integers(2**31)))
    target, labels = target[::3, ::3], labels[::3, ::3]
    for label in (Covering.SKIN, Covering.HAIR, Covering.TOP, Covering.BOTTOM, Covering.SHOES):
        region = target[labels == label]
        if len(region):
            palette[label] = np.median(region, axis=0)
        elif label in (Covering.HAIR, Covering.SHOES):
            palette[label] = palette[Covering.SKIN]
    return palette
