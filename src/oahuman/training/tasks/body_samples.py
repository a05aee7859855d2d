"""Samples for the body estimator, and the many variants that a device makes of each."""

from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn import functional

from oahuman.body.estimate import KEYPOINT_ROWS, OTHER_SIDE
from oahuman.body.estimator import crop_camera, lens_of
from oahuman.body.network import CROP, BodyInputs
from oahuman.camera import UP
from oahuman.dataset.garments.dressing import choose_outfit
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.rendering.shots import shoot
from oahuman.mannequin import KEYPOINTS, LIMBS, MIRRORED_JOINTS, Mannequin
from oahuman.networks.backbone import on_grey
from oahuman.networks.blocks import beside
from oahuman.training.batch_random import BatchRandom
from oahuman.training.task import Batch, Sample
from oahuman.training.tasks.body_photos import Cropped, photographed

# How far a real detector's keypoints lie from the mannequin's, in metres.
DETECTOR_ERROR = [0.007] * 3 + [0.013] * 2 + [0.019] * 6 + [0.032] * 2 + [0.021] * 10
FARTHEST_PLACE = 8.0
PHOTOS, MORE_LOOSE = 0.2, 0.08
TILTED = 0.06
WITH_KEYPOINTS = 0.15
"""Few, or the network would lean on them: in use it gets only those that a person placed."""


class Truth(NamedTuple):
    points: Float[Tensor, "batch points 3"]
    shown: Float[Tensor, "batch points"]
    """1 for the points that lie on the visible mask."""
    rotations: Float[Tensor, "batch limbs 3 3"]
    shape: Float[Tensor, "batch shapes"]
    up: Float[Tensor, "batch 3"]
    metres_per_place: Float[Tensor, " batch"]
    silhouette: Float[Tensor, "batch 1 half half"]
    visible: Float[Tensor, "batch 1 half half"]
    labels: Int[Tensor, "batch half half"]
    canonical: Float[Tensor, "batch 3 half half"]
    rendered: Float[Tensor, " batch"]
    """0 for a photo, whose truth is only the fit to it, uncovered."""


def sample(assets: Assets, rng: np.random.Generator) -> Sample:
    """Points and rotations come twice: as they are, then from the other side of the body."""
    real = bool(assets.portraits) and rng.random() < PHOTOS
    layers, body, camera, crop = (photographed if real else _rendered)(assets, rng)
    mannequin = Mannequin.load()
    posed, joints = mannequin.pose(body), np.stack([LIMBS, MIRRORED_JOINTS[LIMBS]])
    markers = np.stack([mannequin.markers, mannequin.mirror[mannequin.markers]])
    keypoints = np.stack([posed.keypoints, posed.keypoints[OTHER_SIDE]])
    points = np.concatenate([posed.joints[joints], keypoints, posed.vertices[markers]], axis=1)
    points = crop.project(points) * [2 / CROP, 2 / CROP, 1] - [1, 1, 0]
    return {
        "layers": layers,
        "points": points.astype(np.float32),
        "rotations": (crop.to_view(np.eye(3)).T @ posed.rotations[joints]).astype(np.float32),
        "shape": body.shape.astype(np.float32),
        "up": crop.to_view(UP).astype(np.float32),
        "lens": lens_of(camera, crop, focal_known=True),
        "rendered": np.array(not real, np.float32),
    }


def _rendered(assets: Assets, rng: np.random.Generator) -> Cropped:
    outfit = choose_outfit(assets.items, rng, rng.random() < MORE_LOOSE)
    shot = shoot(assets, assets.in_real_cloth(assets.scene(rng, outfit), rng), rng)
    crop = crop_camera(shot.camera, shot.visible_box)
    view, layers = shot.view(crop), np.zeros((CROP, CROP, 10), np.uint8)
    layers[..., :3], layers[..., 3], layers[..., 4] = view.picture, view.visible, view.in_frame
    layers[..., 5], layers[..., 6] = view.truth.mask, view.truth.labels * view.true_visible
    layers[..., 7:][view.visible] = (view.truth.canonical[view.visible] + [1, 0, 1]) * 127.5 + 0.5
    return Cropped(layers, shot.scene.figure.body, shot.camera, crop)


def varied(batch: Batch, strength: float) -> tuple[BodyInputs, Truth]:
    """Mirrored, rolled, zoomed, recoloured and further hidden; not at all at strength 0."""
    random = BatchRandom(batch["up"])
    mirrored = random.chance(0.5 * strength)
    side = 1 - 2 * mirrored.float()
    roll = strength * (0.05 + 0.3 * random.chance(TILTED)) * random.normal()
    zoom, rows = (
        torch.exp(0.05 * strength * random.normal()),
        torch.arange(random.rows, device=random.device),
    )
    turn = torch.eye(3, device=random.device).repeat(random.rows, 1, 1)
    turn[:, :2, :2] = torch.stack(
        [side * roll.cos(), -roll.sin(), side * roll.sin(), roll.cos()], dim=1
    ).view(-1, 2, 2)
    # Places have y down, and view axes y up.
    move = zoom[:, None, None] * turn[:, :2, :2] * (2 * torch.eye(2, device=random.device) - 1)
    back = functional.pad(move.mT / zoom[:, None, None] ** 2, (0, 1))
    grid = functional.affine_grid(back, [random.rows, 1, CROP, CROP], align_corners=False)
    layers = batch["layers"].permute(0, 3, 1, 2).float()
    picture = functional.grid_sample(layers[:, :3] / 255, grid, "bilinear", "border", False)
    layers = functional.grid_sample(layers[:, 3:], grid, "nearest", "border", False)
    visible, in_frame, silhouette, labels, canonical = layers.split([1, 1, 1, 1, 3], dim=1)
    visible = visible * _left_by_an_occluder(grid, random, strength)

    points = batch["points"][rows, mirrored.long()]
    places = (points[..., :2] @ move.mT).clamp(-FARTHEST_PLACE, FARTHEST_PLACE)
    shown = functional.grid_sample(visible, places[:, None], align_corners=False)[:, 0, 0].ceil()
    half_width = batch["lens"][:, 0] / zoom
    metres = points[..., 2].mean(dim=1) * half_width
    rotations = turn[:, None] @ batch["rotations"][rows, mirrored.long()]
    rotations[..., 0] *= side[:, None, None]
    canonical = canonical[..., ::2, ::2] / 127.5 - 1
    canonical[:, 0] *= side[:, None, None]

    known = random.chance(0.3)
    guess = torch.exp(0.35 * random.normal()) ** ~known
    photo_up = batch["lens"][:, 2:].clone()
    photo_up[:, 2] *= guess
    lens = torch.column_stack([half_width * guess, known, functional.normalize(photo_up)])
    keypoints = _detected(places[:, KEYPOINT_ROWS], shown[:, KEYPOINT_ROWS], metres, random)
    picture = on_grey(_recoloured(picture, random, strength), visible)
    return BodyInputs(picture, visible, in_frame, keypoints, lens), Truth(
        points=torch.cat([places, points[..., 2:]], dim=2),
        shown=shown,
        rotations=rotations,
        shape=batch["shape"],
        up=(turn @ batch["up"][..., None])[..., 0],
        metres_per_place=metres,
        silhouette=functional.avg_pool2d(silhouette, 2),
        visible=visible[..., ::2, ::2],
        labels=labels[:, 0, ::2, ::2].long(),
        canonical=canonical,
        rendered=batch["rendered"],
    )


def _left_by_an_occluder(grid: Tensor, random: BatchRandom, strength: float) -> Tensor:
    offsets = (grid - random.normal(1, 1, 2) * 0.35) / random.between(0.06, 0.3, 1, 1, 2)
    outside = offsets.abs().pow(random.between(1.5, 6, 1, 1, 1)).sum(dim=3) > 1
    return (outside | ~random.chance(0.25 * strength, 1, 1))[:, None]


def _recoloured(picture: Tensor, random: BatchRandom, strength: float) -> Tensor:
    grey = picture.mean(dim=1, keepdim=True)
    saturation = (1 + 0.2 * strength * random.normal(1, 1, 1)) * ~random.chance(
        0.04 * strength, 1, 1, 1
    )
    picture = picture * torch.exp(strength * (0.04 * random.normal(3, 1, 1)))
    picture = torch.lerp(grey, picture, saturation).clamp(1e-3, 1)
    return picture ** torch.exp(0.2 * strength * random.normal(1, 1, 1))


def _detected(places: Tensor, shown: Tensor, metres: Tensor, random: BatchRandom) -> Tensor:
    """Keypoints as a detector gives them: rough, now and then wild or swapped, often missing."""
    count = len(KEYPOINTS)
    error = beside(places, DETECTOR_ERROR)[:, None] * torch.exp(0.4 * random.normal(1, 1))
    error = torch.where(random.chance(0.03, count, 1) | random.chance(0.03, 1, 1), 0.16, error)
    believed = torch.where(shown > 0, random.chance(0.88, count), random.chance(0.06, count))
    believed = believed & random.chance(WITH_KEYPOINTS, 1) & (places.abs().amax(dim=2) < 1)
    places = places + error * random.normal(count, 2) / metres[:, None, None]
    keypoints = torch.cat([places, believed[..., None]], dim=2)
    legs = torch.arange(count, device=random.device) >= KEYPOINTS.index("left_knee")
    swapped = random.chance(0.07, 1) ^ (random.chance(0.08, 1) & legs)
    return torch.where(swapped[..., None], keypoints[:, beside(places, OTHER_SIDE)], keypoints)
