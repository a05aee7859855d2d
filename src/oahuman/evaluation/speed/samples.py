"""Prints how many geometry samples this process draws in a second from a prepared set.

First with pictures of 256 px, then of 512 px, which is what the shipped networks learn from.
"""

import sys

import numpy as np

from oahuman.dataset.items import Split
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.store import PreparedSet
from oahuman.evaluation.speed.rows import seconds
from oahuman.geometry.inputs import SIZE
from oahuman.training.tasks.geometry_samples import sample

WARM_UP, COUNTED = 150, 150
"""`Assets` tailors each item on its first use, which a training run soon leaves behind."""


def rates(prepared: PreparedSet) -> list[float]:
    assets, rng = Assets(prepared, Split.TRAIN), np.random.default_rng(0)
    for _ in range(WARM_UP):
        sample(assets, rng)

    def rate(size: int) -> float:
        took = seconds(lambda: [sample(assets, rng, size)["exact"] for _ in range(COUNTED)])
        return COUNTED / took

    return [rate(SIZE // 2), rate(SIZE)]


if __name__ == "__main__":
    print(*rates(PreparedSet.open(sys.argv[1])))
