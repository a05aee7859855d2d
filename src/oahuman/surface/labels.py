"""Carries the outfit's labels from the body map onto the surface."""

import numpy as np
from jaxtyping import Float, UInt8
from scipy import sparse

from oahuman import mesh
from oahuman.camera import Points
from oahuman.easing import ramp
from oahuman.records import ClothedField, Label, Outfit
from oahuman.surface import places
from oahuman.surface.shell import Shell
from oahuman.wear import bodymap
from oahuman.wear.garments import under

SMOOTHING = 14
"""Steps over a mesh of `_USUAL` vertices, which straighten a hem over a few centimetres."""
_USUAL = 20_000

Shares = Float[np.ndarray, "v labels"]


def labels_at(outfit: Outfit, canonical: mesh.Vertices) -> Shares:
    shares = mesh.sample(outfit.labels, bodymap.locate(canonical))
    return shares / (shares.sum(axis=1, keepdims=True) + 1e-9)


def photo_labels(field: ClothedField, posed: Points) -> UInt8[np.ndarray, "*points"]:
    """What the photo shows on the ray through each point."""
    assert field.garments is not None
    size = len(field.garments)
    pixels = field.frame.resized(size).camera.project(posed)[..., :2].clip(0, size - 1).astype(int)
    return field.garments[pixels[..., 1], pixels[..., 0]]


def worn_at(
    outfit: Outfit, canonical: mesh.Vertices, spread: mesh.Vertices, shell: Shell | None
) -> Shares:
    """The body map knows a hem only by the leg behind it; the shell has its own edge."""
    shares = labels_at(outfit, canonical)
    if shell is None:
        return shares
    borders, end = shell.at(spread), (outfit.garments[shell.label].end or 0) / 100
    legs = np.flatnonzero((borders.hem > 0) & (canonical[:, 1] < places.CROTCH))
    lower = canonical[legs]
    lower[:, 1] = np.minimum(lower[:, 1], end - 0.05)
    shares[legs] += shares[legs, shell.label, None] * (labels_at(outfit, lower) - shares[legs])
    cloth = borders.on_cloth * ramp(canonical[:, 1], places.CROTCH + 0.05, places.CROTCH)
    for label in under(shell.label):
        shares = _relabelled(shares, cloth, label, shell.label)
    return shares


def with_bare_ears(shares: Shares, canonical: mesh.Vertices) -> Shares:
    """The hairline goes round the ear, which the body map is too coarse for."""
    _, y, z = canonical.T
    below = ramp(y, 1.6, 1.58) * ramp(y, 1.47, 1.5) * ramp(z, 0.026, 0.04)
    bare = np.maximum(
        ramp(places.beyond_ears(canonical), -0.001, -0.008), below * ramp(z, 0.07, 0.055)
    )
    return _relabelled(shares, bare, Label.HAIR, Label.SKIN)


def with_thick_hair(
    shares: Shares, canonical: mesh.Vertices, heights: Float[np.ndarray, " v"]
) -> Shares:
    """What stands at those `heights` off a cheek or the neck is a lock, though the cell is skin."""
    _, y, z = canonical.T
    return _relabelled(
        shares,
        ramp(heights, 0.016, 0.028) * ramp(y, 1.49, 1.52) * ramp(z, 0.125, 0.11),
        Label.SKIN,
        Label.HAIR,
    )


def _relabelled(shares: Shares, where: Float[np.ndarray, " v"], old: Label, new: Label) -> Shares:
    shares, moved = shares.copy(), where * shares[:, old]
    shares[:, old] -= moved
    shares[:, new] += moved
    return shares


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
