"""From the clothed field to one closed, skinned and unwrapped mesh."""

from oahuman.surface.build import (
    FEWEST_FACES,
    MOST_FACES,
    SurfaceSettings,
    build_mesh,
    build_surface,
)
from oahuman.surface.coarsening import coarsen

__all__ = [
    "FEWEST_FACES",
    "MOST_FACES",
    "SurfaceSettings",
    "build_mesh",
    "build_surface",
    "coarsen",
]
