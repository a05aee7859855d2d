"""The surface with its limbs spread, so that pictures can be laid on it from a few sides."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float

from oahuman.easing import linear_ramp
from oahuman.mannequin import Body, Mannequin, skin
from oahuman.mesh import smooth, unit, vertex_normals
from oahuman.records import Surface
from oahuman.wear.bodymap import is_arm


@dataclass(frozen=True, eq=False)
class Layout:
    spread: Float[np.ndarray, "v 3"]
    """The vertices in the T-pose."""
    canonical: Float[np.ndarray, "v 3"]
    """The surface's, without the wobble that would make a straight line ragged."""
    normals: Float[np.ndarray, "v 3"]
    """Of `spread`, smoothed."""

    @classmethod
    def of(cls, surface: Surface, body: Body) -> "Layout":
        moves = Mannequin.load().to_rest(body)
        spread = skin(surface.vertices, surface.skin_joints, surface.skin_weights, moves)
        rough = np.stack([surface.canonical - spread, vertex_normals(spread, surface.faces)], 1)
        shift, normals = smooth(rough, surface.faces, 8).transpose(1, 0, 2)
        return cls(spread, spread + shift, unit(normals))

    @cached_property
    def sides(self) -> Float[np.ndarray, "v 4"]:
        """Weights for the body from front and side, and for the arms from front and above.

        Unrelated patterns add in quadrature, so weights of unit length keep the contrast.
        """
        sideways, upward, forward = np.square(np.square(np.square(self.normals))).T
        arm = is_arm(self.canonical) * linear_ramp(np.abs(self.canonical[:, 0]), 0.18, 0.21)
        weights = np.column_stack([forward * (1 - arm), sideways, forward * arm, upward])
        return unit(weights * (weights > 0.08 * weights.max(axis=1, keepdims=True)))


def from_sides(points: Float[np.ndarray, "v 3"]) -> Float[np.ndarray, "v 4 2"]:
    """Across and along the body or the arm, in each of the pictures of `Layout.sides`."""
    x, y, z = points.T
    return np.stack([[x, -y], [z, -y], [y, x], [z, x]]).transpose(2, 0, 1)
