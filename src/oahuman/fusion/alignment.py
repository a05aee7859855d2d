"""Slides a surface across a photo until its stripes and hems meet those that it already has."""

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from oahuman import mesh
from oahuman.camera import Points
from oahuman.fusion.patches import Patches
from oahuman.records import Surface
from oahuman.texture.evidence import Evidence, scale_of
from oahuman.wear.colours import Colours

SHIFTS = (np.mgrid[-2:3, -6:7].reshape(2, -1).T * [0.01, 0.005]).astype(np.float32)
"""Metres to the right and down."""
HEMS = 0.5
"""The cost of a wrong label; that of a wholly wrong colour is 1."""
SMOOTHNESS, STILLNESS = 40.0, 4.0
"""The costs, for each square metre, of shifting unlike the neighbours and of shifting at all."""

_BLACK, _WRONG_COLOUR = 24.0, 0.3  # levels, and a difference of logarithms
_TEMPERATURE = 0.002
_SWEEPS = 12


def shifts_onto(
    surface: Surface,
    evidence: Evidence,
    colours: Colours,
    observed: Float[np.ndarray, " v"],
    patches: Patches,
) -> Points:
    """Each vertex's move in the world. Its `colours` count where it was `observed` before."""
    cutout = evidence.cutout
    pixel, trust = evidence.find(surface.vertices, surface.normals, surface.canonical)
    seen = np.flatnonzero(trust > 0.05)
    places = pixel[seen, None] + SHIFTS * np.float32(scale_of(surface, cutout.camera))
    columns, rows = places.astype(int).clip(0, np.subtract(cutout.labels.shape[::-1], 1)).T
    labels = cutout.labels[rows, columns].T
    costs = HEMS * (1 - np.take_along_axis(surface.labels[seen], labels.astype(np.intp), axis=1))
    both = np.flatnonzero(observed[seen] > 0.05)
    found = np.log(mesh.sample(cutout.pixels, places[both]) + _BLACK)
    errors = np.square(found - np.log(colours[seen[both], None] + _BLACK)).mean(axis=2)
    costs[both] += observed[seen[both], None] * errors / (errors + _WRONG_COLOUR**2)
    # Beyond the mask there is no news, good or bad.
    costs = np.where(labels > 0, costs, costs[:, len(SHIFTS) // 2, None]) * trust[seen, None]
    costs = patches.shares[seen].T @ costs / patches.sizes
    costs += STILLNESS * np.square(SHIFTS).sum(axis=1)

    shifts = np.zeros((len(costs), 2))
    for _ in range(_SWEEPS):
        bending = np.square(SHIFTS - (patches.neighbours @ shifts)[:, None]).sum(axis=2)
        shifts = softmax(-(costs + SMOOTHNESS * bending) / _TEMPERATURE, axis=1) @ SHIFTS
    return patches.shares @ (patches.neighbours @ shifts) @ cutout.camera.rotation[:2]
