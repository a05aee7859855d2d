"""Puts a recording's poses on the mean mannequin, whatever the rest pose of its own skeleton."""

from functools import cache

import numpy as np

from oahuman.animation.limbs import ARMS, LEGS, Limb
from oahuman.animation.recording import RATE, Recording
from oahuman.animation.rotations import (
    AHEAD,
    LEFT,
    Matrices,
    about,
    align,
    angle_between,
    arc,
    direction,
    dot,
    halfway,
    inverse,
    length,
    rotate,
    to_rotvecs,
)
from oahuman.animation.tracks import Track, tracks_of
from oahuman.mannequin import JOINT, JOINTS, SHAPES, Mannequin
from oahuman.mannequin.rigged import Animation, Joints

HIPS, WAIST, CHEST = (JOINT[name] for name in ("Hips", "Spine", "Spine2"))
_MOST_WAIST = np.radians(40)
"""How far the lowest joint of the spine may bend; the pelvis takes the rest."""
_STRAIGHT = np.radians(30)
_TOE_RANGE = np.radians([-55, 10])

Tracks = dict[int, Track]


@cache
def mean_offsets() -> Joints:
    """`Rigged.offsets` of the mean mannequin."""
    it = Mannequin.load()
    joints, parents = it.bind_joints(np.zeros(SHAPES)).astype(float), it.parents.clip(0)
    return rotate(it.to_t_pose[parents], joints - joints[parents])


def leg_length(offsets: Joints) -> float:
    return float(np.mean([length(offsets[[leg.lower, leg.end]]).sum() for leg in LEGS]))


def retarget(recording: Recording) -> Animation:
    """Frame for frame. The hips travel as in the recording, scaled by the length of the legs."""
    tracks, parents = tracks_of(recording), Mannequin.load().parents
    frames = len(tracks[HIPS].turns)
    world = _trunk(tracks)
    for arm in ARMS:
        # By its direction alone, since skeletons differ in how they twist a collarbone.
        collar, chest = tracks[arm.upper - 1], world[CHEST]
        span = rotate(inverse(chest), tracks[arm.upper].places - collar.places)
        world[arm.upper - 1] = chest @ arc(collar.toward(tracks[arm.upper]), span)
        hand, *fingers = _hand(tracks, arm).items()
        world |= _limb(tracks, arm, AHEAD, hand[1])
        world |= {at: world[arm.end] @ inverse(hand[1]) @ turns for at, turns in fingers}
    for leg in LEGS:
        world |= _limb(tracks, leg, -AHEAD, tracks[leg.end].turns)
        if toes := tracks.get(leg.end + 1):
            bent = inverse(tracks[leg.end].turns) @ toes.turns
            pitch = np.arctan2(bent[:, 2, 1], bent[:, 1, 1]).clip(*_TOE_RANGE)
            world[leg.end + 1] = world[leg.end] @ about(LEFT, pitch)

    rotations = np.tile(np.eye(3), (frames, len(JOINTS), 1, 1))
    for joint, turns in world.items():
        rotations[:, joint] = inverse(world[parents[joint]]) @ turns if joint else turns
    rate = (frames - 1) / recording.seconds if frames > 1 and recording.seconds > 0 else RATE
    return Animation(recording.name, rotations, _hips(tracks, rotations), rate)


def _trunk(tracks: Tracks) -> dict[int, Matrices]:
    hips = tracks[HIPS].turns
    waist = to_rotvecs(inverse(hips) @ tracks[WAIST].turns)
    world = {HIPS: hips @ about(waist, (length(waist) - _MOST_WAIST).clip(0))}
    for joint in (JOINT[name] for name in ("Spine", "Spine1", "Spine2", "Neck", "Head")):
        world[joint] = (
            tracks[joint].turns
            if joint in tracks
            else halfway(tracks[joint - 1].turns, tracks[joint + 1].turns)
        )
    return world


def _limb(tracks: Tracks, limb: Limb, bends_to: np.ndarray, end: Matrices) -> dict[int, Matrices]:
    """Points the bones as the file does, and turns the hand or foot as near to `end` as it goes.

    The plane of a bent limb gives its twist; that of a straight one comes from the upper bone.
    """
    root, middle, tip = (tracks[joint] for joint in (limb.upper, limb.lower, limb.end))
    upper, lower = direction(middle.places - root.places), direction(tip.places - middle.places)
    at_rest = root.toward(middle), middle.toward(tip)
    if angle_between(*at_rest) > _STRAIGHT:
        bends_to = at_rest[1]
    carried, plane = root.turns @ direction(np.cross(at_rest[0], bends_to)), np.cross(upper, lower)
    plane[(dot(plane, carried) < 0) & (angle_between(upper, lower) < _STRAIGHT)] *= -1
    hinge, axis = plane + 0.25 * carried, direction(mean_offsets()[limb.end])
    first = align(mean_offsets()[limb.lower], limb.hinge, upper, hinge)
    second = align(axis, limb.hinge, lower, hinge)

    # The lower bone takes half of the twist, or the skin would pinch at one end of it.
    wanted, side = inverse(second) @ end, np.cross(axis, limb.hinge)
    swing_axis, swing = np.cross(axis, wanted @ axis), angle_between(axis, wanted @ axis)
    twisted = rotate(about(swing_axis, -swing), wanted @ side)
    twist = np.arctan2(dot(np.cross(side, twisted), axis), dot(side, twisted))
    most_twist, most_swing = np.radians([limb.twist_limit, limb.swing_limit])
    half = about(axis, twist.clip(-most_twist, most_twist) / 2)
    last = second @ about(swing_axis, swing.clip(max=most_swing)) @ half @ half
    return {limb.upper: first, limb.lower: second @ half, limb.end: last}


def _hand(tracks: Tracks, arm: Limb) -> dict[int, Matrices]:
    """The world rotations of the hand, and then of the fingers if the file has them."""
    wrist, offsets, name = tracks[arm.end], mean_offsets(), JOINTS[arm.end]
    index, middle, little = (JOINT[f"{name}{digit}1"] for digit in ("Index", "Middle", "Pinky"))
    if middle not in tracks:
        return {arm.end: wrist.turns @ arc(offsets[arm.end], tracks[arm.lower].toward(wrist))}
    across = wrist.toward(tracks[index]) - wrist.toward(tracks[little])
    ours = direction(offsets[index]) - direction(offsets[little])
    match = align(offsets[middle], ours, wrist.toward(tracks[middle]), across)
    joints = (joint for joint, other in enumerate(JOINTS) if other.startswith(name))
    return {joint: tracks[joint].turns @ match for joint in joints}


def _hips(tracks: Tracks, rotations: Matrices) -> np.ndarray:
    """Skeletons differ in where their root is, so the point between the hip joints is matched."""
    bones = [(joint, joint + 1) for leg in LEGS for joint in (leg.upper, leg.lower)]
    theirs = sum(length(tracks[b].places[0] - tracks[a].places[0]) for a, b in bones) / 2
    between = np.mean([tracks[leg.upper].places for leg in LEGS], axis=0)
    ours = mean_offsets()[[leg.upper for leg in LEGS]].mean(axis=0)
    return between * leg_length(mean_offsets()) / theirs - rotations[:, HIPS] @ ours
