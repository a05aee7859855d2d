"""The outfit's brim as a solid. The field is too coarse for one, and has a lump in its place."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from oahuman.camera import Points
from oahuman.easing import linear_ramp, ramp
from oahuman.records import Brim, Label, Outfit
from oahuman.surface.labels import Shares
from oahuman.surface.spread import SpreadBody
from oahuman.wear import hats

Distances = Float[np.ndarray, "*points"]


@dataclass(frozen=True, eq=False)
class Hat:
    """On the spread body, whose head has the world's axes."""

    brim: Brim
    origin: Float[np.ndarray, "3"]

    @classmethod
    def of(cls, body: SpreadBody, outfit: Outfit) -> "Hat | None":
        return outfit.brim and cls(outfit.brim, hats.origin_of(body.draft.spread))

    def beyond_brim(self, points: Points) -> Distances:
        height, _, beyond_edge = self._located(points)
        radius = hats.THICKNESS / 2
        return np.hypot(height, (beyond_edge + radius).clip(0)) - radius

    def beyond_crown(self, points: Points) -> Distances:
        """Positive where the field's lump is to go. Lower down there is room for hair."""
        height, beyond, _ = self._located(points)
        return np.minimum(beyond - 0.006 + 0.5 * height.clip(max=0), height + 0.07)

    def labelled(self, shares: Shares, points: Points) -> Shares:
        """All from the brim up is the hat. Under a brim that goes round, nothing is."""
        height, beyond, _ = self._located(points)
        on_hat = linear_ramp(height + 0.5 * beyond.clip(0, 0.02), -0.02, 0.004) * (beyond < 0.16)
        shares = shares.copy()
        if self.brim.around:
            shares[:, Label.HAIR] += shares[:, Label.HAT]
            shares[:, Label.HAT] = 0
        on_hat *= ramp(points[:, 1] - self.origin[1], -0.15, -0.13)
        shares *= 1 - on_hat[:, None]
        shares[:, Label.HAT] += on_hat
        return shares

    def _located(self, points: Points) -> tuple[Distances, Distances, Distances]:
        """The height over the brim, and the distance out from the crown and from the edge."""
        x, height, z = np.moveaxis(hats.in_brim(self.brim, points - self.origin), -1, 0)
        out = np.hypot(x, z) + 1e-6
        crown, edge = hats.radii(self.brim, z / out)
        return height, out - crown, out - edge
