"""Continues stripes, checks and all-over prints from the seen part of a garment to the rest.

The photos are laid on the unrolled surface, and what they show is pasted over what they do not, in
a few large pieces. A piece moves sideways if it can, so stripes and borders meet round the body.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from scipy import ndimage

from oahuman import mesh
from oahuman.easing import linear_ramp
from oahuman.records import CLOTH, Label, Outfit, Pattern, Surface
from oahuman.texture.bake import Projection
from oahuman.texture.delighting import Delighting, delit
from oahuman.texture.evidence import PIXELS_PER_METRE, Cutout, Evidence
from oahuman.texture.layout import Layout
from oahuman.texture.unrolling import HEIGHT, WIDTH, Unrolling

MOST_PIECES = 24
FEATHER = 5
"""Pixels over which one piece fades into the next."""
LEAST_PIXELS = 600
MISMATCH, RISE = 1.2, 0.9
"""How much less a piece is worth, as a logarithm: if its edge fits no better than chance, and if
it comes from another height."""
PLACKET, LAPELS = 0.03, 0.08
"""Metres from the middle of a chest, and of a jacket's front, within which nothing is copied."""
BORDER = 0.008
"""Metres by which the photo's labels may stray onto another garment."""

_PROBES, _SHIFTS = 128, 400

Canvas = Float[np.ndarray, "h w 4"]
"""Colours times their alpha, and the alpha."""


class Source(NamedTuple):
    """A photo, with the surface in its pose."""

    surface: Surface
    evidence: Evidence
    fine: Cutout
    light: Delighting


def patterned(outfit: Outfit) -> Bool[np.ndarray, " labels"]:
    garments = outfit.garments.values()
    busy = [it.label for it in garments if it.pattern != Pattern.PLAIN and not it.recoloured]
    return np.isin(list(Label), [label for label in busy if label in CLOTH])


def continue_patterns(
    layout: Layout,
    sources: Sequence[Source],
    chosen: Bool[np.ndarray, " labels"],
    rng: np.random.Generator,
) -> Projection:
    """The earlier of the `sources` has the say where two show one place."""
    surface = sources[0].surface
    near = mesh.smooth(surface.labels[:, chosen].sum(axis=1), surface.faces, 1) > 0.1
    if not near.any():
        return Projection.empty(len(near))
    unrolling = Unrolling.of(surface, layout)
    layers, count = unrolling.layers * [1, 1, 0], len(near)
    layers[near] = unrolling.layers[near]
    used = [surface.faces[mesh.touched(it > 0, surface.faces)] for it in layers[..., 2].T]
    apart = np.vstack([faces + index * count for index, faces in enumerate(used)])
    # Round a tube's axis, a face would span the canvas.
    apart = apart[np.ptp(unrolling.screen[apart, 0], axis=1) < 60]
    drawn = mesh.rasterize(unrolling.screen, apart, WIDTH, HEIGHT)
    cells = np.flatnonzero(drawn.mask)
    on_mesh = mesh.Fragments(
        *(it.reshape(1, HEIGHT * WIDTH, *it.shape[2:])[:, cells] for it in vars(drawn).values())
    )

    def at_cells(values: np.ndarray) -> np.ndarray:
        return on_mesh.interpolate(values, apart % count)[0]

    labels, photos = at_cells(surface.labels).argmax(axis=1), []
    x, y, z = layout.canonical.T
    outer = surface.labels[:, Label.OUTER] > 0.5
    placket = np.where(outer, np.abs(x) < LAPELS, (np.abs(x) < PLACKET) & (y > 1.05)) & (z > 0.04)
    for posed, evidence, fine, light in sources:
        pixel, trust = evidence.find(posed.vertices, posed.normals, posed.canonical)
        found = at_cells(np.column_stack([pixel, trust * ~placket, light.columns]))
        size, inner = np.array(evidence.trust.shape[::-1]), _inner(evidence.cutout.labels)
        columns, rows = found[:, :2].astype(int).clip(0, size - 1).T
        sound = (found[:, 2] > 0.5) & (inner[rows, columns] == labels)
        colours = mesh.sample(fine.pixels, found[:, :2] * (fine.labels.shape[::-1] / size))
        photos.append((delit(colours, found[:, 3:]), sound))

    picture = np.zeros((HEIGHT, WIDTH, 4), np.uint8)
    for label in np.flatnonzero(chosen):
        own = labels == label
        if sum((sound & own).sum() for _, sound in photos) < LEAST_PIXELS:
            continue
        places = np.column_stack(np.divmod(cells[own], WIDTH))
        canvas = _laid(places - places.min(axis=0), [(it[own], sound[own]) for it, sound in photos])
        made = _completed(canvas, places - places.min(axis=0), rng)
        alpha = linear_ramp(made[:, 3:], 0.02, 0.3)
        colours = (made[:, :3] / (made[:, 3:] + 1e-6)).clip(0, 255)
        picture[tuple(places.T)] = np.hstack([alpha * colours, 255 * alpha]) + 0.5
    return Projection.of(picture, layers)


def _inner(labels: UInt8[np.ndarray, "h w"]) -> UInt8[np.ndarray, "h w"]:
    side = 2 * round(BORDER * PIXELS_PER_METRE) + 1
    return labels * (ndimage.minimum_filter(labels, side) == ndimage.maximum_filter(labels, side))


def _laid(
    places: Int[np.ndarray, "n 2"],
    photos: Sequence[tuple[Float[np.ndarray, "n 3"], Bool[np.ndarray, " n"]]],
) -> Canvas:
    canvas, at = np.zeros((*(places.max(axis=0) + 1), 4), np.float32), tuple(places.T)
    for colours, sound in photos:
        outside = np.zeros(canvas.shape[:2], np.float32)
        outside[at] = ~sound
        # It fades toward the rest of the garment, but not toward a hem.
        share = (1 - 2 * ndimage.uniform_filter(outside, 2 * FEATHER + 1)[at]).clip(0) * sound
        share *= 1 - canvas[at][:, 3]
        canvas[at] += share[:, None] * np.column_stack([colours, np.ones(len(colours))])
    return canvas


def _completed(
    canvas: Canvas, places: Int[np.ndarray, "n 2"], rng: np.random.Generator
) -> Float[np.ndarray, "n 4"]:
    """The canvas at the garment's `places`, once pieces have been pasted under what it holds."""
    height, width = canvas.shape[:2]
    flat = np.vstack([canvas.reshape(-1, 4), np.zeros((1, 4), np.float32)])
    cells = places @ [width, 1]

    def moved(these: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """What lies at each of these places plus each shift. Off the canvas is its last cell."""
        rows, columns = (these[:, axis] + shifts[..., axis, None] for axis in (0, 1))
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        return flat.take(np.where(inside, rows * width + columns, -1), axis=0)

    def some(among: np.ndarray, count: int) -> np.ndarray:
        return places[rng.choice(np.flatnonzero(among), count)]

    alpha = flat[cells, 3]
    for _ in range(MOST_PIECES):
        empty, full, rim = alpha < 0.3, alpha > 0.7, (alpha > 0.1) & (alpha < 0.9)
        if empty.mean() < 0.002 or not full.any():
            break
        shifts = some(full, _SHIFTS) - some(empty, _SHIFTS)
        shifts[: _SHIFTS // 2, 0] = 0
        covered = moved(some(empty, _PROBES), shifts)[..., 3].mean(axis=1)
        edge = some(rim if rim.any() else full, _PROBES)
        ours, theirs = flat[edge @ [width, 1]], moved(edge, shifts)
        ours = ours / ours[:, 3:]
        errors, overlap = theirs - theirs[..., 3:] * ours, np.square(theirs[..., 3]).sum(axis=1)
        chance = 2 * ours.var(axis=0).sum() + 50
        mismatch = (np.einsum("spc,spc->s", errors, errors) / chance + 4) / (overlap + 4)
        worth = np.log(covered + 1e-4) - MISMATCH * mismatch - RISE * (shifts[:, 0] != 0)
        unfilled = np.flatnonzero(alpha < 0.99)
        piece = moved(places.take(unfilled, axis=0), shifts[worth.argmax()])
        piece *= 1 - alpha[unfilled, None]
        flat[cells[unfilled]] = flat.take(cells[unfilled], axis=0) + piece
        alpha[unfilled] += piece[:, 3]
    return flat[cells]
