"""How unlike two photos' clothes, hair and skin look, whatever the side, the pose and the light.

Colours cannot tell a grey vest from a grey hoodie. DINOv2's features can, once the directions in
which one person's photos differ are taken out of them.
"""

from collections.abc import Container
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import nn

from oahuman.networks import Network
from oahuman.networks.backbone import PATCH, WIDTH
from oahuman.perception.parsing_network import DEPTHS
from oahuman.records import Label, Parsing


class Part(NamedTuple):
    labels: list[Label]
    regions: tuple[str, ...]
    """Those of a `Palette` on which it lies."""
    weight: float


PARTS = (
    Part([Label.TOP, Label.OUTER, Label.DRESS], ("chest", "belly"), 3.0),
    Part([Label.SKIRT, Label.TROUSERS, Label.DRESS, Label.TIGHTS], ("thighs", "shins"), 2.0),
    Part([Label.HAIR, Label.HAT], ("hair",), 1.5),
    Part([Label.SKIN], ("skin", "upper arms", "shins"), 1.0),
    Part([Label.SHOES], ("shoes",), 0.5),
)
LEAST_PATCHES = 2
BENEFIT = 1.0
"""The weight of a part that is taken to agree, so that one or two parts alone condemn seldom."""
NEAR, FAR = 0.4, 0.58
"""The differences up to which a photo is surely, and may be, of the same person."""

Looks = Float[np.ndarray, "*photos parts n"]
"""NaN for a part that does not show."""


@dataclass(frozen=True)
class AppearanceConfig:
    size: int = 32


class Appearance(Network):
    """A linear discriminant for each part."""

    name, Config = "appearance", AppearanceConfig

    def __init__(self, config: AppearanceConfig) -> None:
        super().__init__(config)
        shape = len(PARTS), len(DEPTHS) * WIDTH
        self.means = nn.Parameter(torch.zeros(shape), False)
        self.directions = nn.Parameter(torch.zeros(*shape, config.size), False)

    def embedded(self, features: Looks) -> Looks:
        centred = features - self.means.numpy()
        looks = np.einsum("...pf,pfn->...pn", centred, self.directions.numpy())
        return looks / np.linalg.norm(looks, axis=-1, keepdims=True)

    def looks(self, parsing: Parsing, regions: Container[str]) -> Looks:
        """Of the parts on the `regions` that show: a portrait's dress says nothing of the legs."""
        shown = np.array([any(it in regions for it in part.regions) for part in PARTS])
        return np.where(shown[:, None], self.embedded(features_of(parsing)), np.nan)


def difference(looks: Looks, known: Looks) -> float:
    """From 0 to about 1. Each part is compared with the `known` photo in which it is most alike."""
    distances = np.fmin.reduce(1 - (looks * known).sum(axis=2))
    weights = np.array([it.weight for it in PARTS]) * ~np.isnan(distances)
    return float(weights @ np.nan_to_num(distances) / (weights.sum() + BENEFIT))


def features_of(parsing: Parsing) -> Looks:
    patches = parsing.probabilities.sum(axis=(0, 1)) / (PATCH // 2) ** 2
    features = np.full((len(PARTS), parsing.features.shape[1]), np.nan, np.float32)
    for index, (labels, _, _) in enumerate(PARTS):
        if patches[labels].sum() > LEAST_PATCHES:
            features[index] = np.average(parsing.features[labels], 0, patches[labels])
    return features
