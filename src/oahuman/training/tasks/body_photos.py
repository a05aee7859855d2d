"""Real photos, partly covered, for the body estimator. The fit to the whole one is the truth."""

from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8

from oahuman.body.estimator import crop_camera
from oahuman.camera import Camera
from oahuman.dataset.flaws import CameraFlaws
from oahuman.dataset.occlusion import occlude
from oahuman.dataset.photos.annotations import one_of, person_in
from oahuman.dataset.scenes import Studio
from oahuman.mannequin import Body
from oahuman.perception import boxes
from oahuman.records import Covering, Label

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


def photographed(studio: Studio, rng: np.random.Generator) -> Cropped:
    portrait = studio.portraits[rng.integers(len(studio.portraits))]
    assert portrait.body and portrait.camera
    pixels, person = portrait.pixels.copy(), person_in(portrait.allowed)
    points = np.argwhere(person)[::7, ::-1] + 0.5
    hidden = 0.7 * rng.random() * (rng.random() < 0.8)
    bottom = np.quantile(points[:, 1], 1 - hidden * rng.choice([0, 1, 0.5], p=(0.45, 0.4, 0.15)))
    in_frame = np.ones_like(person)
    in_frame[int(bottom) + 1 :] = bottom >= points[-1, 1]
    metre = portrait.camera.focal / portrait.camera.to_camera(portrait.body.translation)[2]
    keep, visible = (1 - hidden) * len(points), person & in_frame
    for occluder in occlude(studio, points[points[:, 1] <= bottom], keep, metre, rng)[0]:
        visible &= ~occluder.paste(pixels, np.eye(3))
    visible = visible if visible.sum() > 0.1 * person.sum() else person & in_frame

    crop = crop_camera(portrait.camera, tuple(boxes.of_mask(visible)))
    regions = [portrait.allowed & ~np.uint16(one_of(*it)) == 0 for it in _COVERINGS.values()]
    labels = np.select(regions, list(_COVERINGS), UNLABELLED).astype(np.uint8)
    picture = CameraFlaws.draw(rng).apply(portrait.camera.warp(pixels, crop), rng.uniform(0.8, 2))
    masks = (
        portrait.camera.warp(it * np.uint8(255), crop) > 127 for it in (visible, in_frame, person)
    )
    labels = portrait.camera.warp(labels, crop, smooth=False)
    layers = np.dstack([picture, *masks, labels, np.zeros_like(picture)])
    return Cropped(layers, portrait.body, portrait.camera, crop)
