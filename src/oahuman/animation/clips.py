"""A built-in clip's name, or a file → motions of the mean mannequin."""

import tempfile
from dataclasses import replace
from functools import lru_cache
from os import PathLike
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from oahuman.animation.bvh import read_bvh
from oahuman.animation.glb import read_glb
from oahuman.animation.recording import RATE, Recording
from oahuman.animation.retargeting import retarget
from oahuman.animation.rotations import about, from_rotvecs, heading
from oahuman.blender import run_blender
from oahuman.camera import UP
from oahuman.errors import InputError
from oahuman.mannequin import JOINTS
from oahuman.mannequin.rigged import Animation

BUILT_IN = ("idle", "walk")
BAKED = Path(__file__).parents[1] / "weights" / "clips.safetensors"
FINGERS = [joint for joint, name in enumerate(JOINTS) if "Hand" in name and name[-1].isdigit()]
_FROM_FBX = Path(__file__).parent / "blender" / "from_fbx.py"


def read_clips(clip: str | PathLike[str], blender: str = "blender") -> tuple[Animation, ...]:
    """A file's motions start over the origin, facing +Z. Only FBX needs `blender`."""
    if isinstance(clip, str) and clip in BUILT_IN:
        return (_built_in(clip),)
    path = Path(clip)
    if path.suffix.lower() not in (".bvh", ".glb", ".fbx"):
        raise InputError(f"a clip is idle, walk, or a .bvh, .glb or .fbx file, not {str(path)!r}")
    try:
        state = path.stat()
        return _read_file(path, blender, (state.st_ino, state.st_mtime_ns, state.st_size))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def facing_ahead(animation: Animation, yaw: float) -> Animation:
    """Starting over the origin, and turned so that what faced `yaw` radians left faces +Z."""
    turn, rotations = about(UP, -yaw), animation.rotations.copy()
    rotations[:, 0] = turn @ rotations[:, 0]
    hips = (animation.hips - animation.hips[0] * [1, 0, 1]) @ turn.T
    return replace(animation, rotations=rotations, hips=hips)


def _built_in(name: str) -> Animation:
    baked = load_file(BAKED)
    rotvecs, hips = (baked[f"{name}.{part}"].astype(float) for part in ("rotations", "hips"))
    return Animation(name, from_rotvecs(rotvecs), hips, RATE, loops=True)


@lru_cache(maxsize=1)
def _read_file(path: Path, blender: str, version: object) -> tuple[Animation, ...]:
    """A folder of photos reads its clip once."""
    animations = []
    for recording in _recordings(path, blender):
        animation = retarget(recording.resampled())
        if np.allclose(animation.rotations[:, FINGERS], np.eye(3)):  # not captured: relax them
            animation.rotations[:, FINGERS] = _built_in("idle").rotations[0, FINGERS]
        animations.append(facing_ahead(animation, _start_heading(animation)))
    return tuple(animations)


def _start_heading(animation: Animation) -> float:
    """Over the first second, since hips swing. One that is near +Z is meant as it is."""
    yaw = float(np.angle(np.exp(1j * heading(animation.rotations[:RATE, 0])).mean()))
    return yaw if abs(yaw) > np.radians(20) else 0.0


def _recordings(path: Path, blender: str) -> list[Recording]:
    if path.suffix.lower() == ".bvh":
        return [read_bvh(path)]
    if path.suffix.lower() == ".glb":
        return read_glb(path, path)
    with tempfile.TemporaryDirectory() as folder:
        converted = Path(folder) / "clip.glb"
        run_blender(_FROM_FBX, path, converted, program=blender)
        return read_glb(converted, path)
