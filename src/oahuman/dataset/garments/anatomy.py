"""Where a point of the bind pose is on the body, in the terms that a tailor needs."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from jaxtyping import Bool, Float, Int

from oahuman import mesh
from oahuman.mannequin import JOINT, JOINT_PARTS, SHAPES, Mannequin, Part

Scalars = Float[np.ndarray, " v"]
Mask = Bool[np.ndarray, " v"]
Joints = Float[np.ndarray, "joints 3"]

ARM_PARTS = tuple(range(Part.LEFT_UPPER_ARM, Part.RIGHT_HAND + 1))
LEG_PARTS = tuple(range(Part.LEFT_THIGH, Part.RIGHT_FOOT + 1))
HANDS = (Part.LEFT_HAND, Part.RIGHT_HAND)
FEET = (Part.LEFT_FOOT, Part.RIGHT_FOOT)
ARMS = np.array([[JOINT[s + n] for n in ("Arm", "ForeArm", "Hand")] for s in ("Left", "Right")])
LEGS = np.array([[JOINT[s + n] for n in ("UpLeg", "Leg", "Foot")] for s in ("Left", "Right")])
CROTCH_DROP = 0.085  # below the hip joints


def marked_by(faces: mesh.Faces, count: int) -> Mask:
    """The vertices that these faces use."""
    used = np.zeros(count, bool)
    used[faces.ravel()] = True
    return used


@cache
def body_normals() -> mesh.Vertices:
    mannequin = Mannequin.load()
    return mesh.vertex_normals(mannequin.template, mannequin.faces)


@cache
def fattening() -> Float[np.ndarray, " shapes"]:
    """The change of shape that adds about a centimetre all round and keeps the skeleton."""
    mannequin = Mannequin.load()
    fleshy = ~np.isin(mannequin.parts, (Part.HEAD, *HANDS, *FEET))
    depth = np.where(mannequin.parts == Part.HIPS, 0.018, 0.007)[:, None]
    flesh = mannequin.shape_basis[:, fleshy].reshape(SHAPES, -1)
    bones = 5 * mannequin.joint_basis.reshape(SHAPES, -1)
    stiffness = flesh @ flesh.T + bones @ bones.T + 0.1 * np.eye(SHAPES)
    return np.linalg.solve(stiffness, flesh @ (depth * body_normals())[fleshy].ravel())


@dataclass(frozen=True, eq=False)
class Limbs:
    """Each vertex's place on the arm or the leg that it is nearer to."""

    arm: Scalars
    leg: Scalars
    """How much it moves with an arm, and with a leg, from 0 to 1."""
    along: Scalars
    """0 at the shoulder or hip, 1 at the elbow or knee, 2 at the wrist or ankle."""
    bone: mesh.Vertices
    """How the point moves as `along` grows by 1."""
    radial: mesh.Vertices
    """The direction from the bone to the vertex."""

    @classmethod
    def locate(
        cls,
        points: mesh.Vertices,
        skin_joints: Int[np.ndarray, "v 4"],
        skin_weights: Float[np.ndarray, "v 4"],
        joints: Joints,
    ) -> "Limbs":
        arm, leg = (
            np.einsum("vk,vk->v", np.isin(JOINT_PARTS, parts).take(skin_joints), skin_weights)
            for parts in (ARM_PARTS, LEG_PARTS)
        )
        chains = joints[np.concatenate([ARMS, LEGS])]
        bones = np.diff(chains, axis=1)
        limb = 2 * (points[:, 1] < 0.15) * (arm < 0.5) + (points[:, 0] < 0)
        from_middle = points - chains[:, 1].take(limb, axis=0)
        bisector = mesh.unit(bones).sum(axis=1).take(limb, axis=0)
        lower = np.einsum("vc,vc->v", from_middle, bisector) > 0
        bone = bones.reshape(-1, 3).take(2 * limb + lower, axis=0)
        past = np.einsum("vc,vc->v", from_middle, bone) / np.einsum("vc,vc->v", bone, bone)
        return cls(arm, leg, 1 + past, bone, mesh.unit(from_middle - past[:, None] * bone))


@cache
def body_limbs() -> Limbs:
    body = Mannequin.load()
    return Limbs.locate(body.template, body.skin_joints, body.skin_weights, body.joint_template)


def find_skirt(points: mesh.Vertices, faces: mesh.Faces, joints: Joints) -> Mask:
    """The vertices of cloth that spans both legs below the crotch; `faces` are the cloth's."""
    crotch = joints[LEGS[0, 0], 1] - CROTCH_DROP
    low = faces[mesh.touched(points[:, 1] < crotch - 0.02, faces)]
    between = low[mesh.touched(points[:, 0] > 0, low) & mesh.touched(points[:, 0] <= 0, low)]
    # The seat of trousers spans the legs too, but close under the body's middle.
    centres = points[between].mean(axis=1)
    spanning = between[centres[:, 1] < crotch - np.where(centres[:, 2] > 0.1, 0.03, 0.07)]
    if not len(spanning):
        return np.zeros(len(points), bool)
    pieces = mesh.components(low, len(points))
    hem = points[spanning, 1].min()
    return np.isin(pieces, pieces[spanning]) & (points[:, 1] > hem - 0.12)
