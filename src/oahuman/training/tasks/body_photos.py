"""Real photos, partly covered, for the body estimator. The fit to the whole one is the truth."""

from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8

from oahuman.body.estimator import crop_camera
from oahuman.camera import Camera
from oahuman.dataset.photos.annotations import one_of
from oahuman.dataset.rendering.flaws import CameraFlaws
from oahuman.dataset.rendering.scenes import Assets
from oahuman.mannequin import Body
from oahuman.perception import boxes
from oahuman.records import Covering, Label
from oahuman.training.tasks.covered import Covered

UNLABELLED = len(Covering)
_COVERINGS = {
    Covering.HAIR: (Label.HAIR, Label.HAT),
    Covering.SKIN: (Label.SKIN,),
    Covering.TOP: (Label.TOP, Label.OUTER),
    Covering.BOTTOM: (Label.SKIRT, Label.TROUSERS, Label.TIGHTS),
    Covering.SHOES: (Label.SHOES,),
}


class Cropped(NamedTuple):
    layers: UInt8[np.ndarray, "crop crop 10"]
    """Colour, the mask, the frame, the whole silhouette, the `Covering`, and canonical places."""
    body: Body
    camera: Camera
    crop: Camera


def photographed(assets: Assets, rng: np.random.Generator) -> Cropped:
    portrait = assets.portraits[rng.integers(len(assets.portraits))]
    shot = Covered.of(portrait, assets, rng)
    crop = crop_camera(shot.camera, tuple(boxes.of_mask(shot.visible)))
    regions = [portrait.allowed & ~np.uint16(one_of(*it)) == 0 for it in _COVERINGS.values()]
    labels = np.select(regions, list(_COVERINGS), UNLABELLED).astype(np.uint8)
    picture = CameraFlaws.draw(rng).apply(shot.camera.warp(shot.pixels, crop), rng.uniform(0.8, 2))
    masks = (shot.warped(it, crop) for it in (shot.visible, shot.in_frame, shot.person))
    labels = shot.camera.warp(labels, crop, smooth=False)
    layers = np.dstack([picture, *masks, labels, np.zeros_like(picture)])
    return Cropped(layers, shot.body, shot.camera, crop)
