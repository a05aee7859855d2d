"""The covered pixels of a rendering as a flat list, so that empty ones cost nothing."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int, Shaped

from oahuman.mesh import Faces, Fragments


@dataclass(frozen=True)
class Spots:
    """Points on a mesh."""

    faces: Int[np.ndarray, " n"]
    barycentric: Float[np.ndarray, "n 3"]

    @classmethod
    def under(cls, fragments: Fragments, pixels: Int[np.ndarray, " n"]) -> "Spots":
        """Those at some pixels, counted row by row."""
        return cls(fragments.face.ravel(), fragments.barycentric.reshape(-1, 3)).only(pixels)

    def only(self, chosen: Int[np.ndarray, " m"]) -> "Spots":
        return Spots(self.faces.take(chosen), self.barycentric.take(chosen, axis=0))

    def blend(self, values: Shaped[np.ndarray, "v *c"], faces: Faces) -> Float[np.ndarray, "n *c"]:
        row = Fragments(self.faces[None], self.barycentric[None], np.empty((1, 0)))
        return row.interpolate(values, faces)[0]
