"""Legs under a wide skirt are hidden, though the mask covers them.

The estimator spreads them until they fill it, and is sure of that. The parser knows a skirt.
"""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from oahuman.body import hypotheses
from oahuman.body.estimate import Estimate
from oahuman.camera import Camera
from oahuman.mannequin import JOINT, LIMBS
from oahuman.records import Label, Parsing

_SKIRTS = [Label.DRESS, Label.SKIRT]
_HIPS = 0.42  # metres across a skirt that leaves the legs no room
_LEG = 0.8  # metres
_DOUBT = 1.5  # times the room, since the errors of a leg's points are all the same error
_BAND = 4  # pixels along the trunk, over which a width is measured
_LEGS = np.array(
    [
        [JOINT[side + bone] for bone in ("UpLeg", "Leg", "Foot", "ToeBase")]
        for side in ("Left", "Right")
    ]
)


def with_room_in_skirt(estimate: Estimate, parsing: Parsing, camera: Camera) -> Estimate:
    """The estimate, as unsure of each leg as the skirt over it is wide."""
    if parsing.probabilities[..., _SKIRTS].sum(axis=2).max() <= 0.5:
        return estimate
    pixel = hypotheses.pixel_size(hypotheses.body_of(estimate, 0), estimate)
    room = _room(estimate, parsing, camera, _HIPS / pixel)
    columns, rows = estimate.points[:, :2].astype(int).clip(0, len(room) - 1).T
    at_points, joints = room[rows, columns], estimate.probes.weights.argmax(axis=1)
    doubts, turns = np.zeros(len(at_points)), np.zeros(len(LIMBS))
    for leg in _LEGS:
        limbs = np.searchsorted(LIMBS, leg)
        shin = np.isin(joints, leg[1:])
        # A shin that shows says where the whole leg is.
        doubt = _DOUBT * np.median(at_points[shin])
        doubts[shin], doubts[joints == leg[0]] = doubt, doubt / 2
        turns[limbs] = doubt * pixel / _LEG
    return replace(
        estimate,
        room=room,
        point_sigmas=np.hypot(estimate.point_sigmas, np.outer(doubts, [1, pixel])),
        axis_sigmas=np.hypot(estimate.axis_sigmas, turns[:, None]),
    )


def _room(
    estimate: Estimate, parsing: Parsing, camera: Camera, hips: float
) -> Float[np.ndarray, "side side"]:
    """On each of the crop's pixels of skirt, how far the cloth stands off a pair of hips."""
    crop = estimate.crop
    centres = np.mgrid[: crop.height, : crop.width][::-1].transpose(1, 2, 0) + 0.5
    rays = np.dstack([centres, np.ones(centres.shape[:2])]).reshape(-1, 3)
    chances = parsing.at(camera.project(crop.unproject(rays))[:, :2], _SKIRTS)
    neck, root = estimate.points[np.searchsorted(LIMBS, [JOINT["Neck"], JOINT["Hips"]]), :2]
    below = (centres - root) @ (root - neck) / (np.linalg.norm(root - neck) + 1e-9)
    skirt = (chances.reshape(below.shape) > 0.5) & (below > 0)
    bands = (below[skirt] / _BAND).astype(int)
    room = np.zeros(skirt.shape)
    room[skirt] = (np.bincount(bands)[bands] / _BAND - hips).clip(0) / 2
    return room
