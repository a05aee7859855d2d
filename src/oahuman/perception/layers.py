"""A checkpoint's layers, applied by the names that it gives them.

DETR and SAM are written out over these. transformers, which the tests compare them with, takes
longer to import than a photo takes to reconstruct.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from oahuman.networks import hub
from oahuman.networks.blocks import Maps, Tokens

Features = Float[Tensor, "*places channels"]


@dataclass(frozen=True)
class Layers:
    tensors: Mapping[str, Tensor]
    prefix: str = ""

    @classmethod
    def of(cls, model: str, *prefixes: str) -> "Layers":
        """The tensors of a hub model whose names start so.

        They view a mapping of the file of their own, which leaves the memory if all are replaced.
        """
        tensors = hub.checkpoint(model)
        return cls({name: it for name, it in tensors.items() if name.startswith(prefixes)})

    def to(self, device: torch.device, dtype: torch.dtype = torch.float32) -> "Layers":
        return Layers({name: it.to(device, dtype) for name, it in self.tensors.items()})

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[self.prefix + name]

    def within(self, name: str) -> "Layers":
        return Layers(self.tensors, f"{self.prefix}{name}.")

    def parameters(self, name: str) -> tuple[Tensor, Tensor]:
        return self[f"{name}.weight"], self[f"{name}.bias"]

    def linear(self, name: str, features: Features) -> Features:
        """Also for a convolution of size 1, on features whose channels come last."""
        weight, bias = self.parameters(name)
        return functional.linear(features, weight.flatten(1), bias)

    def norm(self, name: str, features: Features, epsilon: float = 1e-5) -> Features:
        return functional.layer_norm(features, features.shape[-1:], *self.parameters(name), epsilon)

    def convolution(self, name: str, maps: Maps, stride: int = 1) -> Maps:
        weight, bias = self.parameters(name)
        return functional.conv2d(maps, weight, bias, stride, (weight.shape[2] - 1) // 2)

    def mlp(self, features: Features, *names: str) -> Features:
        """Linear layers with a ReLU between each two."""
        for name in names[:-1]:
            features = self.linear(name, features).relu_()
        return self.linear(names[-1], features)

    def attention(self, query: Tokens, key: Tokens, value: Tokens) -> Tokens:
        """With the projections before it; the checkpoints name the one after it differently."""
        named = {"q_proj": query, "k_proj": key, "v_proj": value}
        query, key, value = (self.linear(*pair) for pair in named.items())
        return attend(query, key, value, heads=8)


def attend(query: Tokens, key: Tokens, value: Tokens, heads: int) -> Tokens:
    split = (it.unflatten(2, (heads, -1)).transpose(1, 2) for it in (query, key, value))
    return functional.scaled_dot_product_attention(*split).transpose(1, 2).flatten(2)
