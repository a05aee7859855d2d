"""Prints how many geometry samples this process draws in a second from a prepared set."""

import sys

import numpy as np

from oahuman.dataset.items import Split
from oahuman.dataset.scenes import Studio
from oahuman.dataset.store import PreparedSet
from oahuman.evaluation.speed.rows import seconds
from oahuman.training.tasks.geometry_samples import sample

WARM_UP, COUNTED = 150, 150
"""A studio tailors each item on its first use, which a training run soon leaves behind."""


def rate(prepared: PreparedSet) -> float:
    studio, rng = Studio(prepared, Split.TRAIN), np.random.default_rng(0)
    for _ in range(WARM_UP):
        sample(studio, rng)
    return COUNTED / seconds(lambda: [sample(studio, rng)["exact"] for _ in range(COUNTED)])


if __name__ == "__main__":
    print(rate(PreparedSet.open(sys.argv[1])))
