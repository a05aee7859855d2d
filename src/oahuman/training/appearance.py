"""Learns how the look of one person differs between photos, and how that of two people does.

Run `python -m oahuman.training.appearance PREPARED DIR`.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
import typer
from jaxtyping import Bool, Float
from rich.progress import track
from scipy.linalg import eigh

from oahuman.camera import Camera
from oahuman.dataset.garments.dressing import choose_outfit
from oahuman.dataset.items import Split
from oahuman.dataset.rendering.flaws import CameraFlaws, Mask, Picture
from oahuman.dataset.rendering.lighting import Lighting
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.rendering.shots import MOST_HIDDEN, shoot
from oahuman.dataset.store import PreparedSet
from oahuman.fusion.appearance import Appearance, AppearanceConfig, Looks, features_of
from oahuman.mannequin import JOINT, Body, Mannequin
from oahuman.networks import SHIPPED
from oahuman.perception import boxes
from oahuman.perception.parsing import Parser
from oahuman.processes import in_workers
from oahuman.records import Box
from oahuman.texture.evidence import cropped
from oahuman.training.tasks.covered import Covered

VIEWS = 3
PHOTOS, CLOSE_UPS = 0.25, 0.15
SIDE = 480
SHRINKAGE = 1.0
"""Of the mean variance within a person, added in every direction: real photos have more ways."""


def sitting(prepared: Path, seed: int) -> tuple[Looks, bool]:
    """One person in one outfit, several times, and whether it is a real photo."""
    (assets, parser), rng = _tools(prepared), np.random.default_rng(seed)
    real = bool(assets.portraits) and rng.random() < PHOTOS
    views = (_photographed if real else _rendered)(assets, rng)
    return np.array([features_of(parser(*view)) for view in views]), real


@cache
def _tools(prepared: Path) -> tuple[Assets, Parser]:
    return Assets(PreparedSet.open(prepared), Split.TRAIN), Parser(SHIPPED, torch.device("cpu"))


def _rendered(assets: Assets, rng: np.random.Generator) -> Iterator[tuple[Picture, Mask]]:
    """From all round, each time in another pose and light."""
    costume = choose_outfit(assets.items, rng)
    scene = assets.in_real_cloth(assets.scene(rng, costume), rng)
    for view in range(VIEWS):
        figure = costume.wear(assets.poses.draw(rng, costume.shape, everyday=True))
        again, close = replace(scene, figure=figure, lighting=Lighting.draw(rng)), _is_close(rng)
        hidden = 0.0 if close else MOST_HIDDEN * rng.random() ** 2
        shot = shoot(assets, again, rng, hidden, rng.normal(360 * view / VIEWS, 45))
        box = _about_head(figure.body, shot.camera, rng) if close else shot.visible_box
        seen = shot.view(_framing(shot.camera, box, close))
        yield seen.picture, seen.visible


def _photographed(assets: Assets, rng: np.random.Generator) -> Iterator[tuple[Picture, Mask]]:
    """A photo has one side only, but its cloth is real."""
    portrait = assets.portraits[rng.integers(len(assets.portraits))]
    for view in range(VIEWS):
        shot, step = Covered.of(portrait, assets, rng), (-1) ** view
        camera = _framing(shot.camera, _about_head(shot.body, shot.camera, rng), True)
        if not (_is_close(rng) and shot.warped(shot.visible, camera).any()):
            camera = _framing(shot.camera, tuple(boxes.of_mask(shot.visible)), False)
        gain = np.exp(rng.normal(-0.1, 0.25) + rng.normal(0, 0.06, 3))
        pixels = (gain * shot.camera.warp(shot.pixels, camera)).clip(0, 255).astype(np.uint8)
        pixels = CameraFlaws.draw(rng).apply(pixels, 1)
        yield pixels[:, ::step], shot.warped(shot.visible, camera)[:, ::step]


def _is_close(rng: np.random.Generator) -> bool:
    return rng.random() < CLOSE_UPS


def _about_head(body: Body, camera: Camera, rng: np.random.Generator) -> Box:
    x, y, depth = camera.project(Mannequin.load().skeleton(body)[0][JOINT["Head"]])
    half = rng.uniform(0.18, 0.35) * camera.focal / depth
    return x - half, y - half, x + half, y + half


def _framing(camera: Camera, box: Box, tight: bool) -> Camera:
    corners = np.array(box) if tight else boxes.grown(np.array(box), 0.15)
    return cropped(camera, tuple(corners), SIDE / boxes.long_side(corners))


def fit_appearance(
    features: Float[np.ndarray, "people photos parts n"],
    real: Bool[np.ndarray, " people"],
    config: AppearanceConfig,
) -> Appearance:
    """The directions in which people differ most, beside how one person's photos do."""
    appearance, size = Appearance(config), features.shape[3]
    for part, views in enumerate(np.moveaxis(features, 2, 0)):
        changes = _shown(views - np.roll(views, 1, axis=1))
        within = changes.T @ changes / len(changes) / 2
        within += SHRINKAGE * within.diagonal().mean() * np.eye(size)
        kinds = [_shown(views[real == kind]) for kind in np.unique(real)]
        means = np.array([it.mean(axis=0) for it in kinds])
        # All real people look alike beside renders, so that direction must count for nothing.
        within += 100 * np.outer(means[0] - means[-1], means[0] - means[-1])
        total = np.cov(np.vstack([it - it.mean(axis=0) for it in kinds]).T)
        _, directions = eigh(total, within, subset_by_index=[size - config.size, size - 1])
        appearance.means[part] = torch.tensor(means.mean(axis=0))
        appearance.directions[part] = torch.tensor(directions)
    return appearance


def _shown(views: Float[np.ndarray, "people photos n"]) -> Float[np.ndarray, "shown n"]:
    return views[~np.isnan(views[..., 0])]


def main(prepared: Path, output: Path, people: int = 600, workers: int | None = None) -> None:
    with in_workers(partial(sitting, prepared), range(people), workers) as sittings:
        features, real = zip(*track(sittings, "Photographing", people), strict=True)
    fit_appearance(np.array(features), np.array(real), AppearanceConfig()).save(output)


if __name__ == "__main__":
    typer.run(main)
