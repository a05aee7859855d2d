"""Somebody who holds still leans the same way in every photo.

A photographer holds the horizon better than the estimator judges the pitch, so the roll of a side
view settles the pitch of the front.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float

from oahuman.body.stance import Gravity, Vector
from oahuman.body.terms import Residuals, robust
from oahuman.mannequin import Body
from oahuman.mannequin.solver import UNKNOWNS, Term

WEIGHT = 3.0
OUTLIER = 2.0
"""Sigmas from which a tilted photo counts less and less."""

_REWEIGHTINGS = 4
_KNOWN = np.radians(0.5) * np.eye(3)[::2]  # the doubt about a given camera, whose up is +Y


def common_up(bodies: Sequence[Body], gravities: Sequence[Gravity]) -> Vector:
    """The way up in the hips' axes, on which photos of one pose agree best."""
    pairs = list(zip(bodies, gravities, strict=True))
    rows = np.vstack([_tilts(body, gravity) for body, gravity in pairs])
    up: Vector = np.mean([gravity.up @ body.rotations[0] for body, gravity in pairs], axis=0)
    weights = np.ones(len(rows))
    for _ in range(_REWEIGHTINGS):
        axis = np.linalg.svd(weights[:, None] * rows)[2][-1]
        up = axis * np.sign(axis @ up)
        weights = 1 / np.hypot(1, rows @ up / OUTLIER)
    return up


def up_term(up: Vector, gravity: Gravity) -> Residuals:
    """Turns a body until `up`, in its hips' axes, is the photo's."""

    def residuals(body: Body) -> Iterator[Term]:
        rows = _tilts(body, gravity)
        jacobian = np.zeros((2, 1, UNKNOWNS), np.float32)
        jacobian[:, 0, :3] = np.cross(up, rows)
        yield from robust((rows @ up)[:, None], jacobian, np.ones(2), WEIGHT, OUTLIER)

    return residuals


def _tilts(body: Body, gravity: Gravity) -> Float[np.ndarray, "2 3"]:
    """They take a direction in the hips' axes to its pitch and roll from the way up, in sigmas."""
    doubt = gravity.doubt if gravity.doubt.any() else _KNOWN
    across = np.cross(doubt, gravity.up) / np.square(doubt).sum(axis=1, keepdims=True)
    return across @ body.rotations[0]
