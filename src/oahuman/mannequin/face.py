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
COEFFICIENTS = EXPRESSION.stop

Face = Float[np.ndarray, " coefficients"]


@dataclass(frozen=True, eq=False)
class FaceModel:
    """In the axes of the bind pose."""

    vertices: Int[np.ndarray, " n"]
    """Those of the mannequin that a face moves: the head and the neck."""
    basis: Float[np.ndarray, "coefficients n 3"]
    mean: Face
    """That of the training people, about which a fit varies."""
    landmark_corners: Int[np.ndarray, "468 3"]
    """The triangle under each of MediaPipe's landmarks, as indices into `vertices`."""
    landmark_barycentrics: Float[np.ndarray, "468 3"]
    landmark_bias: Float[np.ndarray, "terms 468 3"]
    """From that point to where the network puts the landmark, for each of `view_terms`."""
    landmark_sigmas: Float[np.ndarray, "468 2"]
    """What is left of the network's error, across the ray and along it."""

    @staticmethod
    @cache
    def load() -> "FaceModel":
        return FaceModel(**read_baked(BAKED))

    def offsets(self, face: Face) -> Float[np.ndarray, "n 3"]:
        return np.tensordot(face.astype(np.float32), self.basis, 1)

    def at_landmarks(self, values: Float[np.ndarray, "n *any"]) -> Float[np.ndarray, "468 *any"]:
        """Values at `vertices`, interpolated."""
        corners = values[self.landmark_corners]
        return np.einsum("lk,lk...->l...", self.landmark_barycentrics, corners)


def view_terms(toward: Float[np.ndarray, "*views 3"]) -> Float[np.ndarray, "*views terms"]:
    """A polynomial in the unit vector from a head to the camera, in the head's axes."""
    x, y = toward[..., 0], toward[..., 1]
    return np.stack([np.ones_like(x), x, y, x * x, x * x * x], axis=-1)


def read_baked(path: Path) -> dict[str, np.ndarray]:
    """The arrays of a file that stores them in 16 bits where it can."""
    return {
        name: array.astype(np.float32 if array.dtype.kind == "f" else np.int32)
        for name, array in load_file(path).items()
    }
