"""Cloth that hangs clear of the legs, as a solid: a skirt, a coat's tails, or wide trousers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from oahuman.camera import Points
from oahuman.easing import ramp
from oahuman.records import Label

Distances = Float[np.ndarray, "*points"]


class Borders(NamedTuple):
    """Rough signed distances, negative in the cloth. Kept apart, they meet in sharp edges."""

    wall: Distances
    hem: Distances
    opening: Distances
    """Of a coat, in front."""

    @property
    def outside(self) -> Distances:
        return np.maximum(np.maximum(self.wall, self.hem), self.opening)

    @property
    def on_cloth(self) -> Distances:
        """1 on the shell and in it, and 0 on the legs that come out of it."""
        return ramp(self.outside, 0.014, 0.002)

    @property
    def on_edge(self) -> Distances:
        """1 on the hem, the underside and the edges of an opening."""
        return ramp(np.maximum(self.hem, self.opening), -0.035, -0.012) * ramp(
            self.outside, 0.04, 0.015
        )


@dataclass(frozen=True, eq=False)
class Shell:
    """In the spread pose."""

    label: Label
    nodes: Borders
    """On a grid that starts at `origin`."""
    origin: Float[np.ndarray, "3"]
    spacing: float

    def at(self, points: Points) -> Borders:
        grid = ((points - self.origin) / self.spacing).T
        return Borders(
            *(ndimage.map_coordinates(it, grid, order=1, mode="nearest") for it in self.nodes)
        )
