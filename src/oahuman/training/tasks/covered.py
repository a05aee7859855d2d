"""A real photo with parts hidden. What the whole photo shows there is a real truth."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, UInt8

from oahuman.camera import Camera
from oahuman.dataset.photos.annotations import person_in
from oahuman.dataset.photos.portraits import Portrait
from oahuman.dataset.rendering.occlusion import occlude
from oahuman.dataset.rendering.scenes import Assets
from oahuman.mannequin import Body

Mask = Bool[np.ndarray, "h w"]


@dataclass(frozen=True, eq=False)
class Covered:
    body: Body
    """As fitted to the whole photo."""
    camera: Camera
    pixels: UInt8[np.ndarray, "h w 3"]
    person: Mask
    visible: Mask
    in_frame: Mask

    @classmethod
    def of(
        cls, portrait: Portrait, assets: Assets, rng: np.random.Generator, least: float = 0.0
    ) -> "Covered":
        """`least` is the share that is hidden in any case."""
        body, camera = portrait.body, portrait.camera
        assert body and camera
        pixels, person = portrait.pixels.copy(), person_in(portrait.allowed)
        points = np.argwhere(person)[::7, ::-1] + 0.5
        hidden = least + (0.7 - least) * rng.random() * (rng.random() < 0.8)
        cut = hidden * rng.choice([0, 1, 0.5], p=(0.45, 0.4, 0.15))
        bottom = np.quantile(points[:, 1], 1 - cut)
        in_frame = np.ones_like(person)
        in_frame[int(bottom) + 1 :] = bottom >= points[-1, 1]
        metre = camera.focal / camera.to_camera(body.translation)[2]
        keep, visible = (1 - hidden) * len(points), person & in_frame
        for occluder in occlude(assets, points[points[:, 1] <= bottom], keep, metre, rng)[0]:
            visible &= ~occluder.paste(pixels, np.eye(3))
        if visible.sum() <= 0.1 * person.sum():
            pixels, visible = portrait.pixels, person & in_frame
        return cls(body, camera, pixels, person, visible, in_frame)

    def warped(self, mask: Mask, camera: Camera) -> Mask:
        """One of its masks, as another camera at the same eye sees it."""
        return self.camera.warp(mask * np.uint8(255), camera) > 127
