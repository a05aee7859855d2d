"""The head on frozen DINOv2 features that sees a whole body in the visible part of one.

It works in a square crop. Places run from -1 to 1 across it, y down; turns and directions are in
its view axes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from oahuman.mannequin import KEYPOINTS, LIMBS, SHAPES
from oahuman.networks import Network
from oahuman.networks.backbone import DEPTHS, PATCH, WIDTH, Adapter
from oahuman.networks.blocks import Attention, Maps, Residual, Tokens, beside, convolution, zeroed
from oahuman.networks.merging import Merging
from oahuman.records import Covering

CROP = 336
GRID = CROP // PATCH


@dataclass(frozen=True)
class BodyConfig:
    features: int = len(DEPTHS) * WIDTH
    width: int = 256
    picture_layers: int = 5
    skeleton_layers: int = 2
    markers: int = 160
    guesses: int = 4
    adapted_blocks: int = 0
    """How many of the backbone's last blocks it changes."""
    rank: int = 32


class BodyInputs(NamedTuple):
    picture: Float[Tensor, "batch 3 crop crop"]
    """From 0 to 1, and mid grey outside the mask."""
    visible: Float[Tensor, "batch 1 crop crop"]
    in_frame: Float[Tensor, "batch 1 crop crop"]
    keypoints: Float[Tensor, "batch 23 3"]
    """A detector's places, each with 1 if it is to be believed, else 0."""
    lens: Float[Tensor, "batch 5"]
    """The crop's half width over its focal length, 1 if that is known, and the photo's up."""


class Prediction(NamedTuple):
    points: Float[Tensor, "batch points 3"]
    """The joints of `LIMBS`, the keypoints, then the markers: a place, and a depth in metres."""
    point_sigmas: Float[Tensor, "batch points 2"]
    """The expected error of the place, and of the depth."""
    rotations: Float[Tensor, "batch hypotheses limbs 3 3"]
    """From the T-pose. The first hypothesis is the median; the others cover what is ambiguous."""
    axis_sigmas: Float[Tensor, "batch limbs 3"]
    """The expected error of each column of the first hypothesis."""
    hypothesis_logits: Float[Tensor, "batch hypotheses-1"]
    shape: Float[Tensor, "batch shapes"]
    up: Float[Tensor, "batch 3"]
    silhouette_logits: Float[Tensor, "batch 1 half half"]
    label_logits: Float[Tensor, "batch labels half half"]
    canonical: Float[Tensor, "batch 3 half half"]
    """Read only by a loss, which gives every pixel something to learn."""


class BodyNetwork(Network):
    name, Config = "body", BodyConfig

    def __init__(self, config: BodyConfig) -> None:
        super().__init__(config)
        width, points = config.width, len(LIMBS) + len(KEYPOINTS) + config.markers
        steps = (torch.arange(GRID) + 0.5) * 2 / GRID - 1
        places = torch.cartesian_prod(steps, steps).flip(1)
        phases = (places[..., None] * torch.pi * 1.6 ** torch.arange(8) / 2).flatten(1)
        self.places = nn.Buffer(places, persistent=False)
        self.waves = nn.Buffer(torch.cat([phases.sin(), phases.cos()], dim=1), persistent=False)

        self.read_features = nn.Linear(config.features, width)
        self.read_clues = nn.Linear(2 * 7 * 7 + 3 * len(KEYPOINTS) + 32 + 5, width)
        self.picture_layers = nn.Sequential(
            *(Attention(width) for _ in range(config.picture_layers)), nn.LayerNorm(width)
        )
        self.vote_head = nn.Linear(width, points)
        self.offset_head = nn.Parameter(torch.zeros(points, width, 5))

        self.roles = nn.Parameter(0.3 * torch.randn(len(LIMBS) + 1, width))
        self.read_joint = nn.Linear(5, width)
        self.read_points = nn.Linear(3 * points + 5, width)
        self.skeleton_layers = nn.Sequential(
            *(Attention(width) for _ in range(config.skeleton_layers)), nn.LayerNorm(width)
        )
        self.turn_head = nn.Parameter(0.01 * torch.randn(len(LIMBS), width, 6 * config.guesses + 3))
        self.whole_head = zeroed(nn.Linear(width, SHAPES + 3 + config.guesses - 1))

        self.spread_out = nn.Linear(width, 16 * 32)
        self.read_picture = convolution(5, 32, 4, stride=2)
        self.pixel_layers = nn.Sequential(Residual(32), Residual(32))
        self.pixel_head = zeroed(convolution(32, 1 + len(Covering) + 3, 1))
        self.adapters = nn.ModuleList(Adapter(config.rank) for _ in range(config.adapted_blocks))

    def learned_adapters(self) -> Sequence[Adapter] | nn.ModuleList:
        """None after a run on a CPU, which leaves them at zero: they would only cost time."""
        learned = any(it.any() for name, it in self.adapters.named_parameters() if ".up." in name)
        return self.adapters if learned else ()

    def forward(
        self,
        features: Float[Tensor, "batch tokens n"],
        seen: BodyInputs,
        merged: bool = True,
        mapped: int | None = None,
    ) -> Prediction:
        """Merging the plain patches saves work, but gives each picture a shape of its own.

        With `mapped`, only the first so many pictures get the silhouette and the other maps.
        """
        clues = self._clues(seen)
        if merged:
            rows = zip(features.split(1), clues.split(1), seen.visible.split(1), strict=True)
            tokens = torch.cat([self._read_merged(*row) for row in rows])
        else:
            tokens = self.read_features(features.float()) + self.read_clues(clues)
            tokens = self.picture_layers(tokens)
        maps = self._maps(tokens[:mapped], BodyInputs(*(part[:mapped] for part in seen)))
        with torch.autocast(tokens.device.type, enabled=False):
            tokens = tokens.float()
            # Each patch votes for each point, so that points follow the picture, not the average.
            votes = self.vote_head(tokens).softmax(dim=1).mT
            pooled = votes @ tokens
            offsets = 0.1 * torch.einsum("bpw,pwo->bpo", pooled, self.offset_head)
            points = offsets[..., :3] + functional.pad(votes @ self.places, (0, 1))
            sigmas = 0.004 + 0.1 * offsets[..., 3:].clamp(max=5).exp()
            pose = self._pose(tokens.mean(dim=1), pooled, points, sigmas, seen.lens)
        return Prediction(points, sigmas, *pose, *maps.float().split([1, len(Covering), 3], dim=1))

    def _read_merged(self, features: Tokens, clues: Tokens, visible: Maps) -> Tokens:
        merging = Merging(visible, PATCH)
        tokens = self.read_features(merging.merged(features.float()))
        tokens = tokens + self.read_clues(merging.merged(clues))
        *layers, norm = self.picture_layers
        for layer in layers:
            tokens = layer(tokens, merging.bias)
        return merging.unmerged(norm(tokens))

    def _clues(self, seen: BodyInputs) -> Float[Tensor, "batch tokens clues"]:
        masks = functional.avg_pool2d(torch.cat([seen.visible, 1 - seen.in_frame], dim=1), 2)
        masks = functional.pixel_unshuffle(masks, PATCH // 2).flatten(2).mT
        offsets = 8 * (seen.keypoints[:, None, :, :2] - self.places[:, None])
        nearness = torch.exp(-offsets.square().sum(dim=3, keepdim=True) / 2)
        splats = 3 * functional.pad(offsets, (0, 1), value=1.0) * nearness
        splats = (splats * seen.keypoints[:, None, :, 2:]).flatten(2)
        waves = self.waves.expand(len(masks), -1, -1)
        lens = 4 * seen.lens[:, None].expand(-1, GRID**2, -1)
        return torch.cat([0.5 * masks, splats, 2 * waves, lens], dim=2)

    def _maps(self, tokens: Tensor, seen: BodyInputs) -> Tensor:
        coarse = self.spread_out(tokens).mT.unflatten(2, (GRID, GRID))
        coarse = functional.pixel_shuffle(coarse, 4).contiguous(memory_format=torch.channels_last)
        with torch.autocast(tokens.device.type, enabled=False):
            coarse = functional.interpolate(coarse, CROP // 2, mode="bilinear")
        pixels = torch.cat([4 * seen.picture - 2, seen.visible, seen.in_frame], dim=1)
        fine = self.read_picture(pixels.contiguous(memory_format=torch.channels_last))
        return self.pixel_head(self.pixel_layers(coarse + fine))

    def _pose(
        self, whole: Tensor, pooled: Tensor, points: Tensor, sigmas: Tensor, lens: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        bounded = torch.asinh(points * beside(points, [2.0, 2.0, 5.0]))
        described = torch.cat([bounded, sigmas.detach().log() / 2 + 1], dim=2)[:, : len(LIMBS)]
        joints = pooled[:, : len(LIMBS)] + self.read_joint(described)
        centred = bounded - bounded[:, len(LIMBS) :].mean(dim=1, keepdim=True)
        layout = self.read_points(torch.cat([centred.flatten(1), 8 * lens], dim=1))
        tokens = torch.cat([whole[:, None], joints], dim=1) + layout[:, None] + self.roles
        tokens = self.skeleton_layers(tokens)
        turns = 0.2 * torch.einsum("bjw,jwo->bjo", tokens[:, 1:], self.turn_head)
        axes = turns[..., 3:].unflatten(2, (-1, 2, 3)).transpose(1, 2)
        shape, up, logits = (0.3 * self.whole_head(tokens[:, 0])).tensor_split(
            [SHAPES, SHAPES + 3], 1
        )
        axis_sigmas = 0.01 + 0.2 * turns[..., :3].clamp(max=3).exp()
        up = functional.normalize(up + lens[:, 2:])
        return _rotations(axes), axis_sigmas, logits, shape, up


def _rotations(axes: Float[Tensor, "*n 2 3"]) -> Float[Tensor, "*n 3 3"]:
    """The rotation nearest to a rough x and y axis, favouring neither."""
    x, y = functional.normalize(axes + torch.eye(2, 3, device=axes.device), dim=-1).unbind(-2)
    between, across = (functional.normalize(v, dim=-1) * 0.5**0.5 for v in (x + y, x - y))
    x, y = between + across, between - across
    return torch.stack([x, y, torch.linalg.cross(x, y)], dim=-1)
