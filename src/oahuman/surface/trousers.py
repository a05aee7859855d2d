"""Keeps wide trousers two legs, which fall straight to their hems. The field gathers them there."""

from itertools import product

import numpy as np
from jaxtyping import Bool, Float

from oahuman import mesh
from oahuman.camera import Points
from oahuman.mannequin import JOINT, Mannequin
from oahuman.records import ClothedField, Label, Outfit
from oahuman.surface import places
from oahuman.surface.labels import photo_labels
from oahuman.surface.lattice import Lattice
from oahuman.surface.shell import Borders, Shell
from oahuman.surface.spread import SpreadBody
from oahuman.wear.bodymap import ANKLE
from oahuman.wear.garments import kind_of

_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_FULL = 0.08, 0.15  # metres above the hem, where the field still has the leg's whole width
_WIDE = 0.03  # the least that such trousers stand off the leg
_LIFTS, _TAPERS = (0.0, 0.02, 0.04, 0.06), (0.0, 0.15)
_SLIT = 0.005


def are_worn(body: SpreadBody, outfit: Outfit) -> bool:
    """Outermost, and long. Shorts are left to the field, as they may be a misread skirt."""
    garment = outfit.garments.get(Label.TROUSERS)
    return body.hem is None and garment is not None and kind_of(garment) == "trousers"


def inseam(points: Points, body: SpreadBody) -> Float[np.ndarray, "*points"]:
    """Positive in a slit between the spread legs. Their own pose closes it again."""
    x, y, _ = Mannequin.load().canonical.T
    fork = body.draft.spread[(np.abs(x) < 0.01) & (y < places.CROTCH + 0.05), 1].min()
    return np.minimum(_SLIT - np.abs(points[..., 0]), fork - 0.1 - points[..., 1])


def wide_legs(
    lattice: Lattice,
    body: SpreadBody,
    outfit: Outfit,
    field: ClothedField,
    filled: Bool[np.ndarray, "x y z"],
) -> Shell | None:
    """The ends of those legs that stand off the shin, and that the photo shows ungathered."""
    end = outfit.garments[Label.TROUSERS].end
    if field.garments is None or end is None or end <= ANKLE:
        return None
    x, y, _ = Mannequin.load().canonical.T
    wall = np.full(filled.shape, 0.1, np.float32)
    hem, opening = -wall, -wall
    for side, sign in zip(places.SIDES, (1, -1), strict=True):
        hip, ankle = body.joints[[JOINT[side + "UpLeg"], JOINT[side + "Foot"]]]
        up, leg = mesh.unit(hip - ankle), (sign * x > 0) & (np.abs(100 * y - end) < 30)
        ring = body.draft.spread[leg & (np.abs(100 * y - end) < 2)].mean(axis=0)
        near = leg[lattice.anchors] & (lattice.distance < 0.2)
        offsets = lattice.spread[near] - ring
        outward = np.outer(np.cross(up, [0, 0, 1]), np.cos(_ANGLES))
        outward[2] += np.sin(_ANGLES)
        heights, reaches = offsets @ up, offsets @ outward
        full = filled[near] & (heights > _FULL[0]) & (heights < _FULL[1])
        if not full.any() or np.quantile(lattice.distance[near][full], 0.9) < _WIDE:
            continue
        straight = (reaches - reaches[full].max(axis=0)).max(axis=1)
        shown = photo_labels(field, lattice.posed[near]) == Label.TROUSERS
        # From above, the far side of a hem is behind the trousers wherever it ends.
        ray = lattice.pose(ring[None])[0] - field.frame.camera.eye
        added = ~filled[near] & ((lattice.posed[near] - field.frame.camera.eye - ray) @ ray < 0)
        for lift, taper in product(_LIFTS, _TAPERS):
            beyond = straight + taper * (_FULL[0] - heights).clip(0)
            rim = added & (beyond < 0) & (heights > lift) & (heights < lift + 0.03)
            if rim.any() and shown[rim].mean() > 0.8:
                wall[near] = beyond + 0.3 * (heights - _FULL[0]).clip(0)
                hem[near] = lift - heights
                break
    if wall.min() > 0:
        return None
    return Shell(
        Label.TROUSERS, Borders(wall, hem, opening), lattice.spread[0, 0, 0], lattice.spacing
    )
