"""Cameras as reports hold them."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from oahuman.camera import Camera
from oahuman.errors import InputError
from oahuman.export.report import camera_entry
from oahuman.pipeline.stage_files.reading import read_json


def read_camera(source: Any, size: tuple[int, int]) -> Camera:
    """From a `Camera`, a report or a report's "camera"; the last two may be JSON files."""
    name = "the camera"
    if isinstance(source, str | PathLike):
        name, source = str(source), read_json(Path(source))
    try:
        entry = camera_entry(source) if isinstance(source, Camera) else source.get("camera", source)
        intrinsics = np.array(entry["intrinsics"], float).reshape(3, 3)
        world_to_camera = np.array(entry["world_to_camera"], float).reshape(4, 4)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f'{name}: expected "intrinsics" (3×3) and "world_to_camera" (4×4), as in a report'
        ) from error
    width, height = entry.get("width", size[0]), entry.get("height", size[1])
    if (width, height) != size:
        raise InputError(f"{name}: it is of a {width}×{height} photo, not {size[0]}×{size[1]}")
    pinhole = np.allclose(np.tril(intrinsics, -1), 0) and np.isclose(intrinsics[2, 2], 1)
    if not (np.isfinite(intrinsics).all() and pinhole and intrinsics.diagonal()[:2].min() > 10):
        raise InputError(
            f"{name}: the intrinsics must be [[fx,0,cx], [0,fy,cy], [0,0,1]] in pixels"
        )
    rotation = world_to_camera[:3, :3]
    if not (
        np.isfinite(world_to_camera).all()
        and np.allclose(world_to_camera[3], [0, 0, 0, 1])
        and np.allclose(rotation @ rotation.T, np.eye(3), atol=5e-3)
        and np.linalg.det(rotation) > 0
    ):
        raise InputError(f"{name}: world_to_camera must be a rotation and a translation, by rows")
    return Camera(intrinsics, world_to_camera, *size)
