"""The face model: linear changes to the mannequin's head, and where a face mesh lies on it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from safetensors.numpy import load_file

BAKED = Path(__file__).parents[1] / "weights" / "face.safetensors"

PLACEMENT, IDENTITY, EXPRESSION = slice(0, 4), slice(4, 44), slice(44, 62)
"""The head's shift and size and then its shape, in standard deviations; then units from 0 to 1."""
DETAIL = slice(62, 78)
"""More of its shape. A stored face may end before these."""
COEFFICIENTS = DETAIL.stop

PORTRAIT_SIZE = 160, 220
_PORTRAIT_SCALE, _PORTRAIT_CORNER = 1250, (-0.064, 1.676)  # pixels per metre, and metres

Face = Float[np.ndarray, " coefficients"]


@dataclass(frozen=True, eq=False)
class FaceModel:
    """In the axes of the bind pose."""

    vertices: Int[np.ndarray, " n"]
    """Those of the mannequin that a face moves: the head and the neck."""
    basis: Float[np.ndarray, "coefficients n 3"]
    mean: Face
    covariance: Float[np.ndarray, "coefficients coefficients"]
    """With `mean`, the prior of a fit: how the training people's heads vary."""
    landmark_corners: Int[np.ndarray, "468 3"]
    """The triangle under each of MediaPipe's landmarks, as indices into `vertices`."""
    landmark_barycentrics: Float[np.ndarray, "468 3"]
    landmark_bias: Float[np.ndarray, "terms 468 3"]
    """From that point to where the network puts the landmark, for each of `view_terms`."""
    landmark_modes: Float[np.ndarray, "modes 468 3"]
    """The errors that the landmarks make together, each of one standard deviation."""
    landmark_sigmas: Float[np.ndarray, "468 2"]
    """What is left of the network's error, across the ray and along it."""
    portrait: Float[np.ndarray, "2 h w 3"]
    """A generic face from the front: the gain on a skin's sRGB colour, and what to add to that."""

    @staticmethod
    @cache
    def load() -> "FaceModel":
        return FaceModel(**read_baked(BAKED))

    def offsets(self, face: Face) -> Float[np.ndarray, "n 3"]:
        return np.tensordot(face.astype(np.float32), self.basis[: len(face)], 1)

    def at_landmarks(self, values: Float[np.ndarray, "n *any"]) -> Float[np.ndarray, "468 *any"]:
        """Values at `vertices`, interpolated."""
        corners = values[self.landmark_corners]
        return np.einsum("lk,lk...->l...", self.landmark_barycentrics, corners)


def view_terms(toward: Float[np.ndarray, "*views 3"]) -> Float[np.ndarray, "*views terms"]:
    """A polynomial in the unit vector from a head to the camera, in the head's axes."""
    x, y = toward[..., 0], toward[..., 1]
    return np.stack([np.ones_like(x), x, y, x * x, x * x * x], axis=-1)


def in_portrait(canonical: Float[np.ndarray, "*points 3"]) -> Float[np.ndarray, "*points 2"]:
    """The pixels of `FaceModel.portrait` that show points of the canonical face."""
    return _PORTRAIT_SCALE * (canonical[..., :2] - _PORTRAIT_CORNER) * [1, -1]


def read_baked(path: Path) -> dict[str, np.ndarray]:
    """The arrays of a file that stores them in 16 bits where it can."""
    return {
        name: array.astype(np.float32 if array.dtype.kind == "f" else np.int32)
        for name, array in load_file(path).items()
    }
