"""Puts people who were reconstructed one by one into one world, before one camera.

Each is only moved with its camera and scaled about the eye, so each still overlays the photo.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy.optimize import least_squares

from oahuman import mesh
from oahuman.camera import UP, Camera
from oahuman.export.character import Character

# How far off each estimate is thought to be.
_TILT = np.radians(4)
_SIZE = 0.06
_FLOOR = 0.015  # metres


def place(
    characters: Sequence[Character], cameras: Sequence[Camera]
) -> tuple[list[Character], Camera]:
    """Everybody in a world where the camera looks along -Z and the lowest point is at y = 0."""
    seen = [
        one.moved(camera.world_to_camera[:3, 3], rotation=camera.rotation)
        for one, camera in zip(characters, cameras, strict=True)
    ]
    ups = np.array([camera.rotation @ UP for camera in cameras])
    ups[ups @ ups[0] < 0] *= [-1, -1, 1]  # somebody upside down was fitted with a rolled camera
    up, scales = _agree(seen, ups)
    right = mesh.unit(np.cross([0.0, 0.0, 1.0], up))
    to_world = np.stack([right, up, np.cross(right, up)])
    placed = [one.moved(np.zeros(3), s, to_world) for one, s in zip(seen, scales, strict=True)]
    eye = -np.mean([one.joints[0] for one in placed], axis=0)
    eye[1] = -min(one.lowest for one in placed)
    world_to_camera = np.eye(4)
    world_to_camera[:3] = np.column_stack([to_world.T, -to_world.T @ eye])
    first = cameras[0]
    camera = Camera(first.intrinsics, world_to_camera, first.width, first.height)
    return [one.moved(eye) for one in placed], camera


def _agree(
    seen: Sequence[Character], ups: Float[np.ndarray, "people 3"]
) -> tuple[Float[np.ndarray, "3"], Float[np.ndarray, " people"]]:
    """The direction of up, and a size for each, that bring as many as is plausible to one floor.

    Somebody on a horse or a stair would need too great a change, and is left where they are.
    """
    soles = np.array(
        [
            one.surface.vertices[(one.surface.vertices @ up).argmin()]
            for one, up in zip(seen, ups, strict=True)
        ]
    )
    guess = mesh.unit(np.median(ups, axis=0))

    def residuals(unknowns: np.ndarray, standing: np.ndarray) -> np.ndarray:
        up, floor, sizes = mesh.unit(unknowns[:3]), unknowns[3], unknowns[4:]
        gaps = standing * (np.exp(sizes) * (soles @ up) - floor)
        return np.concatenate([(unknowns[:3] - ups).ravel() / _TILT, sizes / _SIZE, gaps / _FLOOR])

    standing = np.ones(len(seen))
    start = np.concatenate([guess, [np.median(soles @ guess)], np.zeros(len(seen))])
    while True:
        fit = least_squares(residuals, start, args=(standing,))
        strain = np.hypot(*fit.fun[-2 * len(seen) :].reshape(2, -1))
        tilt = np.linalg.norm(mesh.unit(fit.x[:3]) - guess) / _TILT
        if max(strain.max(), tilt) < 2 or standing.sum() == 1:
            return mesh.unit(fit.x[:3]), np.exp(fit.x[4:])
        heights = soles @ guess
        apart = np.abs(heights - np.median(heights[standing > 0]))
        standing[np.where(standing > 0, apart, -1).argmax()] = 0
