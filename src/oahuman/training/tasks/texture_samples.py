"""Sheets for the renderer to learn from, with the errors that the earlier stages make."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from PIL import Image
from scipy import ndimage

from oahuman.dataset.garments.figure import Figure
from oahuman.dataset.garments.labels import label_map, labels_on
from oahuman.dataset.photos.portraits import Portrait
from oahuman.dataset.rendering.scenes import Assets, Rendering
from oahuman.dataset.rendering.shots import View as Photograph
from oahuman.dataset.rendering.shots import shoot
from oahuman.easing import linear_ramp
from oahuman.mannequin import Mannequin
from oahuman.mesh import sample as bilinear
from oahuman.mesh import unit, vertex_normals
from oahuman.records import CLOTH, Covering, Garment, Label, Outfit
from oahuman.texture.evidence import PIXELS_PER_METRE, Cutout, Evidence, cropped, draw, scale_of
from oahuman.texture.fill import Fill
from oahuman.texture.sheet import (
    BODY_DIRECTIONS,
    HEAD_DIRECTIONS,
    Direction,
    Sheet,
    View,
    cameras_for,
    compose,
    tile,
)
from oahuman.texture.symmetry import with_bridges, with_twins
from oahuman.training.task import Sample
from oahuman.training.tasks.covered import Covered
from oahuman.wear.bodymap import LabelMap, locate

BODY_VIEWS = 2
"""Of the four that inference draws; the renderer takes any number."""
PHOTOS = 0.08
CLOTHES = 0.012
"""Metres."""
BLACK = 16.0
"""Colours are scaled about this much below black, so that haze can be matched too."""

Picture = UInt8[np.ndarray, "h w 3"]
Labels = UInt8[np.ndarray, "h w"]
Weight = UInt8[np.ndarray, "h w"]


@dataclass(frozen=True)
class FlawedMesh:
    vertices: Float[np.ndarray, "v 3"]
    faces: Int[np.ndarray, "f 3"]
    normals: Float[np.ndarray, "v 3"]
    canonical: Float[np.ndarray, "v 3"]
    labels: Float[np.ndarray, "v labels"]


def sample(assets: Assets, rng: np.random.Generator) -> Sample:
    """A `Sheet`'s arrays, the `target` that the renderer should make of them, and its `weight`."""
    portraits = [portrait for portrait in assets.portraits if portrait.drawable]
    real = bool(portraits) and rng.random() < PHOTOS
    made = _photographed(portraits, assets, rng) if real else _rendered(assets, rng)
    sheet, target, weight = made
    arrays = {"target": target, "weight": weight, "rendered": np.array(not real)}
    return vars(with_twins(with_bridges(sheet))) | arrays


def _photographed(
    portraits: list[Portrait], assets: Assets, rng: np.random.Generator
) -> tuple[Sheet, Picture, Weight]:
    """Laid on the fitted body. Only what the cover hides is judged, since a photo is no albedo."""
    portrait, mannequin = portraits[rng.integers(len(portraits))], Mannequin.load()
    assert portrait.garments is not None and portrait.outfit is not None
    shot, shares = Covered.of(portrait, assets, rng, 0.25), _shares(portrait.outfit)
    skin = mannequin.pose(shot.body).vertices
    normals, canonical = vertex_normals(skin, mannequin.faces), mannequin.canonical
    labels = bilinear(shares, locate(canonical))
    clothed = skin + CLOTHES * normals * labels[:, CLOTH].sum(axis=1, keepdims=True)
    mesh = FlawedMesh(clothed, mannequin.faces, normals, canonical, labels)

    zoom = PIXELS_PER_METRE / scale_of(mesh, shot.camera)
    cutouts = (
        Cutout.around_person(shot.camera, portrait.pixels, portrait.garments * mask).zoomed(zoom)
        for mask in (shot.visible, shot.person)
    )
    evidence, uncovered = (Evidence.of(mesh, cutout) for cutout in cutouts)
    garments = _true_garments(portrait.pixels, portrait.garments)
    fill = Fill.of(evidence, Outfit(garments, shares, shares.any(axis=2)))
    body = [BODY_DIRECTIONS[0], BODY_DIRECTIONS[rng.choice([1, 3])]]
    cameras = cameras_for(mesh, _jostled(body, rng), _jostled(list(HEAD_DIRECTIONS), rng))
    views = [View(camera, draw(mesh, camera)) for camera in cameras]
    sheet, whole = (compose(mesh, views, it, fill) for it in (evidence, uncovered))
    weight = whole.known - np.minimum(whole.known, sheet.known)
    return sheet, np.where(whole.known[..., None] > 0, whole.photo, sheet.fill), weight


def _shares(labels: UInt8[np.ndarray, "rows columns"]) -> LabelMap:
    return np.eye(len(Label), dtype=np.float32)[labels]


def _rendered(assets: Assets, rng: np.random.Generator) -> tuple[Sheet, Picture, Weight]:
    scene = assets.in_real_cloth(assets.scene(rng), rng)
    shot, on_faces = shoot(assets, scene, rng), labels_on(scene.figure, rng)
    shares = _shares(label_map(scene.figure, on_faces))
    mesh = _flawed_mesh(scene.figure, shares, rng)
    zoom = PIXELS_PER_METRE / scale_of(mesh, shot.camera)
    camera = cropped(shot.camera, shot.visible_box, zoom)
    photo = shot.view(camera)
    labels = _flawed_labels(_drawn(on_faces, photo.truth), photo.visible, rng)
    cutout = Cutout.of(camera, photo.picture, labels, zoom)
    evidence = Evidence.of(mesh, cutout, photo.truth.fragments)

    body = [BODY_DIRECTIONS[index] for index in rng.choice(4, BODY_VIEWS, replace=False)]
    cameras = cameras_for(mesh, _jostled(body, rng), _jostled(list(HEAD_DIRECTIONS), rng))
    truths = [scene.render(camera) for camera in cameras]
    target = _target(truths, photo, photo.true_visible & (evidence.trust > 0.3))
    garments = _true_garments(target, tile([_drawn(on_faces, truth) for truth in truths]))
    fill = Fill.of(evidence, Outfit(garments, shares, shares.any(axis=2)))
    sheet = compose(mesh, [View(truth.camera, truth.fragments) for truth in truths], evidence, fill)
    return sheet, target, (sheet.labels > 0) * np.uint8(255)


def _drawn(on_faces: UInt8[np.ndarray, " f"], rendering: Rendering) -> Labels:
    return on_faces[rendering.fragments.face] * rendering.mask


def _jostled(directions: list[Direction], rng: np.random.Generator) -> list[Direction]:
    return [(yaw + rng.normal(0, 14), pitch + rng.normal(0, 7)) for yaw, pitch in directions]


def _flawed_mesh(figure: Figure, shares: LabelMap, rng: np.random.Generator) -> FlawedMesh:
    """The true surface, with a reconstruction's blunter normals and a fitted body's drift."""
    body_normals = vertex_normals(figure.posed.vertices, Mannequin.load().faces)
    bluntness = np.float32(np.clip(rng.uniform(-0.3, 1.15), 0, 1))
    normals = figure.normals + bluntness * (body_normals[figure.anchors] - figure.normals)
    frequencies, phases = rng.normal(0, 5, (3, 3)), rng.uniform(0, 2 * np.pi, 3)
    waves = np.sin(figure.canonical @ frequencies.astype(np.float32) + phases.astype(np.float32))
    below_chin = 1 - 0.85 * linear_ramp(figure.canonical[:, 1:2], 1.35, 1.5)
    drift = waves * below_chin * (rng.uniform(0, 0.025) * np.array([0.5, 1, 0.5], np.float32))
    canonical = figure.canonical + drift
    labels = bilinear(shares, locate(canonical))
    return FlawedMesh(figure.vertices, figure.faces, unit(normals), canonical, labels)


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
    flawed[flawed == Label.NONE] = Label.TOP
    if rng.random() < 0.25:
        right, wrong = rng.choice(np.unique(flawed), 2)
        flawed[(flawed == right) & (waves(1.0) > 0.8)] = wrong
    return flawed * visible


def _target(
    truths: list[Rendering], photo: Photograph, trusted: Bool[np.ndarray, "h w"]
) -> Picture:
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
    return curves.astype(np.uint8).take(entries)


def _true_garments(target: Picture, labels: Labels) -> dict[Label, Garment]:
    """Hidden ones have their true colours too, so that the renderer learns to follow the outfit.

    It then adds to a choice, not to a muddy average.
    """
    garments = {Label.SKIN: Garment(Label.SKIN, (128, 128, 128))}
    target, labels = target[::3, ::3], labels[::3, ::3]
    for label in map(Label, np.unique(labels[labels > 0])):
        colour = np.median(target[labels == label], axis=0).astype(int)
        garments[label] = Garment(label, tuple(colour), seen=True)
    return garments
