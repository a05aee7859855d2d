"""Draws hidden hems, cuffs and collars as smooth lines, where the renderer only hedges."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, UInt8
from scipy import sparse

from oahuman.camera import Points
from oahuman.easing import linear_ramp
from oahuman.mesh import Faces, smooth
from oahuman.mesh.threads import frozen
from oahuman.records import CLOTHING, Covering, Surface
from oahuman.texture.atlas import Cut
from oahuman.texture.blending import Colours, Weights
from oahuman.texture.fill import Fill
from oahuman.texture.materials import unlike
from oahuman.wear import bodymap

REACH = 0.07
"""Metres; how far the photo or the renderer may move a border of the fill."""
SMOOTHING = 20
"""Steps over the mesh, which straighten a border over a few centimetres."""

_ONE_HOT = np.eye(len(Covering), dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Regions:
    scores: Float[np.ndarray, "v labels"]
    """Smooth, so that the line on which two are equal is smooth too."""
    doubt: Weights
    """1 where the views' colour is a blend of two regions', or that of the wrong one."""
    typical: Weights
    """1 where it is the region's own material, and so may stand in for a doubted one."""

    @property
    def labels(self) -> UInt8[np.ndarray, " v"]:
        return self.scores.argmax(axis=1).astype(np.uint8)

    @classmethod
    def of_fill(cls, fill: Fill, canonical: Points) -> "Regions":
        return cls(
            _ONE_HOT[fill.at(canonical)[0]], np.zeros(len(canonical)), np.ones(len(canonical))
        )

    @classmethod
    def settled(
        cls,
        fill: Fill,
        surface: Surface,
        canonical: Points,
        colours: Colours,
        belief: Weights,
        shown: Weights,
    ) -> "Regions":
        """The fill's borders, moved to where the vertices' colours change over.

        `shown` is 1 where a colour is the photo's, and 0 where the renderer made it up.
        """
        place = bodymap.locate(canonical)[:, 1]
        on_arm = place > bodymap.SHOULDER
        along = np.where(on_arm[:, None], [REACH, 0, 0], [0, REACH, 0]).astype(np.float32)
        (before, first), (after, second) = fill.at(canonical - along), fill.at(canonical + along)
        movable = (before != after) & ((place > bodymap.SHOULDER + 5) | (place < bodymap.ARMPIT))
        share, mixed = _mixture(colours, first, second)
        share = linear_ramp(share, 0.3, 0.7)[:, None]
        chosen = (1 - share) * _ONE_HOT[before] + share * _ONE_HOT[after]
        votes = _ONE_HOT[fill.at(canonical)[0]]
        votes += (movable * mixed * belief)[:, None] * (chosen - votes)
        scores = _evened(votes.astype(np.float32), surface)

        labels = scores.argmax(axis=1)
        own = fill.colour_of(labels, place)
        clothed = np.isin(labels, CLOTHING)
        share, mixed = _mixture(colours, own, fill.colours[bodymap.NECK, Covering.SKIN])
        bare = mixed * linear_ramp(share, 0.06, 0.2)
        astray = foreign = clothed * np.maximum(unlike(colours, own), bare)
        for rivals, rival in (before, first), (after, second):
            share, mixed = _mixture(colours, own, rival)
            mixed *= (rivals != labels) & (clothed | on_arm | (place < bodymap.NECK))
            astray = np.maximum(astray, mixed * linear_ramp(share, 0.15, 0.3))
        astray = linear_ramp(smooth(astray * (1 - shown), surface.faces, 6), 0.05, 0.5)
        at_border = 1 - linear_ramp(scores.max(axis=1), 0.75, 0.97)
        # Hair has no hem.
        hairless = 1 - linear_ramp(scores[:, Covering.HAIR], 0.03, 0.25)
        doubt = np.maximum(astray, at_border) * hairless
        return cls(scores, doubt, (doubt < 0.1) * (foreign < 0.1))

    def cut(self, colours: Colours, share: Weights, faces: Faces) -> Cut:
        """Each region's colours reach a little beyond it, since a border crosses triangles."""
        weighted = np.column_stack([colours, np.ones(len(colours))]).astype(np.float32)
        sums = smooth(_ONE_HOT[self.labels, :, None] * weighted[:, None], faces, 2)
        reaching = (sums[..., :3] + 1e-6 * weighted[:, None, :3]) / (sums[..., 3:] + 1e-6)
        parts = self.scores, reaching.reshape(len(colours), -1), share[:, None]
        return Cut(*(frozen(part, np.float32) for part in parts))


def _evened(
    votes: Float[np.ndarray, "v labels"], surface: Surface
) -> Float[np.ndarray, "v labels"]:
    """Smoothed with Floater's mean-value weights, which uneven triangles do not make wobble."""
    corners = surface.vertices[surface.faces]
    ahead, behind = (np.roll(corners, turn, axis=1) - corners for turn in (-1, 1))
    lengths = np.linalg.norm([ahead, behind], axis=-1) + 1e-6
    cosine = np.einsum("fkc,fkc->fk", ahead, behind) / lengths.prod(axis=0)
    weights = np.sqrt((1.001 - cosine) / (1.001 + cosine)) / lengths
    ends = (
        np.tile(surface.faces, (2, 1)),
        np.vstack([np.roll(surface.faces, turn, 1) for turn in (-1, 1)]),
    )
    step = sparse.csr_matrix(
        (weights.ravel(), (ends[0].ravel(), ends[1].ravel())), (len(votes),) * 2
    )
    step.data /= step.sum(axis=1).A1.repeat(np.diff(step.indptr))
    for _ in range(SMOOTHING):
        votes = step @ votes
    return votes


def _mixture(colours: Colours, first: Colours, second: Colours) -> tuple[Weights, Weights]:
    """The share of `second` in each colour, and the belief that it is a mix of the two at all."""
    step = second - first
    contrast = np.linalg.norm(step, axis=1) + 1e-3
    share = np.einsum("nc,nc->n", colours - first, step) / contrast**2
    astray = np.linalg.norm(colours - first - share[:, None] * step, axis=1) / contrast
    return share, (1 - linear_ramp(astray, 0.3, 0.45)) * linear_ramp(contrast, 25, 50)
