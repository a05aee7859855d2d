"""A case made real: the person, the photo of them, and the truth."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from oahuman.camera import UP, Camera, Points
from oahuman.dataset.garments.dressing import Costume, choose_outfit, outfit_of
from oahuman.dataset.items import Kind
from oahuman.dataset.rendering.lighting import Lighting
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.rendering.shots import Shot, View, shoot
from oahuman.evaluation.cases import OWN_POSE, Case, can_dress
from oahuman.evaluation.metrics.surfaces import Shell, Truth, in_sight
from oahuman.mannequin import JOINT, Body, Mannequin
from oahuman.records import Covering, FittedBody
from oahuman.texture.evidence import cropped

HIDDEN_TOLERANCE = 0.02
BOOTH_SCALE = 300
"""Pixels per metre of a photo in the booth, where a standing person is about 512 tall."""

_EXPOSURE = 1.2
"""With it a photo in the booth is, on average, as bright as the albedo."""
_TRIES = 12
_SEEN_SLACK, _BOOTH_MARGIN = 0.015, 0.3  # metres


@dataclass(frozen=True, eq=False)
class Trial:
    case: Case
    shot: Shot
    outfit: Costume

    @classmethod
    def of(cls, case: Case, assets: Assets) -> "Trial":
        rng, extras = np.random.default_rng(case.seed), _extras(assets)
        own_pose = None
        if case.person:
            who = case.source, case.person
            person = next(item for item in assets.items if (item.source, item.name) == who)
            outfit, own_pose = outfit_of(person, rng if case.varied else None), person.own_pose
        else:
            outfit = choose_outfit(extras.items, rng)
        if case.legs == OWN_POSE:
            body = own_pose or Mannequin.load().bind_pose(outfit.shape)
        else:
            body = assets.poses.draw(rng, outfit.shape, legs=case.legs, arms=case.arms or None)
        scene, wanted = assets.scene(rng, outfit, body, plain=not case.varied), case.hidden / 100
        shots = (shoot(extras, scene, rng, wanted) for _ in range(_TRIES))
        near = (shot for shot in shots if abs(shot.hidden - wanted) <= HIDDEN_TOLERANCE)
        return cls(case, next(near, None) or shoot(extras, scene, rng, wanted), outfit)

    @property
    def loose(self) -> bool:
        return self.outfit.loose

    @property
    def body(self) -> Body:
        return self.shot.scene.figure.body

    @cached_property
    def view(self) -> View:
        return self.shot.view(self.shot.camera)

    @cached_property
    def fitted(self) -> FittedBody:
        """The true body and camera, with a segmenter's mask and the true labels inside it."""
        return FittedBody(
            self.body, self.shot.camera, labels_in(self.view.visible, self.view.truth.labels), True
        )

    @cached_property
    def truth(self) -> Truth:
        figure = self.shot.scene.figure
        x, _, z = self.shot.camera.eye - figure.posed.joints[0]
        surface = Shell.of(figure.vertices, figure.faces).outer()
        return Truth(surface, float(np.degrees(np.arctan2(x, z))), self.seen)

    def seen(self, points: Points) -> Bool[np.ndarray, " n"]:
        """Whether the photo shows these points of the true surface."""
        return in_sight(points, self.shot.camera, self._visible_depth, _SEEN_SLACK)

    def in_booth(self) -> "Trial":
        """In even light and at a fixed scale, with no noise or blur: true colours can be known."""
        shot = self.shot
        distance = shot.camera.to_camera(shot.visible_points)[:, 2].mean()
        metre, corner = shot.camera.focal / distance, (shot.camera.width, shot.camera.height)
        box = np.reshape(shot.visible_box, (2, 2)) + _BOOTH_MARGIN * metre * np.array([[-1], [1]])
        camera = cropped(shot.camera, tuple(box.clip(0, corner).ravel()), BOOTH_SCALE / metre)
        even = Lighting.even()
        lights = {name: _EXPOSURE * getattr(even, name) for name in ("sky", "ground", "lamps")}
        scene = replace(shot.scene, lighting=replace(even, **lights))
        return replace(self, shot=replace(shot, scene=scene, camera=camera, camera_flaws=None))

    def portrait(self) -> "Trial":
        """Head and shoulders from the front, with nothing in the way."""
        posed = self.shot.scene.figure.posed
        neck, ahead = posed.joints[JOINT["Neck"]], posed.rotations[JOINT["Spine2"], :, 2]
        distance, side, scale = 1.5, 320, 640
        target = neck + 0.05 * UP
        camera = Camera.looking_at(target + distance * ahead, target, scale * distance, side, side)
        shot = self.in_booth().shot
        return replace(self, shot=replace(shot, camera=camera, occluders=(), mask_flaws=None))

    @cached_property
    def _visible_depth(self) -> Float[np.ndarray, "h w"]:
        """The farthest depth about each pixel, as a steep surface spans much within one."""
        depth = np.where(self.view.true_visible, self.view.truth.depth, -np.inf)
        return ndimage.maximum_filter(depth, 2)


def labels_in(mask: Bool[np.ndarray, "h w"], labels: np.ndarray) -> np.ndarray:
    """Each pixel of the mask takes the nearest label."""
    nearest = ndimage.distance_transform_edt(
        labels == Covering.NONE, return_distances=False, return_indices=True
    )
    return labels[tuple(nearest)] * mask


@cache
def _extras(assets: Assets) -> Assets:
    """For dressed mannequins and bystanders, so that no view depends on who else is in the set."""
    extras = copy(assets)
    if can_dress(assets.items):
        extras.items = [item for item in assets.items if item.kind != Kind.PERSON]
    return extras
