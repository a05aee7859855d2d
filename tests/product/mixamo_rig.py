"""A rig on the axes that were measured on Mixamo's Y Bot, and a stride as a clip of its has it."""

import json
from itertools import pairwise

import numpy as np
from product.glb_reading import run_node
from scipy.spatial.transform import Rotation

from oahuman.mannequin import JOINT, JOINTS, Mannequin

CHAINS = [("Spine", "Spine1", "Spine2", "Neck")] + [
    [side + name for name in chain]
    for side in ("Left", "Right")
    for chain in (
        ("Shoulder", "Arm", "ForeArm", "Hand", "HandMiddle1", "HandMiddle2"),
        ("UpLeg", "Leg", "Foot", "ToeBase"),
        ("HandThumb1", "HandThumb2"),
    )
]
LIMBS = [limb for chain in CHAINS for limb in pairwise(chain)]


def _axes(name):
    side = -1 if name.startswith("Right") else 1
    if "Thumb" in name:
        y, z = (0.77 * side, -0.45, 0.45), (-0.5 * side, -0.87, 0)
    elif name.endswith(("Shoulder", "Arm")) or "Hand" in name:
        y, z = (side, 0, 0), (0, -1, 0)
    elif name.endswith("Leg"):
        y, z = (0, -1, 0), (0, 0, 1)
    elif name.endswith("Foot"):
        y, z = (0, -0.46, 0.89), (0, 0.89, 0.46)
    elif name.endswith("ToeBase"):
        y, z = (0, 0, 1), (0, 1, 0)
    else:
        y, z = (0, 1, 0), (0, 0, 1)
    return Rotation.from_matrix(np.column_stack([np.cross(y, z), y, z])).as_matrix()


AXES = np.array([_axes(name) for name in JOINTS])
WORLD = Rotation.from_rotvec(np.random.default_rng(0).normal(0, 0.5, (len(JOINTS), 3))).as_matrix()
WORLD = WORLD @ AXES
"""Each bone's axes in a wild pose."""


def play_in_three(path, *clip_and_seconds):
    """The "vertices" under the file's own clip, and the "joints" under `WORLD`'s rotations."""
    quaternions = Rotation.from_matrix(Mannequin.load().localise(WORLD)).as_quat().tolist()
    rotations = json.dumps(dict(zip(JOINTS, quaternions, strict=True)))
    return run_node("three", "in_three.js", path, rotations, *map(str, clip_and_seconds))


def worst_limb(joints):
    """Degrees between a limb and where `WORLD` points it on Mixamo's own rig."""
    spans = np.array([np.subtract(joints[child], joints[bone]) for bone, child in LIMBS])
    wanted = WORLD[[JOINT[bone] for bone, _ in LIMBS], :, 1]
    cosines = (spans * wanted).sum(axis=1) / np.linalg.norm(spans, axis=1)
    return np.degrees(np.arccos(cosines.min()))
