"""Stands a motion on the floor, and keeps each foot still for as long as it is planted."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import ndimage

from oahuman.animation.limbs import LEGS, Limb
from oahuman.animation.rotations import (
    Matrices,
    Vectors,
    about,
    angle_between,
    arc,
    direction,
    dot,
    inverse,
    length,
    rotate,
)
from oahuman.camera import UP
from oahuman.mannequin.rigged import Animation, Rigged, forward_kinematics

_PLANTED_SPEED, _PLANTED_HEIGHT = 0.45, 0.045
"""A foot is planted while the lowest part of its sole is slower and lower than this."""
_SHORTEST = 0.1
"""Seconds, of a contact and of a gap between two."""
_MOST_HELD = 0.2
"""Metres. A foot that has moved further is being dragged, and is let go."""
_UNEVEN = 0.08
"""Metres by which the floor, and then the hips, may be moved up or down."""
_CLEARANCE = 0.012
"""Metres under a foot that is not planted."""
_MOST_TILT = np.radians(14)
_REACH = 0.997
"""Of a leg's length. A knee snaps as it gets quite straight."""


def plant_feet(animation: Animation, rigged: Rigged) -> Animation:
    """`rigged` is in the T-pose. Legs bend, and the hips rise or sink, as far as is needed."""
    offsets, rate = rigged.offsets, animation.rate
    world, joints = forward_kinematics(animation.rotations, animation.hips, offsets)
    soles = [_sole(rigged, leg) for leg in LEGS]
    on_legs = [leg.end + step for leg in LEGS for step in (0, 1)]
    others = np.flatnonzero(~np.isin(rigged.skin_joints[:, 0], on_legs))
    body = _skinned(rigged, _spread_out(rigged, others, 0.1), world, joints)[..., 1].min(axis=1)
    feet = [_skinned(rigged, sole, world, joints) for sole in soles]
    floor = _floor(np.min([body, *(foot[..., 1].min(axis=1) for foot in feet)], axis=0), rate)
    joints[..., 1] -= floor[:, None]

    targets, contacts = [], []
    for leg, sole, foot in zip(LEGS, soles, feet, strict=True):
        contacts.append(_planted(foot - floor[:, None, None] * UP, rate))
        _level(world, joints, offsets, leg, contacts[-1])
        foot = _skinned(rigged, sole, world, joints)
        targets.append(joints[:, leg.end] + _corrections(foot, contacts[-1], rate))
    rise = _rise(joints, np.array(targets), np.array(contacts), rate)
    joints[..., 1] += (rise + envelope((floor - body - rise - 0.02).clip(0), rate))[:, None]

    rotations = animation.rotations.copy()
    for leg, target in zip(LEGS, targets, strict=True):
        upper, lower = _reach(world, joints, leg, target)
        chain = np.stack([world[:, 0], upper, lower, world[:, leg.end]], axis=1)
        rotations[:, leg.upper : leg.end + 1] = inverse(chain[:, :-1]) @ chain[:, 1:]
    return replace(animation, rotations=rotations, hips=joints[:, 0])


def envelope(values: Float[np.ndarray, " frames"], rate: float) -> Float[np.ndarray, " frames"]:
    """A smooth curve that is nowhere below the values."""
    width = 2 * round(0.1 * rate) + 1
    return ndimage.uniform_filter1d(ndimage.maximum_filter1d(values, width), width)


def _floor(lowest: Float[np.ndarray, " frames"], rate: float) -> Float[np.ndarray, " frames"]:
    """The floor's height under the actor: a capture's is seldom quite level."""
    usual, width = np.quantile(lowest, 0.25), 2 * round(0.5 * rate) + 1
    near = ndimage.uniform_filter1d(ndimage.percentile_filter(lowest, 20, width), width)
    return near.clip(usual - _UNEVEN, usual + _UNEVEN)


def _rise(
    joints: Vectors, targets: Float[np.ndarray, "legs frames 3"], planted: np.ndarray, rate: float
) -> Float[np.ndarray, " frames"]:
    """How far up the hips go: so that planted legs keep about their bend, and none is too short."""
    hips, knees, ankles = (
        joints[:, [leg.upper + step for leg in LEGS]].swapaxes(0, 1) for step in range(3)
    )
    x, y, z = np.moveaxis(hips - targets, -1, 0)

    def room(reach: np.ndarray, counted: np.ndarray) -> np.ndarray:
        return np.where(counted, np.sqrt((reach**2 - x**2 - z**2).clip(0)) - y, np.inf).min(axis=0)

    kept = room(length(hips - ankles), planted).clip(-_UNEVEN, _UNEVEN)
    rise = ndimage.gaussian_filter1d(_bridged(kept, planted[0] | planted[1]), 0.06 * rate)
    longest = _REACH * (length(knees - hips) + length(ankles - knees))
    landing = ndimage.maximum_filter1d(planted, 2 * round(0.06 * rate) + 1)
    return rise - envelope((rise - room(longest, landing)).clip(0, _UNEVEN), rate)


def _bridged(
    values: Float[np.ndarray, " frames"], known: Bool[np.ndarray, " frames"]
) -> np.ndarray:
    frames = np.arange(len(values))
    return np.interp(frames, frames[known], values[known]) if known.any() else np.zeros(len(frames))


def _sole(rigged: Rigged, leg: Limb) -> Int[np.ndarray, " n"]:
    """The vertices of a foot that touch the floor first, as it tips this way and that."""
    foot = np.flatnonzero(rigged.shares[:, leg.end : leg.end + 2].sum(axis=1) > 0.5)
    if not len(foot):  # a gown to the floor
        foot = np.argsort(length(rigged.vertices - rigged.joints[leg.end + 1]))[:50]
    tips = np.tan(np.radians([-70, -45, -25, -12, -5, 0, 5, 12, 25, 45, 70]))
    downward = np.array([(x, -1, z) for x in (-0.3, 0, 0.3) for z in tips])
    return np.unique(foot[(rigged.vertices[foot] @ downward.T).argmax(axis=0)])


def _spread_out(rigged: Rigged, among: Int[np.ndarray, " m"], spacing: float) -> np.ndarray:
    cells = np.round(rigged.vertices[among] / spacing) @ [1, 1e3, 1e6]
    return among[np.unique(cells, return_index=True)[1]]


def _skinned(
    rigged: Rigged, chosen: Int[np.ndarray, " n"], world: Matrices, joints: Vectors
) -> Float[np.ndarray, "frames n 3"]:
    """One matrix product for all frames."""
    spans = rigged.vertices[chosen, None] - rigged.joints
    terms = np.dstack([spans, np.ones(spans.shape[:2])]) * rigged.shares[chosen, :, None]
    moves = np.concatenate([world, joints[..., None]], axis=-1)
    return np.tensordot(moves, terms, axes=([1, 3], [1, 2])).swapaxes(1, 2)


def _slips(foot: Float[np.ndarray, "frames n 3"]) -> Float[np.ndarray, "frames-1 3"]:
    """How far the part of the sole that is lowest moves along the floor, from frame to frame."""
    heights = (foot[1:, :, 1] + foot[:-1, :, 1]) / 2
    weights = np.exp((heights.min(axis=1, keepdims=True) - heights) / 0.004)
    moves = np.einsum("fn,fnc->fc", weights, np.diff(foot, axis=0))
    return moves / weights.sum(axis=1, keepdims=True) * [1, 0, 1]


def _planted(foot: Float[np.ndarray, "frames n 3"], rate: float) -> Bool[np.ndarray, " frames"]:
    speeds = np.concatenate([[np.inf], length(_slips(foot)) * rate, [np.inf]])
    still = (np.minimum(speeds[1:], speeds[:-1]) < _PLANTED_SPEED) | (len(foot) == 1)
    planted = still & (foot[..., 1].min(axis=1) < _PLANTED_HEIGHT)
    return ndimage.median_filter(planted, 2 * round(_SHORTEST * rate / 2) + 1, mode="nearest")


def _level(
    world: Matrices, joints: Vectors, offsets: Vectors, leg: Limb, planted: np.ndarray
) -> None:
    """Takes out, in place, the tilt that a skeleton's foot has when it is flat on the floor."""
    ups = world[planted, leg.end, 1]
    if len(flat := ups[angle_between(ups, UP) < _MOST_TILT]):
        toes = inverse(world[:, leg.end]) @ world[:, leg.end + 1]
        world[:, leg.end] = world[:, leg.end] @ arc(UP, np.median(flat, axis=0))
        world[:, leg.end + 1] = world[:, leg.end] @ toes
        joints[:, leg.end + 1] = joints[:, leg.end] + world[:, leg.end] @ offsets[leg.end + 1]


def _corrections(
    foot: Float[np.ndarray, "frames n 3"], planted: np.ndarray, rate: float
) -> Vectors:
    """The shifts that make a foot roll on the floor without slipping, and lift it in between."""
    heights = foot[..., 1].min(axis=1)
    shifts = np.concatenate([np.zeros((1, 3)), -np.cumsum(_slips(foot), axis=0)])
    for contact in ndimage.find_objects(ndimage.label(planted)[0]):
        held = shifts[contact] - shifts[contact].mean(axis=0)
        shifts[contact] = held * _MOST_HELD / length(held).clip(_MOST_HELD)[:, None]
    shifts[:, 1] = -heights
    shifts = np.column_stack([_bridged(axis, planted) for axis in shifts.T])
    if planted.any():
        heights -= _CLEARANCE * (ndimage.distance_transform_edt(~planted) / (0.06 * rate)).clip(
            0, 1
        )
    shifts[:, 1] = np.maximum(shifts[:, 1], -heights)
    return shifts


def _reach(
    world: Matrices, joints: Vectors, leg: Limb, target: Vectors
) -> tuple[Matrices, Matrices]:
    """Two-bone inverse kinematics: the world rotations that bring the ankle to `target`."""
    hip, knee, ankle = (joints[:, joint] for joint in (leg.upper, leg.lower, leg.end))
    thigh, shin = knee - hip, ankle - knee
    a, b = length(thigh), length(shin)
    hinge = direction(np.cross(thigh, shin) / (a * b)[:, None] + 0.01 * world[:, leg.upper, :, 0])
    distance = length(target - hip).clip(0.2 * (a + b), _REACH * (a + b))
    wanted = np.arccos(((distance**2 - a**2 - b**2) / (2 * a * b)).clip(-1, 1))
    bend = about(hinge, wanted - np.arctan2(dot(np.cross(thigh, shin), hinge), dot(thigh, shin)))
    swing = arc(thigh + rotate(bend, shin), target - hip)
    return swing @ world[:, leg.upper], swing @ bend @ world[:, leg.lower]
