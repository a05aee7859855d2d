"""The colours of one figure: its own textures, dyed and patterned anew."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
from jaxtyping import Float, UInt8
from numba import njit

from oahuman.dataset.garments.figure import Figure
from oahuman.dataset.items import Item, Kind
from oahuman.dataset.rendering import palettes, prints
from oahuman.dataset.rendering.palettes import LUMA, TO_LINEAR, Colour, Palette
from oahuman.dataset.rendering.patterns import Pattern
from oahuman.dataset.rendering.spots import Spots
from oahuman.dataset.rendering.swatches import Swatch, all_over, on_chest
from oahuman.dataset.rendering.unrolling import FRONT_SIDE, Cut
from oahuman.mannequin import Mannequin
from oahuman.mesh import face_areas, sample
from oahuman.mesh.threads import frozen
from oahuman.records import CLOTHING, Covering

Colours = Float[np.ndarray, "n 3"]

_SKINNED = (Kind.PERSON, Kind.SKIN)
_SKIN = int(Covering.SKIN)
DARKEST = 0.012
"""Added to both sides of a ratio of colours, so that a black texture's noise is not blown up."""


@dataclass(frozen=True)
class Dye:
    colour: Colour
    detail: float = 1.0
    """The power to which the texture's own light and dark are kept."""
    pattern: Pattern | None = None
    inks: Float[np.ndarray, "2 3"] = field(default_factory=lambda: np.zeros((2, 3), np.float32))
    swatch: Swatch | None = None
    """Real cloth, in place of the colour and the pattern."""


@dataclass(frozen=True)
class Look:
    """`Look()` leaves every texture as it is."""

    dyes: dict[Covering, Dye] = field(default_factory=dict)
    front: UInt8[np.ndarray, "size size 4"] | None = None
    grain: Pattern | None = None
    grain_depth: float = 0.0

    @classmethod
    def draw(cls, figure: Figure, rng: np.random.Generator) -> "Look":
        """Each of hair, skin, top, bottom and shoes is kept or dyed by a toss of its own."""
        dress = _wears_a_dress(figure)
        suit = not dress and rng.random() < 0.1
        dyes = {}
        for label, palette, chance in (
            (Covering.HAIR, palettes.HAIR, 0.5),
            (Covering.SKIN, palettes.SKINS, 0.7),
            (Covering.SHOES, palettes.SHOES, 0.6),
        ):
            if rng.random() < chance:
                dyes[label] = Dye(palette.draw(rng), 0.8)
        if suit:
            dyes |= dict.fromkeys(CLOTHING, _cloth(palettes.SUITS, 0.0, rng))
        elif rng.random() < 0.8:
            dyes[Covering.TOP] = _cloth(palettes.TOPS, 0.35, rng)
            if rng.random() < (0.75 if dress else 0.03):
                dyes[Covering.BOTTOM] = dyes[Covering.TOP]
            elif rng.random() < 0.75:
                dyes[Covering.BOTTOM] = _cloth(palettes.BOTTOMS, 0.1, rng)
        printed = suit or (Covering.TOP in dyes and rng.random() < 0.4)
        front = prints.draw_front(rng, suit) if printed else None
        return cls(dyes, front, Pattern.draw(rng, "grain"), rng.uniform(0.05, 0.8))

    def in_real_cloth(
        self, figure: Figure, swatches: Sequence[Swatch], rng: np.random.Generator
    ) -> "Look":
        """With a top, and at times a bottom, from the `swatches`."""
        top, bottom = (
            Dye(np.ones(3), rng.uniform(0.1, 0.6), swatch=swatches[index])
            for index in rng.integers(len(swatches), size=2)
        )
        dyes = self.dyes | {Covering.TOP: top}
        if rng.random() < (0.75 if _wears_a_dress(figure) else 0.2):
            dyes[Covering.BOTTOM] = top if _wears_a_dress(figure) else bottom
        return replace(self, dyes=dyes, front=None, grain=None)

    def albedo(self, figure: Figure, cut: Cut, spots: Spots, pixel: float) -> Colours:
        """Linear colours at the spots, which lie about `pixel` metres apart."""
        uv, labels = spots.blend(figure.uv, figure.uv_faces), figure.labels[spots.faces]
        owners = figure.face_items[spots.faces]
        texels = np.empty((len(uv), 3), np.float32)
        for index, item in enumerate(figure.items):
            own = np.flatnonzero(owners == index)
            texels[own] = _texels(item, uv.take(own, axis=0))
        if not self.dyes and self.grain is None:
            return texels
        usual = np.stack([_usual_colours(item) for item in figure.items])
        wearer = next((i for i, item in enumerate(figure.items) if item.kind in _SKINNED), 0)
        skin = usual[wearer, Covering.SKIN]
        tone = (
            self.dyes[Covering.SKIN].colour / (skin + 1e-3)
            if Covering.SKIN in self.dyes
            else [1] * 3
        )
        painted = np.zeros(len(labels), bool)
        if figure.items[wearer].kind == Kind.PERSON:
            # Hairlines and hems are painted across triangles, whose labels are too coarse.
            on_skin = np.zeros(len(figure.vertices), np.float32)
            on_skin[figure.faces.compress(figure.labels == Covering.SKIN, axis=0)] = 1
            painted = (spots.blend(on_skin, figure.faces) > 0) | (labels == Covering.HAIR)
        details = [self.dyes[label].detail if label in self.dyes else -1 for label in Covering]
        dyed, grain = self._colours(labels, cut, spots, pixel)
        numbers = texels, dyed, grain, usual, details, [skin, tone], painted
        indices = frozen(owners, np.int32), frozen(labels, np.int32)
        return _dye(*indices, *(frozen(array, np.float32) for array in numbers))

    def _colours(
        self, labels: UInt8[np.ndarray, " n"], cut: Cut, spots: Spots, pixel: float
    ) -> tuple[Colours, Float[np.ndarray, " n"]]:
        """Each spot's dye with its pattern and print, and the cloth's grain as a factor."""
        table = np.zeros((len(Covering), 3), np.float32)
        for label, dye in self.dyes.items():
            table[label] = dye.colour
        colours, grain = table.take(labels, axis=0), np.ones(len(labels), np.float32)
        for label in CLOTHING:
            own = np.flatnonzero(labels == label)
            cloth, chest = cut.places(spots.only(own))
            if self.grain is not None:
                inks = sample(self.grain.tile(pixel), self.grain.place(cloth))
                grain[own] += self.grain_depth * ((inks[:, 0] + 0.3 * inks[:, 1]) / 255 - 0.65)
            worn = self.dyes.get(label)
            if worn is not None and worn.pattern is not None:
                inks = sample(worn.pattern.tile(pixel), worn.pattern.place(cloth))
                colours[own] = worn.colour + inks @ ((worn.inks - worn.colour) / 255)
            if worn is not None and worn.swatch is not None:
                real = all_over(worn.swatch, cloth)
                if label == Covering.TOP:
                    front, share = on_chest(worn.swatch, (chest - [0.5, 0]) * FRONT_SIDE)
                    real += share[:, None] * (front - real)
                colours[own] = TO_LINEAR[real.astype(np.uint8)]
            if label == Covering.TOP and self.front is not None:
                ink = sample(self.front, chest * prints.SIZE)
                inked = np.flatnonzero(ink[:, 3])
                cover = ink[inked, 3:] / 255
                straight = TO_LINEAR[(ink[inked, :3] / cover).clip(0, 255).astype(np.uint8)]
                colours[own[inked]] += cover * (straight - colours[own[inked]])
        return colours, grain


def _wears_a_dress(figure: Figure) -> bool:
    return any(item.loose and item.kind in (Kind.PERSON, Kind.OUTFIT) for item in figure.items)


def _cloth(palette: Palette, patterned: float, rng: np.random.Generator) -> Dye:
    colour = palette.draw(rng)
    if rng.random() >= patterned:
        return Dye(colour, rng.uniform(0.2, 0.9))
    inks = np.stack([palettes.TOPS.draw(rng), palettes.TOPS.draw(rng)])
    return Dye(colour, rng.uniform(0.1, 0.5), Pattern.draw(rng), inks)


def _texels(item: Item, uv: Float[np.ndarray, "n 2"]) -> Colours:
    size = np.array(item.texture.shape[1::-1], np.float32)
    return TO_LINEAR.take((sample(item.texture, uv * size) + 0.5).astype(np.intp))


@lru_cache(maxsize=4096)
def _usual_colours(item: Item) -> Float[np.ndarray, "labels 3"]:
    """The median colour of each label's surface, or of the whole where it has no such label."""
    mannequin = Mannequin.load()
    bare = item.kind == Kind.SKIN
    uv, uv_faces = (mannequin.uv, mannequin.uv_faces) if bare else (item.uv, item.uv_faces)
    vertices, faces = (mannequin.template, mannequin.faces) if bare else (item.vertices, item.faces)
    areas = np.cumsum(face_areas(vertices, faces))
    chosen = np.searchsorted(areas, np.linspace(0, 0.9999 * areas[-1], 2000))
    colours = _texels(item, uv[uv_faces[chosen]].mean(axis=1))
    usual = np.tile(np.median(colours, axis=0), (len(Covering), 1))
    if not bare:
        for label in np.unique(item.labels[chosen]):
            usual[label] = np.median(colours[item.labels[chosen] == label], axis=0)
    return usual


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _dye(
    owners: np.ndarray,
    labels: np.ndarray,
    texels: np.ndarray,
    dyes: np.ndarray,
    grain: np.ndarray,
    usual: np.ndarray,
    details: np.ndarray,
    skin: np.ndarray,
    painted: np.ndarray,
) -> np.ndarray:
    """Dyes keep how much lighter or darker than usual a texel is: seams, pockets and strands.

    A negative detail means no dye. `skin` has the skin's usual colour, and the factor on it.
    """
    albedo = np.empty(texels.shape, np.float32)
    for spot in range(len(texels)):
        label, owner = labels[spot], owners[spot]
        light, usual_light, from_skin, from_usual = DARKEST, DARKEST, 0.02, 0.02
        for channel in range(3):
            texel, typical = texels[spot, channel], usual[owner, label, channel]
            light += LUMA[channel] * texel
            usual_light += LUMA[channel] * typical
            from_skin += abs(np.sqrt(texel) - np.sqrt(skin[0, channel]))
            from_usual += abs(np.sqrt(texel) - np.sqrt(typical))
        likeness = 5 * from_usual / (from_skin + from_usual) - 2.4
        bare = 1.0 if label == _SKIN else painted[spot] * min(max(likeness, 0.0), 1.0)
        relief = np.float32(min(max(light / usual_light, 0.1), 3.0)) ** details[label]
        for channel in range(3):
            texel = texels[spot, channel]
            covered = grain[spot] * (texel if details[label] < 0 else dyes[spot, channel] * relief)
            albedo[spot, channel] = min(covered + bare * (texel * skin[1, channel] - covered), 1.0)
    return albedo
