"""Errors of the skeleton and of the rig."""

import numpy as np
from jaxtyping import Float

from oahuman import mesh
from oahuman.camera import UP, Camera, Points
from oahuman.evaluation.metrics.alignment import matching
from oahuman.mannequin import JOINT, LIMBS, Body, Mannequin, skin
from oahuman.records import Surface

MOST_STRETCH = 2.0

Joints = Float[np.ndarray, "joints 3"]

_LEGS = np.array([[JOINT[s + n] for n in ("UpLeg", "Leg", "Foot")] for s in ("Left", "Right")])


def lean(joints: Joints, eye: Points) -> float:
    """Degrees by which the line from the ankles to the neck tips toward the photographer."""
    axis = joints[JOINT["Neck"]] - joints[_LEGS[:, 2]].mean(axis=0)
    toward = mesh.unit((eye - joints[JOINT["Hips"]]) * (1 - UP))
    return float(np.degrees(np.arctan2(axis @ toward, axis @ UP)))


def knee_bends(joints: Joints) -> Float[np.ndarray, "2"]:
    """Degrees from straight."""
    thighs, shins = np.moveaxis(mesh.unit(np.diff(joints[_LEGS], axis=1)), 1, 0)
    return np.degrees(np.arccos((thighs * shins).sum(axis=1).clip(-1, 1)))


def body_errors(ours: Body, camera: Camera, true: Body, true_camera: Camera) -> tuple[float, float]:
    """MPJPE and PVE in metres, each in its camera's frame, aligned by scale and translation."""
    posed = [Mannequin.load().pose(body) for body in (ours, true)]
    joints, true_joints = (it.joints[LIMBS] for it in posed)
    placement = matching(camera.to_view(joints), true_camera.to_view(true_joints))

    def error(points: Points, true_points: Points) -> float:
        gaps = placement(camera.to_view(points)) - true_camera.to_view(true_points)
        return float(np.linalg.norm(gaps, axis=1).mean())

    return error(joints, true_joints), error(posed[0].vertices, posed[1].vertices)


def sound_edges(surface: Surface, body: Body, other: Body) -> float:
    """The share of edges that stretch by less than `MOST_STRETCH` when `body` moves to `other`."""
    before, after = (Mannequin.load().skeleton(pose)[2] for pose in (body, other))
    rig = surface.skin_joints, surface.skin_weights
    moved = skin(surface.vertices, *rig, after @ np.linalg.inv(before))
    start, end = mesh.edges(surface.faces).T
    old, new = (np.linalg.norm(at[start] - at[end], axis=1) for at in (surface.vertices, moved))
    return float((new < MOST_STRETCH * old).mean())
