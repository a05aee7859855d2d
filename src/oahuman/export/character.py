"""A model with its skeleton worked out, so that it can be moved, scaled and put in a T-pose."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int

from oahuman import mesh
from oahuman.export.unposing import unposed
from oahuman.mannequin import Body, Mannequin, mixamo
from oahuman.mannequin.model import Rotations, Shape
from oahuman.mannequin.rigged import Animation, Joints, Rigged
from oahuman.records import Model, Surface, Textures


@dataclass(frozen=True, eq=False)
class Character:
    """A textured surface, bound to a skeleton in the pose that it is in."""

    surface: Surface
    textures: Textures
    joints: Joints
    rotations: Rotations
    """Each joint's turn in the world, from the T-pose."""
    keypoints: Float[np.ndarray, "23 3"]
    shape: Shape
    scale: float = 1.0
    """Its size against the mannequin of that shape."""
    clips: tuple[Animation, ...] = ()
    """What its GLB plays. They are of `rigged`, where it stands, and do not move with it."""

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
        rest = unposed(self._bound_at(self.joints))
        posed = Mannequin.load().pose(Body(self.shape, rest.rotations, np.zeros(3)))
        normals = mesh.vertex_normals(rest.vertices, rest.faces)
        return replace(
            self,
            surface=replace(self.surface, vertices=rest.vertices, normals=normals),
            joints=rest.joints,
            rotations=rest.rotations,
            keypoints=self.scale * posed.keypoints + rest.joints[0],
        )

    @property
    def rigged(self) -> Rigged:
        """With the joints where a GLB has them."""
        return self._bound_at(mixamo.aligned_joints(self.joints, self.rotations))

    def _bound_at(self, joints: Joints) -> Rigged:
        it = self.surface
        return Rigged(
            it.vertices, it.faces, it.skin_joints, it.skin_weights, joints, self.rotations
        )
