"""SAM 2.1's prompt encoder and mask decoder (Ravi et al., 2024), for one encoded picture."""

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn import functional

from oahuman.networks.blocks import Tokens
from oahuman.perception.hiera import MODEL, Pyramid
from oahuman.perception.layers import Features, Layers

OFF, ON, TOP_LEFT, BOTTOM_RIGHT = range(4)
"""What a point of a prompt may be. The last two are a box's corners."""

_MASKS = 4
_THREE_LAYERS = ("proj_in", "layers.0", "proj_out")
_STABILITY_MARGIN, _STABLE = 0.05, 0.98
_EPSILON = 1e-6


class MaskDecoder:
    def __init__(self, device: torch.device) -> None:
        layers = Layers.of(MODEL, "prompt_encoder", "mask_decoder").to(device)
        self._prompts, self._decoder = map(layers.within, ("prompt_encoder", "mask_decoder"))
        self.device = device

    def __call__(
        self,
        picture: Pyramid,
        points: Float[Tensor, "prompts points 2"],
        kinds: Int[Tensor, " points"],
        prior: Float[Tensor, "size size"] | None = None,
        several: bool = False,
    ) -> Float[Tensor, "prompts answers size size"]:
        """Logits: one answer, or `several` with the likeliest first. `points` run from 0 to 1."""
        tokens, image = self._transformer(
            self._prompt_tokens(points, kinds), picture.coarse + self._dense_prompt(prior)
        )
        pixels = self._upscaled(image, picture)
        mixes = [
            self._decoder.within(f"output_hypernetworks_mlps.{index}").mlp(token, *_THREE_LAYERS)
            for index, token in enumerate(tokens[:, 2 : 2 + _MASKS].unbind(1))
        ]
        masks = (torch.stack(mixes, 1) @ pixels.flatten(1, 2).mT).unflatten(2, pixels.shape[1:3])
        ious = self._decoder.within("iou_prediction_head").mlp(tokens[:, 1], *_THREE_LAYERS)
        order = ious[:, 1:].argsort(descending=True)[..., None, None]
        single, ranked = masks[:, :1], masks[:, 1:].take_along_dim(order, dim=1)
        if several:
            return ranked
        core, halo = ((single > it).sum((2, 3)) for it in (_STABILITY_MARGIN, -_STABILITY_MARGIN))
        return torch.where((core >= _STABLE * halo)[..., None, None], single, ranked[:, :1])

    def _positions(self, points: Float[Tensor, "*points 2"]) -> Features:
        frequencies = self._prompts["shared_embedding.positional_embedding"]
        angles = 2 * torch.pi * ((2 * points - 1) @ frequencies)
        return torch.cat([angles.sin(), angles.cos()], dim=-1)

    def _prompt_tokens(self, points: Tensor, kinds: Tensor) -> Tokens:
        names = ("obj_score_token", "iou_token", "mask_tokens")
        parts = (
            *(self._decoder[f"{name}.weight"] for name in names),
            self._positions(points) + self._prompts["point_embed.weight"][kinds],
            self._prompts["not_a_point_embed.weight"],
        )
        return torch.cat([part.expand(len(points), -1, -1) for part in parts], dim=1)

    def _dense_prompt(self, prior: Tensor | None) -> Features:
        if prior is None:
            return self._prompts["no_mask_embed.weight"]
        layers, grid = self._prompts.within("mask_embed"), prior[None, ..., None]
        for index in (1, 2):
            maps = layers.convolution(f"conv{index}", grid.permute(0, 3, 1, 2), 2)
            grid = layers.norm(f"layer_norm{index}", maps.permute(0, 2, 3, 1), _EPSILON)
            grid = functional.gelu(grid)
        return layers.linear("conv3", grid[0])

    def _transformer(self, prompts: Tokens, grid: Features) -> tuple[Tokens, Features]:
        """The prompts and the picture attend to each other in turn."""

        def attention(layers: Layers, name: str, *qkv: Tokens) -> Tokens:
            return layers.linear(f"{name}.o_proj", layers.within(name).attention(*qkv))

        steps = (torch.arange(len(grid), device=self.device) + 0.5) / len(grid)
        places = self._positions(torch.cartesian_prod(steps, steps).flip(1))
        tokens, image = prompts, grid.flatten(0, 1).expand(len(prompts), -1, -1)
        transformer = self._decoder.within("transformer")
        for index in range(2):
            layer = transformer.within(f"layers.{index}")
            placed = tokens + prompts if index else tokens
            attended = attention(layer, "self_attn", placed, placed, tokens)
            tokens = layer.norm("layer_norm1", tokens + attended if index else attended)
            keys = image + places
            attended = attention(layer, "cross_attn_token_to_image", tokens + prompts, keys, image)
            tokens = layer.norm("layer_norm2", tokens + attended)
            fed = layer.mlp(tokens, "mlp.proj_in", "mlp.proj_out")
            tokens = layer.norm("layer_norm3", tokens + fed)
            attended = attention(layer, "cross_attn_image_to_token", keys, tokens + prompts, tokens)
            image = layer.norm("layer_norm4", image + attended)
        qkv = tokens + prompts, image + places, image
        tokens = tokens + attention(transformer, "final_attn_token_to_image", *qkv)
        return transformer.norm("layer_norm_final_attn", tokens), image.unflatten(1, grid.shape[:2])

    def _upscaled(self, grid: Features, picture: Pyramid) -> Features:
        def doubled(name: str, grid: Features) -> Features:
            weight, bias = self._decoder.parameters(name)
            maps = functional.conv_transpose2d(grid.permute(0, 3, 1, 2), weight, bias, stride=2)
            return maps.permute(0, 2, 3, 1)

        grid = doubled("upscale_conv1", grid) + picture.middle
        grid = functional.gelu(self._decoder.norm("upscale_layer_norm", grid, _EPSILON))
        return functional.gelu(doubled("upscale_conv2", grid) + picture.fine)
