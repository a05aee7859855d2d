"""What a top has on its front alone: prints, lettering, buttons, ties and open jackets."""

from collections.abc import Callable
from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from oahuman.dataset.poses.activities import choose
from oahuman.dataset.rendering import palettes
from oahuman.dataset.rendering.palettes import Palette, to_srgb

SIZE = 160
"""The picture's side in pixels. It spans the trunk, from the neck down to below the hips."""
MIDDLE = SIZE // 2

_INKS = Palette({"#f0f0ee": 3, "#18181a": 2, "#c0262c": 1, "#e9c530": 1}, vivid=0.4)

Front = UInt8[np.ndarray, "size size 4"]
"""Premultiplied RGBA."""
Design = Callable[[ImageDraw.ImageDraw, np.random.Generator], None]


def draw_front(rng: np.random.Generator, suit: bool) -> Front:
    """A suit has a shirt under it, and often a tie."""
    return _drawn(_lapels if suit else choose(_MOTIFS | _TAILORING, rng), rng)


def draw_motif(rng: np.random.Generator) -> Front:
    """One that is only ink."""
    return _drawn(choose(_MOTIFS | {_slogan: 8}, rng), rng)


def draw_tailoring(rng: np.random.Generator) -> Front:
    """One that stands for parts of a garment."""
    return _drawn(choose(_TAILORING | {_lapels: 3}, rng), rng)


def _drawn(design: Design, rng: np.random.Generator) -> Front:
    front = Image.new("RGBA", (SIZE, SIZE))
    design(ImageDraw.Draw(front), rng)
    return np.array(front.filter(ImageFilter.BoxBlur(0.3)))


def _ink(rng: np.random.Generator, palette: Palette = _INKS) -> tuple[int, ...]:
    return (*to_srgb(palette.draw(rng)).tolist(), 255)


def _graphic(pen: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    centre, reach = np.array([MIDDLE, rng.uniform(48, 66)]), rng.uniform(12, 28)
    inks = [_ink(rng) for _ in range(rng.integers(1, 5))]
    if rng.random() < 0.4:
        pen.rectangle([*(centre - reach), *(centre + reach)], fill=_ink(rng))
    for stroke in range(rng.integers(3, 12)):
        points = (centre + reach * rng.uniform(-1, 1, (4, 2))).ravel().tolist()
        ink = inks[stroke % len(inks)]
        if rng.random() < 0.5:
            pen.polygon(points, fill=ink)
        else:
            middle = (centre + reach * rng.uniform(-0.5, 0.5, 2)).tolist()
            pen.circle(middle, reach * rng.uniform(0.1, 0.6), outline=ink, width=stroke + 1)


def _lettering(pen: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    top, ink = rng.uniform(32, 48), _ink(rng)
    for _ in range(rng.integers(1, 4)):
        count = int(rng.integers(2, 9))
        word = "".join(rng.choice(list(digits if count == 2 else ascii_uppercase), count))
        size = int(rng.uniform(55, 85) / max(count, 2.5))
        font = ImageFont.load_default(size)
        pen.text((MIDDLE, top), word, ink, font, anchor="mt", stroke_width=size / 25)
        top += size


def _slogan(pen: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    """Lines in several sizes and weights, often over a graphic."""
    if rng.random() < 0.5:
        _graphic(pen, rng)
    top, ink = rng.uniform(28, 48), _ink(rng)
    while top < 85:
        size, letters = rng.uniform(7, 20), rng.choice([ascii_uppercase, ascii_lowercase])
        word = "".join(rng.choice(list(str(letters)), int(rng.uniform(70, 130) / size)))
        font, weight = ImageFont.load_default(size), size * rng.choice([0, 0.02, 0.05])
        pen.text((MIDDLE, top), word, ink, font, anchor="mt", stroke_width=weight)
        top += size * rng.uniform(0.8, 1.6)


def _badge(pen: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    centre = MIDDLE + rng.choice([-1, 1]) * rng.uniform(15, 24), rng.uniform(34, 48)
    pen.regular_polygon((*centre, rng.uniform(3, 8)), int(rng.integers(3, 9)), fill=_ink(rng))


def _buttons(pen: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    pen.line([MIDDLE - 3, 0, MIDDLE - 3, SIZE], fill=(0, 0, 0, 110))
    ink = _ink(rng, palettes.SHOES)
    for height in range(int(rng.integers(8, 20)), SIZE, int(rng.integers(16, 24))):
        pen.circle((MIDDLE, height), 1.3, fill=ink)


def _opening(pen: ImageDraw.ImageDraw, edge: list[tuple[float, float]], ink: tuple) -> None:
    """A shirt between two mirrored edges (half width, height), with the jacket's shadow on it."""
    outline = [(MIDDLE - x, y) for x, y in edge] + [(MIDDLE + x, y) for x, y in edge[::-1]]
    pen.polygon(outline, fill=ink, outline=(0, 0, 0, 150))


def _open_jacket(pen: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    widths = rng.uniform((10, 5, 5), (18, 20, 26))
    edge = list(zip(widths, (0.0, rng.uniform(40, 80), SIZE), strict=True))
    _opening(pen, edge, _ink(rng, palettes.SHIRTS))


def _lapels(pen: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    width, depth = rng.uniform(12, 18), rng.uniform(60, 95)
    _opening(pen, [(width, 0), (width, 18), (0, depth)], _ink(rng, palettes.SHIRTS))
    if rng.random() < 0.7:
        _tie(pen, rng, depth - 8)


def _tie(pen: ImageDraw.ImageDraw, rng: np.random.Generator, length: float = 110) -> None:
    edge = [(4.0, 8.0), (2.0, 19.0), (rng.uniform(4, 8), length - 8), (0.0, length)]
    _opening(pen, edge, _ink(rng, palettes.TOPS))


_MOTIFS: dict[Design, float] = {_graphic: 4, _lettering: 4, _badge: 2}
_TAILORING: dict[Design, float] = {_buttons: 2, _open_jacket: 4, _tie: 1}
