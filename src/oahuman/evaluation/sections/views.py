"""What a back and a side photo add to a partly hidden front, in the same pose and in others."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import UInt8

from oahuman import mesh
from oahuman.camera import Camera, Points
from oahuman.dataset.rendering.lighting import Lighting
from oahuman.dataset.rendering.scenes import Assets, Scene
from oahuman.dataset.rendering.shots import View, shoot
from oahuman.errors import OAHumanError
from oahuman.evaluation.bench import Bench
from oahuman.evaluation.coco import innermost
from oahuman.evaluation.entries import Entry, Scores
from oahuman.evaluation.groups import ALL, ARTIST_MADE, REAL
from oahuman.evaluation.metrics.alignment import aligning
from oahuman.evaluation.metrics.pictures import psnr
from oahuman.evaluation.metrics.surfaces import VIEW_SIZE, YAWS, Shell, Truth
from oahuman.evaluation.novel_views import Drawing
from oahuman.evaluation.sections import baselines
from oahuman.evaluation.strips import strip
from oahuman.evaluation.trial import HIDDEN_TOLERANCE, Trial
from oahuman.mannequin import Body
from oahuman.photo import read_photo
from oahuman.pipeline.human import Human

SAME, OTHER, ALONE = "also back and side, same pose", "… in other poses", "front alone"
FRONT_HIDDEN = 0.4
SCALES = 250, 700
"""Pixels per metre, between which a photo is taken."""

_TRIES = 200

Picture = UInt8[np.ndarray, "h w 3"]


@dataclass(frozen=True, eq=False)
class Sitting:
    """The photos of one person."""

    front: Trial
    others: dict[str, list[View]]
    """The back and the side, by method."""
    stranger: View
    """The back of somebody else."""

    @classmethod
    def of(cls, trial: Trial, assets: Assets) -> "Sitting":
        rng, scene = np.random.default_rng(trial.case.seed), trial.shot.scene

        def photo(scene: Scene, yaw: float, hidden: float) -> Trial:
            for _ in range(_TRIES):
                shot = shoot(assets, scene, rng, hidden, yaw + rng.normal(0, 10))
                scale = shot.camera.focal / shot.camera.to_camera(shot.visible_points)[:, 2].mean()
                if abs(shot.hidden - hidden) <= HIDDEN_TOLERANCE and SCALES[0] < scale < SCALES[1]:
                    break
            return replace(trial, shot=shot)

        def again(yaw: float, moved: bool) -> View:
            figure, outfit = scene.figure, trial.outfit
            if moved:
                legs = str(rng.choice(["standing", "walking"]))
                figure = outfit.wear(assets.poses.draw(rng, outfit.shape, legs=legs))
            return photo(replace(scene, figure=figure, lighting=Lighting.draw(rng)), yaw, 0).view

        front = photo(scene, 0, FRONT_HIDDEN)
        front = replace(front, shot=replace(front.in_booth().shot, camera=front.shot.camera))
        yaws = 180, int(rng.choice([-90, 90]))
        others = {name: [again(yaw, name == OTHER) for yaw in yaws] for name in (SAME, OTHER)}
        return cls(front, others, photo(assets.scene(rng, everyday=True), 180, 0).view)


@dataclass(frozen=True, eq=False)
class Standing:
    """The truth in the T-pose, where no error of pose counts against shape or colour."""

    truth: Truth
    points: Points
    albedo: UInt8[np.ndarray, "n 3"]
    """At the points, which are the pixels of four views."""
    back: Picture

    @classmethod
    def of(cls, trial: Trial) -> "Standing":
        figure = trial.outfit.wear(Body.t_pose(trial.outfit.shape))
        truth = Truth(Shell.of(figure.vertices, figure.faces).outer())
        scene = replace(trial.shot.scene, figure=figure)
        views = [scene.render(camera) for camera in truth.cameras]
        points = [it.fragments.interpolate(figure.vertices, figure.faces)[it.mask] for it in views]
        albedo = np.concatenate([it.albedo[it.mask] for it in views])
        back = views[YAWS.index(180)]
        on_white = np.where(back.mask[..., None], back.albedo, 255)
        return cls(truth, np.concatenate(points)[::4], albedo[::4], on_white)

    def score(self, human: Human, coloured: bool) -> Scores:
        rest = human.character.at_rest
        it, colour = rest.surface, rest.textures.colour
        made = Shell(it.vertices, it.faces)
        made = made.moved(aligning(made.samples, self.truth.surface.samples))
        scores = {"rest_chamfer": self.truth.score(made)["chamfer"]}
        if coloured:
            _, faces, weights = mesh.closest_points(self.points, made.vertices, made.faces)
            uv = np.einsum("nk,nkc->nc", weights, it.uv[it.uv_faces[faces]])
            scores["surface_psnr"] = psnr(mesh.sample(colour, len(colour) * uv), self.albedo)
        return scores


def more_photos(bench: Bench, trial: Trial) -> Entry:
    entry = Entry([ALL, REAL if trial.case.real else ARTIST_MADE])
    sitting, standing = Sitting.of(trial, bench.assets), Standing.of(trial)
    front, backs = sitting.front.view, []
    click = innermost(front.true_visible)
    photo = read_photo(front.picture)  # once, so that its people are found once
    coloured = not any("untextured" in item.extras for item in trial.shot.scene.figure.items)
    for method in (SAME, OTHER, ALONE):
        also = [view.picture for view in sitting.others.get(method, [])]
        try:
            human = bench.reconstructor(photo, also=also, point=click)
        except OAHumanError as error:
            entry.failures[method] = str(error)
            continue
        it = human.character.surface
        made = Shell.of(it.vertices, it.faces).moved(human.camera.to_view)
        chamfer = sitting.front.truth.score(baselines.placed(made, sitting.front))["chamfer"]
        entry.scores[method] = {"chamfer": chamfer} | standing.score(human, coloured)
        if also:
            entry.scores[method]["same_pose"] = np.mean([it.same_pose for it in human.stages.also])
        backs.append(_from_behind(human))
    # A user whose further photos are refused is left with the first.
    alone = entry.scores.get(ALONE) or {
        "chamfer": sitting.front.truth.score(baselines.stand_in(sitting.front))["chamfer"]
    }
    entry.scores = {method: entry.scores.get(method, alone) for method in (SAME, OTHER, ALONE)}
    entry.scores[SAME] = entry.scores[SAME] | {"stranger_taken": 0.0}
    with suppress(OAHumanError):
        bench.reconstructor(photo, also=[sitting.stranger.picture], point=click)
        entry.scores[SAME]["stranger_taken"] = 1.0
    entry.strip = strip([front.picture, standing.back, *backs])
    return entry


def _from_behind(human: Human) -> Picture:
    rest = human.character.at_rest
    camera = Camera.orbiting(rest.surface.vertices, 180, VIEW_SIZE, VIEW_SIZE)
    return Drawing.of(rest.surface, rest.textures, camera).picture
