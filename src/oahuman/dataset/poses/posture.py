"""One person's pose while it is being made."""

import numpy as np
from jaxtyping import Float

from oahuman.animation.limbs import Limb
from oahuman.dataset.poses.build import builds, joints_named
from oahuman.dataset.poses.kinematics import (
    Matrices,
    Matrix,
    Points,
    Vector,
    align,
    angle_between,
    carry,
    cross,
    direction,
    dot,
    forward,
    heading,
    tilt,
    turn,
)
from oahuman.mannequin import JOINT, JOINTS, MIRRORED_JOINTS, Body

HIPS, CHEST, NECK, HEAD = (JOINT[name] for name in ("Hips", "Spine2", "Neck", "Head"))
SPINE = joints_named("Spine")
TRUNK = ("Hips", "Spine", "Neck", "Head", "LeftShoulder", "RightShoulder")

_REFLECTION = np.outer([-1.0, 1.0, 1.0], [-1.0, 1.0, 1.0])


def mirrored(rotations: Matrices) -> Matrices:
    return rotations[MIRRORED_JOINTS] * _REFLECTION


class Posture:
    """Local rotations on one build, with the hips at the origin; it starts in the T-pose.

    `world` and `joints` follow every change that is made through the methods.
    """

    def __init__(self, shape: Float[np.ndarray, " shapes"]) -> None:
        self.shape = shape
        self.builds = builds()
        amounts = np.concatenate([[1.0], shape])
        self.rest = (amounts @ self.builds.joints.reshape(len(amounts), -1)).reshape(-1, 3)
        self.points = (amounts @ self.builds.points.reshape(len(amounts), -1)).reshape(-1, 3)
        self.radii = amounts @ self.builds.radii
        self.local = np.tile(np.eye(3), (len(JOINTS), 1, 1))
        self.update()

    def update(self) -> None:
        self.world, self.joints = forward(self.local, self.rest, self.builds.parents)

    def set(self, joints: int | slice | list[int], local: Matrix | Matrices) -> None:
        self.local[joints] = local
        self.update()

    def orient(self, joint: int, world: Matrix) -> None:
        self.set(joint, self.world[self.builds.parents[joint]].T @ world)

    def mirror(self) -> None:
        """Swap left and right, so that what is written for one side serves both."""
        self.local = mirrored(self.local)
        self.update()

    def skin(self) -> tuple[Points, Points]:
        """Points on the posed skin, and their normals."""
        coarse = self.builds
        return carry(
            self.points,
            coarse.normals,
            coarse.bones,
            coarse.weights,
            self.rest,
            self.world,
            self.joints,
        )

    def body(self) -> Body:
        """The finished pose, with its lowest point on the ground."""
        translation = np.array([0.0, -self.skin()[0][:, 1].min(), 0.0], np.float32)
        return Body(self.shape, self.local.astype(np.float32), translation)

    def bone(self, joint: int) -> Vector:
        """From a joint to the next of its chain, as posed."""
        return self.joints[joint + 1] - self.joints[joint]

    def lengths(self, limb: Limb) -> tuple[float, float]:
        upper, lower = self.bone(limb.upper), self.bone(limb.lower)
        return dot(upper, upper) ** 0.5, dot(lower, lower) ** 0.5

    def bend(self, limb: Limb) -> float:
        """The angle at the knee or elbow; 0 when straight."""
        return angle_between(self.bone(limb.upper), self.bone(limb.lower))

    def lean(self, hips: Matrix, pitch: float, yaw: float, roll: float) -> None:
        """Set the pelvis, and spread a further bend over the spine."""
        self.local[HIPS] = hips
        self.set(SPINE, tilt(pitch / len(SPINE), yaw / len(SPINE), roll / len(SPINE)))

    def look(self, pitch: float, yaw: float, roll: float) -> None:
        """Turn the head from the chest; the neck takes nearly half."""
        neck = tilt(0.45 * pitch, 0.45 * yaw, 0.45 * roll)
        self.local[NECK] = neck
        self.set(HEAD, neck.T @ tilt(pitch, yaw, roll))

    def upright_frame(self) -> Matrix:
        """Faces where the chest does, but keeps to gravity."""
        return tilt(yaw=heading(self.world[CHEST]))

    def aim(self, limb: Limb, upper: Vector, lower: Vector, hinge: Vector) -> None:
        """Point a limb's two bones, with the hinge as near to `hinge` as it can lie."""
        rest = self.rest
        first = align(rest[limb.lower] - rest[limb.upper], limb.hinge, upper, hinge)
        second = align(rest[limb.end] - rest[limb.lower], limb.hinge, lower, hinge)
        self.local[limb.lower] = first.T @ second
        self.orient(limb.upper, first)

    def reach(self, limb: Limb, target: Vector, toward: Vector) -> None:
        """Two-bone inverse kinematics: the wrist or ankle to `target`, bent out `toward`."""
        upper, lower = self.lengths(limb)
        span = target - self.joints[limb.upper]
        along = direction(span)
        distance = min(max(dot(span, along), 0.27 * (upper + lower)), 0.9999 * (upper + lower))
        hinge = direction(cross(toward, along))
        ahead = (upper**2 - lower**2 + distance**2) / (2 * distance)
        middle = ahead * along + max(upper**2 - ahead**2, 0.0) ** 0.5 * cross(along, hinge)
        self.aim(limb, middle, distance * along - middle, hinge)

    def orient_end(self, limb: Limb, world: Matrix) -> None:
        """Turn an aimed limb's hand or foot as near to `world` as its joint allows.

        The lower bone takes half of the twist, or the skin would pinch at one end of it.
        """
        axis = direction(self.rest[limb.end] - self.rest[limb.lower])
        wanted = self.world[limb.lower].T @ world
        pointing = wanted @ axis
        swing_axis, swing = cross(axis, pointing), angle_between(axis, pointing)
        side = cross(axis, limb.hinge)
        twisted = turn(swing_axis, -swing) @ (wanted @ side)
        twist = np.degrees(np.arctan2(dot(cross(side, twisted), axis), dot(side, twisted)))
        half = turn(axis, min(max(twist, -limb.twist_limit), limb.twist_limit) / 2)
        self.local[limb.lower] = self.local[limb.lower] @ half
        self.set(limb.end, half.T @ turn(swing_axis, min(swing, limb.swing_limit)) @ half @ half)
