"""Fits the shell of the outfit's skirt, dress or coat to the photo.

The field is too flat there, turns under at the hem, and has two legs where the photo shows nothing.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from scipy import ndimage
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.camera import Points
from oahuman.easing import ramp
from oahuman.mannequin import Mannequin
from oahuman.records import CLOTH, ClothedField, Label, Outfit
from oahuman.surface import sections
from oahuman.surface.labels import labels_at, photo_labels
from oahuman.surface.lattice import Lattice, Nodes
from oahuman.surface.sections import DIRECTIONS, SIDES, Levels, Sides, Supports
from oahuman.surface.shell import Borders, Shell
from oahuman.surface.spread import SpreadBody
from oahuman.wear import bodymap
from oahuman.wear.garments import longest, under

_TOP = bodymap.WAIST + 8
_HEM_SEARCH = np.arange(-0.1, 0.16, 0.008)  # metres from the outfit's hem
_ACROSS = np.arange(-0.9, 0.9, 0.008)
_SLEEVE = 0.06
_SOLE = 0.01
_SLICE = 0.024  # thick enough to hold a ring of the body's vertices
_BY_ARM = len(Label)


def hang(
    lattice: Lattice,
    body: SpreadBody,
    outfit: Outfit,
    field: ClothedField,
    filled: Bool[np.ndarray, "x y z"],
) -> Shell | None:
    """About what is `filled`. None where no cloth spans the legs."""
    if body.hem is None or (garment := longest(outfit)) is None:
        return None
    levels, layers = _levels(lattice, body, field)
    photo = _Photo(field, body, outfit, garment.label, levels)
    plan = lattice.spread[:, 0, :, ::2]
    reaches = plan @ levels.outward
    filled = filled & ~bodymap.is_arm(Mannequin.load().canonical)[lattice.anchors]
    inside = np.array([reaches[filled[:, layer]].max(axis=0, initial=-1) for layer in layers])
    inside[levels.heights < levels.hem] = -1
    legs = _legs(body, levels)
    if body.plumb is None:
        supports = sections.spanning(levels, legs, inside)
    else:
        outline = photo.outline(legs)
        supports = sections.falling(levels, legs, inside, *outline, not body.feet_hidden)
        supports = sections.clear_of(levels, supports, np.maximum(legs, inside), _hands(body))

    wall, hem, opening = np.full((3, *filled.shape), 0.1, np.float32)
    # At the waist the shell sinks into the field.
    sunk = supports - 0.03 * ramp(levels.rows, bodymap.CROTCH + 3, _TOP)[:, None]
    for layer, support in zip(layers, sunk.astype(np.float32), strict=True):
        wall[:, layer] = (reaches - support).max(axis=2)
    centre = levels.centres(supports)[np.argmax(levels.heights < levels.hem + levels.spacing)]
    hems = _across_plan(photo.hem(supports), plan - centre, levels)
    hem[:] = hems[:, None] - lattice.spread[..., 1]
    opening[:] = -0.1
    if garment.label == Label.OUTER:
        opening[:, layers] = _opening(lattice, layers, wall, photo, levels.centres(legs))
    return Shell(
        garment.label, Borders(wall, hem, opening), lattice.spread[0, 0, 0], lattice.spacing
    )


def _levels(
    lattice: Lattice, body: SpreadBody, field: ClothedField
) -> tuple[Levels, Int[np.ndarray, " levels"]]:
    """With their layers of the lattice."""
    assert body.hem is not None
    canonical, spread = Mannequin.load().canonical[:, 1], body.draft.spread[:, 1]
    low = canonical < (_TOP + 5) / 100
    row_heights = np.polyval(np.polyfit(canonical[low], spread[low], 3), np.arange(_TOP + 1) / 100)
    row_heights = np.maximum.accumulate(row_heights)
    hem = spread.min() - _SOLE if body.feet_hidden else row_heights[round(100 * body.hem)]
    heights = lattice.spread[0, :, 0, 1]
    within = (heights < row_heights[-1]) & (heights > hem + _HEM_SEARCH[0] - 2 * lattice.spacing)
    layers = np.flatnonzero(within)[::-1]

    eye = np.array([0, 0, 1.0]) if body.plumb is None else body.to_spread(field.frame.camera.eye)
    angles = np.arctan2(-eye[0], eye[2]) + np.linspace(0, 2 * np.pi, DIRECTIONS, endpoint=False)
    outward = np.array([np.cos(angles), np.sin(angles)], np.float32)
    rows = np.searchsorted(row_heights, heights[layers])
    return Levels(heights[layers], rows, float(hem), outward), layers


def _legs(body: SpreadBody, levels: Levels) -> Supports:
    """The body's sections. Below the hem they are the last one above it."""
    low = body.draft.spread[Mannequin.load().canonical[:, 1] < (_TOP + 5) / 100]
    reaches = low[:, ::2] @ levels.outward
    heights = levels.heights.clip(max(levels.hem, low[:, 1].min()) + levels.spacing)
    near = np.abs(low[:, 1] - heights[:, None]) < _SLICE
    return np.array([reaches[it].max(axis=0, initial=-1) for it in near])


def _hands(body: SpreadBody) -> Points:
    """Points of the hands and the forearms, where the photo has them against the hanging cloth."""
    return body.to_spread(body.draft.posed[np.abs(Mannequin.load().canonical[:, 0]) > 0.55][::12])


@dataclass(frozen=True, eq=False)
class _Photo:
    """What the photo shows of the garment. Of a person who does not stand, nothing is asked."""

    field: ClothedField
    body: SpreadBody
    outfit: Outfit
    label: Label
    levels: Levels

    def at(self, points: Points) -> UInt8[np.ndarray, "*points"]:
        """The labels at spread points; `_BY_ARM` by an arm, whose sleeve is not the shell."""
        if self.field.garments is None or self.body.plumb is None:
            return np.zeros(points.shape[:-1], np.uint8)
        posed = self.body.from_spread(points)
        labels = photo_labels(self.field, posed)
        shown = labels > 0
        reach = self._arms.query(self._bearings(posed[shown]), distance_upper_bound=_SLEEVE)[0]
        labels[shown] = np.where(np.isinf(reach), labels[shown], _BY_ARM)
        return labels

    def outline(self, legs: Supports) -> tuple[Sides, Bool[np.ndarray, "levels 2"]]:
        """How far the cloth reaches to each side, and where that is not an occluder's edge."""
        levels, across = self.levels, self.levels.outward[:, 0]
        if self.field.garments is None:
            seen = self.outfit.seen[levels.rows].any(axis=1)
            return np.full((len(seen), 2), -1.0), np.column_stack([seen, seen])
        centres = levels.centres(legs)
        plan = centres[:, None] + _ACROSS[:, None] * across
        own = [label for label in CLOTH if label not in under(self.label)]
        labels = self.at(_points(plan, levels.heights[:, None]))
        cloth, both = np.isin(labels, own), np.outer([1, -1], _ACROSS)[:, None]
        reaches = np.where(cloth, both, -1).max(axis=2).T
        next_to = np.abs(both - reaches.T[..., None] - 0.01) < 0.015
        clear = ~(next_to & (labels == _BY_ARM)).any(axis=2).T
        middle = np.outer(centres @ across, [1, -1])
        beyond_legs = reaches > np.minimum(legs[:, SIDES] - middle, 0.14) - 0.02
        return middle + reaches, clear & beyond_legs

    def hem(self, supports: Supports) -> Float[np.ndarray, " directions"]:
        """The heights at which the cloth ends on the near side. The far side joins their ends.

        The outfit's row is lower, by the parallax between the cloth and the legs.
        """
        levels = self.levels
        heights = levels.hem + _HEM_SEARCH
        level = np.abs(levels.heights - heights[:, None]).argmin(axis=1)
        row = levels.rows[level[np.argmax(_HEM_SEARCH > 0)]]
        in_sight = self.outfit.seen[max(row - 6, 0) : row + 2].any(axis=1).mean() > 0.7
        near = np.arange(DIRECTIONS // 12, 5 * DIRECTIONS // 12 + 1)  # clear of the outline
        offsets = 0.95 * levels.radii(supports)[level][:, near, None] * levels.outward.T[near]
        plan = levels.centres(supports)[level, None] + offsets
        cloth = self.at(_points(plan, heights[:, None])) == self.label
        found = cloth.sum(axis=0) > 2
        if self.body.feet_hidden or not in_sight or found.sum() < 5:
            return np.full(DIRECTIONS, levels.hem)
        ends = ndimage.median_filter(heights[cloth.argmax(axis=0)][found], 7, mode="mirror")
        behind = np.append(near[found], 3 * DIRECTIONS // 4), np.append(ends, np.median(ends))
        around = np.interp(np.arange(DIRECTIONS), *behind, period=DIRECTIONS)
        return ndimage.gaussian_filter1d(around, 2.5, mode="wrap")

    @cached_property
    def _arms(self) -> KDTree:
        arms = bodymap.is_arm(Mannequin.load().canonical)
        return KDTree(self._bearings(self.body.draft.posed[arms][::3]))

    def _bearings(self, posed: Points) -> Points:
        """Points moved along their rays to the hips' distance."""
        eye = self.field.frame.camera.eye
        return mesh.unit(posed - eye) * np.linalg.norm(self.body.posed_joints[0] - eye)


def _points(plan: Float[np.ndarray, "*points 2"], heights: np.ndarray) -> Points:
    return np.stack(np.broadcast_arrays(plan[..., 0], heights, plan[..., 1]), axis=-1)


def _across_plan(
    hem: Float[np.ndarray, " directions"], offsets: Float[np.ndarray, "x z 2"], levels: Levels
) -> Float[np.ndarray, "x z"]:
    """The underside, which is level in the middle."""
    across, along = np.moveaxis(offsets @ levels.outward[:, [0, DIRECTIONS // 4]], 2, 0)
    direction = np.arctan2(along, across) * DIRECTIONS / (2 * np.pi)
    rim = np.interp(direction, np.arange(DIRECTIONS), hem, period=DIRECTIONS)
    return hem.mean() + (rim - hem.mean()) * ramp(np.hypot(across, along), 0.0, 0.14)


def _opening(
    lattice: Lattice,
    layers: Int[np.ndarray, " levels"],
    wall: Nodes,
    photo: _Photo,
    legs: Float[np.ndarray, "levels 2"],
) -> Float[np.ndarray, "x levels z"]:
    """Positive in the gap between a coat's fronts, back to the middle of the `legs`."""
    levels, within = photo.levels, wall[:, layers] < 0
    front = within.shape[2] - 1 - within[..., ::-1].argmax(axis=2)
    nodes = np.arange(len(wall))[:, None], layers, front
    covered = Mannequin.load().canonical[lattice.anchors[nodes]].reshape(-1, 3)
    gap = labels_at(photo.outfit, covered)[:, under(Label.OUTER)].sum(axis=1).reshape(front.shape)
    if levels.outward[1, DIRECTIONS // 4] > 0.5:  # seen from the front
        shown = photo.at(lattice.spread[nodes])
        gap = np.where((shown > 0) & (shown != _BY_ARM), np.isin(shown, under(Label.OUTER)), gap)
    # Near the hem the legs show anyway, so there the gap is that above.
    last = max(int((levels.heights > levels.hem + 0.12).sum()) - 1, 0)
    gap[:, last:] = gap[:, last, None]
    inner = ndimage.minimum_filter1d(within.any(axis=2), 5, axis=0)
    gap = ndimage.gaussian_filter(gap * inner, (0.7, 2.0), mode="nearest")
    ahead = lattice.spread[0, 0, :, 2] - legs[:, 1:]
    return np.minimum(0.08 * (gap[..., None] - 0.5), ahead)
