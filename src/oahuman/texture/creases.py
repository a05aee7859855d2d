"""Light and shade for hidden cloth, which would otherwise look like painted plastic.

The folds are the surface's own, shaded as boldly as those of the photo. Trousers that are wholly
invented get seams and pockets.
"""

from functools import cache

import numpy as np
from jaxtyping import Bool, Float
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

from oahuman.easing import linear_ramp
from oahuman.mesh import half_edges, smooth
from oahuman.records import CLOTH, Label, Outfit, Surface
from oahuman.texture.bake import CREASE_STEP, SHEEN, Layers, Projection, Shade, signed_picture
from oahuman.texture.evidence import Evidence
from oahuman.texture.fill import Fill
from oahuman.texture.layout import Layout
from oahuman.wear import bodymap
from oahuman.wear.colours import LUMA, unlike

DEEPEST = 0.3
"""The most that a fold may darken or lighten the cloth, as a share."""
USUAL_CONTRAST = 0.057
"""The spread of the shading in a photo of cloth."""

_HOLLOWS, _SLOPES = 0.011, 0.9
"""The shade for each unit of curvature, per metre, and of a normal's tilt toward the sky."""
_SHADES = np.tile(np.linspace(-DEEPEST, DEEPEST, 121, dtype=np.float32), (2, 1))
_FOLD_WIDTH = 13
"""Pixels of the evidence; anything broader is lighting."""
_PRINT_MARGIN = 7
_SCALE = 256
"""Pixels per metre of the drawn seams."""
_TROUSER_WIDTH, _TROUSER_HEIGHT = 128, 272

# Lines on the left half of the canonical body, in centimetres.
_FLY = [(3, 95), (3, 86), (2, 83.5), (0, 82.5)]
_FRONT_POCKET = [(9, 95), (9.5, 91.5), (12, 89), (17, 88)]
_BACK_POCKET = [(3.5, 90), (14, 90.5), (13.5, 82), (9, 79.5), (4, 82), (3.5, 90)]
_YOKE = [(0, 92), (17, 94.5)]
_MIDDLE = [(0, 105), (0, 78)]
_SIDE_SEAM = [(1.5, 105), (2.5, 75), (3, 52), (0.5, 35), (0, 5)]


def lay_creases(
    surface: Surface,
    layout: Layout,
    patterned: Bool[np.ndarray, " labels"],
    evidence: Evidence,
    fill: Fill,
    outfit: Outfit,
) -> list[tuple[Shade, Layers]]:
    """A pattern brings folds of its own from the photo."""
    labels = surface.labels.argmax(axis=1).astype(np.uint8)
    cloth = np.isin(labels, CLOTH) * (1 - 0.7 * patterned[labels])
    folds, usable = _folds(evidence, fill)
    kinds = evidence.cutout.labels.ravel()
    energy, area = (np.bincount(kinds, it.ravel() ** 2, len(Label)) for it in (folds, usable))
    contrast = np.sqrt((energy / USUAL_CONTRAST**2 + 100) / (area + 100)).clip(0.5, 1.7)
    shade = np.tanh(fold_shading(surface) * contrast[labels] / DEEPEST)
    column = 0.5 + (_SHADES.shape[1] - 1) * (shade + 1) / 2
    shaded = np.column_stack([column, np.ones_like(column), cloth])[:, None]
    tailored = _tailored(layout)
    invented = Label.TROUSERS in outfit.garments and not outfit.garments[Label.TROUSERS].seen
    tailored[..., 2] *= invented * (labels == Label.TROUSERS)[:, None]
    return [(_SHADES, shaded), (_tailoring(), tailored)]


def fold_shading(surface: Surface) -> Float[np.ndarray, " v"]:
    """Hollows are darker, and what faces up is lighter. The body's own roundness does not count."""
    starts, ends = half_edges(surface.faces).T
    edges, turns = (it[ends] - it[starts] for it in (surface.vertices, surface.normals))
    bent, length = (np.bincount(starts, np.einsum("ec,ec->e", it, edges)) for it in (turns, edges))
    bent, length = smooth(np.column_stack([bent, length]), surface.faces, 1).T
    light = _HOLLOWS * (bent / length).clip(-60, 60) + _SLOPES * surface.normals[:, 1]
    return (light - smooth(light, surface.faces, 24)).astype(np.float32)


def stacked(*parts: tuple[Shade, Layers]) -> Projection:
    """One projection, whose picture has the parts' one below the other."""
    tops = np.cumsum([0, *(len(shade) for shade, _ in parts)])
    picture = np.zeros((tops[-1], max(shade.shape[1] for shade, _ in parts), 1), np.float32)
    for top, (shade, layers) in zip(tops, parts, strict=False):
        picture[top : top + len(shade), : shade.shape[1], 0] = shade
        layers[..., :2] = layers[..., :2].clip(0.5, np.subtract(shade.shape[::-1], 0.5))
        layers[..., 1] += top
    layers = np.hstack([layers for _, layers in parts])
    return Projection.of(signed_picture(picture / CREASE_STEP), layers)


def _folds(evidence: Evidence, fill: Fill) -> tuple[Shade, Float[np.ndarray, "h w"]]:
    """The shading of the photo's plain cloth, and where that is known."""
    pixels, labels = evidence.cutout.pixels, evidence.cutout.labels
    rows, columns = np.divmod(evidence.cells, bodymap.COLUMNS)
    cloth = np.isin(labels, CLOTH) & (evidence.trust > 0)
    other = np.zeros(cloth.shape, bool)
    other[cloth] = unlike(pixels[cloth], fill.colours[rows[cloth], labels[cloth]]) > 0.7
    # A print can be as faint as a fold, so nothing is taken from where prints and lapels are.
    off_middle = np.abs(bodymap.BEARINGS[columns] - 90)
    trunk = (rows > bodymap.CROTCH - 4) & (rows < bodymap.SHOULDER)
    other |= trunk & (off_middle > np.where(rows > bodymap.WAIST + 12, 30, 75))
    usable = (cloth & ~ndimage.maximum_filter(other, _PRINT_MARGIN)).astype(np.float32)
    light = np.log(pixels @ LUMA + SHEEN)
    sums, weights = (ndimage.uniform_filter(it, _FOLD_WIDTH) for it in (light * usable, usable))
    usable *= linear_ramp(ndimage.uniform_filter(usable, 5), 0.4, 1)
    return usable * DEEPEST * np.tanh((light - sums / (weights + 1e-6)) / DEEPEST), usable


def _tailored(layout: Layout) -> Layers:
    """The front, the back and the side of `_tailoring`."""
    x, y, z = _SCALE * layout.canonical.T
    across = np.column_stack([np.abs(x), np.abs(x), z]).clip(-60, 60)
    across += _TROUSER_WIDTH * (np.arange(3) + 0.5)
    sideways, _, forward = layout.normals.T
    weights = np.column_stack([forward, -forward, np.abs(sideways)]).clip(0.01) ** 4
    down = np.tile(_TROUSER_HEIGHT - y[:, None], 3)
    return np.dstack([across, down, weights / weights.sum(axis=1, keepdims=True)])


@cache
def _tailoring() -> Shade:
    """Seams and pockets: a dark line, with a worn and lighter edge."""
    zoom = 3
    image = Image.new("L", (3 * zoom * _TROUSER_WIDTH, zoom * _TROUSER_HEIGHT))
    panels = (_FLY, _FRONT_POCKET, _MIDDLE), (_BACK_POCKET, _YOKE, _MIDDLE), (_SIDE_SEAM,)
    for panel, lines in enumerate(panels):
        origin = np.array([(panel + 0.5) * _TROUSER_WIDTH, _TROUSER_HEIGHT])
        for line in lines:
            points = zoom * (origin + _SCALE / 100 * np.array(line) * [1, -1])
            ImageDraw.Draw(image).line(points.ravel().tolist(), 255, zoom, "curve")
    image = image.reduce(zoom)
    seams, worn = (np.asarray(it) / 255 for it in (image, image.filter(ImageFilter.BoxBlur(2))))
    return 0.4 * worn - 0.42 * seams
