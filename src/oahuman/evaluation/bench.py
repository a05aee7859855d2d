"""The stages under test, each loaded when a section first needs it."""

from dataclasses import astuple, dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import UInt8

from oahuman.body.fitter import BodyFitter
from oahuman.dataset.items import Split
from oahuman.dataset.rendering.scenes import Assets
from oahuman.dataset.store import PreparedSet
from oahuman.evaluation.metrics.perceptual import Lpips
from oahuman.evaluation.metrics.surfaces import Shell
from oahuman.fusion.appearance import Appearance
from oahuman.fusion.capture import Capture
from oahuman.geometry.reconstruction import ShapePredictor
from oahuman.outfit.dresser import Dresser
from oahuman.perception import Perceiver
from oahuman.photo import Photo
from oahuman.pipeline.reconstructor import Reconstructor
from oahuman.records import ClothedField, DressedBody, FittedBody, Surface
from oahuman.surface import build_mesh, build_surface
from oahuman.texture.texturer import Texturer

Pixels = UInt8[np.ndarray, "h w 3"]


class Shaped(NamedTuple):
    """A person before the texture stage, in the order in which it takes them."""

    pixels: Pixels
    fitted: DressedBody
    surface: Surface
    field: ClothedField

    @property
    def shell(self) -> Shell:
        return Shell.of(self.surface.vertices, self.surface.faces)


@dataclass(frozen=True)
class Bench:
    prepared: Path
    split: Split
    weights: Path
    device: str

    def __reduce__(self) -> tuple[Any, ...]:
        """Each job brings its worker the same bench, which keeps its networks loaded."""
        return _only_bench, astuple(self)

    @cached_property
    def assets(self) -> Assets:
        return Assets(PreparedSet.open(self.prepared), self.split)

    @cached_property
    def perceiver(self) -> Perceiver:
        return Perceiver(self.weights, self.device)

    @cached_property
    def fitter(self) -> BodyFitter:
        return BodyFitter(self.weights, self.device)

    @cached_property
    def dresser(self) -> Dresser:
        return Dresser(self.weights, self.device)

    @cached_property
    def shape_predictor(self) -> ShapePredictor:
        return ShapePredictor(self.weights, self.device)

    @cached_property
    def texturer(self) -> Texturer:
        return Texturer(self.weights, self.device)

    @cached_property
    def reconstructor(self) -> Reconstructor:
        stages = self.perceiver, self.fitter, self.dresser, self.shape_predictor, self.texturer
        return Reconstructor(*stages, Appearance.load(self.weights))

    @cached_property
    def lpips(self) -> Lpips:
        return Lpips(self.device)

    def body(self, photo: Photo, point: tuple[float, float]) -> Capture:
        """The stages up to the body, as `reconstruct --point` runs them."""
        return Capture.of(self.fitter, *self.perceiver.observe(photo, points=[point]))

    def fit(self, photo: Photo, point: tuple[float, float]) -> tuple[Photo, FittedBody]:
        """The working crop, and the body in it with its outfit."""
        it = self.body(photo, point)
        return it.crop, self.dresser(it.crop.pixels, it.fitted, it.parsing)

    def dressed(self, pixels: Pixels, fitted: FittedBody) -> DressedBody:
        """A given body gets its outfit from the picture, and keeps its labels for geometry."""
        if isinstance(fitted, DressedBody):
            return fitted
        mask = fitted.labels > 0
        parsing = self.perceiver.parser(pixels, mask if mask.any() else ~mask)
        return replace(self.dresser(pixels, fitted, parsing), labels=fitted.labels)

    def shell(self, pixels: Pixels, fitted: FittedBody) -> Shell:
        dressed = self.dressed(pixels, fitted)
        return Shell.of(
            *build_mesh(self.shape_predictor(pixels, dressed), fitted.body, dressed.outfit)
        )

    def shape(self, pixels: Pixels, fitted: FittedBody) -> Shaped:
        """The same mesh, with its rig and its atlas."""
        dressed = self.dressed(pixels, fitted)
        field = self.shape_predictor(pixels, dressed)
        return Shaped(pixels, dressed, build_surface(field, fitted.body, dressed.outfit), field)


@cache
def _only_bench(*fields: Any) -> Bench:
    return Bench(*fields)
