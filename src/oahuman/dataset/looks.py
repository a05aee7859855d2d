"""The colours of one figure: its own textures, dyed and patterned anew."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from jaxtyping import Float, UInt8

from oahuman.dataset import palettes, prints
from oahuman.dataset.figure import Figure
from oahuman.dataset.items import Item, Kind
from oahuman.dataset.palettes import LUMA, TO_LINEAR, Colour, Palette
from oahuman.dataset.patterns import Pattern
from oahuman.dataset.spots import Spots
from oahuman.dataset.unrolling import Cut
from oahuman.mannequin import Mannequin
from oahuman.mesh import face_areas, sample
from oahuman.records import Label

Colours = Float[np.ndarray, "n 3"]

CLOTH = (Label.TOP, Label.BOTTOM)
DARKEST = 0.012
"""Added to both sides of a ratio of colours, so that a black texture's noise is not blown up."""


@dataclass(frozen=True)
class Dye:
    colour: Colour
    detail: float = 1.0
    """The power to which the texture's own light and dark are kept."""
    pattern: Pattern | None = None
    inks: Float[np.ndarray, "2 3"] = field(default_factory=lambda: np.zeros((2, 3), np.float32))


@dataclass(frozen=True)
class Look:
    """`Look()` leaves every texture as it is."""

    dyes: dict[Label, Dye] = field(default_factory=dict)
    front: UInt8[np.ndarray, "size size 4"] | None = None
    grain: Pattern | None = None
    grain_depth: float = 0.0

    @classmethod
    def draw(cls, figure: Figure, rng: np.random.Generator) -> "Look":
        """Each of hair, skin, top, bottom and shoes is kept or dyed by a toss of its own."""
        dress = any(item.loose and item.kind != Kind.BOTTOM for item in figure.items)
        suit = not dress and rng.random() < 0.1
        dyes = {}
        for label, palette, chance in (
            (Label.HAIR, palettes.HAIR, 0.5),
            (Label.SKIN, palettes.SKINS, 0.7),
            (Label.SHOES, palettes.SHOES, 0.6),
        ):
            if rng.random() < chance:
                dyes[label] = Dye(palette.draw(rng), 0.8)
        if suit:
            dyes |= dict.fromkeys(CLOTH, _cloth(palettes.SUITS, 0.0, rng))
        elif rng.random() < 0.8:
            dyes[Label.TOP] = _cloth(palettes.TOPS, 0.35, rng)
            if rng.random() < (0.75 if dress else 0.05):
                dyes[Label.BOTTOM] = dyes[Label.TOP]
            elif rng.random() < 0.75:
                dyes[Label.BOTTOM] = _cloth(palettes.BOTTOMS, 0.1, rng)
        printed = suit or (Label.TOP in dyes and rng.random() < 0.4)
        front = prints.draw_front(rng, suit) if printed else None
        return cls(dyes, front, Pattern.draw(rng, "grain"), rng.uniform(0.05, 0.8))

    def albedo(self, figure: Figure, cut: Cut, spots: Spots, pixel: float) -> Colours:
        """Linear colours at the spots, which lie about `pixel` metres apart."""
        uv, labels = spots.blend(figure.uv, figure.uv_faces), figure.labels[spots.faces]
        owners = figure.face_items[spots.faces]
        texels, usual = np.empty((2, len(uv), 3), np.float32)
        for index, item in enumerate(figure.items):
            own = np.flatnonzero(owners == index)
            texels[own] = _texels(item, uv[own])
            usual[own] = _usual_colours(item)[labels[own]]
        albedo = texels.copy()
        for label in (Label.HAIR, Label.SHOES, *CLOTH):
            own = np.flatnonzero(labels == label)
            if label in self.dyes or label in CLOTH:
                part = spots.only(own)
                albedo[own] = self._dyed(label, texels[own], usual[own], cut, part, pixel)
        if self.dyes:
            self._tone_skin(figure.items, albedo, texels, usual, labels)
        return albedo.clip(0, 1, out=albedo)

    def _dyed(
        self, label: Label, texels: Colours, usual: Colours, cut: Cut, spots: Spots, pixel: float
    ) -> Colours:
        dye = self.dyes.get(label)
        if label not in CLOTH:
            return texels if dye is None else dye.colour * _relief(texels, usual, dye.detail)
        if dye is None and self.grain is None:
            return texels
        cloth, chest = cut.places(spots)
        if dye is not None:
            colours = np.broadcast_to(dye.colour, texels.shape)
            if dye.pattern is not None:
                weights = sample(dye.pattern.tile(pixel), dye.pattern.place(cloth))
                colours = colours + weights @ ((dye.inks - dye.colour) / 255)
            if self.front is not None and label == Label.TOP:
                ink = sample(self.front, chest * prints.SIZE)
                cover = ink[:, 3:] / 255
                straight = (ink[:, :3] / np.maximum(cover, 0.01)).clip(0, 255).astype(np.uint8)
                colours = colours + cover * (TO_LINEAR[straight] - colours)
            texels = colours * _relief(texels, usual, dye.detail)
        if self.grain is not None:
            grain = sample(self.grain.tile(pixel), self.grain.place(cloth)) / 255 - 0.5
            texels = texels * (1 + self.grain_depth * (grain[:, :1] + 0.3 * grain[:, 1:]))
        return texels

    def _tone_skin(
        self,
        items: tuple[Item, ...],
        albedo: Colours,
        texels: Colours,
        usual: Colours,
        labels: UInt8[np.ndarray, " n"],
    ) -> None:
        wearer = next((item for item in items if item.kind in (Kind.PERSON, Kind.SKIN)), items[0])
        skin = _usual_colours(wearer)[Label.SKIN]
        dye = self.dyes.get(Label.SKIN)
        gain = 1.0 if dye is None else dye.colour / (skin + 1e-3)
        share = (labels == Label.SKIN).astype(np.float32)
        if wearer.kind == Kind.PERSON:
            # A hairline painted across a face's triangles must not take the dye with it.
            hair = np.flatnonzero(labels == Label.HAIR)
            to_skin, to_hair = (
                np.abs(np.sqrt(texels[hair]) - np.sqrt(colour)).sum(axis=1) + 0.02
                for colour in (skin, usual[hair])
            )
            share[hair] = (3 * to_hair / (to_skin + to_hair) - 1.3).clip(0, 1)
        albedo += share[:, None] * (texels * gain - albedo)


def _cloth(palette: Palette, patterned: float, rng: np.random.Generator) -> Dye:
    colour = palette.draw(rng)
    if rng.random() >= patterned:
        return Dye(colour, rng.uniform(0.2, 0.9))
    inks = np.stack([palettes.TOPS.draw(rng), palettes.TOPS.draw(rng)])
    return Dye(colour, rng.uniform(0.1, 0.5), Pattern.draw(rng), inks)


def _relief(texels: Colours, usual: Colours, detail: float) -> Float[np.ndarray, "n 1"]:
    """How much lighter or darker than its garment a texture is: seams, pockets and strands."""
    ratio = (texels @ LUMA + DARKEST) / (usual @ LUMA + DARKEST)
    return (ratio.clip(0.1, 3.0) ** np.float32(detail))[:, None]


def _texels(item: Item, uv: Float[np.ndarray, "n 2"]) -> Colours:
    size = np.array(item.texture.shape[1::-1], np.float32)
    return TO_LINEAR[(sample(item.texture, uv * size) + 0.5).astype(np.uint8)]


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
    usual = np.tile(np.median(colours, axis=0), (len(Label), 1))
    if not bare:
        for label in np.unique(item.labels[chosen]):
            usual[label] = np.median(colours[item.labels[chosen] == label], axis=0)
    return usual
