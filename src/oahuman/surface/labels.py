"""Carries the outfit's labels from the body map onto the surface."""

import numpy as np
from jaxtyping import Float
from scipy import sparse

from oahuman import mesh
from oahuman.records import Outfit
from oahuman.wear import bodymap

SMOOTHING = 14
"""Steps over a mesh of `_USUAL` vertices, which straighten a hem over a few centimetres."""
_USUAL = 20_000

Shares = Float[np.ndarray, "v labels"]


def labels_at(outfit: Outfit, canonical: mesh.Vertices) -> Shares:
    shares = mesh.sample(outfit.labels, bodymap.locate(canonical))
    return shares / (shares.sum(axis=1, keepdims=True) + 1e-9)


def straightened(shares: Shares, vertices: mesh.Vertices, faces: mesh.Faces) -> Shares:
    """Smoothed with Floater's mean-value weights, which uneven triangles do not make wobble."""
    corners = vertices[faces]
    ahead, behind = (np.roll(corners, turn, axis=1) - corners for turn in (-1, 1))
    lengths = np.linalg.norm([ahead, behind], axis=-1) + 1e-6
    cosine = np.einsum("fkc,fkc->fk", ahead, behind) / lengths.prod(axis=0)
    weights = np.sqrt((1.001 - cosine) / (1.001 + cosine)) / lengths
    starts, ends = np.tile(faces, (2, 1)), np.vstack([np.roll(faces, turn, 1) for turn in (-1, 1)])
    step = sparse.csr_matrix((weights.ravel(), (starts.ravel(), ends.ravel())), (len(shares),) * 2)
    step.data /= step.sum(axis=1).A1.repeat(np.diff(step.indptr))
    for _ in range(int(np.clip(SMOOTHING * len(shares) / _USUAL, 1, 2 * SMOOTHING))):
        shares = step @ shares
    return shares.astype(np.float32)
