"""What the stages make of each photo of the person."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8

from oahuman.body.estimate import Estimate
from oahuman.photo import Photo
from oahuman.records import ClothedField, DressedBody, FittedBody, Observation, Parsing


@dataclass(frozen=True, eq=False)
class Capture:
    """One photo, with the body that was fitted to it alone."""

    crop: Photo
    observation: Observation
    estimate: Estimate
    fitted: FittedBody

    @property
    def parsing(self) -> Parsing:
        assert self.observation.parsing is not None
        return self.observation.parsing


class Shaped(NamedTuple):
    """One photo after the geometry stage."""

    pixels: UInt8[np.ndarray, "h w 3"]
    dressed: DressedBody
    field: ClothedField
