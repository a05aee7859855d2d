"""What the stages make of each photo of the person."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8

from oahuman.body.estimate import Estimate
from oahuman.body.fitter import BodyFitter
from oahuman.camera import Camera
from oahuman.fusion.matching import Grade
from oahuman.mannequin import Body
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

    @classmethod
    def of(
        cls,
        fitter: BodyFitter,
        crop: Photo,
        seen: Observation,
        height: float | None = None,
        quality: str = "fast",
        body: Body | None = None,
        camera: Camera | None = None,
    ) -> "Capture":
        """Runs the body stage."""
        estimate = fitter.estimate(crop, seen, camera)
        fitted = fitter(crop, seen, height, quality, body, camera, estimate)
        return cls(crop, seen, estimate, fitted)

    @cached_property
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
