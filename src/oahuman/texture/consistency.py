"""The geometry consistency module: pixels that show one place on the body share features."""

from dataclasses import dataclass

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn import functional

from oahuman.networks.blocks import Maps, convolution, zeroed

_PATCHES = (30, 30, 3)
_PATCH_SIZE = (0.06, 0.06, 0.1)
_CORNER = (-0.9, 0.0, -0.12)
_RINGS_PER_METRE, _RINGS = 40, 112


@dataclass(frozen=True)
class Grouping:
    """Which pixels of a batch of sheets are averaged together, and with what weights."""

    group: Int[Tensor, " pixels"]
    weight: Float[Tensor, "pixels 1"]
    count: int

    def means(self, features: Float[Tensor, "pixels width"]) -> Float[Tensor, "pixels width"]:
        weighted = torch.cat([features * self.weight, self.weight], dim=1)
        sums = weighted.new_zeros(self.count, weighted.shape[1]).index_add(0, self.group, weighted)
        means = (sums[:, :-1] / (sums[:, -1:] + 0.3)).to(features.dtype)
        return means.index_select(0, self.group)


def groupings(canonical: Maps, covered: Maps, known: Maps) -> list[Grouping]:
    """Patches of the surface; rings round the body and both limbs; those rings' seen parts."""
    x, y, _ = canonical.unbind(1)
    patch = torch.zeros_like(x, dtype=torch.long)
    for axis, count in enumerate(_PATCHES):
        index = (canonical[:, axis] - _CORNER[axis]) / _PATCH_SIZE[axis]
        patch = patch * count + index.long().clamp(0, count - 1)
    along = torch.where((x.abs() > 0.18) & (y > 1.3), x.abs() + 1.7, y)
    ring = (along * _RINGS_PER_METRE).long().clamp(0, _RINGS - 1)

    def grouping(group: Int[Tensor, "batch h w"], count: int, weight: Maps) -> Grouping:
        pixels = torch.arange(group.numel(), device=group.device).view_as(group)
        # Weightless pixels are spread over the groups: piled on one, they would stall a GPU.
        group = torch.where(covered[:, 0] > 0, group, pixels % count)
        group = group + pixels // group[0].numel() * count
        return Grouping(group.flatten(), weight.float().reshape(-1, 1), len(group) * count)

    return [
        grouping(patch, _PATCHES[0] * _PATCHES[1] * _PATCHES[2], covered),
        grouping(ring, _RINGS, covered),
        grouping(ring, _RINGS, covered * known),
    ]


class Alignment(nn.Module):
    """Scatters features from all views to the canonical body, and gathers them back."""

    def __init__(self, width: int, shared: int = 32) -> None:
        super().__init__()
        self.tell = convolution(width, 3 * shared, 1)
        self.compare = convolution(width + 3 * shared, width, 1)
        self.adopt = zeroed(convolution(width, width, 1))

    def forward(self, maps: Maps, groups: list[Grouping], strength: Maps) -> Maps:
        """`strength` is 0 off the mesh, and where the module is switched off."""
        told = self.tell(maps).permute(0, 2, 3, 1)
        parts = zip(groups, told.flatten(0, 2).chunk(3, dim=1), strict=True)
        heard = torch.cat([group.means(part) for group, part in parts], dim=1).view(told.shape)
        both = torch.cat([maps, heard.permute(0, 3, 1, 2)], dim=1)
        return maps + strength.to(maps.dtype) * self.adopt(functional.silu(self.compare(both)))
