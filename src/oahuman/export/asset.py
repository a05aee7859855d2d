"""What a GLB holds of one person: all that is needed to stand it up, animate it and write it."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from oahuman import mesh
from oahuman.export.unposing import unposed
from oahuman.mannequin.rigged import Animation, Rigged

PHOTO_POSE, T_POSE = "photo", "T-pose"
"""The names of the two still clips."""


@dataclass(frozen=True, eq=False)
class Asset:
    name: str
    rigged: Rigged
    """With a vertex for each UV, so that it is open along the seams."""
    normals: Float[np.ndarray, "v 3"]
    tangents: Float[np.ndarray, "v 4"]
    uv: Float[np.ndarray, "v 2"]
    pictures: dict[str, bytes]
    """JPEG files: "colour", "normal" and, unless it was made in version 1, "roughness"."""
    clips: tuple[Animation, ...]

    def at_rest(self) -> "Asset":
        """Bound in the T-pose, and with the pose that it was in as a clip."""
        if self.rigged.in_t_pose:
            return self
        it = self.rigged
        _, first, welded = np.unique(it.vertices, axis=0, return_index=True, return_inverse=True)
        closed = replace(
            it,
            vertices=it.vertices[first],
            faces=welded[it.faces],
            skin_joints=it.skin_joints[first],
            skin_weights=it.skin_weights[first],
        )
        rest = unposed(closed)
        normals = mesh.vertex_normals(rest.vertices, rest.faces)
        tangents = mesh.tangents(rest.vertices, normals, rest.faces, self.uv, it.faces)
        rest = replace(
            it, vertices=rest.vertices[welded], joints=rest.joints, rotations=rest.rotations
        )
        clips = Animation.holding(T_POSE, rest), Animation.holding(PHOTO_POSE, it)
        return replace(self, rigged=rest, normals=normals[welded], tangents=tangents, clips=clips)

    def playing(self, clips: list[Animation]) -> "Asset":
        """With these clips first, in place of any of the same names."""
        names = {clip.name for clip in clips}
        return replace(self, clips=(*clips, *(old for old in self.clips if old.name not in names)))
