"""One dressed, posed person, ready to be drawn."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from oahuman.dataset.items import Item
from oahuman.mannequin import Body, Posed


@dataclass(frozen=True, eq=False)
class Figure:
    """The meshes of some items as one, in the world, with the true body inside.

    Covered skin and cloth keep their vertices but not their faces, and have no normals.
    """

    body: Body
    posed: Posed
    items: tuple[Item, ...]
    vertices: Float[np.ndarray, "v 3"]
    normals: Float[np.ndarray, "v 3"]
    rest: Float[np.ndarray, "v 3"]
    """The vertices in the bind pose: patterns and folds are laid out here."""
    anchors: Int[np.ndarray, " v"]
    canonical: Float[np.ndarray, "v 3"]
    """The place on `Mannequin.canonical` that each vertex covers."""
    faces: Int[np.ndarray, "f 3"]
    uv: Float[np.ndarray, "t 2"]
    uv_faces: Int[np.ndarray, "f 3"]
    face_items: Int[np.ndarray, " f"]
    """Which of `items` each face, and so its texture, comes from."""
    labels: UInt8[np.ndarray, " f"]
    hanging: Bool[np.ndarray, " v"]
    """Cloth that hangs free of the legs, as a skirt does."""
    solid_vertices: Float[np.ndarray, "sv 3"]
    solid_faces: Int[np.ndarray, "sf 3"]
    """Closed, outward, maybe overlapping shells whose union is the person's volume."""
