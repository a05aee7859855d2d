"""Fits a motion of the mean mannequin to one person."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from oahuman.animation.arms import clear_arms
from oahuman.animation.feet import plant_feet
from oahuman.animation.retargeting import leg_length, mean_offsets
from oahuman.animation.rotations import length
from oahuman.mannequin.rigged import Animation, Rigged

_LEAST_TRAVEL = 0.1


def fit(animations: Iterable[Animation], rigged: Rigged) -> list[Animation]:
    """The motions for a person in the T-pose.

    A loop that travels gives two clips: one on the spot, and NAME-forward with its root motion.
    """
    return [clip for animation in animations for clip in _fit(animation, rigged)]


def _fit(animation: Animation, rigged: Rigged) -> list[Animation]:
    scale = leg_length(rigged.offsets) / leg_length(mean_offsets())
    animation = replace(animation, hips=scale * animation.hips)
    if not animation.loops:
        return [plant_feet(clear_arms(animation, rigged), rigged)]

    # The middle one of three rounds has the same before it as after it.
    steps, stride = len(animation.hips) - 1, animation.hips[-1] - animation.hips[0]
    rounds, frames = np.divmod(np.arange(-steps, 2 * steps + 1), steps)
    hips = animation.hips[frames] + rounds[:, None] * stride
    thrice = replace(animation, rotations=animation.rotations[frames], hips=hips, loops=False)
    thrice, middle = plant_feet(clear_arms(thrice, rigged), rigged), slice(steps, 2 * steps + 1)
    once = replace(animation, rotations=thrice.rotations[middle], hips=thrice.hips[middle])
    if length(stride) < _LEAST_TRAVEL:
        return [once]
    on_the_spot = once.hips - np.linspace(0, 1, steps + 1)[:, None] * stride
    return [replace(once, hips=on_the_spot), replace(once, name=f"{once.name}-forward")]
