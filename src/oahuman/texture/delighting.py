"""Takes sun and shadow out of the photo, by the renderer's estimate of the albedo.

The renderer's picture is coarser than the photo, so the photo is not replaced but scaled. The scale
depends on each pixel's own brightness, as in a guided filter (He, Sun and Tang): the edge of a
shadow then goes with the shadow, while faint creases and the weave stay.
"""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float

from oahuman.mesh import smooth
from oahuman.records import CLOTH, Label, Surface
from oahuman.texture.bake import DARKEST
from oahuman.texture.blending import GAINS, Colours, RegionBlur, Weights
from oahuman.texture.head import head_share
from oahuman.wear.colours import LUMA

FAINT = 0.12
"""The contrast, in logarithms, under which shading is kept as detail."""
MOST_LIGHT, MOST_TINT = 0.7, 0.12
"""In logarithms. A larger change is of a thing that the renderer painted out, and not of light."""
MOST_SLOPE = 0.75
WINDOW = 6
"""Steps of smoothing over the mesh: about 2 cm."""


@dataclass(frozen=True, eq=False)
class Delighting:
    """At each vertex, a pixel is scaled by `gains` · (its brightness ÷ exp `level`) ^ `slope`."""

    gains: Colours
    slope: Weights
    level: Weights

    @classmethod
    def none(cls, vertices: int) -> "Delighting":
        zeros = np.zeros(vertices, np.float32)
        return cls(np.ones((vertices, 3), np.float32), zeros, zeros)

    @classmethod
    def broad(
        cls, photo: Colours, albedo: Colours, trust: Weights, blur: RegionBlur
    ) -> "Delighting":
        """It leaves each region's mean brightness alone."""
        brightness = np.column_stack([photo @ LUMA, albedo @ LUMA])
        (lit, even), (mean_lit, mean_even) = (
            (means + DARKEST).T
            for means in (blur.local(brightness, trust), blur.regional(brightness, trust))
        )
        return cls.none(len(photo)).scaled(np.clip(even / lit * mean_lit / mean_even, *GAINS))

    def scaled(self, gain: Weights) -> "Delighting":
        return replace(self, gains=self.gains * gain[:, None])

    def sharpened(
        self,
        surface: Surface,
        photo: Colours,
        albedo: Colours,
        trust: Weights,
        blur: RegionBlur,
        patterned: Bool[np.ndarray, " labels"],
    ) -> "Delighting":
        """But for the head and patterns, whose contrast the renderer takes for shading."""
        plain = np.isin(list(Label), (*CLOTH, Label.SKIN)) & ~patterned
        share = surface.labels @ plain.astype(np.float32) * (1 - head_share(surface))
        wanted = np.log(albedo.clip(0) + DARKEST) - np.log(self(photo) + DARKEST)
        light = (wanted @ LUMA)[:, None]
        wanted = light.clip(-MOST_LIGHT, MOST_LIGHT) + (wanted - light).clip(-MOST_TINT, MOST_TINT)
        wanted -= blur.regional(wanted, trust)
        level = np.log(photo @ LUMA + DARKEST)
        weights = (trust * share)[:, None]
        moments = np.column_stack([np.ones_like(level), level, level**2, level * (wanted @ LUMA)])
        sums = smooth(np.hstack([moments, wanted]) * weights, surface.faces, WINDOW)
        means = sums[:, 1:] / (sums[:, :1] + 1e-6)
        (mean, square, product), wanted = means[:, :3].T, means[:, 3:]
        slope = (product - mean * (wanted @ LUMA)) / (square - mean**2 + FAINT**2)
        share = share * sums[:, 0] / (sums[:, 0] + 0.02)
        gains = self.gains * np.exp(share[:, None] * wanted)
        return Delighting(gains, share * slope.clip(-MOST_SLOPE, 0), mean)

    @property
    def columns(self) -> Float[np.ndarray, "v 5"]:
        """They can be blended across a face."""
        return np.column_stack([self.gains, self.slope, self.slope * self.level])

    def __call__(self, colours: Colours) -> Colours:
        return delit(colours, self.columns)


def delit(colours: Colours, columns: Float[np.ndarray, "n 5"]) -> Colours:
    contrast = np.exp(columns[:, 3] * np.log(colours @ LUMA + DARKEST) - columns[:, 4])
    return ((colours + DARKEST) * columns[:, :3] * contrast[:, None] - DARKEST).clip(0)
