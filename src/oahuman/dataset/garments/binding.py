"""Makes any mesh move with the mannequin, through the vertices that it is anchored to."""

import numpy as np
from jaxtyping import Float, Int

from oahuman import mesh
from oahuman.mannequin import JOINTS, Mannequin
from oahuman.mannequin.influences import heaviest, shares_of

INFLUENCES = 4
SMOOTHING_STEPS = 5  # neighbours often have anchors on different limbs, and would tear apart

SkinWeights = tuple[Int[np.ndarray, "v 4"], Float[np.ndarray, "v 4"]]


def skin_weights(anchors: Int[np.ndarray, " v"], faces: mesh.Faces) -> SkinWeights:
    """Joints and weights for `mannequin.skin`."""
    return from_shares(joint_shares(anchors, faces))


def joint_shares(
    anchors: Int[np.ndarray, " v"], faces: mesh.Faces
) -> Float[np.ndarray, "v joints"]:
    """The anchors' weights for every joint, smoothed over the mesh."""
    mannequin = Mannequin.load()
    shares = shares_of(mannequin.skin_joints[anchors], mannequin.skin_weights[anchors], len(JOINTS))
    return mesh.smooth(shares, faces, SMOOTHING_STEPS)


def from_shares(shares: Float[np.ndarray, "v joints"]) -> SkinWeights:
    """Each vertex's strongest joints, with weights that sum to 1."""
    joints, weights = heaviest(shares, INFLUENCES)
    return joints, weights / weights.sum(axis=1, keepdims=True)
