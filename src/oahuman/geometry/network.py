"""The geometry stage's networks, in the order in which they run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch

from oahuman.geometry import rays
from oahuman.geometry.completion import Coarse, Completion
from oahuman.geometry.inputs import OUTFIT_CHANNELS, BodyInput
from oahuman.geometry.refinement import CONTEXT, FieldRefiner, NormalRefiner, Normals
from oahuman.networks import Network
from oahuman.networks.blocks import Maps, convolution, zeroed


@dataclass(frozen=True)
class GeometryConfig:
    completion: Sequence[int] = (64, 80, 112, 128, 160)
    normals: Sequence[int] = (48, 64, 80, 112)
    refinement: Sequence[int] = (32, 48, 64, 80)
    reads_outfit: bool = False


class GeometryOutput(NamedTuple):
    coarse: Coarse
    coarse_logits: rays.Volume
    normals: Normals
    logits: rays.Volume


class GeometryNetwork(Network):
    name, Config = "geometry", GeometryConfig

    def __init__(self, config: GeometryConfig) -> None:
        super().__init__(config)
        self.completion = Completion(config.completion)
        self.summarise = convolution(config.completion[0], CONTEXT, 1)
        self.front, self.back = (NormalRefiner(config.normals, side) for side in (0, 1))
        self.refiner = FieldRefiner(config.refinement)
        if config.reads_outfit:
            self.read_outfit = zeroed(convolution(OUTFIT_CHANNELS, config.completion[0]))

    def forward(self, photo: Maps, body: BodyInput) -> GeometryOutput:
        outfit = self.read_outfit(body.outfit) if self.config.reads_outfit else None
        coarse = self.completion(photo, body.maps, outfit)
        coarse_logits = body.mould(coarse.controls)
        sides = rays.sides(coarse_logits.detach(), body.lens)
        context = self.summarise(coarse.features[0])
        normals = torch.cat([side(photo, context, sides) for side in (self.front, self.back)], 1)
        controls = self.refiner(normals, context, sides, coarse.controls)
        return GeometryOutput(coarse, coarse_logits, normals, body.mould(controls))
