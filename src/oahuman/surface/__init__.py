"""From the clothed field to one closed, skinned and unwrapped mesh."""

from oahuman.surface.build import (
    FEWEST_FACES,
    MOST_FACES,
    SurfaceSettings,
    build_mesh,
    build_surface,
)

__all__ = ["FEWEST_FACES", "MOST_FACES", "SurfaceSettings", "build_mesh", "build_surface"]
