"""How people hold their limbs: two Gaussian mixtures, learned from poses without pictures.

The estimator's median for a hidden limb lies between its likely poses, where nobody holds it. The
prior names the likeliest pose near that median, given the limbs that show.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from jaxtyping import Float
from scipy.special import logsumexp
from torch import nn

from oahuman.body.terms import Residuals, taken
from oahuman.mannequin import JOINT, Body, Mannequin
from oahuman.mannequin.solver import Probes, Term
from oahuman.networks import Network

BONES = tuple(
    (
        (f"Right{upper}", f"Left{upper}"),
        ("Hips", "Neck"),
        *(
            (side + start, side + end)
            for side in ("Left", "Right")
            for start, end in ((upper, middle), (middle, lower))
        ),
    )
    for upper, middle, lower in (("Arm", "ForeArm", "Hand"), ("UpLeg", "Leg", "Foot"))
)
"""Of the upper and the lower half: the joints at each bone's ends. The first gives the heading."""
STARTS, ENDS = np.array(
    [[[JOINT[name] for name in bone] for bone in half] for half in BONES]
).transpose(2, 0, 1)
SIZE = 3 * len(BONES[0])

Directions = Float[np.ndarray, "*poses halves bones 3"]
Spreads = Float[np.ndarray, "halves bones"]
Vector = Float[np.ndarray, "3"]


@dataclass(frozen=True)
class PosePriorConfig:
    components: int = 64


class PosePrior(Network):
    name, Config = "poses", PosePriorConfig

    def __init__(self, config: PosePriorConfig) -> None:
        super().__init__(config)
        shape = len(BONES), config.components
        self.log_weights = nn.Parameter(torch.zeros(shape), False)
        self.means = nn.Parameter(torch.zeros(*shape, SIZE), False)
        self.factors = nn.Parameter(torch.eye(SIZE).repeat(*shape, 1, 1), False)
        """The covariances' Cholesky factors, which stay valid in half precision."""

    def cost(self, body: Body, up: Vector, sigmas: Spreads) -> float:
        """Twice the negative log-likelihood, if each bone's direction is known to its sigma."""
        return float(-2 * logsumexp(self._posterior(body, up, sigmas)[0], axis=1).sum())

    def term(self, start: Body, up: Vector, sigmas: Spreads, stiffness: Spreads) -> Residuals:
        """Pulls each bone to where the likeliest component puts it."""
        scores, directions = self._posterior(start, up, sigmas)
        likeliest = directions[np.arange(len(BONES)), scores.argmax(axis=1)]
        goals = likeliest / np.linalg.norm(likeliest, axis=2, keepdims=True)

        def residuals(body: Body) -> Iterator[Term]:
            (first, from_first), (last, from_last) = (it.linearise(body) for it in _ends())
            lengths = np.linalg.norm(last - first, axis=1, keepdims=True)
            scale = stiffness.reshape(-1, 1)
            yield (
                scale * ((last - first) / lengths - goals.reshape(-1, 3)),
                (scale / lengths).astype(np.float32)[..., None] * (from_last - from_first),
            )

        return residuals

    def _posterior(
        self, body: Body, up: Vector, sigmas: Spreads
    ) -> tuple[Float[np.ndarray, "halves components"], Directions]:
        """Each component's log-probability, and its directions in the world."""
        log_weights, means, factors = (
            it.numpy().astype(float) for it in (self.log_weights, self.means, self.factors)
        )
        seen, frames = level_directions(Mannequin.load().skeleton(body)[0], up)
        covariances = factors @ factors.mT
        total = covariances + np.eye(SIZE) * np.square(sigmas).repeat(3, axis=1)[:, None, None]
        offsets = seen.reshape(-1, 1, SIZE) - means
        solved = np.linalg.solve(total, offsets[..., None])
        squares = (offsets * solved[..., 0]).sum(axis=2)
        directions = (means + (covariances @ solved)[..., 0]).reshape(*means.shape[:2], -1, 3)
        scores = log_weights - (squares + np.linalg.slogdet(total)[1]) / 2
        return scores, directions @ frames[:, None]


def level_directions(
    joints: Float[np.ndarray, "*poses joints 3"], up: Vector
) -> tuple[Directions, Float[np.ndarray, "*poses halves 3 3"]]:
    """The bones' directions in each half's frame, and that frame's rows: left, up and ahead."""
    bones = joints[..., ENDS, :] - joints[..., STARTS, :]
    bones = bones / np.linalg.norm(bones, axis=-1, keepdims=True)
    ahead = np.cross(bones[..., 0, :], up)
    ahead /= np.linalg.norm(ahead, axis=-1, keepdims=True) + 1e-9
    frames = np.stack([np.cross(up, ahead), np.broadcast_to(up, ahead.shape), ahead], axis=-2)
    return bones @ frames.mT, frames


@cache
def _ends() -> list[Probes]:
    return [taken(Probes.joints(), joints.ravel()) for joints in (STARTS, ENDS)]
