"""SAM 2.1's image encoder (Ravi et al., 2024): the tiny Hiera and its feature pyramid."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from oahuman.perception.layers import Layers, attend

MODEL = "facebook/sam2.1-hiera-tiny"

Grid = Float[Tensor, "h w channels"]

_BLOCKS = (1, 2, 7, 2)
_WINDOWS = (8, 4, 14, 7)
_GLOBAL_BLOCKS = (5, 7, 9)
_HEAD_WIDTH, _EPSILON = 96, 1e-6


class Pyramid(NamedTuple):
    """A picture's features, at a quarter, an eighth and a sixteenth of its size."""

    fine: Grid
    middle: Grid
    coarse: Grid


class Hiera:
    def __init__(self, device: torch.device, dtype: torch.dtype) -> None:
        layers = Layers.of(MODEL, "vision_encoder", "mask_decoder.conv_s", "no_memory_embedding")
        tensors = dict(layers.tensors)
        for level in (0, 1):  # Two linear layers in a row are one, and a much narrower one.
            neck = f"vision_encoder.neck.convs.{3 - level}"
            first, offset = layers.parameters(neck)
            second, bias = layers.parameters(f"mask_decoder.conv_s{level}")
            tensors[f"{neck}.weight"] = second.flatten(1) @ first.flatten(1)
            tensors[f"{neck}.bias"] = second.flatten(1) @ offset + bias
        self._layers = Layers(tensors).to(device, dtype)

    def __call__(self, picture: Float[Tensor, "1 3 size size"]) -> Pyramid:
        """`size` is a multiple of 32. The features are in float32."""
        trunk, neck = (self._layers.within(f"vision_encoder.{it}") for it in ("backbone", "neck"))
        maps = trunk.convolution("patch_embed.projection", picture, 4)
        maps += functional.interpolate(trunk["pos_embed"].float(), maps.shape[2:], mode="bicubic")
        maps += trunk["pos_embed_window"].tile([side // _WINDOWS[0] for side in maps.shape[2:]])
        grid, levels, index = maps[0].permute(1, 2, 0), [], 0
        for stage, blocks in enumerate(_BLOCKS):
            for place in range(blocks):
                halving = stage > 0 and place == 0
                window = len(grid) if index in _GLOBAL_BLOCKS else _WINDOWS[stage - halving]
                grid = _block(trunk.within(f"blocks.{index}"), grid, window, halving)
                index += 1
            levels.append(neck.linear(f"convs.{3 - stage}", grid).float())
        fine, middle, coarse, coarsest = levels
        coarse += coarsest.repeat_interleave(2, dim=0).repeat_interleave(2, dim=1)
        return Pyramid(fine, middle, coarse + self._layers["no_memory_embedding"])


def _block(block: Layers, grid: Grid, window: int, halving: bool) -> Grid:
    normed = block.norm("layer_norm1", grid, _EPSILON)
    if halving:
        grid = _halved(block.linear("proj", normed))
    attended = _window_attention(block, normed, window, halving)[: len(grid), : len(grid)]
    grid = block.linear("attn.proj", attended).add_(grid)
    hidden = block.linear("mlp.proj_in", block.norm("layer_norm2", grid, _EPSILON))
    return block.linear("mlp.proj_out", functional.gelu(hidden)).add_(grid)


def _window_attention(block: Layers, grid: Grid, window: int, halving: bool) -> Grid:
    """Padded to whole windows."""
    qkv, count = block.linear("attn.qkv", grid), -(-len(grid) // window)
    if count * window > len(grid):
        # The network pads with zeros before that layer, which makes its bias of them.
        padded = block["attn.qkv.bias"].repeat(count * window, count * window, 1)
        padded[: len(grid), : len(grid)] = qkv
        qkv = padded
    query, key, value = qkv.chunk(3, dim=2)
    query, key, value = (
        it.unflatten(1, (count, -1)).unflatten(0, (count, -1)).transpose(1, 2).flatten(2, 3)
        for it in (_halved(query) if halving else query, key, value)
    )
    heads, side = query.shape[3] // _HEAD_WIDTH, window >> halving
    attended = attend(query.flatten(0, 1), key.flatten(0, 1), value.flatten(0, 1), heads)
    attended = attended.reshape(count, count, side, side, -1).transpose(1, 2)
    return attended.reshape(count * side, count * side, -1)


def _halved(grid: Grid) -> Grid:
    rows = torch.maximum(grid[::2], grid[1::2])
    return torch.maximum(rows[:, ::2], rows[:, 1::2])
