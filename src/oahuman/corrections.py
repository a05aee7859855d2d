"""The results of stages that the user gave, read and checked against the photo."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Bool, Float

from oahuman.camera import Camera
from oahuman.errors import InputError
from oahuman.export.sighting import in_crop
from oahuman.mannequin import Body, Mannequin
from oahuman.options import Options
from oahuman.photo import Photo
from oahuman.records import Wishes
from oahuman.stage_files import read_body, read_camera, read_keypoints, read_mask, read_outfit
from oahuman.wear.wishes import wishes_of


@dataclass(frozen=True, eq=False)
class Corrections:
    mask: Bool[np.ndarray, "h w"] | None = None
    keypoints: Float[np.ndarray, "23 3"] | None = None
    body: Body | None = None
    exact: bool = False
    """Whether the body is a known one, rather than an estimate that was saved."""
    camera: Camera | None = None
    wishes: Wishes = field(default_factory=Wishes)

    @classmethod
    def read(cls, options: Options, photo: Photo) -> "Corrections":
        size, keypoints = photo.original_size, None
        mask = None if options.mask is None else read_mask(options.mask, size)
        if options.keypoints is not None:
            keypoints = read_keypoints(options.keypoints, size, _whereabouts(options, mask))
        camera = None if options.camera is None else read_camera(options.camera, size)
        wishes = (
            wishes_of(options.wear or {}) if options.outfit is None else read_outfit(options.outfit)
        )
        if options.body is None:
            return cls(mask, keypoints, camera=camera, wishes=wishes)
        body, exact, metres_per_unit = read_body(options.body)
        if camera is not None:
            camera = camera.moved(np.zeros(3), metres_per_unit)  # it is in the body's units
            _check_in_view(body, camera)
        return cls(mask, keypoints, body, exact, camera, wishes)

    def camera_in(self, crop: Photo) -> Camera | None:
        return self.camera and in_crop(self.camera, crop)


def _whereabouts(
    options: Options, mask: Bool[np.ndarray, "h w"] | None
) -> Float[np.ndarray, "2"] | None:
    if options.point:
        return np.array(options.point[0])
    if options.box is not None:
        return np.reshape(options.box, (2, 2)).mean(axis=0)
    if mask is None:
        return None
    return np.array([np.flatnonzero(mask.any(axis=axis)).mean() for axis in (0, 1)])


def _check_in_view(body: Body, camera: Camera) -> None:
    joints = Mannequin.load().skeleton(body)[0]
    if camera.to_camera(joints)[:, 2].min() > 0.1:
        xy = camera.project(joints)[:, :2]
        if ((xy >= 0) & (xy <= (camera.width, camera.height))).all(axis=1).any():
            return
    raise InputError("the camera does not see the body; its axes are x right, y down, z forward")
