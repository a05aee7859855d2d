"""Samples for the geometry networks: a window on a shot, and a body that may be a little off."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Bool, UInt8
from safetensors.numpy import load_file
from torch import Tensor
from torch.nn import functional

from oahuman.camera import Camera, FieldFrame, Points
from oahuman.dataset.garments.dressing import choose_outfit
from oahuman.dataset.garments.figure import Figure
from oahuman.dataset.garments.labels import label_map, labels_on
from oahuman.dataset.photos.annotations import THING
from oahuman.dataset.photos.portraits import Portrait
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.rendering.shots import Shot, shoot
from oahuman.geometry.inputs import SIZE, Window
from oahuman.mannequin import Mannequin, skin
from oahuman.records import Covering, Label
from oahuman.training.batch_random import BatchRandom
from oahuman.training.task import Sample
from oahuman.training.tasks.covered import Covered
from oahuman.wear.bodymap import ROWS, LabelMap
from oahuman.wear.garments import coverings

BODY_ERRORS = Path(__file__).parents[1] / "body_errors.safetensors"
WIDTH = 5 / 8
EXACT_SHARE = 0.4
WITH_OUTFIT, MORE_LOOSE, PHOTOS = 0.95, 0.3, 0.08
# A network can undo only the errors that the photo shows. Larger ones would teach it to blur, so
# joint errors level off at these metres, and beyond them the clothes go where the body goes.
SHOWN_ERROR, UNSHOWN_ERROR = 0.022, 0.005


def sample(assets: Assets, rng: np.random.Generator, size: int = SIZE) -> Sample:
    portraits = [it for it in assets.labelled_portraits if it.outfit is not None]
    if portraits and rng.random() < PHOTOS:
        return _photographed(portraits[rng.integers(len(portraits))], assets, rng, size)
    scene = assets.scene(rng, choose_outfit(assets.items, rng, rng.random() < MORE_LOOSE))
    shot, figure = shoot(assets, scene, rng), scene.figure
    exact = rng.random() < EXACT_SHARE
    body = figure.posed.vertices if exact else _as_estimated(figure, shot, rng)
    window = _window(body, shot.camera, size, rng)
    labels = label_map(figure, labels_on(figure, rng))
    outfit = _astray(labels, rng) if rng.random() < WITH_OUTFIT else None
    return sample_in(window, shot, body, exact, outfit)


def _window(body: Points, camera: Camera, size: int, rng: np.random.Generator) -> Window:
    frame, width = FieldFrame.around(body, camera.eye, size), int(WIDTH * size)
    columns = frame.camera.project(body[::16])[:, 0]
    spare = abs(np.ptp(columns) - width) / 2
    start = int(np.clip((size - width) / 2 + rng.uniform(-spare, spare), 0, size - width))
    return Window(frame, slice(start, start + width))


def _photographed(
    portrait: Portrait, assets: Assets, rng: np.random.Generator, size: int
) -> Sample:
    """It has no solid and no normals. Its truth is the outline, but for where a bag hides that."""
    assert portrait.garments is not None and portrait.outfit is not None
    shot = Covered.of(portrait, assets, rng)
    body = Mannequin.load().pose(shot.body).vertices
    window = _window(body, shot.camera, size, rng)
    fine, coarse = window.camera(2), window.camera()
    described = window.describe(body, _astray(portrait.outfit, rng))
    waist = shot.camera.project(Mannequin.load().skeleton(shot.body)[0][0])[1]
    rows = np.where(np.arange(shot.camera.height) > waist, 0, ROWS)[:, None]
    return described | {
        "exact": np.array(0, np.float32),
        "picture": shot.camera.warp(shot.pixels, fine),
        "visible": shot.warped(shot.visible, fine),
        "in_frame": shot.warped(shot.in_frame, coarse),
        "labels": shot.camera.warp(coverings(portrait.garments, rows), coarse, smooth=False),
        "unoccluded": shot.camera.warp(portrait.pixels, fine),
        "silhouette": shot.warped(shot.person, fine),
        "normals": np.zeros((fine.height, fine.width, 6), np.int8),
        "solid": np.full_like(described["body"], -32767),
        "outlined": shot.warped(portrait.allowed != THING, coarse),
    }


def _astray(labels: UInt8[np.ndarray, "rows columns"], rng: np.random.Generator) -> LabelMap:
    """With its hems a little astray, as the outfit stage's are."""
    shifts = np.interp(np.arange(ROWS), np.linspace(0, ROWS, 9), rng.normal(0, 2, 9))
    rows = np.rint(np.arange(ROWS) + shifts).astype(int).clip(0, ROWS - 1)
    return np.eye(len(Label), dtype=np.float32)[labels[rows]]


def sample_in(
    window: Window, shot: Shot, body: Points, exact: bool, outfit: LabelMap | None = None
) -> Sample:
    figure, camera = shot.scene.figure, window.camera(2)
    view, back = shot.view(camera), shot.scene.render(camera, farthest=True)
    normals = np.concatenate([view.truth.normals, back.normals], axis=2)
    return window.describe(body, outfit) | {
        "exact": np.array(exact, np.float32),
        "picture": view.picture,
        "visible": view.visible,
        "in_frame": view.in_frame[::2, ::2],
        "labels": view.truth.labels[::2, ::2],
        "unoccluded": view.truth.colour,
        "silhouette": view.truth.mask,
        "normals": np.rint(127 * normals).astype(np.int8),
        "solid": window.intervals(figure.solid_vertices, figure.solid_faces),
        "outlined": np.zeros_like(view.in_frame[::2, ::2]),
    }


@cache
def _body_errors() -> dict[str, np.ndarray]:
    return {name: errors.astype(np.float32) for name, errors in load_file(BODY_ERRORS).items()}


def _as_estimated(figure: Figure, shot: Shot, rng: np.random.Generator) -> Points:
    """The body's vertices, with an error that the body stage made on some other picture."""
    mannequin, errors = Mannequin.load(), _body_errors()
    which = rng.integers(len(errors["joints"]))
    joint_scale, shape_scale = rng.uniform(0.2, 1.2, 2) * rng.choice([-1, 1], 2)
    joints = figure.posed.joints
    limits = np.full((len(joints), 3), UNSHOWN_ERROR)
    limits[_shown(joints, shot.visible_points, shot.camera), :2] = SHOWN_ERROR
    shifts = limits * np.tanh(joint_scale * errors["joints"][which] / limits)
    transforms = figure.posed.transforms.copy()
    transforms[:, :3, 3] += shot.camera.from_view(shifts)

    shape = figure.body.shape + shape_scale * errors["shape"][which]
    vertices, wrong_joints = mannequin.bind(shape)
    # The error in girth stays; the one in bone lengths is already in the joints' errors.
    back = np.tile(np.eye(4), (len(joints), 1, 1))
    back[:, :3, 3] = mannequin.bind_joints(figure.body.shape) - wrong_joints
    return skin(vertices, mannequin.skin_joints, mannequin.skin_weights, transforms @ back)


def _shown(joints: Points, visible: Points, camera: Camera) -> Bool[np.ndarray, " joints"]:
    places = camera.project(joints)
    gaps = np.linalg.norm(places[:, None, :2] - camera.project(visible[::4])[:, :2], axis=2)
    return gaps.min(axis=1) * places[:, 2] / camera.focal < 0.06


def mislabelled(labels: UInt8[Tensor, "batch h w"]) -> UInt8[Tensor, "batch h w"]:
    """Labels as a parser gives them: with wandering borders, and now and then a wrong region."""
    random, size = BatchRandom(labels), labels.shape[1:]
    waves = functional.interpolate(random.normal(3, 16, 10), size, mode="bilinear")
    still = torch.eye(2, 3, device=labels.device).expand(len(labels), 2, 3)
    grid = functional.affine_grid(still, [len(labels), 1, *size], align_corners=False)
    grid = grid + waves[:, :2].permute(0, 2, 3, 1) * random.between(0, 0.025, 1, 1, 1)
    moved = functional.grid_sample(labels[:, None].float(), grid, "nearest", "border", False)[:, 0]
    moved = torch.where(moved > 0, moved, labels)
    wrong, instead = random.between(1, len(Covering), 2, 1, 1).floor().unbind(1)
    patch = (waves[:, 2] > random.between(-0.5, 1.5, 1, 1)) & random.chance(0.4, 1, 1)
    return torch.where((moved == wrong) & patch, instead, moved).byte()
