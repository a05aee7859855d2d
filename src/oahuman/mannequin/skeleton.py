"""The names of the mannequin's joints, keypoints and parts."""

from enum import IntEnum

import numpy as np

SHAPES = 16

_LEG = ("UpLeg", "Leg", "Foot", "ToeBase")
_FINGERS = ("Index", "Middle", "Pinky", "Ring", "Thumb")
_ARM = ("Shoulder", "Arm", "ForeArm", "Hand", *(f"Hand{f}{n}" for f in _FINGERS for n in "123"))

JOINTS = (
    "Hips",
    *(side + name for side in ("Left", "Right") for name in _LEG),
    *("Spine", "Spine1", "Spine2"),
    *("Left" + name for name in _ARM),
    *("Neck", "Head"),
    *("Right" + name for name in _ARM),
)
"""Mixamo's bone names, parents before children."""

JOINT = {name: index for index, name in enumerate(JOINTS)}
LIMBS = np.array([JOINT[name] for name in JOINTS if not name[-1].isdigit() or "Spine" in name])
"""All joints but the fingers."""

_PAIRED = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
KEYPOINTS = (
    "nose",
    *(f"{side}_{name}" for name in _PAIRED for side in ("left", "right")),
    *(f"{side}_{name}" for side in ("left", "right") for name in ("big_toe", "small_toe", "heel")),
)
"""COCO's 17, then the feet."""


class Part(IntEnum):
    HEAD = 0
    NECK = 1
    CHEST = 2
    HIPS = 3
    LEFT_UPPER_ARM = 4
    LEFT_FOREARM = 5
    LEFT_HAND = 6
    RIGHT_UPPER_ARM = 7
    RIGHT_FOREARM = 8
    RIGHT_HAND = 9
    LEFT_THIGH = 10
    LEFT_SHIN = 11
    LEFT_FOOT = 12
    RIGHT_THIGH = 13
    RIGHT_SHIN = 14
    RIGHT_FOOT = 15


def _part_of(joint: str) -> Part:
    trunk = {"Hips": Part.HIPS, "Spine": Part.HIPS, "Neck": Part.NECK, "Head": Part.HEAD}
    if joint.startswith(("Spine1", "Spine2")) or joint.endswith("Shoulder"):
        return Part.CHEST
    if joint in trunk:
        return trunk[joint]
    side = "Left" if joint.startswith("Left") else "Right"
    limbs = {"UpLeg": "THIGH", "Leg": "SHIN", "Foot": "FOOT", "ToeBase": "FOOT"}
    limbs |= {"Arm": "UPPER_ARM", "ForeArm": "FOREARM"}
    return Part[f"{side.upper()}_{limbs.get(joint.removeprefix(side), 'HAND')}"]


def _other_side(joint: str) -> str:
    return joint.replace("Left", "Right") if "Left" in joint else joint.replace("Right", "Left")


JOINT_PARTS = np.array([_part_of(name) for name in JOINTS], dtype=np.uint8)
MIRRORED_JOINTS = np.array([JOINT[_other_side(name)] for name in JOINTS])
