"""The poses of a BVH file that are worth training on."""

from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float

from oahuman.animation.bvh import read_bvh
from oahuman.animation.limbs import ARMS, LEGS, Limb
from oahuman.animation.retargeting import mean_offsets, retarget
from oahuman.animation.rotations import LEFT, Matrices, about, angle_between, direction, heading
from oahuman.camera import UP
from oahuman.dataset.poses.library import Clip
from oahuman.errors import InputError
from oahuman.mannequin import JOINT, JOINTS
from oahuman.mannequin.rigged import forward_kinematics

_DISTINCT = 0.55
"""How far apart kept frames are, as a share of the clip's own spread."""
_LIMITS = {"Spine": 65, "Neck": 75, "Head": 75, "Shoulder": 65, "UpLeg": 165, "Leg": 170}
"""Degrees of rotation beyond which a joint is taken for a glitch of the capture."""


def read_motion(path: Path, source: str | None = None) -> Clip:
    """The distinct, sound poses of a BVH file; `source` defaults to its folder's name."""
    poses = retarget(read_bvh(path)).rotations
    poses[:, 0] = about(UP, -heading(poses[:, 0])) @ poses[:, 0]
    _, joints = forward_kinematics(poses, np.zeros(3), mean_offsets())
    usable = ~_is_broken(poses) & ~_is_calibration(joints)
    if not usable.any():
        raise InputError(f"{path} holds no usable pose: every frame is a T-pose or is broken.")
    watched = [JOINT["Head"], *(joint for limb in ARMS + LEGS for joint in (limb.lower, limb.end))]
    kept = poses[usable][_distinct(joints[usable][:, watched])]
    return Clip(path.stem, source or path.parent.name, kept.astype(np.float32))


def _distinct(places: Float[np.ndarray, "frames joints 3"]) -> list[int]:
    """Frames that are unlike all kept before them."""
    spread = np.sqrt(places.var(axis=0).sum(axis=1).mean())
    least = np.clip(_DISTINCT * spread, 0.03, 0.2)
    kept = [0]
    for frame, place in enumerate(places):
        if np.square(places[kept] - place).sum(axis=2).mean(axis=1).min() > least**2:
            kept.append(frame)
    return kept


def _is_broken(poses: Matrices) -> Bool[np.ndarray, " frames"]:
    kinds = (name.removeprefix("Left").removeprefix("Right").rstrip("12") for name in JOINTS)
    cosines = (np.trace(poses, axis1=2, axis2=3) - 1) / 2
    angles = np.degrees(np.arccos(cosines.clip(-1, 1)))
    return (angles > [_LIMITS.get(kind, np.inf) for kind in kinds]).any(axis=1)


def _is_calibration(joints: Float[np.ndarray, "frames joints 3"]) -> Bool[np.ndarray, " frames"]:
    """The T-pose that a capture starts or ends with."""

    def stretched(limb: Limb, toward: np.ndarray, cosine: float, most_bend: float) -> np.ndarray:
        upper, lower = np.diff(joints[:, limb.upper : limb.end + 1], axis=1).swapaxes(0, 1)
        straight = np.degrees(angle_between(upper, lower)) < most_bend
        return straight & (direction(upper) @ toward > cosine)

    legs = [stretched(leg, -UP, 0.95, 20) for leg in LEGS]
    return np.all(legs + [stretched(arm, arm.side * LEFT, 0.93, 40) for arm in ARMS], axis=0)
