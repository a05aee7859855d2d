"""Settles the places where the renderer hedges between two regions' colours."""

import numpy as np
from jaxtyping import Float, UInt8

from oahuman.records import Label
from oahuman.texture import bodymap
from oahuman.texture.bodymap import linear_ramp
from oahuman.texture.fill import Fill
from oahuman.texture.sheet import STEPS_PER_METRE, Sheet

Colours = Float[np.ndarray, "n 3"]

REACH = 0.08
"""Metres; how far the renderer may have moved a border of the fill."""
_WELL_KNOWN = 200


def settle_hems(
    rendered: UInt8[np.ndarray, "h w 3"], sheet: Sheet, fill: Fill
) -> UInt8[np.ndarray, "h w 3"]:
    """Hidden hems become sharp where the renderer put them; hidden cloth stays cloth."""
    rows, columns = np.nonzero((sheet.labels > 0) & (sheet.known < _WELL_KNOWN))
    canonical = sheet.canonical[rows // 2, columns // 2] / np.float32(STEPS_PER_METRE)
    place = bodymap.locate(canonical)[:, 1]
    on_arm = place > bodymap.SHOULDER + 5
    along = np.where(on_arm[:, None], [REACH, 0, 0], [0, REACH, 0]).astype(np.float32)
    (before, first), (after, second) = fill.at(canonical - along), fill.at(canonical + along)
    colours = rendered[rows, columns].astype(np.float32)
    hidden = 1 - sheet.known[rows, columns] / np.float32(_WELL_KNOWN)

    rim = ~canonical.any(axis=1)  # pixels that the half-size map of places misses
    at_hem = (before != after) & (on_arm | (place < bodymap.ARMPIT)) & ~rim
    share, mixed = _mixture(colours, first, second)
    mixed *= at_hem * hidden * linear_ramp(np.minimum(share, 1 - share), 0.03, 0.15)
    colours += mixed[:, None] * (
        first + linear_ramp(share, 0.42, 0.58)[:, None] * (second - first) - colours
    )

    clothed = np.isin(sheet.labels[rows, columns], (Label.TOP, Label.BOTTOM)) & ~(on_arm & at_hem)
    clothed &= rim | (place > bodymap.CROTCH - 4) | (before != Label.SKIN) & (place > bodymap.KNEE)
    clothed &= ~at_hem | (before == Label.SKIN) | (after == Label.SKIN)
    cloth = sheet.fill[rows, columns].astype(np.float32)
    share, mixed = _mixture(colours, cloth, fill.colours[bodymap.NECK, Label.SKIN])
    colours += (mixed * clothed * hidden * linear_ramp(share, 0.2, 0.4))[:, None] * (
        cloth - colours
    )

    settled = rendered.copy()
    settled[rows, columns] = colours + 0.5
    return settled


def _mixture(
    colours: Colours, first: Colours, second: Colours
) -> tuple[Float[np.ndarray, " n"], Float[np.ndarray, " n"]]:
    """The share of `second` in each colour, and the belief that it is a mix of the two at all."""
    step = second - first
    contrast = np.linalg.norm(step, axis=1) + 1e-3
    share = np.einsum("nc,nc->n", colours - first, step) / contrast**2
    astray = np.linalg.norm(colours - first - share[:, None] * step, axis=1) / contrast
    return share, (1 - linear_ramp(astray, 0.3, 0.45)) * linear_ramp(contrast, 35, 60)
