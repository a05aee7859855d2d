"""Learns the pose prior from real 2D skeletons, lifted to 3D, and from drawn poses.

Run `python -m oahuman.training.pose_prior PREPARED DIR`.
"""

from pathlib import Path

import numpy as np
import torch
import typer
from jaxtyping import Float
from scipy.special import logsumexp

from oahuman.body.pose_prior import SIZE, PosePrior, PosePriorConfig, level_directions
from oahuman.camera import UP
from oahuman.dataset.items import Split
from oahuman.dataset.poses.library import PoseLibrary
from oahuman.dataset.store import PreparedSet
from oahuman.mannequin import MIRRORED_JOINTS, SHAPES, Body, Mannequin

LEAST_SIGMA = 0.05
"""Of a bone's direction, so that no component is narrower than the labels are true."""
ITERATIONS = 40


def fit_mixture(
    samples: Float[np.ndarray, "n size"], components: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By expectation-maximisation: the log-weights, means and Cholesky factors."""
    size = samples.shape[1]
    products = (samples[:, :, None] * samples[:, None]).reshape(len(samples), -1)
    means = rng.choice(samples, components, replace=False)
    covariances, log_weights = np.tile(0.1 * np.eye(size), (components, 1, 1)), np.zeros(components)
    for _ in range(ITERATIONS):
        precisions = np.linalg.inv(covariances)
        pulls = (precisions @ means[..., None])[..., 0]
        squares = products @ precisions.reshape(components, -1).T - 2 * samples @ pulls.T
        squares += (means * pulls).sum(axis=1) + np.linalg.slogdet(covariances)[1]
        scores = log_weights - squares / 2
        shares = np.exp(scores - logsumexp(scores, axis=1, keepdims=True)).T + 1e-12
        log_weights = np.log(shares.mean(axis=1))
        shares /= shares.sum(axis=1, keepdims=True)
        means = shares @ samples
        covariances = (shares @ products).reshape(-1, size, size) + LEAST_SIGMA**2 * np.eye(size)
        covariances -= means[:, :, None] * means[:, None]
    return log_weights, means, np.linalg.cholesky(covariances)


def fit_prior(
    joints: Float[np.ndarray, "poses joints 3"], config: PosePriorConfig, rng: np.random.Generator
) -> PosePrior:
    """Each pose counts mirrored too."""
    joints = np.concatenate([joints, joints[:, MIRRORED_JOINTS] * [-1, 1, 1]])
    halves = level_directions(joints, UP)[0].reshape(len(joints), -1, SIZE).swapaxes(0, 1)
    parts = zip(*(fit_mixture(half, config.components, rng) for half in halves), strict=True)
    prior = PosePrior(config)
    for parameter, part in zip(prior.parameters(), parts, strict=True):
        parameter.copy_(torch.tensor(np.array(part)))
    return prior


def main(prepared: Path, output: Path, drawn: int = 6000) -> None:
    rng = np.random.default_rng(0)
    library, shape = PoseLibrary(PreparedSet.open(prepared).clips(Split.TRAIN)), np.zeros(SHAPES)
    bodies = [library.draw(rng, shape, legs=library.choose_legs(rng)) for _ in range(drawn)]
    bodies += [Body(shape, rotations, np.zeros(3)) for rotations in library.lifted]
    joints = np.array([Mannequin.load().skeleton(body)[0] for body in bodies])
    fit_prior(joints, PosePriorConfig(), rng).save(output)


if __name__ == "__main__":
    typer.run(main)
