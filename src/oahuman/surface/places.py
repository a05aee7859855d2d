"""The places on the mannequin that this stage treats apart, in metres of its canonical pose."""

from functools import cache

import numpy as np
from jaxtyping import Bool, Float

from oahuman.camera import Points
from oahuman.easing import ramp
from oahuman.mannequin import JOINT, JOINT_PARTS, Mannequin, Part
from oahuman.wear import bodymap

SIDES = ("Left", "Right")
ARMS = [part for part in Part if part.name.endswith(("ARM", "HAND"))]
HANDS = [Part.LEFT_HAND, Part.RIGHT_HAND]
LEGS = [part for part in Part if part.name.endswith(("THIGH", "SHIN", "FOOT"))]

CROTCH = bodymap.CROTCH / 100
EYES = 1.62
FACE_CENTRE = np.array([0.0, 1.584, 0.14], np.float32)
_FACE_RADII = np.array([0.057, 0.061], np.float32)  # brows to chin: a fringe or a hat stays
_EAR_CENTRE, _EAR_RADII = np.array([0.076, 1.601, 0.046]), np.array([0.04, 0.035, 0.026])


def beyond_face(canonical: Points) -> Float[np.ndarray, "*points"]:
    """About how far points are outside the tube that runs forward from the face's outline."""
    offset = canonical - FACE_CENTRE
    across = np.abs(offset[..., :2]) / _FACE_RADII
    radius = (across[..., 0] ** 2.5 + across[..., 1] ** 2.5) ** 0.4
    return np.maximum((radius - 1) * _FACE_RADII[0], -0.06 - offset[..., 2])


def beyond_ear(canonical: Points, side: int) -> Float[np.ndarray, "*points"]:
    """About how far points are outside an oval round the left (1) or the right (-1) ear."""
    offset = (canonical - _EAR_CENTRE * [side, 1, 1]) / _EAR_RADII
    return (np.sqrt(np.einsum("...c,...c->...", offset, offset)) - 1) * _EAR_RADII[2]


def beyond_ears(canonical: Points) -> Float[np.ndarray, "*points"]:
    return np.minimum(beyond_ear(canonical, 1), beyond_ear(canonical, -1))


def nape_share(canonical: Points) -> Float[np.ndarray, "*points"]:
    """1 on the back of the head, the neck and the shoulders, which long hair spans."""
    x, y, z = np.moveaxis(canonical, -1, 0)
    return ramp(y, 1.28, 1.36) * ramp(np.abs(x), 0.2, 0.15) * ramp(z, 0.07, 0.03)


def share_of(parts: list[Part]) -> Float[np.ndarray, " v"]:
    """How much these parts' joints move each of the mannequin's vertices."""
    mannequin = Mannequin.load()
    return (np.isin(JOINT_PARTS, parts)[mannequin.skin_joints] * mannequin.skin_weights).sum(axis=1)


def joint(name: str) -> Float[np.ndarray, "3"]:
    return Mannequin.load().canonical_joints[JOINT[name]]


@cache
def face_vertices() -> Bool[np.ndarray, " v"]:
    return beyond_face(Mannequin.load().canonical) < 0


@cache
def ear_vertices(side: int) -> Bool[np.ndarray, " v"]:
    return beyond_ear(Mannequin.load().canonical, side) < 0


@cache
def hand_vertices() -> Bool[np.ndarray, " v"]:
    return np.abs(Mannequin.load().canonical[:, 0]) > joint("LeftHand")[0]
