"""Holds the renderer to the outfit: hidden hems are sharp, and hidden cloth is its garment's."""

import numpy as np
from jaxtyping import Float

from oahuman.easing import linear_ramp
from oahuman.mesh import smooth
from oahuman.mesh.threads import frozen
from oahuman.records import CLOTH, Label, Surface
from oahuman.texture.bake import Cut
from oahuman.texture.blending import Colours, Weights
from oahuman.wear.colours import unlike


def doubt_in(surface: Surface, colours: Colours, filled: Colours, shown: Weights) -> Weights:
    """1 where the views' `colours` blur a hem, or stray from the garment's `filled` ones.

    `shown` is 1 where a colour is the photo's, and 0 where the renderer made it up.
    """
    dressed = np.isin(surface.labels.argmax(axis=1), (*CLOTH, Label.SHOES))
    apart = np.linalg.norm(colours - filled, axis=1)
    foreign = np.maximum(dressed * unlike(colours, filled), linear_ramp(apart, 35, 70))
    _, height, ahead = surface.canonical.T
    # On the face, other colours than the skin's are eyes, lips or a beard.
    foreign *= (1 - shown) * ((height < 1.5) | (ahead < 0.06))
    astray = linear_ramp(smooth(foreign, surface.faces, 6), 0.05, 0.5)
    at_border = 1 - linear_ramp(surface.labels.max(axis=1), 0.75, 0.97)
    return np.maximum(astray, at_border)


def cut(surface: Surface, colours: Colours, share: Float[np.ndarray, " v"]) -> Cut:
    """Each label's colours reach a little beyond it, since a border crosses triangles."""
    weighted = np.column_stack([colours, np.ones(len(colours))]).astype(np.float32)
    members = np.eye(len(Label), dtype=np.float32)[surface.labels.argmax(axis=1)]
    sums = smooth(members[..., None] * weighted[:, None], surface.faces, 2)
    reaching = (sums[..., :3] + 1e-6 * weighted[:, None, :3]) / (sums[..., 3:] + 1e-6)
    parts = surface.labels, reaching.reshape(len(colours), -1), share[:, None]
    return Cut(*(frozen(part, np.float32) for part in parts))
