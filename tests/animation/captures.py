"""Motion files that the tests write themselves."""

import numpy as np
from scipy.spatial.transform import Rotation

from oahuman.mannequin import JOINT, JOINTS, Body, Mannequin


def pose(**angles):
    rotations = np.tile(np.eye(3), (len(JOINTS), 1, 1))
    for name, vector in angles.items():
        rotations[JOINT[name]] = Rotation.from_rotvec(vector, degrees=True).as_matrix()
    return rotations


STEP = {
    "LeftUpLeg": (-40, 0, 0),
    "LeftLeg": (50, 0, 0),
    "LeftArm": (0, 0, -70),
    "LeftForeArm": (0, -60, 0),
    "RightArm": (20, 0, 60),
    "RightHand": (50, 0, 0),
    "Head": (10, 30, 0),
}


def write_bvh(path, frames, z_up=False, prefix="mixamorig:", hips=None, step=0.1):
    """The mannequin's own skeleton in centimetres, in the given poses."""
    mannequin = Mannequin.load()
    axes = Rotation.from_euler("x", 90 * z_up, degrees=True).as_matrix()
    joints = 100 * mannequin.pose(Body.t_pose()).joints @ axes.T
    order = []

    def block(joint):
        order.append(joint)
        offset = joints[joint] - joints[max(mannequin.parents[joint], 0)]
        children = [block(child) for child in np.flatnonzero(mannequin.parents == joint)]
        moves = "6 Xposition Yposition Zposition" if hips is not None and not joint else "3"
        return "\n".join(
            [
                f"{'JOINT' if joint else 'ROOT'} {prefix}{JOINTS[joint]}\n{{",
                "OFFSET {} {} {}".format(*offset),
                f"CHANNELS {moves} Zrotation Xrotation Yrotation",
                *(children or ["End Site\n{\nOFFSET 0 1 0\n}"]),
                "}",
            ]
        )

    lines = ["HIERARCHY", block(0), "MOTION", f"Frames: {len(frames)}", f"Frame Time: {step}"]
    for index, frame in enumerate(frames):
        angles = Rotation.from_matrix(axes @ frame[order] @ axes.T).as_euler("ZXY", degrees=True)
        place = [] if hips is None else 100 * axes @ hips[index]
        lines.append(" ".join(f"{value:.4f}" for value in (*place, *angles.ravel())))
    path.write_text("\n".join(lines) + "\n")
    return path
