"""Repeating patterns for cloth and things: tiles that weigh two inks against a ground colour."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from oahuman.dataset.poses.activities import choose

TILE = 96
VARIANTS = 24
"""Tiles of one kind; they are drawn once in a process."""

Inks = Float[np.ndarray, "tile tile 2"]


@dataclass(frozen=True)
class Pattern:
    kind: str
    variant: int
    repeat: float
    """A tile's side in metres."""
    angle: float

    @classmethod
    def draw(cls, rng: np.random.Generator, kind: str | None = None) -> "Pattern":
        kind = kind or choose({name: entry[1] for name, entry in _KINDS.items()}, rng)
        repeat = np.exp(rng.uniform(*np.log(_KINDS[kind][2])))
        angles = {0.0: 7, 90.0: 2.5, 45.0: 0.6} if kind in ("stripes", "checks") else {0.0: 1.0}
        return cls(kind, int(rng.integers(VARIANTS)), repeat, np.radians(choose(angles, rng)))

    def tile(self, pixel: float) -> UInt8[np.ndarray, "tile tile 2"]:
        """The inks, blurred for pixels that are `pixel` metres wide so that they do not alias."""
        octave = np.clip(np.rint(np.log2(pixel / self.repeat * TILE)), 0, 7)
        return _tile(self.kind, self.variant, int(octave))

    def place(self, metres: Float[np.ndarray, "n 2"]) -> Float[np.ndarray, "n 2"]:
        """Places on cloth → pixels of the tile."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        turned = metres @ (np.array([[cos, sin], [-sin, cos]]) / self.repeat).astype(np.float32)
        return (turned - np.floor(turned)) * TILE


def clouds(rng: np.random.Generator, size: int, *blur: float) -> Float[np.ndarray, "size size"]:
    """Smooth noise that tiles, with a standard deviation of 1."""
    noise = gaussian_filter(rng.normal(size=(size, size)), blur * (2 // len(blur)), mode="wrap")
    return (noise - noise.mean()) / noise.std()


@cache
def _tile(kind: str, variant: int, octave: int) -> UInt8[np.ndarray, "tile tile 2"]:
    inks = _KINDS[kind][0](np.random.default_rng(variant)).astype(np.float32)
    blurred = gaussian_filter(inks, 0.4 * 2**octave, mode="wrap", axes=(0, 1), truncate=3)
    return np.rint(255 * blurred.clip(0, 1)).astype(np.uint8)


def _bands(rng: np.random.Generator) -> Float[np.ndarray, "tile 2"]:
    bands = np.zeros((TILE, 2))
    bands[: int(TILE * rng.choice([0.12, 0.25, 0.5, 0.5])), 0] = 1
    for _ in range(rng.choice([0, 0, 1, 2])):
        start = rng.integers(TILE - 8)
        bands[start : start + rng.integers(4, 20)] = 0, 1
    return bands


def _stripes(rng: np.random.Generator) -> Inks:
    return np.repeat(_bands(rng)[:, None], TILE, axis=1)


def _checks(rng: np.random.Generator) -> Inks:
    bands = _bands(rng)
    return (bands[:, None] + bands[None]) / 2


def _dots(rng: np.random.Generator) -> Inks:
    offset = np.abs(np.indices((TILE, TILE)) + 0.5 - TILE / 2)
    distance = np.minimum(np.hypot(*offset), np.hypot(*(TILE / 2 - offset)))
    return np.dstack([distance < TILE * rng.uniform(0.08, 0.24), np.zeros_like(distance)])


def _flowers(rng: np.random.Generator) -> Inks:
    sheet = Image.new("L", (2 * TILE, 2 * TILE))
    pen = ImageDraw.Draw(sheet)
    for _ in range(rng.integers(5, 16)):
        centre, radius = rng.uniform(TILE / 2, 1.5 * TILE, 2), rng.uniform(4, 11)
        leaf = centre + radius * rng.normal(size=(5, 2))
        pen.polygon(leaf.ravel().tolist(), fill=2)
        for angle in np.linspace(0, 2 * np.pi, rng.integers(5, 8)) + rng.random():
            petal = centre + radius * np.array([np.cos(angle), np.sin(angle)])
            pen.circle(petal.tolist(), radius / 2, fill=1)
        pen.circle(centre.tolist(), radius / 3, fill=2)
    wrapped = np.array(sheet).reshape(2, TILE, 2, TILE).max(axis=(0, 2))
    return np.dstack([wrapped == 1, wrapped == 2])


def _patches(rng: np.random.Generator) -> Inks:
    first, second = (clouds(rng, TILE, *rng.uniform(2, 6, 2)) > 0.5 for _ in range(2))
    return np.dstack([first, second & ~first])


def _blocks(rng: np.random.Generator) -> Inks:
    cells = rng.integers(3, size=rng.choice([1, 2, 3, 4, 6], 2) + np.array([1, 0]))
    rows, columns = (np.arange(TILE) * count // TILE for count in cells.shape)
    return np.eye(3)[cells[rows][:, columns]][..., 1:]


def _grain(rng: np.random.Generator) -> Inks:
    """Threads in the first ink, and the mottle of wear and dye in the second."""
    threads = clouds(rng, TILE, *rng.uniform(0.3, 1.3, 2))
    return 0.5 + np.dstack([threads, clouds(rng, TILE, *rng.uniform(2, 9, 2))]) / 6


_KINDS: dict[str, tuple[Callable[[np.random.Generator], Inks], float, tuple[float, float]]] = {
    # How it is drawn, how often it is worn, and the range of its repeat in metres.
    "stripes": (_stripes, 7, (0.015, 0.16)),
    "checks": (_checks, 5, (0.02, 0.14)),
    "dots": (_dots, 1.5, (0.025, 0.1)),
    "flowers": (_flowers, 3, (0.1, 0.4)),
    "patches": (_patches, 2, (0.1, 0.6)),
    "blocks": (_blocks, 2.5, (0.25, 1.2)),
    "grain": (_grain, 0, (0.15, 0.35)),
}
