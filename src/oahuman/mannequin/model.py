"""The mannequin: a closed adult body with a linear shape space and a Mixamo skeleton."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numba
import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from oahuman.mannequin.face import Face, FaceModel, read_baked
from oahuman.mannequin.influences import shares_of
from oahuman.mannequin.skeleton import JOINT_PARTS, JOINTS, SHAPES, Part

BAKED = Path(__file__).parents[1] / "weights" / "mannequin.safetensors"

Rotations = Float[np.ndarray, "joints 3 3"]
Shape = Float[np.ndarray, " shapes"]


@dataclass(frozen=True, eq=False)
class Body:
    shape: Shape
    """In standard deviations of adults."""
    rotations: Rotations
    """Each joint against its parent. Identity is the T-pose, with axes along the world's."""
    translation: Float[np.ndarray, "3"]
    """Where the hips joint is."""
    face: Face | None = None
    """Coefficients of the `FaceModel`; None leaves the mannequin's own face."""

    @classmethod
    def t_pose(cls, shape: Shape | None = None) -> "Body":
        """Standing on y = 0 and facing +Z, with arms out and palms down."""
        shape = np.zeros(SHAPES) if shape is None else shape
        body = cls(shape, np.tile(np.eye(3), (len(JOINTS), 1, 1)), np.zeros(3))
        lowest = Mannequin.load().pose(body).vertices[:, 1].min()
        return cls(shape, body.rotations, np.array([0.0, -lowest, 0.0]))

    def moved(self, rotation: Float[np.ndarray, "3 3"], offset: Float[np.ndarray, "3"]) -> "Body":
        """The body at `rotation @ point + offset`."""
        rotations = np.concatenate([(rotation @ self.rotations[0])[None], self.rotations[1:]])
        return replace(self, rotations=rotations, translation=rotation @ self.translation + offset)


@dataclass(frozen=True, eq=False)
class Posed:
    vertices: Float[np.ndarray, "v 3"]
    joints: Float[np.ndarray, "joints 3"]
    rotations: Rotations
    """Each joint's turn in the world, from the T-pose."""
    transforms: Float[np.ndarray, "joints 4 4"]
    """From the bind pose to this one."""
    keypoints: Float[np.ndarray, "23 3"]


@dataclass(frozen=True, eq=False)
class Mannequin:
    """Bound in an A-pose, with the hips joint at the origin."""

    template: Float[np.ndarray, "v 3"]
    shape_basis: Float[np.ndarray, "shapes v 3"]
    joint_template: Float[np.ndarray, "joints 3"]
    joint_basis: Float[np.ndarray, "shapes joints 3"]
    faces: Int[np.ndarray, "f 3"]
    parents: Int[np.ndarray, " joints"]
    to_t_pose: Rotations
    """Each joint's turn in the world from the bind pose to the T-pose."""
    skin_joints: Int[np.ndarray, "v 4"]
    """The heaviest first."""
    skin_weights: Float[np.ndarray, "v 4"]
    keypoint_vertices: Int[np.ndarray, "23 k"]
    keypoint_weights: Float[np.ndarray, "23 k"]
    mirror: Int[np.ndarray, " v"]
    """Each vertex's twin on the other side."""
    markers: Int[np.ndarray, " markers"]
    """A few vertices spread over the whole body."""
    uv: Float[np.ndarray, "t 2"]
    uv_faces: Int[np.ndarray, "f 3"]
    """The layout of MakeHuman's skins."""
    source_vertices: Float[np.ndarray, "19158 3"]
    """MakeHuman's base mesh at the mean shape; its clothes are fitted by these indices."""
    source_index: Int[np.ndarray, " v"]
    """The source vertex that each vertex is, or was made from."""

    @staticmethod
    @cache
    def load() -> "Mannequin":
        return Mannequin(**read_baked(BAKED))

    @cached_property
    def parts(self) -> UInt8[np.ndarray, " v"]:
        """The `Part` of each vertex."""
        shares = shares_of(JOINT_PARTS[self.skin_joints], self.skin_weights, len(Part))
        return shares.argmax(axis=1).astype(np.uint8)

    @cached_property
    def caps(self) -> Bool[np.ndarray, " v"]:
        """The vertices that close the eyes, the mouth and the toes, which MakeHuman lacks."""
        added = np.ones(len(self.template), bool)
        added[np.unique(self.source_index, return_index=True)[1]] = False
        return added

    @cached_property
    def canonical(self) -> Float[np.ndarray, "v 3"]:
        """The mean shape standing in the T-pose: a place on the body, whatever its pose."""
        return self.pose(Body.t_pose()).vertices

    @cached_property
    def canonical_joints(self) -> Float[np.ndarray, "joints 3"]:
        return self.skeleton(Body.t_pose())[0]

    def bind(self, shape: Shape) -> tuple[Float[np.ndarray, "v 3"], Float[np.ndarray, "joints 3"]]:
        """The vertices and the joints in the bind pose."""
        offsets = shape.astype(np.float32) @ self.shape_basis.reshape(SHAPES, -1)
        return self.template + offsets.reshape(-1, 3), self.bind_joints(shape)

    def bind_joints(self, shape: Shape) -> Float[np.ndarray, "joints 3"]:
        offsets = shape.astype(np.float32) @ self.joint_basis.reshape(SHAPES, -1)
        return self.joint_template + offsets.reshape(-1, 3)

    def bind_pose(self, shape: Shape) -> Body:
        return Body(shape, self.localise(self.to_t_pose.transpose(0, 2, 1)), np.zeros(3))

    def localise(self, world_rotations: Rotations) -> Rotations:
        """`Posed.rotations` → `Body.rotations`."""
        local = np.swapaxes(world_rotations[..., self.parents, :, :], -1, -2) @ world_rotations
        local[..., 0, :, :] = world_rotations[..., 0, :, :]
        return local

    def skeleton(
        self, body: Body
    ) -> tuple[Float[np.ndarray, "joints 3"], Rotations, Float[np.ndarray, "joints 4 4"]]:
        """`Posed`'s joints, rotations and transforms, without the cost of its vertices."""
        return _pose_skeleton(
            np.ascontiguousarray(body.rotations, dtype=np.float64),
            np.ascontiguousarray(body.translation, dtype=np.float64),
            self.bind_joints(body.shape),
            self.parents,
            self.to_t_pose,
        )

    def to_rest(self, body: Body) -> Float[np.ndarray, "joints 4 4"]:
        """Each joint's move from the body's pose to the T-pose."""
        return self.skeleton(Body.t_pose(body.shape))[2] @ np.linalg.inv(self.skeleton(body)[2])

    def pose(self, body: Body) -> Posed:
        joints, rotations, transforms = self.skeleton(body)
        bound = self.bind(body.shape)[0]
        if body.face is not None:
            bound[FaceModel.load().vertices] += FaceModel.load().offsets(body.face)
        vertices = skin(bound, self.skin_joints, self.skin_weights, transforms)
        keypoints = np.einsum("kn,knc->kc", self.keypoint_weights, vertices[self.keypoint_vertices])
        return Posed(vertices, joints, rotations, transforms, keypoints)


def skin(
    points: Float[np.ndarray, "n 3"],
    skin_joints: Int[np.ndarray, "n influences"],
    skin_weights: Float[np.ndarray, "n influences"],
    transforms: Float[np.ndarray, "joints 4 4"],
) -> Float[np.ndarray, "n 3"]:
    """Linear blend skinning."""
    return _blend(
        np.ascontiguousarray(points, dtype=np.float32),
        np.ascontiguousarray(skin_joints, dtype=np.int32),
        np.ascontiguousarray(skin_weights, dtype=np.float32),
        np.ascontiguousarray(transforms, dtype=np.float32),
    )


@numba.njit(cache=True, nogil=True, fastmath=True)
def _blend(
    points: np.ndarray, joints: np.ndarray, weights: np.ndarray, transforms: np.ndarray
) -> np.ndarray:
    moved = np.zeros(points.shape, np.float32)
    for point in range(len(points)):
        x, y, z = points[point, 0], points[point, 1], points[point, 2]
        for slot in range(joints.shape[1]):
            weight, joint = weights[point, slot], joints[point, slot]
            if weight != 0:
                for axis in range(3):
                    row = transforms[joint, axis]
                    moved[point, axis] += weight * (row[0] * x + row[1] * y + row[2] * z + row[3])
    return moved


@numba.njit(cache=True, nogil=True)
def _pose_skeleton(
    local: np.ndarray,
    translation: np.ndarray,
    bind: np.ndarray,
    parents: np.ndarray,
    to_t_pose: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count = len(parents)
    joints, world = np.zeros((count, 3)), np.zeros((count, 3, 3))
    transforms = np.zeros((count, 4, 4))
    for joint in range(count):
        parent = parents[joint]
        transforms[joint, 3, 3] = 1.0
        for row in range(3):
            joints[joint, row] = translation[row] if parent < 0 else transforms[parent, row, 3]
            for column in range(3):
                if parent < 0:
                    world[joint, row, column] = local[joint, row, column]
                    continue
                joints[joint, row] += transforms[parent, row, column] * bind[joint, column]
                for k in range(3):
                    world[joint, row, column] += world[parent, row, k] * local[joint, k, column]
            transforms[joint, row, 3] = joints[joint, row]
            for column in range(3):
                for k in range(3):
                    turn = world[joint, row, k] * to_t_pose[joint, k, column]
                    transforms[joint, row, column] += turn
                transforms[joint, row, 3] -= transforms[joint, row, column] * bind[joint, column]
    return joints, world, transforms
