"""DETR (Carion et al., 2020) with its ResNet-50, for inference on one picture."""

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from oahuman.networks.blocks import Maps, Tokens
from oahuman.perception.layers import Layers

MODEL = "facebook/detr-resnet-50"

_RESNET = "model.backbone.conv_encoder.model"
_BLOCKS = (3, 4, 6, 3)
_DEPTH, _WIDTH = 6, 256


class Detr:
    def __init__(self, device: torch.device, dtype: torch.dtype) -> None:
        """The heads are in float32 whatever the `dtype`."""
        parts = ("model.input", "model.query", "model.encoder", "model.decoder")
        self._resnet = _without_batch_norms(Layers.of(MODEL, _RESNET)).to(device, dtype)
        self._transformer = Layers.of(MODEL, *parts).to(device, dtype)
        self._heads = Layers.of(MODEL, "class_labels_classifier", "bbox_predictor").to(device)

    def __call__(
        self, picture: Float[Tensor, "1 3 h w"]
    ) -> tuple[Float[Tensor, "queries classes+1"], Float[Tensor, "queries 4"]]:
        """Each query's logits, and its box's middle and size as shares of the picture."""
        maps = _resnet(self._resnet.within(_RESNET), picture).permute(0, 2, 3, 1)
        model = self._transformer.within("model")
        tokens = model.linear("input_projection", maps.flatten(1, 2))
        positions = _sine_positions(*maps.shape[1:3]).to(tokens)
        for index in range(_DEPTH):
            layer = model.within(f"encoder.layers.{index}")
            tokens = _feed_forward(layer, _self_attention(layer, tokens, positions))
        queries = _decoder(model, tokens, positions)[0].float()
        boxes = self._heads.within("bbox_predictor.layers").mlp(queries, "0", "1", "2")
        return self._heads.linear("class_labels_classifier", queries), boxes.sigmoid()


def _without_batch_norms(resnet: Layers) -> Layers:
    """Folds each into the convolution before it, which saves passes over memory."""
    tensors = {}
    for name, variance in resnet.tensors.items():
        norm, _, kind = name.rpartition(".")
        if kind == "running_var":
            layer = norm.replace(".bn", ".conv").replace("downsample.1", "downsample.0")
            gain, bias = resnet.parameters(norm)
            scale = gain * torch.rsqrt(variance + 1e-5)
            weight = resnet[f"{layer}.weight"].clone(memory_format=torch.channels_last)
            tensors[f"{layer}.weight"] = weight.mul_(scale[:, None, None, None])
            tensors[f"{layer}.bias"] = bias - resnet[f"{norm}.running_mean"] * scale
    return Layers(tensors)


def _resnet(resnet: Layers, picture: Maps) -> Maps:
    maps = functional.max_pool2d(resnet.convolution("conv1", picture, 2), 3, 2, 1).relu_()
    for stage, blocks in enumerate(_BLOCKS):
        for index in range(blocks):
            block = resnet.within(f"layer{stage + 1}.{index}")
            stride = 2 if stage and not index else 1
            shortcut = maps if index else block.convolution("downsample.0", maps, stride)
            maps = block.convolution("conv2", block.convolution("conv1", maps).relu_(), stride)
            maps = block.convolution("conv3", maps.relu_()).add_(shortcut).relu_()
    return maps


def _sine_positions(rows: int, columns: int) -> Float[Tensor, "1 tokens width"]:
    cells = torch.cartesian_prod(*(torch.arange(1, n + 1) / n for n in (rows, columns)))
    angles = 2 * torch.pi * cells[..., None] / 10000 ** (torch.arange(0, _WIDTH, 4) / _WIDTH)
    return torch.stack([angles.sin(), angles.cos()], dim=3).view(1, -1, _WIDTH)


def _decoder(model: Layers, memory: Tokens, positions: Tokens) -> Tokens:
    roles, keys = model["query_position_embeddings.weight"][None], memory + positions
    queries = torch.zeros_like(roles)
    for index in range(_DEPTH):
        layer = model.within(f"decoder.layers.{index}")
        queries = _self_attention(layer, queries, roles)
        attended = layer.within("encoder_attn").attention(queries + roles, keys, memory)
        queries = queries + layer.linear("encoder_attn.out_proj", attended)
        queries = _feed_forward(layer, layer.norm("encoder_attn_layer_norm", queries))
    return model.norm("decoder.layernorm", queries)


def _self_attention(layer: Layers, tokens: Tokens, positions: Tokens) -> Tokens:
    placed = tokens + positions
    attended = layer.within("self_attn").attention(placed, placed, tokens)
    return layer.norm("self_attn_layer_norm", tokens + layer.linear("self_attn.out_proj", attended))


def _feed_forward(layer: Layers, tokens: Tokens) -> Tokens:
    return layer.norm("final_layer_norm", tokens + layer.mlp(tokens, "fc1", "fc2"))
