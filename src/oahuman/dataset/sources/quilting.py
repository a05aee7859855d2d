"""Colours what a preview does not show with patches of the same garment from the same height.

Patches that stand out from their garment (ties, prints, buttons, buckles) are passed over, so a
back gets the cloth's pattern and nothing that belongs on a front.
"""

import numpy as np
from jaxtyping import Float, Int, UInt8
from scipy import ndimage
from scipy.spatial import KDTree

from oahuman import mesh
from oahuman.camera import UP, Points
from oahuman.dataset.sources.preview import Preview
from oahuman.records import Covering

NAPE = 5
"""The region below the brim of a hat."""

_BROWN = np.array([66, 48, 38])
_PATCH = 0.05  # metres between the patches' centres
_CANDIDATES = 24
_BAND = 0.03  # metres up and down within which a garment has one usual colour
_FEWEST_SEEN = 30

Colours = Float[np.ndarray, "n 3"]


def quilt(
    preview: Preview,
    points: Points,
    normals: Points,
    labels: UInt8[np.ndarray, " n"],
    regions: Int[np.ndarray, " n"],
) -> Colours:
    """A colour for every point. Patches come from the same label and, if they can, region."""
    colours, trust = preview.look_up(points, normals)
    direct = preview.seen(points, normals)[1] > 0.7
    filled, rng = colours.copy(), np.random.default_rng(0)
    for group in np.unique(regions * len(Covering) + labels):
        region, label = divmod(group, len(Covering))
        wanted = (labels == label) & (regions == region) & (trust < 0.98)
        alike = direct & (labels == label)
        choices = alike & (regions == region), alike, direct
        sources = next((each for each in choices if each.sum() >= _FEWEST_SEEN), direct)
        if (label, region) == (Covering.HAIR, NAPE) and sources is not choices[0]:
            red, green, blue = np.median(colours[sources], axis=0)
            if red > 70 and not red > 1.1 * green > 1.1 * blue:
                # All that shows is a hat, in a colour that no hair has.
                filled[wanted] = _BROWN * rng.normal(1, 0.08, (wanted.sum(), 1))
                continue
        if label in (Covering.HAIR, Covering.SKIN):
            # These have no pattern, and each has strayed into the other along the hairline.
            gaps = np.linalg.norm(colours - np.median(colours[sources], axis=0), axis=1)
            sources = sources & (gaps <= np.quantile(gaps[sources], 0.65))
        if wanted.any():
            filled[wanted] = _patches(
                preview, points[sources], points[wanted], normals[wanted], rng
            )
    share = (1.5 * trust[:, None]).clip(0, 1)
    return share * colours + (1 - share) * filled


def _patches(
    preview: Preview, sources: Points, points: Points, normals: Points, rng: np.random.Generator
) -> Colours:
    pixels = preview.camera.project(sources)[:, :2]
    colours = mesh.sample(preview.picture, pixels)
    inside = np.zeros(preview.depth.shape, bool)
    inside[tuple(pixels.astype(int).T[::-1])] = True
    inside = ndimage.binary_closing(inside, iterations=2) & preview.clear
    scale = preview.camera.focal / np.linalg.norm(preview.camera.eye - sources.mean(axis=0))

    cells = np.floor(points / _PATCH) @ np.array([1, 1 << 10, 1 << 20])
    firsts = np.unique(cells, return_index=True)[1]
    centres = points[firsts]
    across = mesh.unit(np.cross(UP, normals[firsts]) + 1e-3)
    down = mesh.unit(np.cross(across, normals[firsts]) - 0.01 * UP)

    # A front's middle is where the ties and zips are, so the usual colour comes from its flanks.
    heights = np.abs(centres[:, 1, None] - sources[:: 1 + len(sources) // 1500, 1])
    heights += 0.05 * (np.abs(sources[:: 1 + len(sources) // 1500, 0]) < 0.06)
    level = np.argsort(heights + _BAND * rng.random(heights.shape), axis=1)[:, :64]
    level *= 1 + len(sources) // 1500
    usual = np.median(colours[level], axis=1)
    unusual = np.linalg.norm(colours[level] - usual[:, None], axis=2)
    tolerance = 2.2 * np.median(unusual, axis=1) + 6

    candidates = pixels[level[:, :_CANDIDATES]]
    grid = np.stack(np.meshgrid(*2 * [np.linspace(-0.7, 0.7, 5)]), axis=-1).reshape(-1, 2)
    probes = candidates[:, :, None] + scale * _PATCH * grid
    gaps = np.linalg.norm(mesh.sample(preview.picture, probes) - usual[:, None, None], axis=3)
    flaws = (gaps > tolerance[:, None, None]) + 1 - mesh.sample(inside, probes)
    cost = flaws.mean(axis=2) + 0.004 * np.arange(candidates.shape[1])
    origins = candidates[np.arange(len(centres)), cost.argmin(axis=1)]

    distances, near = KDTree(centres).query(points, k=list(range(1, min(3, len(centres)) + 1)))
    offsets = points[:, None] - centres[near]
    flat = np.stack([(offsets * axis[near]).sum(axis=2) for axis in (across, down)], axis=2)
    places = origins[near] + scale * flat
    detail = mesh.sample(preview.picture, places) - usual[near]
    excess = np.linalg.norm(detail, axis=2) / tolerance[near]
    sound = mesh.sample(inside, places) / (1 + (excess / 1.3) ** 6)
    # The usual colours blend widely and the details narrowly: no steps, and no blurred pattern.
    wide = np.exp(-((distances / _PATCH) ** 2)) + 1e-6
    narrow = sound * np.exp(-(distances - distances[:, :1]) / (0.15 * _PATCH))
    base = np.einsum("nk,nkc->nc", wide / wide.sum(axis=1, keepdims=True), usual[near])
    return base + np.einsum("nk,nkc->nc", narrow / (narrow.sum(1, keepdims=True) + 0.03), detail)
