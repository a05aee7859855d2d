"""Reads BVH motion and retargets it to the mannequin."""

import re
from dataclasses import dataclass
from pathlib import Path

import bvhio
import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from oahuman.dataset.poses import Clip
from oahuman.dataset.posing.build import joints_named
from oahuman.dataset.posing.kinematics import (
    Matrix,
    Vector,
    align,
    angle_between,
    arc,
    cross,
    direction,
    dot,
    heading,
    tilt,
    turn,
)
from oahuman.dataset.posing.posture import (
    AHEAD,
    CHEST,
    HEAD,
    HIPS,
    LEFT_ARM,
    LEGS,
    NECK,
    RIGHT_ARM,
    SPINE,
    UP,
    Limb,
    Posture,
)
from oahuman.dataset.sources.skeletons import SKELETONS
from oahuman.errors import InputError
from oahuman.mannequin import JOINT, JOINTS, SHAPES

_ARMS = LEFT_ARM, RIGHT_ARM
_DISTINCT = 0.55
"""How far apart kept frames are, as a share of the clip's own spread."""
_MOST_WAIST = 40.0
"""Degrees that the lowest joint of the spine may bend; the pelvis takes the rest."""
_LIMITS = {"Spine": 65, "Neck": 75, "Head": 75, "Shoulder": 65, "UpLeg": 165, "Leg": 170}
"""Degrees of rotation beyond which a joint is taken for a glitch of the capture."""


@dataclass(frozen=True)
class _Track:
    """One joint of the file through time, in our world's axes."""

    turns: Float[np.ndarray, "frames 3 3"]
    """Its world rotation away from the upright stance."""
    places: Float[np.ndarray, "frames 3"]

    def toward(self, other: "_Track") -> Vector:
        """The direction of another joint when this one is as in the upright stance."""
        spans = other.places - self.places
        return direction(np.einsum("fij,fi->j", self.turns, spans))


def read_motion(path: Path, source: str | None = None) -> Clip:
    """The distinct, sound poses of a BVH file; `source` defaults to its folder's name."""
    tracks = _read_tracks(path)
    posture = Posture(np.zeros(SHAPES))
    watched = [HEAD, *(joint for limb in (*_ARMS, *LEGS) for joint in (limb.lower, limb.end))]
    poses, places = [], []
    for frame in range(len(tracks[HIPS].turns)):
        _retarget(posture, tracks, frame)
        if not _is_broken(posture) and not _is_calibration(posture):
            poses.append(posture.local.astype(np.float32))
            places.append(posture.joints[watched])
    if not poses:
        raise InputError(f"{path} holds no usable pose: every frame is a T-pose or is broken.")
    return Clip(path.stem, source or path.parent.name, np.array(poses)[_distinct(np.array(places))])


def _distinct(places: Float[np.ndarray, "frames joints 3"]) -> list[int]:
    """Frames that are unlike all kept before them."""
    spread = np.sqrt(places.var(axis=0).sum(axis=1).mean())
    least = np.clip(_DISTINCT * spread, 0.03, 0.2)
    kept = [0]
    for frame, place in enumerate(places):
        if np.square(places[kept] - place).sum(axis=2).mean(axis=1).min() > least**2:
            kept.append(frame)
    return kept


def _parse(path: Path) -> bvhio.BvhContainer:
    try:
        # bvhio never returns from a file that ends early, so count the frames first.
        motion = re.search(r"Frames:\s*(\d+)\s+Frame Time:.*\n([\s\S]*)", path.read_text())
        if not motion or not 0 < int(motion[1]) <= len(re.findall(r"\S.*", motion[2])):
            raise InputError(f"{path} is not a whole BVH file: its frames are missing.")
        return bvhio.readAsBvh(str(path))
    except SyntaxError as error:
        raise InputError(f"{path} cannot be read as BVH: {error.msg}") from error
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"{path} cannot be read as BVH: {error}") from error


def _read_tracks(path: Path) -> dict[int, _Track]:
    """The tracks that match the mannequin's joints, by its indices."""
    motion = _parse(path)
    joints = [joint for joint, _, _ in motion.Root.layout()]
    plain = {joint.Name.split(":")[-1]: joint.Name for joint in joints}
    skeleton = next((it for it in SKELETONS.values() if set(it.names.values()) <= set(plain)), None)
    if skeleton is None:
        raise InputError(f"{path} has an unknown skeleton; known are {', '.join(SKELETONS)}.")

    # Position channels are left out: they move the root, or repeat the offsets.
    turns, places, rest = {}, {}, {}
    pending = [(motion.Root, np.eye(3)[None], np.zeros((motion.FrameCount, 3)), np.zeros(3))]
    while pending:
        joint, above, place, rest[joint.Name] = pending.pop()
        quaternions = np.array([key.Rotation.to_list() for key in joint.Keyframes])
        if not np.isfinite(quaternions).all():
            raise InputError(f"{path} has angles that are not numbers, at {joint.Name}.")
        world = above @ Rotation.from_quat(quaternions, scalar_first=True).as_matrix()
        turns[joint.Name], places[joint.Name] = world, place
        for child in joint.Children:
            offset = np.array(child.Offset)
            pending.append((child, world, place + world @ offset, rest[joint.Name] + offset))

    names = {ours: plain[theirs] for ours, theirs in skeleton.names.items()}
    shin = rest[names["LeftLeg"]] - rest[names["LeftFoot"]]
    to_ours = tilt(-90) if abs(shin[2]) > abs(shin[1]) else np.eye(3)  # from Z up, facing -Y
    tracks = {}
    for ours, name in names.items():
        stance = to_ours
        if axes := skeleton.axes.get(skeleton.names[ours]):
            stance = align(np.array(axes[0], float), np.array(axes[1], float), UP, AHEAD)
        tracks[JOINT[ours]] = _Track(to_ours @ turns[name] @ stance.T, places[name] @ to_ours.T)
    return tracks


def _retarget(posture: Posture, tracks: dict[int, _Track], frame: int) -> None:
    posture.set(slice(None), np.eye(3))
    hips = tracks[HIPS].turns[frame]
    waist = Rotation.from_matrix(hips.T @ tracks[SPINE[0]].turns[frame]).as_rotvec(degrees=True)
    posture.set(HIPS, hips @ turn(waist, max(float(np.linalg.norm(waist)) - _MOST_WAIST, 0.0)))
    for joint in (*SPINE, NECK, HEAD):
        if joint in tracks:
            posture.orient(joint, tracks[joint].turns[frame])
        else:
            ends = Rotation.from_matrix([tracks[joint + step].turns[frame] for step in (-1, 1)])
            posture.orient(joint, ends.mean().as_matrix())
    for arm in _ARMS:
        _copy_collar(posture, tracks, frame, arm.upper - 1)
        _copy_limb(posture, tracks, frame, arm, AHEAD)
        _copy_hand(posture, tracks, frame, arm)
    for leg in LEGS:
        _copy_limb(posture, tracks, frame, leg, -AHEAD)
        posture.orient_end(leg, tracks[leg.end].turns[frame])
        if toes := tracks.get(leg.end + 1):
            bent = tracks[leg.end].turns[frame].T @ toes.turns[frame]
            pitch = np.degrees(np.arctan2(bent[2, 1], bent[1, 1]))
            posture.set(leg.end + 1, tilt(np.clip(pitch, -55, 10)))
    posture.set(HIPS, tilt(yaw=-heading(posture.local[HIPS])) @ posture.local[HIPS])


def _copy_collar(posture: Posture, tracks: dict[int, _Track], frame: int, collar: int) -> None:
    """By its direction alone, since skeletons differ in how they twist it."""
    track, chest = tracks[collar], tracks[CHEST].turns[frame]
    span = tracks[collar + 1].places[frame] - track.places[frame]
    posture.set(collar, arc(track.toward(tracks[collar + 1]), chest.T @ span))


def _copy_limb(
    posture: Posture, tracks: dict[int, _Track], frame: int, limb: Limb, bends_to: Vector
) -> None:
    """Point the bones as the file does, whatever its rest pose.

    The plane of a bent limb gives its twist; that of a straight one comes from the upper bone.
    """
    root, middle, end = (tracks[joint] for joint in (limb.upper, limb.lower, limb.end))
    upper = direction(middle.places[frame] - root.places[frame])
    lower = direction(end.places[frame] - middle.places[frame])
    at_rest = root.toward(middle), middle.toward(end)
    if angle_between(*at_rest) > 30:
        bends_to = at_rest[1]
    carried = root.turns[frame] @ direction(cross(at_rest[0], bends_to))
    plane = cross(upper, lower)
    if dot(plane, carried) < 0 and angle_between(upper, lower) < 30:  # overstretched
        plane = -plane
    posture.aim(limb, upper, lower, plane + 0.25 * carried)


def _copy_hand(posture: Posture, tracks: dict[int, _Track], frame: int, arm: Limb) -> None:
    wrist, rest, name = tracks[arm.end], posture.rest, JOINTS[arm.end]
    index, middle, little = (JOINT[f"{name}{digit}1"] for digit in ("Index", "Middle", "Pinky"))
    if middle not in tracks:
        match = arc(rest[arm.end] - rest[arm.lower], tracks[arm.lower].toward(wrist))
        posture.orient_end(arm, wrist.turns[frame] @ match)
        return
    across = wrist.toward(tracks[index]) - wrist.toward(tracks[little])
    ours = direction(rest[index] - rest[arm.end]) - direction(rest[little] - rest[arm.end])
    match = align(rest[middle] - rest[arm.end], ours, wrist.toward(tracks[middle]), across)
    posture.orient_end(arm, wrist.turns[frame] @ match)
    for finger in joints_named(name)[1:]:
        above = tracks[posture.builds.parents[finger]].turns[frame]
        posture.local[finger] = match.T @ above.T @ tracks[finger].turns[frame] @ match
    posture.update()


def _angle(rotation: Matrix) -> float:
    return np.degrees(np.arccos(np.clip((np.trace(rotation) - 1) / 2, -1, 1)))


def _is_broken(posture: Posture) -> bool:
    limits = (
        (rotation, _LIMITS.get(name.removeprefix("Left").removeprefix("Right").rstrip("12"), 180))
        for name, rotation in zip(JOINTS, posture.local, strict=True)
    )
    return any(limit < 180 and _angle(rotation) > limit for rotation, limit in limits)


def _is_calibration(posture: Posture) -> bool:
    """The T-pose that a capture starts or ends with."""
    return (
        all(
            posture.bend(leg) < 20 and direction(posture.bone(leg.upper))[1] < -0.95 for leg in LEGS
        )
        and all(posture.bend(arm) < 40 for arm in _ARMS)
        and all(arm.side * direction(posture.bone(arm.upper))[0] > 0.93 for arm in _ARMS)
    )
