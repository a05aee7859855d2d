"""The array types of meshes."""

import numpy as np
from jaxtyping import Float, Int

Vertices = Float[np.ndarray, "vertices 3"]
Faces = Int[np.ndarray, "faces 3"]
