"""Gives shoes a sole, a heel and a toe box, and boots a shaft. The field has socks.

A foot's own coordinates are those of the canonical left foot.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from jaxtyping import Float

from oahuman import mesh
from oahuman.camera import Points
from oahuman.easing import ramp
from oahuman.mannequin import JOINT, Body, Mannequin, skin
from oahuman.mannequin.extremities import best_turn
from oahuman.records import Label, Outfit
from oahuman.surface import places
from oahuman.surface.draft import Draft
from oahuman.surface.labels import labels_at
from oahuman.surface.lattice import Lattice, Nodes
from oahuman.surface.moulding import moulded
from oahuman.surface.spread import SpreadBody

SOLE = 0.008
"""Metres under the foot."""
SHAFT = 0.009
"""Metres round the leg."""

# The last's axis from heel to toe: z, x, and the radius about it.
_PLAN = np.array(
    [[-0.03, 0.115, 0.039], [0.04, 0.119, 0.043], [0.12, 0.117, 0.053], [0.18, 0.111, 0.04]]
)
_INSTEP = [0.0, 0.035, 0.07, 0.11, 0.16, 0.22], [0.22, 0.14, 0.096, 0.069, 0.054, 0.046]
_TREAD = [0.018, 0.026, 0.06, 0.105, 0.17, 0.225], [0, 0.014, 0.012, 0, 0, 0.01]
"""Its heights over the floor along z: the heel, the arch, the ball and the spring of the toe."""
_WELT = 0.015
_ROUNDING = 0.0015

Scalars = Float[np.ndarray, " n"]


def last(points: Points) -> Scalars:
    """About the signed distance to the shape of a shoe, in a foot's own coordinates."""
    x, y, z = points.T
    along = z.clip(_PLAN[0, 0], _PLAN[-1, 0])
    middle, radius = (np.interp(along, _PLAN[:, 0], _PLAN[:, axis]) for axis in (1, 2))
    out = np.hypot(x - middle, z - along) / radius
    up = (y - _WELT).clip(0) / (np.interp(z, *_INSTEP) - _WELT)
    upper = 0.04 * ((out**2.6 + up**2.6) ** (1 / 2.6) - 1)
    under = np.interp(z, *_TREAD) - SOLE - y
    return _ROUNDING * np.logaddexp(upper / _ROUNDING, under / _ROUNDING)


@dataclass(frozen=True, eq=False)
class Foot:
    side: str
    to_rest: Float[np.ndarray, "4 3"]
    """An affine map from the foot's own coordinates to the T-pose, for rows that end in 1."""
    to_spread: Float[np.ndarray, "4 3"]

    @classmethod
    def shod(cls, body: SpreadBody, outfit: Outfit) -> list["Foot"]:
        """Both, or none if the outfit leaves the feet bare or hides them."""
        mannequin = Mannequin.load()
        x, y, _ = mannequin.canonical.T
        shoes = labels_at(outfit, mannequin.canonical[y < 0.03])[:, Label.SHOES].mean()
        if shoes < 0.3 or body.feet_hidden:
            return []
        straight = Body.t_pose(body.fitted.shape)
        rest, feet = mannequin.pose(straight).vertices, []
        for side, sign in zip(places.SIDES, (1, -1), strict=True):
            own = (y < 0.05) & (sign * x > 0)
            mean, ours, spread = mannequin.canonical[own], rest[own], body.draft.spread[own]
            # Scaled about the floor, so that the sole stays level.
            scale = np.full(3, ours[:, 2].std() / mean[:, 2].std())
            offset = (ours.mean(axis=0) - scale * mean.mean(axis=0)) * [1, 0, 1]
            to_rest = np.vstack([np.diag(scale * [sign, 1, 1]), offset])
            turn = best_turn(ours, spread)
            to_spread = to_rest @ turn.T
            to_spread[3] += spread.mean(axis=0) - turn @ ours.mean(axis=0)
            feet.append(cls(side, to_rest, to_spread))
        return feet

    @property
    def joints(self) -> list[int]:
        return [JOINT[self.side + name] for name in ("Foot", "ToeBase")]

    def own(self, spread: Points) -> Points:
        return (spread - self.to_spread[3]) @ np.linalg.inv(self.to_spread[:3])

    def hold(self, own: Points, body: SpreadBody) -> Scalars:
        """1 on the shoe below the ankle; 0 on the leg, the other shoe and a low hem."""
        reach = 0.05 if body.hem is None or body.hem > 0.12 else 0.025
        hold = np.zeros(len(own), np.float32)
        low = np.flatnonzero(own[:, 1] < 0.11)
        hold[low] = ramp(last(own[low]), reach, 0.7 * reach)
        return hold * ramp(own[:, 1] - 0.25 * own[:, 2].clip(0, 0.08), 0.09, 0.045)

    def weights(self, own: Points) -> Float[np.ndarray, "n 2"]:
        """Of `joints`."""
        toes = ramp(own[:, 2], 0.11, 0.17)
        return np.column_stack([1 - toes, toes])

    def on_last(self, body: Body, spread: Points) -> Float[np.ndarray, "n 6"]:
        """The nearest places on the last, as `Draft.points`, by Newton's method."""
        own, step = self.own(spread), 0.001
        for _ in range(3):
            value, *beside = last((own + step * np.eye(4, 3, -1)[:, None]).reshape(-1, 3)).reshape(
                4, -1
            )
            slopes = (beside - value).T / step
            own = own - slopes * (value / np.square(slopes).sum(axis=1).clip(0.3))[:, None]
        rest, spread = (own @ it[:3] + it[3] for it in (self.to_rest, self.to_spread))
        moves = np.linalg.inv(Mannequin.load().to_rest(body))
        joints = np.tile(self.joints, (len(own), 1))
        return np.hstack([skin(rest, joints, self.weights(own), moves), spread])


def shoe_solid(lattice: Lattice, body: SpreadBody, outfit: Outfit) -> Nodes:
    """A rough signed distance to what the shoes must fill."""
    distance = np.ones(lattice.distance.shape, np.float32)
    if not (feet := Foot.shod(body, outfit)):
        return distance
    canonical = Mannequin.load().canonical
    near = (canonical[lattice.anchors, 1] < 0.7) & (lattice.distance < 2 * lattice.spacing)
    covered = canonical[lattice.anchors[near]]
    shoes = labels_at(outfit, covered)[:, Label.SHOES]
    shaft = lattice.distance[near] - SHAFT + 0.03 * ramp(shoes, 0.7, 0.3)
    lasts = np.min([last(foot.own(lattice.spread[near])) for foot in feet], axis=0)
    distance[near] = np.where(covered[:, 1] < 0.08, lasts, shaft)
    return distance


def onto_lasts(draft: Draft, body: SpreadBody, outfit: Outfit) -> tuple[Draft, Scalars]:
    """The surface, and the share by which each vertex now is a last's."""
    shod = np.zeros(len(draft.points), np.float32)
    for foot in Foot.shod(body, outfit):
        own = foot.own(draft.spread)
        hold = foot.hold(own, body)
        chosen = np.flatnonzero(hold)
        if len(chosen):
            onto = partial(foot.on_last, body.fitted)
            draft, shod = moulded(draft, chosen, hold[chosen], onto, 4), np.maximum(shod, hold)
    return draft, shod


def stiffen_soles(
    shares: Float[np.ndarray, "v joints"], spread: mesh.Vertices, body: SpreadBody, outfit: Outfit
) -> None:
    """In place: shoes follow their feet alone, and so stand flat in the T-pose."""
    for foot in Foot.shod(body, outfit):
        own = foot.own(spread)
        hold = foot.hold(own, body)[:, None]
        shares *= 1 - hold
        shares[:, foot.joints] += hold * foot.weights(own)
