"""Muon for the hidden layers and Adam for the rest: far more progress a step than Adam alone."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn

from oahuman.networks.hub import quick_dtype

MOMENTUM = 0.93
WEIGHT_DECAY = 0.15


def orthogonalised(matrices: Float[Tensor, "n rows columns"]) -> Float[Tensor, "n rows columns"]:
    """Brings every singular value near 1, by Jordan's Newton–Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    result = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    result = result.to(torch.bfloat16 if result.is_cuda else quick_dtype(result.device))
    for _ in range(5):
        gram = result @ result.mT
        factor = torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315)
        result = torch.baddbmm(result, factor, result, beta=3.4445)
    return result.float()


class Muon(torch.optim.Optimizer):
    """Unlike torch's own, this takes convolutions, and steps all layers of one shape at once."""

    def __init__(self, weights: Iterable[nn.Parameter], lr: float) -> None:
        super().__init__(weights, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
                by_shape[weight.shape].append(weight)
        for shape, weights in by_shape.items():
            gradients = [weight.grad for weight in weights]
            momenta = [self.state[weight]["momentum"] for weight in weights]
            torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
            ahead = torch.stack(torch._foreach_lerp(gradients, momenta, MOMENTUM)).flatten(2)
            # This scale gives steps the size of Adam's, so that one learning rate serves both.
            rate = group["lr"] * 0.2 * max(ahead.shape[1:]) ** 0.5
            torch._foreach_mul_(weights, 1 - group["lr"] * WEIGHT_DECAY)
            torch._foreach_add_(weights, list(orthogonalised(ahead).view(-1, *shape)), alpha=-rate)


def optimisers(model: nn.Module, rate: float) -> list[torch.optim.Optimizer]:
    """Layers named `...head`, and thin ones, are not hidden layers."""
    hidden = {
        layer.weight
        for name, layer in model.named_modules()
        if isinstance(layer, nn.Conv2d | nn.Linear)
        and min(layer.weight.shape[:2]) >= 16
        and not name.endswith("head")
    }
    learning = [weight for weight in model.parameters() if weight.requires_grad]
    rest = [weight for weight in learning if weight not in hidden]
    return [
        Muon([weight for weight in learning if weight in hidden], rate),
        torch.optim.Adam(rest, rate, betas=(0.9, 0.98), fused=True),
    ]
