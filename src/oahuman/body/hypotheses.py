"""The estimator's hypotheses as bodies, and its points and turns as terms of the fit."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from jaxtyping import Float

from oahuman.body.anatomy import relaxed
from oahuman.body.estimate import KEYPOINT_ROWS, Estimate
from oahuman.body.settings import FitSettings
from oahuman.body.terms import Residuals, projected, relative, robust
from oahuman.mannequin import JOINTS, LIMBS, SHAPES, Body, Mannequin
from oahuman.mannequin.solver import TRANSLATION, Probes, Term

_NEAREST = 0.3  # metres from the lens to the part of the body that is best seen
_LEAST_PLACE, _LEAST_DEPTH, _LEAST_AXIS = 0.008, 0.012, 0.04
"""Spreads, in metres and radians, that renders never taught the estimator to expect."""


@cache
def _limb_axes() -> Probes:
    """Probes without weight are directions: here, the three axes of each of `LIMBS`."""
    count = 3 * len(LIMBS)
    template = np.zeros((count, len(JOINTS), 3), np.float32)
    template[np.arange(count), LIMBS.repeat(3)] = Mannequin.load().to_t_pose[LIMBS].reshape(-1, 3)
    nothing = np.zeros((count, 3, SHAPES), np.float32)
    return Probes(np.zeros((count, len(JOINTS)), np.float32), template, nothing)


def body_of(estimate: Estimate, hypothesis: int) -> Body:
    world = np.tile(np.eye(3), (len(JOINTS), 1, 1))
    world[LIMBS] = estimate.rotations[hypothesis]
    rotations = relaxed().copy()
    rotations[LIMBS] = Mannequin.load().localise(world)[LIMBS]
    return placed(Body(estimate.shape, rotations, np.zeros(3)), estimate)


def placed(body: Body, estimate: Estimate) -> Body:
    """The body, moved without turning to where it covers the estimated points."""
    crop, shares = estimate.crop, estimate.point_sigmas[:, 0] ** -2
    shares = shares / shares.sum()
    points, pixels = estimate.probes.linearise(body)[0], estimate.points[:, :2]
    middle, centre = shares @ points, shares @ pixels
    across = crop.to_camera(points)[:, :2]
    metres, size = (shares @ np.square(xy - shares @ xy).sum(axis=1) for xy in (across, pixels))
    depth = max(crop.focal * np.sqrt(metres / max(size, 1.0)), _NEAREST)
    return body.moved(np.eye(3), crop.unproject(np.append(centre, depth)) - middle)


def pixel_size(body: Body, estimate: Estimate) -> float:
    """Metres for each of the crop's pixels, at the part of the body that is best seen."""
    depths = estimate.crop.to_camera(estimate.probes.linearise(body)[0])[:, 2]
    depth = np.average(depths, weights=estimate.point_sigmas[:, 0] ** -2)
    return float(depth / estimate.crop.focal)


def point_term(estimate: Estimate, pixel: float, settings: FitSettings) -> Residuals:
    across = np.hypot(estimate.point_sigmas[:, 0], _LEAST_PLACE / pixel)
    along = np.hypot(estimate.point_sigmas[:, 1], _LEAST_DEPTH)
    share = np.ones(len(along))
    share[KEYPOINT_ROWS.stop :] /= 1 + estimate.both_ways

    def residuals(body: Body) -> Iterator[Term]:
        seen, jacobian = projected(estimate.probes, body, estimate.crop)
        errors = seen - estimate.points
        yield from robust(errors[:, :2], jacobian[:, :2], across, share * settings.places, 2.0)
        depths = relative(errors[:, 2], jacobian[:, 2], along)
        yield from robust(*depths, along, share * settings.depths, 2.0)

    return residuals


def axis_term(estimate: Estimate, hypothesis: int, settings: FitSettings) -> Residuals:
    goals: Float[np.ndarray, "axes 3"] = (
        estimate.rotations[hypothesis].swapaxes(1, 2).reshape(-1, 3)
    )
    sigmas = np.hypot(estimate.axis_sigmas.ravel(), _LEAST_AXIS)

    def residuals(body: Body) -> Iterator[Term]:
        axes, jacobian = _limb_axes().linearise(body)
        jacobian[..., TRANSLATION] = 0
        yield from robust(axes - goals, jacobian, sigmas, settings.axes, 3.0)

    return residuals
