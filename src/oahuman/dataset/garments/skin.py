"""Where a skin's texture lies on the mannequin: MakeHuman's layout, plus a patch for the eyes."""

from functools import cache

import numpy as np
from jaxtyping import Float

from oahuman import mesh
from oahuman.mannequin import KEYPOINTS, Mannequin

EYE_PATCH = np.array([0.08, 0.41])  # MakeHuman paints the sockets here; the mannequin has none
EYE_PATCH_SCALE = 2.5  # UV units a metre
EYE_RADIUS = 0.02


def from_eye(points: Float[np.ndarray, "*points 3"]) -> Float[np.ndarray, "*points 3"]:
    """Offsets from the mean mannequin's nearer pupil, with x toward the temple."""
    mannequin = Mannequin.load()
    left, right = (
        mannequin.keypoint_weights[eye] @ mannequin.template[mannequin.keypoint_vertices[eye]]
        for eye in (KEYPOINTS.index("left_eye"), KEYPOINTS.index("right_eye"))
    )
    offsets = points - (left + right) / 2
    offsets[..., 0] = np.abs(offsets[..., 0]) - (left[0] - right[0]) / 2
    return offsets


@cache
def skin_layout() -> tuple[Float[np.ndarray, "t 2"], mesh.Faces]:
    """UVs and their faces. An eye is a few texels of the face, so it is given more elsewhere."""
    mannequin = Mannequin.load()
    offsets = from_eye(mannequin.template)
    on_eye = mesh.touched(
        mannequin.caps & (np.linalg.norm(offsets, axis=1) < EYE_RADIUS), mannequin.faces
    )
    used, eye_faces = mesh.compact(mannequin.faces[on_eye])
    uv_faces = mannequin.uv_faces.copy()
    uv_faces[on_eye] = len(mannequin.uv) + eye_faces
    patch = EYE_PATCH + EYE_PATCH_SCALE * offsets[used, :2] * [1, -1]
    return np.concatenate([mannequin.uv, patch], dtype=np.float32), uv_faces
