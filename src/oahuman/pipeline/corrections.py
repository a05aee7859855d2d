"""The results of stages that the user gave, read and checked against the photo."""

from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Bool, Float

from oahuman.body.estimate import CERTAIN
from oahuman.body.landmarks import SWAPPABLE
from oahuman.camera import Camera
from oahuman.errors import InputError
from oahuman.export.sighting import in_crop
from oahuman.mannequin import KEYPOINTS, Body, Mannequin
from oahuman.photo import Photo
from oahuman.pipeline.options import CheckedOptions
from oahuman.pipeline.stage_files import (
    read_body,
    read_camera,
    read_keypoints,
    read_mask,
    read_outfit,
)
from oahuman.records import Observation, Wishes
from oahuman.wear.wishes import wishes_of

_WRIST, _NOSE = 0, 4  # among MediaPipe's landmarks of a hand and of a face


@dataclass(frozen=True, eq=False)
class Corrections:
    mask: Bool[np.ndarray, "h w"] | None = None
    keypoints: Float[np.ndarray, "23 3"] | None = None
    body: Body | None = None
    exact: bool = False
    """Whether the body is a known one, rather than an estimate that was saved."""
    camera: Camera | None = None
    wishes: Wishes = field(default_factory=Wishes)
    joints: dict[str, list[float]] = field(default_factory=dict)
    """The pixels of single keypoints, by name."""

    @classmethod
    def read(cls, options: CheckedOptions, photo: Photo) -> "Corrections":
        size, keypoints = photo.original_size, None
        mask = None if options.mask is None else read_mask(options.mask, size)
        if options.keypoints is not None:
            keypoints = read_keypoints(options.keypoints, size, _whereabouts(options, mask))
        camera = None if options.camera is None else read_camera(options.camera, size)
        wishes = (
            wishes_of(options.wear or {}) if options.outfit is None else read_outfit(options.outfit)
        )
        if options.body is None:
            joints = _checked_joints(options.joint or {}, size)
            return cls(mask, keypoints, camera=camera, wishes=wishes, joints=joints)
        body, exact, metres_per_unit = read_body(options.body)
        if camera is not None:
            camera = camera.moved(np.zeros(3), metres_per_unit)  # it is in the body's units
            _check_in_view(body, camera)
        return cls(mask, keypoints, body, exact, camera, wishes)

    def camera_in(self, crop: Photo) -> Camera | None:
        return self.camera and in_crop(self.camera, crop)

    def placed_in(self, crop: Photo, seen: Observation) -> Observation:
        """With `joints` among its keypoints, and without the landmarks that oppose them."""
        keypoints, hands, face = seen.keypoints.copy(), dict(seen.hands), seen.face
        for group in SWAPPABLE:
            # Beside a placed joint the fit no longer mends the detector's left and right.
            if any(KEYPOINTS[row] in self.joints for row in group):
                keypoints[group, 2] *= keypoints[group, 2] >= CERTAIN
        for name, pixel in self.joints.items():
            at, (side, _, part) = crop.from_original(pixel), name.partition("_")
            keypoints[KEYPOINTS.index(name)] = *at, CERTAIN
            if part == "wrist" and side in hands and _is_elsewhere(hands[side], _WRIST, at):
                del hands[side]
            if name == "nose" and face is not None and _is_elsewhere(face, _NOSE, at):
                face = None
        close_up = None if face is None else seen.close_up
        return replace(seen, keypoints=keypoints, hands=hands, face=face, close_up=close_up)


def _is_elsewhere(
    landmarks: Float[np.ndarray, "n 3"], row: int, at: Float[np.ndarray, "2"]
) -> bool:
    """Whether one of them is over half their extent from a pixel."""
    extent = np.ptp(landmarks[:, :2], axis=0).max()
    return bool(np.linalg.norm(landmarks[row, :2] - at) > extent / 2)


def _checked_joints(
    joints: dict[str, list[float]], size: tuple[int, int]
) -> dict[str, list[float]]:
    """A limb may go on out of frame, but not by more than the photo's long side."""
    for name, (x, y) in joints.items():
        if max(-x, -y, x - size[0], y - size[1]) > max(size):
            raise InputError(f"{name}={x:g},{y:g} is far outside the {size[0]}×{size[1]} photo")
    return joints


def _whereabouts(
    options: CheckedOptions, mask: Bool[np.ndarray, "h w"] | None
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
