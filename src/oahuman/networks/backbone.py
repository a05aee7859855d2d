"""DINOv2, frozen: its features carry over from renders to real photos.

It is written out here, so that a head can bring low-rank changes to its upper blocks, and so that
training needs only a small file of its weights.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast
from weakref import WeakValueDictionary

import torch
from jaxtyping import Float
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional

from oahuman.files import write_atomically
from oahuman.networks import hub
from oahuman.networks.blocks import Maps, Tokens, imagenet_standardised, zeroed
from oahuman.networks.merging import Merging
from oahuman.networks.network import Uninitialised

NAME = "facebook/dinov2-small"
CARRIED_FILE = "backbone.safetensors"
PATCH, WIDTH, HEADS, BLOCKS = 14, 384, 6, 12
DEPTHS = (4, 7, 10, 12)

_SHAPES = ((WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH))
"""The inputs and outputs of a block's linear layers: qkv, its projection, and the MLP's two."""
_ADAPTER_SCALE = 0.3

_in_use: WeakValueDictionary[torch.device, "Backbone"] = WeakValueDictionary()


def on_grey(picture: Maps, visible: Maps) -> Maps:
    return 0.5 + visible * (picture - 0.5)


class Adapter(nn.Module):
    """LoRA: a low-rank change to each linear layer of one block. It starts at zero."""

    def __init__(self, rank: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(nn.Linear(inputs, rank, False) for inputs, _ in _SHAPES)
        self.up = nn.ModuleList(zeroed(nn.Linear(rank, outputs, False)) for _, outputs in _SHAPES)

    def forward(self) -> list[Tensor]:
        pairs = zip(self.up.parameters(), self.down.parameters(), strict=True)
        return [_ADAPTER_SCALE * up @ down for up, down in pairs]


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH, 1e-6) for _ in range(2))
        self.linears = nn.ModuleList(nn.Linear(*shape) for shape in _SHAPES)
        self.gains = nn.Parameter(torch.ones(2, WIDTH))

    def forward(
        self, tokens: Tokens, changes: Sequence[Tensor] = (), bias: Tensor | None = None
    ) -> Tokens:
        """`bias` is added to the attention's logits."""

        def linear(index: int, inputs: Tensor) -> Tensor:
            layer = cast(nn.Linear, self.linears[index])
            weight = layer.weight
            weight = (weight + changes[index]).to(weight.dtype) if changes else weight
            return functional.linear(inputs, weight, layer.bias)

        qkv = linear(0, self.norms[0](tokens)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], bias)
        tokens = tokens + self.gains[0] * linear(1, attended.transpose(1, 2).flatten(2))
        return tokens + self.gains[1] * linear(3, functional.gelu(linear(2, self.norms[1](tokens))))


class Backbone(nn.Module):
    def __init__(self, weights: Mapping[str, Tensor] | None = None) -> None:
        """By default with the hub's weights."""
        super().__init__()
        with Uninitialised():
            self.patches = nn.Conv2d(3, WIDTH, PATCH, PATCH)
            self.class_token = nn.Parameter(torch.empty(1, 1, WIDTH))
            self.positions = nn.Parameter(torch.empty(1, WIDTH, 37, 37))
            self.blocks = nn.ModuleList(Block() for _ in range(BLOCKS))
        self.load_state_dict(weights or _from_hub(), assign=True)
        self.requires_grad_(False)

    @classmethod
    def on(cls, device: torch.device) -> "Backbone":
        """The one copy that the stages share."""
        if (backbone := _in_use.get(device)) is None:
            backbone = _in_use[device] = cls().to(device, hub.quick_dtype(device))
        return backbone

    @classmethod
    def for_training(cls, prepared: Path) -> "Backbone":
        """The copy that a packed set carries, or else the hub's."""
        carried, cuda = prepared / CARRIED_FILE, torch.cuda.is_available()
        backbone = cls(read_carried(carried) if carried.exists() else None)
        return backbone.to(torch.bfloat16 if cuda else hub.quick_dtype(torch.device("cpu")))

    def forward(
        self,
        pictures: Float[Tensor, "batch 3 h w"],
        depths: Sequence[int] = DEPTHS,
        adapters: Sequence[Adapter] | nn.ModuleList = (),
    ) -> Float[Tensor, "batch patches n"]:
        """Each patch's features at several depths, from pictures that run from 0 to 1."""
        return self.tokens(pictures, depths, adapters)[:, 1:]

    def tokens(
        self,
        pictures: Float[Tensor, "batch 3 h w"],
        depths: Sequence[int],
        adapters: Sequence[Adapter] | nn.ModuleList = (),
    ) -> Float[Tensor, "batch 1+patches n"]:
        """The same, after the class token's. The `adapters` are for the last blocks."""
        return self._features(self._embedded(pictures), depths, adapters)

    def on_person(
        self,
        picture: Float[Tensor, "1 3 h w"],
        visible: Float[Tensor, "1 1 h w"],
        adapters: Sequence[Adapter] | nn.ModuleList = (),
    ) -> Float[Tensor, "1 patches n"]:
        """Nearly `forward`, in half the time, for a picture that is plain where not `visible`."""
        merging = Merging(visible, PATCH, leading=1)
        tokens = merging.merged(self._embedded(picture))
        features = self._features(tokens, DEPTHS, adapters, merging.bias.to(tokens.dtype))
        return merging.unmerged(features)[:, 1:]

    def _embedded(self, pictures: Float[Tensor, "batch 3 h w"]) -> Tokens:
        with torch.autocast(pictures.device.type, enabled=False):
            maps = self.patches(imagenet_standardised(pictures).to(self.positions.dtype))
            places = functional.interpolate(self.positions.float(), maps.shape[2:], mode="bicubic")
            patches = (maps + places.to(maps.dtype)).flatten(2).mT
            return torch.cat([self.class_token.expand(len(maps), -1, -1), patches], dim=1)

    def _features(
        self,
        tokens: Tokens,
        depths: Sequence[int],
        adapters: Sequence[Adapter] | nn.ModuleList,
        bias: Float[Tensor, "1 tokens"] | None = None,
    ) -> Tokens:
        with torch.autocast(tokens.device.type, enabled=False):
            features, first = [], BLOCKS - len(adapters)
            for index, block in enumerate(self.blocks):
                tokens = block(tokens, adapters[index - first]() if index >= first else (), bias)
                if index + 1 in depths:
                    features.append(functional.layer_norm(tokens, [WIDTH]))
        return torch.cat(features, dim=2).bfloat16()


def write_carried(folder: Path) -> None:
    """With its large matrices in 8 bits, and a scale for each row: a quarter of the size."""
    weights = _from_hub()
    for name, weight in list(weights.items()):
        if weight.ndim > 1 and weight.numel() > 10 * WIDTH:
            scale = weight.abs().amax(dim=tuple(range(1, weight.ndim)), keepdim=True) / 127 + 1e-12
            if name != "positions":
                weights |= {name: (weight / scale).round().to(torch.int8), f"{name}:scale": scale}
            else:
                weights[name] = weight.half()
    write_atomically(folder / CARRIED_FILE, save(weights))


def read_carried(path: Path) -> dict[str, Tensor]:
    stored = load_file(path)
    names = (name for name in stored if not name.endswith(":scale"))
    return {name: stored[name].float() * stored.get(f"{name}:scale", 1) for name in names}


def _from_hub() -> dict[str, Tensor]:
    """Under our names, with the query, key and value as one layer."""
    stored = hub.checkpoint(NAME)
    first, rest = stored["embeddings.position_embeddings"].tensor_split([1], dim=1)
    weights = {
        "class_token": stored["embeddings.cls_token"] + first,
        "positions": rest.mT.unflatten(2, (37, 37)).contiguous(),
    }
    qkv = [f"attention.attention.{name}" for name in ("query", "key", "value")]
    layers = {"norms.0": ["norm1"], "norms.1": ["norm2"], "linears.0": qkv}
    layers |= {"linears.1": ["attention.output.dense"]}
    layers |= {"linears.2": ["mlp.fc1"], "linears.3": ["mlp.fc2"]}
    for kind in ("weight", "bias"):
        weights[f"patches.{kind}"] = stored[
            f"embeddings.patch_embeddings.projection.{kind}"
        ].clone()
        for block in range(BLOCKS):
            for ours, theirs in layers.items():
                parts = [stored[f"encoder.layer.{block}.{name}.{kind}"] for name in theirs]
                weights[f"blocks.{block}.{ours}.{kind}"] = torch.cat(parts)
    for block in range(BLOCKS):
        gains = [stored[f"encoder.layer.{block}.layer_scale{n}.lambda1"] for n in (1, 2)]
        weights[f"blocks.{block}.gains"] = torch.stack(gains)
    return weights
