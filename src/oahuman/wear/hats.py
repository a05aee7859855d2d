"""The shape of a hat. Its frame has the head's axes, and its origin in the middle of the skull."""

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from oahuman.camera import Points
from oahuman.mannequin import Mannequin
from oahuman.mesh import Vertices
from oahuman.records import Brim
from oahuman.wear.bodymap import BROW

SKULL = 0.075, 0.1
"""Its radii at the brow: across, and from front to back."""
THICKNESS = 0.013


def origin_of(body: Vertices) -> Float[np.ndarray, "3"]:
    """At about the height of the brows, whatever the pose and the shape."""
    _, y, z = Mannequin.load().canonical.T
    ring = np.abs(y - BROW / 100) < 0.012
    return (body[ring & (z > 0.12)].mean(axis=0) + body[ring & (z < -0.025)].mean(axis=0)) / 2


def tilt_of(brim: Brim) -> Float[np.ndarray, "3 3"]:
    """From the brim's axes to the head's."""
    return Rotation.from_rotvec([-brim.pitch, 0, brim.roll]).as_matrix()


def radii(brim: Brim, ahead: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the crown and of the brim's edge, at bearings from the front with the cosines `ahead`."""
    crown = brim.ease + np.hypot(np.sqrt(1 - ahead**2) / SKULL[0], ahead / SKULL[1]) ** -1
    peak = ((ahead - 0.3) / 0.7).clip(0) ** 0.6
    return crown, crown + brim.around + (brim.front - brim.around) * peak


def in_brim(brim: Brim, points: Points) -> Points:
    """Points of the hat's frame, in the brim's axes and from its middle."""
    return (points - [0, brim.height, 0]) @ tilt_of(brim)
