"""The world of a fit, which is the camera's own, and the upright world that it is handed on in."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from oahuman.camera import Camera
from oahuman.mannequin import Body, Mannequin
from oahuman.photo import Photo


def level_camera(photo: Photo) -> Camera:
    """The photo's camera at the origin, looking along -Z."""
    return Camera(photo.intrinsics, np.diag([1.0, -1.0, -1.0, 1.0]), photo.width, photo.height)


def upright(body: Body, camera: Camera, up: Float[np.ndarray, "3"]) -> tuple[Body, Camera]:
    """Both, moved so that `up` is +Y, the eye is toward +Z and the body rests on the origin."""
    right = np.cross(up, camera.eye - body.translation)
    right /= np.linalg.norm(right)
    turn = np.stack([right, up, np.cross(right, up)])
    offset = -turn @ body.translation
    offset[1] = -(Mannequin.load().pose(body).vertices @ up).min()
    back = np.eye(4)
    back[:3, :3], back[:3, 3] = turn.T, -turn.T @ offset
    return body.moved(turn, offset), replace(camera, world_to_camera=camera.world_to_camera @ back)
