"""Puts things and people in front of a person until a given share of them is hidden."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int

from oahuman.dataset.poses.activities import choose
from oahuman.dataset.rendering import sprites
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.rendering.sprites import Layer

Pixels = Float[np.ndarray, "n 2"]

KINDS = {"counter": 2.0, "table": 2.0, "bag": 2.0, "poles": 1.0, "blob": 2.0, "bystander": 3.5}
MOST_OCCLUDERS = 4


def occlude(
    assets: Assets, silhouette: Pixels, keep: float, metre: float, rng: np.random.Generator
) -> tuple[list[Layer], Int[np.ndarray, " left"]]:
    """Occluders that leave about `keep` of the silhouette's points, and which are left.

    `metre` is the length in pixels of a metre at the person.
    """
    layers: list[Layer] = []
    slack, left = 0.015 * len(silhouette), np.arange(len(silhouette))
    while len(silhouette) > keep + slack and len(layers) < MOST_OCCLUDERS:
        excess = len(silhouette) - keep
        if len(layers) == MOST_OCCLUDERS - 1:
            kind = "counter"  # the one kind that can hide any share
        else:
            kind = choose(KINDS, rng)
            if excess > 8 * slack and rng.random() < 0.3:
                excess *= rng.uniform(0.3, 0.8)
        advance = _approach(assets, kind, silhouette, metre, rng)
        low, high = 0.0, 1.0
        for _ in range(9):
            middle = (low + high) / 2
            too_much = advance(middle).covers(silhouette).sum() > excess
            low, high = (low, middle) if too_much else (middle, high)
        layers.append(advance(low))
        uncovered = ~layers[-1].covers(silhouette)
        silhouette, left = silhouette[uncovered], left[uncovered]
    return layers, left


def _approach(
    assets: Assets, kind: str, silhouette: Pixels, metre: float, rng: np.random.Generator
) -> Callable[[float], Layer]:
    """An occluder that hides nothing at 0, and more and more up to 1."""
    variant, tint = (
        int(rng.integers(sprites.VARIANTS)),
        np.exp(rng.normal(-0.1, 0.2) + rng.normal(0, 0.06, 3)),
    )
    low, high = silhouette.min(axis=0), silhouette.max(axis=0)
    middle, stretch = (low + high) / 2, np.array([rng.choice([-1.0, 1.0]), 1.0])
    if kind == "bystander":
        sprite, angle = sprites.bystander(assets, variant), rng.normal(0, 0.05)
        sizes = np.full(2, metre * rng.uniform(1.8, 2.8))
        end = np.array([middle[0], low[1] + sizes[0] * rng.uniform(0.42, 0.7)])
        start = end + np.array([rng.choice([-1, 1]) * (high[0] - middle[0] + sizes[0] / 2), 0])
    elif kind in ("counter", "table"):
        sprite, angle = sprites.thing(kind, variant), rng.normal(0, 0.12)
        sizes = np.full(2, metre * rng.uniform(1.2, 2.2))
        across = middle[0] + 0.2 * sizes[0] * rng.uniform(-1, 1)
        start = np.array([across, high[1] + 0.7 * sizes[0]])
        end = np.array([across, low[1] + 0.2 * sizes[0]])
    else:
        sprite = sprites.thing(kind, variant)
        angle = rng.normal(0, 0.2) + (np.pi / 2) * rng.choice([0, 0, 1, 0.5]) * (kind != "bag")
        sizes = metre * np.array([0.02, 2.5 if kind == "poles" else 1.5])
        stretch *= np.exp(rng.normal(0, 0.2, 2))
        # The points run from the top down, and faces are hidden less often than the rest.
        start = end = silhouette[
            int(len(silhouette) * rng.random() ** 0.7)
        ] + 0.08 * metre * rng.normal(size=2)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])

    def advance(progress: float) -> Layer:
        placement = np.eye(3)
        placement[:2, :2] = (
            turn / (stretch * (sizes[0] + progress * (sizes[1] - sizes[0])))[:, None]
        )
        placement[:2, 2] = 0.5 - placement[:2, :2] @ (start + progress * (end - start))
        return Layer(sprite, placement, tint)

    return advance
