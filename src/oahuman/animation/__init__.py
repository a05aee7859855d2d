"""The animation stage: motion from a file, or built in → clips that fit one person."""

from oahuman.animation.clips import BUILT_IN, read_clips
from oahuman.animation.fitting import fit

__all__ = ["BUILT_IN", "fit", "read_clips"]
