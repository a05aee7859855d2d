"""What the stages make of each photo of the person."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8

from oahuman.body.estimate import Estimate
from oahuman.fusion.matching import Grade
from oahuman.photo import Photo
from oahuman.records import ClothedField, DressedBody, FittedBody, Observation, Parsing


@dataclass(frozen=True, eq=False)
class Capture:
    """One photo, with the body that was fitted to it alone."""

    crop: Photo
    observation: Observation
    estimate: Estimate
    fitted: FittedBody
    grade: Grade = field(default_factory=Grade)
    """It gives the crop the first photo's exposure and white balance."""

    @property
    def pixels(self) -> UInt8[np.ndarray, "h w 3"]:
        """With the grade, which may clip the highlights."""
        return self.grade.applied_to(self.crop.pixels)

    @property
    def parsing(self) -> Parsing:
        assert self.observation.parsing is not None
        return self.observation.parsing


class Shaped(NamedTuple):
    """One photo after the geometry stage."""

    capture: Capture
    dressed: DressedBody
    field: ClothedField
