"""Between a person's working crop and the whole photo, in whose pixels all results are given."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool

from oahuman.camera import Camera
from oahuman.photo import Photo


@dataclass(frozen=True, eq=False)
class Sighting:
    """Where a photo shows somebody."""

    crop: Photo
    mask: Bool[np.ndarray, "h w"]

    @property
    def box(self) -> list[float]:
        x, y = (np.flatnonzero(self.mask.any(axis=axis)) for axis in (0, 1))
        return self.crop.to_original([[x[0], y[0]], [x[-1] + 1, y[-1] + 1]]).ravel().tolist()


def in_crop(camera: Camera, crop: Photo) -> Camera:
    intrinsics = np.linalg.inv(crop.placement) @ camera.intrinsics
    return Camera(intrinsics, camera.world_to_camera, crop.width, crop.height)


def in_original(camera: Camera, crop: Photo) -> Camera:
    return Camera(crop.placement @ camera.intrinsics, camera.world_to_camera, *crop.original_size)
