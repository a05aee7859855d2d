"""Token merging (Bolya et al., 2023), for pictures that are plain beside a person."""

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from oahuman.networks.blocks import Tokens

_SIDE = 3
"""Of the squares of plain patches that share a token."""


class Merging:
    """For one picture. `leading` tokens come before its patches, and stay apart."""

    def __init__(self, visible: Float[Tensor, "1 1 h w"], patch: int, leading: int = 0) -> None:
        busy = functional.max_pool2d(visible, 2 * patch, patch, patch // 2)[0, 0] > 0
        rows, columns = (torch.arange(side, device=busy.device) for side in busy.shape)
        own = rows[:, None] * len(columns) + columns
        squares = rows[:, None] // _SIDE * len(columns) + columns // _SIDE
        groups = torch.where(busy, own, busy.numel() + squares).flatten()
        groups = torch.cat([torch.arange(-leading, 0, device=busy.device), groups])
        _, self._owners, self._counts = groups.unique(return_inverse=True, return_counts=True)

    @property
    def bias(self) -> Float[Tensor, "1 merged"]:
        """Added to the attention's logits, it counts a token once for each of its patches."""
        return self._counts.log()[None]

    def merged(self, tokens: Tokens) -> Tokens:
        sums = tokens.new_zeros(len(self._counts), tokens.shape[2])
        return (sums.index_add(0, self._owners, tokens[0]) / self._counts[:, None])[None]

    def unmerged(self, tokens: Tokens) -> Tokens:
        return tokens[0].index_select(0, self._owners)[None]
