"""The body stage: a learned first guess, then a fit to the photo."""

from pathlib import Path

import numpy as np
import torch
from jaxtyping import UInt8

from oahuman.body.estimate import Estimate
from oahuman.body.estimator import Estimator
from oahuman.body.face import fit_face, fit_profile
from oahuman.body.fit import Fit
from oahuman.body.outline import Outline
from oahuman.body.pockets import pocketed
from oahuman.body.pose_prior import PosePrior
from oahuman.body.settings import QUALITIES, FitSettings
from oahuman.body.skirts import with_room_in_skirt
from oahuman.body.stance import Gravity
from oahuman.body.world import level_camera, upright
from oahuman.camera import UP, Camera
from oahuman.errors import InputError, NoPersonError
from oahuman.mannequin import Body
from oahuman.networks import SHIPPED
from oahuman.photo import Photo
from oahuman.photo.orientation import is_upside_down
from oahuman.records import FittedBody, Observation

DOUBTFUL = 0.18
"""The estimator's expected error in the hips' axes, past which a pose is often wrong."""


class BodyFitter:
    def __init__(self, weights: Path = SHIPPED, device: torch.device | str = "cpu") -> None:
        self.estimator = Estimator(weights, device)
        self.prior = PosePrior.load(weights)

    def __call__(
        self,
        photo: Photo,
        observation: Observation,
        height: float | None = None,
        quality: str = "fast",
        body: Body | None = None,
        camera: Camera | None = None,
        estimate: Estimate | None = None,
    ) -> FittedBody:
        """The person's whole body, `height` metres tall if given, and the photo's camera.

        The world has gravity along -Y and the photographer toward +Z, with the hips over the origin
        and the lowest point at y = 0. A given `camera`, in the photo's pixels, brings its own
        world, whose up is taken to be +Y; a `body` given with it stays as it is. A `body` alone
        gives the pose and the shape, in any frame: the photo decides which way it faces and leans.
        A photo that shows the person upside down is taken to be by a camera that was.
        An `estimate` that was made before for the same `camera` is not made again.
        """
        if quality not in QUALITIES:
            raise InputError(f"the quality is {' or '.join(QUALITIES)}, not {quality!r}")
        estimate = estimate or self.estimate(photo, observation, camera)
        settings, known = QUALITIES[quality], camera is not None
        camera = camera or level_camera(photo)
        return fit_estimate(
            estimate, observation, camera, self.prior, settings, height, body, known
        )

    def estimate(
        self, photo: Photo, observation: Observation, camera: Camera | None = None
    ) -> Estimate:
        """The network's guess, in the world of `camera`, or else of the photo's level camera."""
        if not observation.mask.any():
            raise NoPersonError("the person's mask is empty")
        focal_known = photo.focal_known or camera is not None
        camera = camera or level_camera(photo)
        estimate = self.estimator(
            photo.pixels,
            observation.mask,
            observation.keypoints,
            camera,
            focal_known,
            is_upside_down(observation.keypoints),
        )
        if observation.parsing is None:
            return estimate
        return with_room_in_skirt(estimate, observation.parsing, camera)


def fit_estimate(
    estimate: Estimate,
    observation: Observation,
    camera: Camera,
    prior: PosePrior,
    settings: FitSettings,
    height: float | None = None,
    body: Body | None = None,
    camera_known: bool = False,
) -> FittedBody:
    """All of the stage but the network; `camera` is the one that the estimate was made with."""
    labels, exact = estimate.coverings_on(observation.mask, camera), body is not None
    if body is not None and camera_known:
        return FittedBody(body, camera, labels, exact)
    gravity = (
        Gravity.known(UP) if camera_known else Gravity.estimated(estimate.up, camera, settings)
    )
    fit = Fit(estimate, observation, Outline(labels, camera, estimate), camera, gravity, settings)
    body, up = fit.whole(prior, height) if body is None else fit.rigid(body)
    if settings.details and not exact:
        body = with_details(body, camera, observation, labels)
    if not camera_known:
        body, camera = upright(body, camera, up)
    doubtful = not exact and bool(estimate.axis_sigmas[0].mean() > DOUBTFUL)
    placed = observation.face is not None or (not exact and body.face is not None)
    return FittedBody(body, camera, labels, exact, placed, observation.close_up, doubtful)


def with_details(
    body: Body, camera: Camera, observation: Observation, labels: UInt8[np.ndarray, "h w"]
) -> Body:
    """With its hands in their pockets and its own face, once the rest is fitted."""
    body = pocketed(body, camera, observation)
    if observation.face is None:
        return fit_profile(body, camera, labels)
    return fit_face(body, camera, observation.face, labels)
