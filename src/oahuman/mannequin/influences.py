"""Skin weights in their two forms: a few joints for each vertex, or a share for every joint."""

import numpy as np
from jaxtyping import Float, Int


def shares_of(
    joints: Int[np.ndarray, "v few"], weights: Float[np.ndarray, "v few"], count: int
) -> Float[np.ndarray, "v count"]:
    shares = np.zeros((len(joints), count), weights.dtype)
    np.add.at(shares, (np.arange(len(joints))[:, None], joints), weights)
    return shares


def heaviest(
    shares: Float[np.ndarray, "v joints"], few: int
) -> tuple[Int[np.ndarray, "v few"], Float[np.ndarray, "v few"]]:
    """Each vertex's strongest joints, the strongest first, and their shares as they are."""
    left, rows = shares.copy(), np.arange(len(shares))
    joints = np.empty((len(shares), few), np.int32)
    for slot in range(few):
        joints[:, slot] = left.argmax(axis=1)
        left[rows, joints[:, slot]] = -np.inf
    return joints, np.take_along_axis(shares, joints, axis=1)
