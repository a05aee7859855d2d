"""How often people in photos do what, with their legs and with their arms."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from oahuman.dataset.poses import legs
from oahuman.dataset.poses.posture import Posture

Key = TypeVar("Key")
Weights = dict[str, float]


@dataclass(frozen=True)
class Activity:
    """What the legs do, and what goes with it."""

    share: float
    """Of all draws."""
    make: Callable[[Posture, np.random.Generator], None]
    recorded: float
    """The share that comes from clips, where they have plenty of it."""
    own_arms: float
    """The chance that a recorded pose keeps its arms."""
    arms: Weights = field(repr=False)
    """Weights of the names in `arms.ARMS`, and of "recorded": any recorded pose's arms."""
    everyday: bool = False


# fmt: off
_BUSY: Weights = {
    "holding": 9, "texting": 6, "phone": 2.5, "eating": 2, "gesturing": 5, "reaching": 3,
    "camera": 1, "waving": 1.2, "raised": 0.8, "hair": 1, "chin": 1, "strap": 2, "belly": 3,
}
_STANDING: Weights = _BUSY | {
    "hanging": 26, "loose": 5, "carrying": 3, "pockets": 7, "jacket": 2, "hips": 4, "behind": 3,
    "clasped": 4, "crossed": 5, "umbrella": 1.5, "table": 3, "spread": 1.5, "recorded": 7,
}
_WALKING: Weights = {name: weight / 2 for name, weight in _BUSY.items()} | {
    "hanging": 45, "loose": 7, "carrying": 9, "pockets": 5, "jacket": 3, "umbrella": 3, "strap": 4,
    "behind": 1, "crossed": 1, "recorded": 2,
}
_SITTING: Weights = _BUSY | {
    "lap": 18, "knees": 9, "table": 20, "armrest": 6, "crossed": 4, "chin": 4, "eating": 4,
    "loose": 2, "hanging": 2, "spread": 1, "recorded": 3,
}
_ON_FLOOR: Weights = _BUSY | {"lap": 10, "knees": 14, "propped": 14, "table": 8, "loose": 3}
_LOW: Weights = {
    "hanging": 3, "loose": 5, "reaching": 5, "knees": 4, "holding": 4, "table": 5, "steering": 2,
    "spread": 2, "gesturing": 2, "camera": 0.5, "recorded": 4,
}
_LIVELY: Weights = {
    "recorded": 8, "reaching": 4, "spread": 4, "raised": 2, "loose": 3, "gesturing": 3,
    "holding": 2, "steering": 2, "waving": 1,
}
_RUNNING: Weights = {"running": 8, "loose": 2, "spread": 1, "reaching": 1}
_RIDING: Weights = {"steering": 12, "holding": 3, "table": 2, "knees": 1, "waving": 0.3}
_LYING: Weights = {"hanging": 4, "belly": 4, "loose": 2, "hair": 2, "texting": 2, "strap": 1}

ACTIVITIES: dict[str, Activity] = {
    "standing":  Activity(0.45,  legs.stand,        0.15, 0.5, _STANDING, everyday=True),
    "walking":   Activity(0.17,  legs.walk,         0.45, 0.3, _WALKING, everyday=True),
    "sitting":   Activity(0.155, legs.sit,          0.2,  0.4, _SITTING, everyday=True),
    "floor":     Activity(0.025, legs.sit_on_floor, 0.4,  0.6, _ON_FLOOR),
    "riding":    Activity(0.02,  legs.ride,         0.0,  0.0, _RIDING),
    "running":   Activity(0.025, legs.run,          0.6,  0.7, _RUNNING),
    "action":    Activity(0.075, legs.lunge,        0.8,  0.7, _LIVELY),
    "bending":   Activity(0.03,  legs.bend_over,    0.35, 0.6, _LOW),
    "crouching": Activity(0.027, legs.crouch,       0.4,  0.6, _LOW),
    "kneeling":  Activity(0.013, legs.kneel,        0.35, 0.7, _LOW),
    "lying":     Activity(0.01,  legs.lie,          0.5,  0.8, _LYING),
}

BOTH_ARMS: Weights = {
    "crossed": 1, "clasped": 1, "behind": 0.9, "steering": 0.85, "running": 0.95, "camera": 0.8,
    "pockets": 0.6, "jacket": 0.75, "hips": 0.5, "texting": 0.55, "table": 0.6, "lap": 0.6,
    "knees": 0.55, "propped": 0.65, "hanging": 0.5, "recorded": 0.8, "spread": 0.6, "armrest": 0.4,
    "raised": 0.35, "holding": 0.3, "gesturing": 0.3, "loose": 0.4, "belly": 0.3, "reaching": 0.2,
}
"""The chance that the second arm does as the first."""
# fmt: on


def choose[Key](weights: Mapping[Key, float], rng: np.random.Generator) -> Key:
    """A key, as often as its weight says."""
    bounds = np.cumsum(list(weights.values()))
    return list(weights)[bounds.searchsorted(rng.random() * bounds[-1])]
