"""A coarse stand-in for the mannequin, cheap enough to shape and pose several times a draw."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from jaxtyping import Float, Int

from oahuman.dataset.poses.kinematics import SPACING, Points
from oahuman.mannequin import JOINTS, SHAPES, Body, Mannequin
from oahuman.mesh import vertex_normals


def joints_named(*starts: str) -> list[int]:
    return [index for index, name in enumerate(JOINTS) if name.startswith(starts)]


@dataclass(frozen=True, eq=False)
class Builds:
    """Joints, points on the skin and bones' radii in the T-pose, each linear in the shape.

    Along their first axis lie the mean, then the change per standard deviation of each shape.
    """

    joints: Float[np.ndarray, "1+shapes joints 3"]
    points: Float[np.ndarray, "1+shapes n 3"]
    radii: Float[np.ndarray, "1+shapes joints"]
    normals: Points
    bones: Int[np.ndarray, "n 2"]
    """The two that move each point most; the stronger first."""
    weights: Float[np.ndarray, "n 2"]
    parents: Int[np.ndarray, " joints"]


@cache
def builds() -> Builds:
    mannequin = Mannequin.load()
    posed = [mannequin.pose(Body.t_pose(shape)) for shape in np.eye(SHAPES + 1, SHAPES, -1)]
    mean = posed[0].vertices
    kept = _spread_out(mean)
    joints = np.array([one.joints - one.joints[0] for one in posed], np.float64)
    points = np.array([one.vertices[kept] - one.joints[0] for one in posed], np.float64)

    bones = mannequin.skin_joints[kept, :2].astype(np.int64)
    weights = mannequin.skin_weights[kept, :2].astype(np.float64)
    radii = np.zeros(joints.shape[:2])
    for bone in joints_named("LeftArm", "LeftForeArm", "LeftUpLeg", "LeftLeg"):
        along = joints[:, bone + 1] - joints[:, bone]
        along /= np.linalg.norm(along, axis=1, keepdims=True)
        offsets = points[:, bones[:, 0] == bone] - joints[:, bone, None]
        radii[:, bone] = np.linalg.norm(np.cross(offsets, along[:, None]), axis=2).mean(axis=1)

    for samples in joints, points, radii:
        samples[1:] -= samples[0]
    return Builds(
        joints,
        points,
        radii,
        vertex_normals(mean, mannequin.faces)[kept].astype(np.float64),
        bones,
        weights / weights.sum(axis=1, keepdims=True),
        np.array(mannequin.parents, np.int64),
    )


@cache
def points_on(*starts: str) -> Int[np.ndarray, " m"]:
    """The points that follow the joints whose names start so."""
    return np.flatnonzero(np.isin(builds().bones[:, 0], joints_named(*starts)))


def _spread_out(vertices: Points) -> Int[np.ndarray, " n"]:
    """The vertex nearest to the middle of each cell of a grid."""
    cells = np.round(vertices / SPACING)
    order = np.argsort(np.linalg.norm(vertices / SPACING - cells, axis=1))
    return order[np.unique(cells[order], axis=0, return_index=True)[1]]
