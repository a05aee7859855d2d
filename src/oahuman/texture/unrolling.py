"""The T-posed surface unrolled onto one canvas, as cloth is cut: a tube each for trunk and limbs.

A row is one height, or one distance along the arms, so a stripe or a hem is a row.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float

from oahuman.easing import linear_ramp
from oahuman.records import Label, Surface
from oahuman.texture.bake import Layers
from oahuman.texture.layout import Layout
from oahuman.wear import bodymap

PIXELS_PER_METRE = 400
TRUNK, LEG, ARM = 448, 208, 128
"""Each tube's girth in pixels."""
HEIGHT, WIDTH = 760, TRUNK + 2 * LEG + 2 * ARM + 5 * 2 * 16

_MARGIN = 16  # columns past a tube's seam
_SEAM = 0.08  # radians over which a tube's two ends fade into each other


@dataclass(frozen=True, eq=False)
class Unrolling:
    layers: Layers
    """On the trunk, then on a limb. Each comes twice, as a face across a seam needs both ends."""
    radii: Float[np.ndarray, "v layers"]

    @classmethod
    def of(cls, surface: Surface, layout: Layout) -> "Unrolling":
        points, (across, height, _) = layout.spread, layout.canonical.T
        x, y, z = points.T
        left, on_arm = across > 0, bodymap.is_arm(layout.canonical)
        trousers = surface.labels[:, [Label.TROUSERS, Label.TIGHTS]].sum(axis=1)
        leg = linear_ramp(trousers, 0.02, 0.1) * linear_ramp(100 * -height, -bodymap.CROTCH, -78)
        arm = on_arm * linear_ramp(np.abs(across), 0.18, 0.21)
        down = y - y.min()

        def about_axis(offsets: np.ndarray, along: np.ndarray, among: np.ndarray) -> np.ndarray:
            """Less the line that runs through the middle of those."""
            line = np.polynomial.polynomial.polyfit(along[among], offsets[among], 1)
            return offsets - line[0] - line[1] * along

        trunk, legs = ~on_arm & (height > 0.8) & (height < 1.45), height < 0.78
        forward = about_axis(z, y, trunk)
        forward = np.where(height < 0.8, z - z[trunk & (height < 0.95)].mean(), forward)
        # Seams lie down the back, inside the legs and under the arms.
        arms, out = on_arm & (np.abs(across) > 0.25), np.abs(x)
        limb = np.where(
            on_arm,
            about_axis(y, out, arms) + 1j * about_axis(z, out, arms),
            about_axis(out, y, legs) + 1j * about_axis(z, y, legs),
        )
        girth = np.where(on_arm, ARM, LEG)
        before = np.where(on_arm, 2 * (LEG + 2 * _MARGIN), 0) + left * (girth + 2 * _MARGIN)
        limb = np.where(left == on_arm, limb, limb.conj())  # so that neither side is mirrored
        tubes = (
            (1.25 * forward + 1j * x, TRUNK, 0, down, 1 - np.maximum(arm, leg)),
            (
                limb,
                girth,
                TRUNK + 2 * _MARGIN + before,
                np.where(on_arm, 1.6 - out, down),
                arm + leg,
            ),
        )
        layers = np.hstack([_ends(*tube) for tube in tubes]).astype(np.float32)
        return cls(layers, np.abs([tube[0] for tube in tubes]).T.repeat(2, axis=1))

    @cached_property
    def screen(self) -> Float[np.ndarray, "layers*v 3"]:
        """One layer after another, for the rasteriser. The outermost surface is the nearest."""
        return np.dstack([self.layers[..., :2], 10 - self.radii]).transpose(1, 0, 2).reshape(-1, 3)


def _ends(
    section: np.ndarray,
    girth: np.ndarray | int,
    start: np.ndarray | int,
    height: Float[np.ndarray, " v"],
    weight: Float[np.ndarray, " v"],
) -> Float[np.ndarray, "v 2 3"]:
    """`section` is each point's complex offset from the axis, and negative at the seam."""
    angle, ends = np.angle(section), []
    for side in 1, -1:
        unwrapped = np.where(side * angle < -np.pi / 2, angle + side * 2 * np.pi, angle)
        column = start + _MARGIN + girth * (unwrapped / (2 * np.pi) + 0.5)
        share = linear_ramp(side * np.sin(angle), -_SEAM, _SEAM)
        ends.append([column, HEIGHT - PIXELS_PER_METRE * height, weight * share])
    return np.array(ends).transpose(2, 0, 1)
