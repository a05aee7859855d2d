"""The body with its limbs held apart: the pose in which the surface is built.

Limbs that touch in the photo are one lump in the field. Looked up from this pose, through a warp
that follows the skeleton, each limb has a volume of its own, whole and free of the others.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from oahuman import mesh
from oahuman.camera import Points
from oahuman.easing import ramp
from oahuman.mannequin import JOINT, JOINTS, Body, Mannequin
from oahuman.surface import places
from oahuman.surface.draft import Draft
from oahuman.surface.shell import Shell

_ARM_DROP, _LEG_SPLAY = 35.0, 13.0  # degrees from the T-pose
_UPRIGHT = 38.0  # degrees from the vertical, of the hips, the thighs and the shins


@dataclass(frozen=True, eq=False)
class SpreadBody:
    fitted: Body
    draft: Draft
    """The mannequin, as photographed and spread."""
    turns: Float[np.ndarray, "v 3 3"]
    """Each vertex's rotation from the spread pose to the photographed one."""
    joints: Float[np.ndarray, "joints 3"]
    posed_joints: Float[np.ndarray, "joints 3"]
    hem: float | None
    """The outfit's, as a canonical height. Above it the legs are not parted."""
    bare_ears: bool
    plumb: Float[np.ndarray, "4 3"] | None = None
    """From spread points that end in 1 to the world, for a standing person's hanging cloth."""
    shell: Shell | None = None
    """That cloth, once it is fitted."""

    @classmethod
    def of(
        cls, body: Body, posed: mesh.Vertices, hem: float | None, bare_ears: bool
    ) -> "SpreadBody":
        mannequin = Mannequin.load()
        posed_joints, posed_rotations, _ = mannequin.skeleton(body)
        heading = _heading(posed_joints, posed_rotations)
        if hem is not None:
            spread = mannequin.pose(_spread_pose(body, hem, heading))
            if hem or heading is None:  # under a gown, crossed legs never show
                hem = max(hem, _crossing(spread.vertices))
        if hem is None or hem > places.CROTCH - 0.06:
            hem, spread = None, mannequin.pose(_spread_pose(body, None, None))
        vertices = spread.vertices if not hem else _part_legs(spread.vertices, hem)
        plumb = None
        if hem is not None and heading is not None:
            knees = [JOINT[side + "Leg"] for side in places.SIDES]
            shift = posed_joints[knees] - spread.joints[knees] @ heading.T
            plumb = np.vstack([heading.T, shift.mean(axis=0)], dtype=np.float32)

        joint_turns = (posed_rotations @ spread.rotations.transpose(0, 2, 1)).astype(np.float32)
        blend = np.einsum(
            "vk,vkij->ivj", mannequin.skin_weights, joint_turns[mannequin.skin_joints]
        )
        first = mesh.unit(blend[0])
        third = mesh.unit(np.cross(first, blend[1]))
        turns = np.stack([first, np.cross(third, first), third], axis=1)
        draft = Draft.of(posed, vertices, mannequin.faces)
        joints = spread.joints.astype(np.float32)
        return cls(body, draft, turns, joints, posed_joints, hem, bare_ears, plumb)

    @property
    def feet_hidden(self) -> bool:
        """Whether a gown stands on the floor all round them."""
        return self.hem == 0 and self.plumb is not None

    @cached_property
    def normals(self) -> mesh.Vertices:
        return mesh.vertex_normals(self.draft.spread, self.draft.faces)

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.draft.spread, balanced_tree=False)

    def pose(self, points: Points, anchors: Int[np.ndarray, "*points"]) -> Points:
        """Spread points in the photographed pose, each carried rigidly by a vertex of the body."""
        origins = self.draft.posed - np.einsum("vij,vj->vi", self.turns, self.draft.spread)
        turned = np.einsum("...ij,...j->...i", self.turns.take(anchors, axis=0), points)
        return origins.take(anchors, axis=0) + turned

    def from_spread(self, points: Points) -> Points:
        """Where cloth that hangs at these spread points is in the world."""
        assert self.plumb is not None
        return points @ self.plumb[:3] + self.plumb[3]

    def to_spread(self, points: Points) -> Points:
        assert self.plumb is not None
        return (points - self.plumb[3]) @ self.plumb[:3].T

    def head_to_canonical(self, points: Points, ear: int = 0) -> Points:
        """Spread points about the face, or the left (1) or right (-1) ear, as on the mean head."""
        own, mean = self.draft.spread, Mannequin.load().canonical
        face = places.face_vertices()
        scale = mean[face, :2].std(axis=0).sum() / own[face, :2].std(axis=0).sum()
        about = places.ear_vertices(ear) if ear else face
        return (points - own[about].mean(axis=0)) * scale + mean[about].mean(axis=0)

    def forearm(self, side: str) -> tuple[Float[np.ndarray, "3"], Float[np.ndarray, "3"]]:
        """The wrist, and the direction from the elbow to it."""
        wrist = self.joints[JOINT[side + "Hand"]]
        return wrist, mesh.unit(wrist - self.joints[JOINT[side + "ForeArm"]])


def _heading(
    joints: Float[np.ndarray, "joints 3"], rotations: Float[np.ndarray, "joints 3 3"]
) -> Float[np.ndarray, "3 3"] | None:
    """The hips' turn about the vertical; None for a person who does not stand."""
    legs = joints[[[JOINT[side + n] for n in ("UpLeg", "Leg", "Foot")] for side in places.SIDES]]
    steepness = -mesh.unit(np.diff(legs, axis=1))[..., 1].mean(axis=0)
    if min(*steepness, rotations[0, 1, 1]) < np.cos(np.radians(_UPRIGHT)):
        return None
    x, _, z = rotations[0, :, 0]
    return Rotation.from_rotvec([0, np.arctan2(-z, x), 0]).as_matrix()


def _spread_pose(body: Body, hem: float | None, heading: Float[np.ndarray, "3 3"] | None) -> Body:
    """Under a skirt the legs keep their places against each other.

    On a standing person they keep them against gravity too; otherwise they lose a shared bend.
    """
    rotations = np.tile(np.eye(3), (len(JOINTS), 1, 1))
    angles = {"Arm": -_ARM_DROP} | (
        {"UpLeg": _LEG_SPLAY, "Foot": -_LEG_SPLAY} if hem is None else {}
    )
    for name, angle in angles.items():
        turns = Rotation.from_rotvec([[0, 0, angle], [0, 0, -angle]], degrees=True)
        rotations[[JOINT[side + name] for side in places.SIDES]] = turns.as_matrix()
    covered = (
        [] if hem is None else [n for n in ("UpLeg", "Leg") if places.joint("Left" + n)[1] > hem]
    )
    for name in covered:
        pair = [JOINT[side + name] for side in places.SIDES]
        if heading is None:
            shared = Rotation.from_matrix(body.rotations[pair]).mean().as_matrix()
        else:
            shared = body.rotations[0].T @ heading if name == "UpLeg" else np.eye(3)
        rotations[pair] = shared.T @ body.rotations[pair]
    return Body(body.shape, rotations, np.zeros(3), body.face)


def _crossing(vertices: mesh.Vertices) -> float:
    """The canonical height below which one leg passes over the other; no skirt is kept there."""
    mannequin = Mannequin.load()
    x, y, _ = mannequin.canonical.T
    crossed = (
        (x > 0) & (y < places.CROTCH) & (vertices[:, 0] - vertices[mannequin.mirror, 0] < -0.08)
    )
    return float(np.max(y[crossed], initial=0.0))


def _part_legs(vertices: mesh.Vertices, hem: float) -> mesh.Vertices:
    """Shears what shows of the legs below a skirt sideways, until there is a gap between them."""
    mannequin = Mannequin.load()
    x, y, _ = mannequin.canonical.T
    below = ramp(y, hem - 0.02, hem - 0.2)
    left = np.flatnonzero((x > 0) & (y < hem))
    gap = np.min(vertices[left, 0] - vertices[mannequin.mirror[left], 0], initial=0.16)
    parted = vertices.copy()
    parted[:, 0] += np.sign(x) * below * min((0.16 - gap) / 2, 0.2)
    return parted
