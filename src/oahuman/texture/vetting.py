"""Withdraws trust from a face in profile, which the mesh is likely to have in the wrong place."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from oahuman.easing import linear_ramp
from oahuman.mesh import unit
from oahuman.texture.evidence import Evidence, Mesh
from oahuman.texture.sheet import HEAD_CENTRE, placement
from oahuman.wear.bodymap import BEARINGS, BROW, CHIN, COLUMNS

PROFILE = 28.0
"""Degrees of a head's turn from which a slip of 1 cm moves an eye onto the cheek."""

_FEATURES = 50
"""Degrees from the nose within which the eyes and the mouth lie."""


def without_profile(evidence: Evidence, mesh: Mesh) -> Evidence:
    """For a mesh whose face is not known to lie on the photo's."""
    skull = placement(mesh, HEAD_CENTRE)
    toward = unit(evidence.cutout.camera.eye - skull @ [*HEAD_CENTRE, 1]) @ skull[:, :3]
    if np.degrees(np.arctan2(abs(toward[0]), toward[2])) <= PROFILE:
        return evidence
    rows, columns = np.divmod(evidence.cells, COLUMNS)
    face = (rows >= CHIN) & (rows <= BROW) & (BEARINGS[columns] < _FEATURES)
    features = linear_ramp(ndimage.gaussian_filter(face.astype(np.float32), 2), 0.05, 0.45)
    trust = evidence.trust * (1 - features)
    return replace(evidence, trust=trust) if trust.sum() > evidence.trust.sum() / 2 else evidence
