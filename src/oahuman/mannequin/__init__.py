"""The baked body: its skeleton, its skinning, and fitting it to things."""

import oahuman.mesh.kernel_cache  # noqa: F401
from oahuman.mannequin.model import Body, Mannequin, Posed, skin
from oahuman.mannequin.skeleton import (
    JOINT,
    JOINT_PARTS,
    JOINTS,
    KEYPOINTS,
    LIMBS,
    MIRRORED_JOINTS,
    SHAPES,
    Part,
)

__all__ = [
    "JOINT",
    "JOINTS",
    "JOINT_PARTS",
    "KEYPOINTS",
    "LIMBS",
    "MIRRORED_JOINTS",
    "SHAPES",
    "Body",
    "Mannequin",
    "Part",
    "Posed",
    "skin",
]
