"""What a prepared set is made of: people and things to wear, all bound to the mannequin."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from jaxtyping import Float, Int, UInt8

from oahuman.mannequin import Body

SCANS, WARDROBE = "scans", "wardrobe"
"""Two sources: people who are only tested on, as they are; and all of MakeHuman's assets."""


class Split(StrEnum):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


class Kind(StrEnum):
    PERSON = "person"
    """Whole and dressed: an avatar or a scan."""
    OUTFIT = "outfit"
    """Covers both the chest and the hips."""
    TOP = "top"
    BOTTOM = "bottom"
    COAT = "coat"
    SHOES = "shoes"
    HAIR = "hair"
    HAT = "hat"
    SKIN = "skin"


@dataclass(frozen=True, eq=False)
class Item:
    """A textured mesh in the bind pose of the mannequin at `shape`. No vertex is doubled."""

    name: str
    source: str
    """The collection that it came from; figures are reported by source."""
    kind: Kind
    loose: bool
    """Whether it has a skirt, a robe or a long coat."""
    shape: Float[np.ndarray, " shapes"]
    vertices: Float[np.ndarray, "v 3"]
    faces: Int[np.ndarray, "f 3"]
    uv: Float[np.ndarray, "t 2"]
    uv_faces: Int[np.ndarray, "f 3"]
    texture: UInt8[np.ndarray, "h w 3"]
    labels: UInt8[np.ndarray, " f"]
    """A `records.Covering` for each face."""
    anchors: Int[np.ndarray, " v"]
    """The mannequin's vertex that each vertex covers, and moves with."""
    own_pose: Body | None = None
    """How a scan stood; posing it so gives the scanned surface back."""
    extras: dict[str, np.ndarray] = field(default_factory=dict)
    """Arrays that only some kinds have."""
