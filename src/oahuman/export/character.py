"""A model with its skeleton worked out, so that it can be moved, scaled and put in a T-pose."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int

from oahuman import mesh
from oahuman.mannequin import JOINTS, Body, Mannequin
from oahuman.mannequin.influences import shares_of
from oahuman.mannequin.model import Rotations, Shape
from oahuman.records import Model, Surface, Textures

_LEAST_VOLUME = 0.35
"""Where a sharp bend leaves less of the volume than this, inverting it is damped."""


@dataclass(frozen=True, eq=False)
class Character:
    """A textured surface, bound to a skeleton in the pose that it is in."""

    surface: Surface
    textures: Textures
    joints: Float[np.ndarray, "joints 3"]
    rotations: Rotations
    """Each joint's turn in the world, from the T-pose."""
    keypoints: Float[np.ndarray, "23 3"]
    shape: Shape
    scale: float = 1.0
    """Its size against the mannequin of that shape."""

    @classmethod
    def of(cls, model: Model) -> "Character":
        posed = Mannequin.load().pose(model.body)
        skeleton = posed.joints, posed.rotations, posed.keypoints
        return cls(model.surface, model.textures, *skeleton, model.body.shape)

    @property
    def lowest(self) -> float:
        return float(self.surface.vertices[:, 1].min())

    @property
    def height(self) -> float:
        """Standing straight, with hair and shoes."""
        return float(np.ptp(self.at_rest.surface.vertices[:, 1]))

    @cached_property
    def uv_vertices(self) -> Int[np.ndarray, " t"]:
        """The vertex that each UV vertex lies on."""
        index = np.zeros(len(self.surface.uv), np.int32)
        index[self.surface.uv_faces] = self.surface.faces
        return index

    @cached_property
    def tangents(self) -> Float[np.ndarray, "t 4"]:
        it = self.surface
        return mesh.tangents(it.vertices, it.normals, it.faces, it.uv, it.uv_faces)

    def moved(
        self,
        offset: Float[np.ndarray, "3"],
        scale: float = 1.0,
        rotation: Float[np.ndarray, "3 3"] | None = None,
    ) -> "Character":
        """The character at `scale * rotation @ point + offset`."""
        turn = np.eye(3) if rotation is None else rotation

        def move(points: mesh.Vertices) -> mesh.Vertices:
            return (scale * points @ turn.T + offset).astype(points.dtype)

        normals = (self.surface.normals @ turn.T).astype(np.float32)
        return replace(
            self,
            surface=replace(self.surface, vertices=move(self.surface.vertices), normals=normals),
            joints=move(self.joints),
            rotations=turn @ self.rotations,
            keypoints=move(self.keypoints),
            scale=self.scale * scale,
        )

    def grounded(self) -> "Character":
        return self.moved(np.array([0.0, -self.lowest, 0.0]))

    @cached_property
    def at_rest(self) -> "Character":
        """In the T-pose, standing at the origin and facing +Z."""
        straight = np.tile(np.eye(3), (len(JOINTS), 1, 1))
        posed = Mannequin.load().pose(Body(self.shape, straight, np.zeros(3)))
        joints, keypoints = self.scale * posed.joints, self.scale * posed.keypoints
        vertices = self._unposed(joints)
        normals = mesh.vertex_normals(vertices, self.surface.faces)
        surface = replace(self.surface, vertices=vertices, normals=normals)
        return replace(
            self, surface=surface, joints=joints, rotations=straight, keypoints=keypoints
        ).grounded()

    def _unposed(self, rest_joints: Float[np.ndarray, "joints 3"]) -> mesh.Vertices:
        """Skinning backward thins bent knees, and inverting the skinning swells the armpits.

        Halfway between the two, limbs keep their volume.
        """
        it = self.surface
        weights = shares_of(it.skin_joints, it.skin_weights, len(JOINTS))
        turns = (weights @ self.rotations.reshape(-1, 9)).reshape(-1, 3, 3)
        back = rest_joints - np.einsum("jab,ja->jb", self.rotations, self.joints)
        guess = np.einsum("vab,va->vb", turns, it.vertices) + weights @ back
        forth = self.joints - np.einsum("jab,jb->ja", self.rotations, rest_joints)
        miss = it.vertices - np.einsum("vab,vb->va", turns, guess) - weights @ forth
        damping = np.maximum(_LEAST_VOLUME - np.linalg.det(turns), 0)[:, None, None] * np.eye(3)
        transposed = turns.transpose(0, 2, 1)
        step = np.linalg.solve(transposed @ turns + damping, transposed @ miss[..., None])
        return (guess + step[..., 0] / 2).astype(np.float32)
