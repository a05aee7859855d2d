"""Any mesh on the mannequin's skeleton, and the motion of that skeleton through time."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from oahuman.mannequin.influences import shares_of
from oahuman.mannequin.model import Mannequin, Rotations
from oahuman.mannequin.skeleton import JOINTS

Joints = Float[np.ndarray, "joints 3"]


@dataclass(frozen=True, eq=False)
class Rigged:
    """A mesh that is bound to the skeleton in the pose that both are in."""

    vertices: Float[np.ndarray, "v 3"]
    faces: Int[np.ndarray, "f 3"]
    skin_joints: Int[np.ndarray, "v 4"]
    skin_weights: Float[np.ndarray, "v 4"]
    joints: Joints
    rotations: Rotations
    """Each joint's turn in the world, from the T-pose."""

    @property
    def shares(self) -> Float[np.ndarray, "v joints"]:
        return shares_of(self.skin_joints, self.skin_weights, len(JOINTS))

    @property
    def offsets(self) -> Joints:
        """From each joint's parent to it, in the T-pose; the hips' is 0."""
        parents = Mannequin.load().parents.clip(0)
        return np.einsum("jab,ja->jb", self.rotations[parents], self.joints - self.joints[parents])

    @property
    def in_t_pose(self) -> bool:
        return bool(np.allclose(self.rotations, np.eye(3), atol=1e-4))


@dataclass(frozen=True, eq=False)
class Animation:
    """Poses at even steps of time. One frame is a still pose."""

    name: str
    rotations: Float[np.ndarray, "frames joints 3 3"]
    """Each joint against its parent, as in a `Body`."""
    hips: Float[np.ndarray, "frames 3"]
    rate: float = 30.0
    """Frames a second."""
    loops: bool = False
    """Whether the last frame repeats the first, wherever the hips have got to."""

    @classmethod
    def holding(cls, name: str, rigged: Rigged) -> "Animation":
        """The pose that a mesh is bound in."""
        return cls(name, Mannequin.load().localise(rigged.rotations)[None], rigged.joints[:1])


def forward_kinematics(
    rotations: Float[np.ndarray, "*frames joints 3 3"],
    hips: Float[np.ndarray, "*frames 3"],
    offsets: Joints,
) -> tuple[Float[np.ndarray, "*frames joints 3 3"], Float[np.ndarray, "*frames joints 3"]]:
    """Each joint's turn in the world and its position, from its rotation against its parent."""
    world, joints = rotations.copy(), np.empty(rotations.shape[:-1])
    joints[..., 0, :] = hips
    for joint, parent in enumerate(Mannequin.load().parents[1:], 1):
        above = world[..., parent, :, :]
        world[..., joint, :, :] = above @ rotations[..., joint, :, :]
        joints[..., joint, :] = joints[..., parent, :] + above @ offsets[joint]
    return world, joints
