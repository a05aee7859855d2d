"""Withdraws trust from the parts of a photo that the mesh is likely to have in the wrong place."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import ndimage

from oahuman.easing import linear_ramp
from oahuman.mesh import unit
from oahuman.records import Covering
from oahuman.texture.evidence import Evidence, Mesh
from oahuman.texture.sheet import HEAD_CENTRE, placement
from oahuman.wear.bodymap import ANKLE, BEARINGS, BROW, CHIN, COLUMNS, CROTCH, KNEE, TURNS

PROFILE = 28.0
"""Degrees of a head's turn from which its features are not trusted."""

_FEATURES = 50
"""Degrees from the nose within which the eyes and the mouth lie."""

Indices = Int[np.ndarray, "h w"]
Mask = Bool[np.ndarray, "h w"]


def vetted(evidence: Evidence, mesh: Mesh, face_placed: bool) -> Evidence:
    """`face_placed` is whether the mesh's face is known to lie on the photo's."""
    rows, columns = np.divmod(evidence.cells, COLUMNS)
    labels = evidence.cutout.labels * (evidence.trust > 0)
    astray = _footless_boots(labels, rows) | _hand_on_a_thigh(labels, rows, columns)
    trust = evidence.trust * ~ndimage.maximum_filter(astray, 3)
    if not face_placed and _in_profile(evidence, mesh):
        trust *= 1 - _features(rows, columns)
    return replace(evidence, trust=trust) if trust.sum() > evidence.trust.sum() / 2 else evidence


def _footless_boots(labels: Indices, rows: Indices) -> Mask:
    shoes = labels == Covering.SHOES
    return shoes & ((shoes & (rows < ANKLE + 4)).sum() <= 0.1 * shoes.sum())


def _hand_on_a_thigh(labels: Indices, rows: Indices, columns: Indices) -> Mask:
    """Skin high on one leg alone."""
    skin = (labels == Covering.SKIN) & (rows < CROTCH)
    sides = np.bincount(columns[skin] // TURNS, minlength=2)
    both_legs = sides.min() > 0.2 * sides.max()
    return skin & (not both_legs and rows[skin].min(initial=CROTCH) > KNEE + 4)


def _in_profile(evidence: Evidence, mesh: Mesh) -> bool:
    """There, a slip of 1 cm moves an eye onto the cheek."""
    skull = placement(mesh, HEAD_CENTRE)
    toward = unit(evidence.cutout.camera.eye - skull @ [*HEAD_CENTRE, 1]) @ skull[:, :3]
    return bool(np.degrees(np.arctan2(abs(toward[0]), toward[2])) > PROFILE)


def _features(rows: Indices, columns: Indices) -> Float[np.ndarray, "h w"]:
    face = (rows >= CHIN) & (rows <= BROW) & (BEARINGS[columns] < _FEATURES)
    return linear_ramp(ndimage.gaussian_filter(face.astype(np.float32), 2), 0.05, 0.45)
