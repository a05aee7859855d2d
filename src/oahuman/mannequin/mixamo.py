"""Mixamo's bone axes, on which its clips' local rotations play as they are."""

import numpy as np

from oahuman.mannequin.model import Rotations
from oahuman.mannequin.rigged import Joints
from oahuman.mannequin.skeleton import JOINT, JOINTS

PREFIX = "mixamorig:"

_LEFT = {
    "Spine2": ((0, 1, 0.1), (0, 0, 1)),
    "Spine": ((0, 1, -0.1), (0, 0, 1)),
    "HandThumb": ((0.77, -0.45, 0.45), (-0.5, -0.87, 0)),
    **dict.fromkeys(("Hips", "Neck", "Head"), ((0, 1, 0), (0, 0, 1))),
    **dict.fromkeys(("Shoulder", "Arm", "ForeArm", "Hand"), ((1, 0, 0), (0, -1, 0))),
    **dict.fromkeys(("UpLeg", "Leg"), ((0, -1, 0), (0, 0, 1))),
    "Foot": ((0, -0.46, 0.89), (0, 0.89, 0.46)),
    "ToeBase": ((0, 0, 1), (0, 1, 0)),
}
"""Y and about Z in the T-pose, by the first of these that a bone's name starts with."""


def _axes_of(name: str) -> np.ndarray:
    plain = name.removeprefix("Left").removeprefix("Right")
    y, z = next(np.array(axes, float) for start, axes in _LEFT.items() if plain.startswith(start))
    if name.startswith("Right"):
        y[0], z[0] = -y[0], -z[0]
    x = np.cross(y, z)
    axes = np.column_stack([x, y, np.cross(x, y)])
    return axes / np.linalg.norm(axes, axis=0)


AXES: Rotations = np.array([_axes_of(name) for name in JOINTS])
"""Each bone's X, Y and Z in the T-pose, as columns."""


def aligned_joints(joints: Joints, rotations: Rotations) -> Joints:
    """Posed joints, with those moved that are far from lying along their bone's Y.

    The mannequin's collarbones slope by 30°, for one. Tilting their axes to suit would make every
    Mixamo clip shrug; a pivot that is a few centimetres lower does not show.
    """
    joints, along = joints.copy(), np.einsum("jab,jb->ja", rotations, AXES[:, :, 1])

    def span(bone: int) -> np.ndarray:
        return along[bone] * np.linalg.norm(joints[bone + 1] - joints[bone])

    for bone in (JOINT[name] for name in ("Spine1", "LeftFoot", "RightFoot")):
        joints[bone + 1] = joints[bone] + span(bone)
    for name in ("LeftShoulder", "RightShoulder", "LeftHandThumb1", "RightHandThumb1"):
        joints[JOINT[name]] = joints[JOINT[name] + 1] - span(JOINT[name])
    return joints
