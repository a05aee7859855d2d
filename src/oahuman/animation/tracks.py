"""Finds the mannequin's joints in a recording, and brings their motion into our world's axes."""

import re
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from oahuman.animation.recording import Recording
from oahuman.animation.rotations import (
    AHEAD,
    LEFT,
    Matrices,
    Vectors,
    about,
    align,
    direction,
    inverse,
    length,
)
from oahuman.animation.skeletons import SKELETONS, Skeleton
from oahuman.camera import UP
from oahuman.errors import InputError
from oahuman.mannequin import JOINT, mixamo

_NAMESPACE = re.compile(r".*:|mixamorig\d*_?")


@dataclass(frozen=True)
class Track:
    """One bone of the file through time."""

    turns: Float[np.ndarray, "frames 3 3"]
    """Its world rotation away from the upright stance."""
    places: Float[np.ndarray, "frames 3"]

    def toward(self, other: "Track") -> Vectors:
        """The direction of another joint when this one is as in the upright stance."""
        return direction(np.einsum("fij,fi->j", self.turns, other.places - self.places))


def tracks_of(recording: Recording) -> dict[int, Track]:
    """By the mannequin's indices. Spine1, the toes and the fingers may be missing."""
    skeleton, bones = _match(recording)
    (rest_turns,), (rest,) = recording.rest.in_world(recording.parents)
    turns, places = recording.poses.in_world(recording.parents)
    for name in ("LeftArm", "LeftForeArm", "LeftUpLeg", "LeftLeg"):
        for joint in (JOINT[name], JOINT[name.replace("Left", "Right")]):
            if not length(places[0, bones[joint + 1]] - places[0, bones[joint]]) > 0:
                raise InputError(f"{recording.path} has a limb without length")

    shin = rest[bones[JOINT["LeftLeg"]]] - rest[bones[JOINT["LeftFoot"]]]
    if _has_mixamos_axes(recording, bones, rest_turns, rest):
        # These say where the T-pose is, whichever pose the file rests in.
        to_ours, stances = np.eye(3), {joint: mixamo.AXES[joint] for joint in bones}
    else:
        to_ours = about(LEFT, -np.pi / 2) if abs(shin[2]) > abs(shin[1]) else np.eye(3)  # Z up
        left = to_ours @ (rest[bones[JOINT["LeftUpLeg"]]] - rest[bones[JOINT["RightUpLeg"]]])
        quarters = 0 if skeleton.axes else np.round(np.arctan2(left[2], left[0]) / (np.pi / 2))
        to_ours = about(UP, quarters * np.pi / 2) @ to_ours
        stances = {joint: to_ours @ rest_turns[bone] for joint, bone in bones.items()}
    for ours, theirs in skeleton.names.items():
        if theirs in skeleton.axes:
            up, ahead = np.array(skeleton.axes[theirs], float)
            stances[JOINT[ours]] = align(up, ahead, UP, AHEAD)
    return {
        joint: Track(
            to_ours @ turns[:, bone] @ inverse(stances[joint]), places[:, bone] @ to_ours.T
        )
        for joint, bone in bones.items()
    }


def _match(recording: Recording) -> tuple[Skeleton, dict[int, int]]:
    """The known skeleton that it is, and its bone for each of the mannequin's joints."""
    found: dict[str, int] = {}
    for bone, name in enumerate(recording.bones):
        found.setdefault(_NAMESPACE.sub("", name, count=1), bone)
    lacking = {
        kind: [name for name in skeleton.names.values() if name not in found]
        for kind, skeleton in SKELETONS.items()
    }
    if all(lacking.values()):
        nearest = max(reversed(lacking), key=lambda k: len(SKELETONS[k].names) - len(lacking[k]))
        raise InputError(
            f"{recording.path} has an unknown skeleton: of {nearest}'s bones it lacks "
            f"{', '.join(lacking[nearest])}; known are {', '.join(SKELETONS)}"
        )
    skeleton = next(SKELETONS[kind] for kind, names in lacking.items() if not names)
    extras = skeleton.optional if set(skeleton.optional.values()) <= set(found) else {}
    return skeleton, {JOINT[ours]: found[it] for ours, it in (skeleton.names | extras).items()}


def _has_mixamos_axes(
    recording: Recording, bones: dict[int, int], turns: Matrices, places: Vectors
) -> bool:
    def seen(name: str, child: str) -> Vectors:
        bone = bones[JOINT[name]]
        return direction(places[bones[JOINT[child]]] - places[bone]) @ turns[bone]

    return (
        recording.bones[bones[0]].startswith("mixamorig")
        and min(seen("LeftUpLeg", "LeftLeg")[1], seen("LeftArm", "LeftForeArm")[1]) > 0.95
        and seen("Hips", "LeftUpLeg")[0] > 0.5
    )
