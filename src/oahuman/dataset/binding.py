"""Makes any mesh move with the mannequin, through the vertices that it is anchored to."""

import numpy as np
from jaxtyping import Float, Int

from oahuman import mesh
from oahuman.mannequin import JOINTS, Mannequin

INFLUENCES = 4
SMOOTHING_STEPS = 5  # neighbours often have anchors on different limbs, and would tear apart

SkinWeights = tuple[Int[np.ndarray, "v 4"], Float[np.ndarray, "v 4"]]


def skin_weights(anchors: Int[np.ndarray, " v"], faces: mesh.Faces) -> SkinWeights:
    """Joints and weights for `mannequin.skin`."""
    return heaviest(joint_shares(anchors, faces))


def joint_shares(
    anchors: Int[np.ndarray, " v"], faces: mesh.Faces
) -> Float[np.ndarray, "v joints"]:
    """The anchors' weights for every joint, smoothed over the mesh."""
    mannequin = Mannequin.load()
    shares = np.zeros((len(anchors), len(JOINTS)), np.float32)
    rows = np.arange(len(anchors))
    for slot in range(INFLUENCES):
        shares[rows, mannequin.skin_joints[anchors, slot]] += mannequin.skin_weights[anchors, slot]
    return mesh.smooth(shares, faces, SMOOTHING_STEPS)


def heaviest(shares: Float[np.ndarray, "v joints"]) -> SkinWeights:
    """Each vertex's strongest joints, with weights that sum to 1."""
    left, rows = shares.copy(), np.arange(len(shares))
    joints = np.empty((len(shares), INFLUENCES), np.int32)
    weights = np.empty((len(shares), INFLUENCES), np.float32)
    for slot in range(INFLUENCES):
        joints[:, slot] = left.argmax(axis=1)
        weights[:, slot] = left[rows, joints[:, slot]]
        left[rows, joints[:, slot]] = 0
    return joints, weights / weights.sum(axis=1, keepdims=True)
