"""Bakes the built-in clips from ACCAD's Open Motion Project:

python -m oahuman.dataset.sources.loops FOLDER_OF_ACCAD_BVH
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from scipy import ndimage

from oahuman.animation.bvh import read_bvh
from oahuman.animation.clips import BAKED, FINGERS, facing_ahead
from oahuman.animation.recording import RATE
from oahuman.animation.retargeting import retarget
from oahuman.animation.rotations import heading, to_rotvecs
from oahuman.dataset.poses.hands import Grip, set_left_fingers
from oahuman.dataset.poses.posture import Posture
from oahuman.mannequin import MIRRORED_JOINTS, SHAPES
from oahuman.mannequin.rigged import Animation

CREDIT = (
    "Male1_A2_Sway and Male1_B3_Walk of the Open Motion Project by ACCAD/The Ohio State "
    "University, CC BY 3.0; retargeted, cut, looped and made symmetric"
)
_SWAY = 0.4
"""The share of the actor's swaying that is kept."""


def bake(folder: Path) -> dict[str, np.ndarray]:
    """Each clip's rotation vectors and hips, on the mean mannequin."""
    rotations, hips = _cycle(folder / "Male1_A2_Sway.bvh", range(2 * RATE, 5 * RATE))
    hips = hips - np.linspace(0, 1, len(hips))[:, None] * (hips[-1] - hips[0])
    stance, centre = rotations.mean(axis=0), hips.mean(axis=0)
    rotations = (stance + _mirrored(stance)) / 2 + _SWAY * (rotations - stance)
    idle = rotations, centre * [0, 1, 0] + _SWAY * (hips - centre)

    # Each step is the mean of a left and a right one, so that the actor's own limp is lost.
    rotations, hips = _cycle(folder / "Male1_B3_Walk.bvh", range(RATE - 4, RATE + 12, 2))
    steps, travel = len(hips) - 1, np.linspace(0, 1, len(hips))[:, None] * (hips[-1] - hips[0])
    later = (np.arange(steps + 1) + steps // 2) % steps
    hips = (hips - travel + (hips - travel)[later] * [-1, 1, 1]) / 2 + travel * [0, 0, 1]
    walk = (rotations + _mirrored(rotations[later])) / 2, hips

    tensors = {}
    for name, (rotations, hips) in {"idle": idle, "walk": walk}.items():
        rotations[:, FINGERS] = _relaxed_hands()[FINGERS]
        tensors[f"{name}.rotations"] = rotations.astype(np.float16)
        tensors[f"{name}.hips"] = hips.astype(np.float32)
    return tensors


def _cycle(path: Path, periods: range) -> tuple[np.ndarray, np.ndarray]:
    """The stretch whose ends are most alike, facing +Z, with their difference spread over it."""
    whole = retarget(read_bvh(path).resampled())
    poses = whole.rotations.reshape(len(whole.hips), -1)
    _, start, period = min(
        (np.square(poses[start : start + 3] - poses[start + period :][:3]).sum(), start, period)
        for period in periods
        for start in range(3, len(poses) - period - 5)
    )
    frames = slice(start, start + period + 1)
    cut = replace(whole, rotations=whole.rotations[frames], hips=whole.hips[frames])
    cut = facing_ahead(cut, _course(cut))
    rotations, share = to_rotvecs(cut.rotations), np.linspace(0, 1, period + 1)
    rotations -= share[:, None, None] * (rotations[-1] - rotations[0])
    rotations = ndimage.gaussian_filter1d(rotations[:-1], 0.7, axis=0, mode="wrap")
    return np.concatenate([rotations, rotations[:1]]), cut.hips


def _course(animation: Animation) -> float:
    x, _, z = animation.hips[-1] - animation.hips[0]
    return float(np.arctan2(x, z) if np.hypot(x, z) > 0.5 else heading(animation.rotations[0, 0]))


def _mirrored(rotvecs: np.ndarray) -> np.ndarray:
    return rotvecs[..., MIRRORED_JOINTS, :] * [1, -1, -1]


def _relaxed_hands() -> np.ndarray:
    posture = Posture(np.zeros(SHAPES))
    set_left_fingers(posture, Grip.RELAXED, np.random.default_rng(0))
    left = to_rotvecs(posture.local)
    return left + _mirrored(left)


if __name__ == "__main__":
    save_file(bake(Path(sys.argv[1])), BAKED, {"credit": CREDIT})
