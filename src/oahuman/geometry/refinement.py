"""Dual-view normal refinement (DVNR, Eq. 7–8): finer normals, then a field that follows them."""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from oahuman.geometry.inputs import PHOTO_CHANNELS
from oahuman.geometry.moulding import CONTROLS, Controls
from oahuman.geometry.rays import Sides
from oahuman.networks.blocks import Maps, UNet, convolution, doubled, zeroed

CONTEXT = 16
"""Channels in which the completion passes on what it knows."""

Normals = Float[Tensor, "batch 6 2h 2w"]
"""The front's, then the back's."""


class NormalRefiner(nn.Module):
    """G_f or G_b."""

    def __init__(self, widths: Sequence[int], side: int) -> None:
        super().__init__()
        self.side = slice(3 * side, 3 * side + 3)
        self.unet = UNet(PHOTO_CHANNELS + CONTEXT + 6, widths)
        self.head = zeroed(convolution(widths[0], 4 * 3))

    def forward(self, photo: Maps, context: Maps, coarse: Sides) -> Float[Tensor, "batch 3 2h 2w"]:
        normals, thickness = coarse.normals[:, self.side], 3 * coarse.z.diff(dim=1)
        depth = 3 * coarse.z[:, self.side.start // 3, None]
        maps = torch.cat([photo, context, normals, coarse.mask, thickness, depth], dim=1)
        change = functional.pixel_shuffle(self.head(self.unet(maps)[0]), 2)
        return functional.normalize(doubled(normals) + 0.15 * change.float(), dim=1, eps=0.1)


class FieldRefiner(nn.Module):
    """The refinement network of Eq. 8."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.unet = UNet(6 + 6 + 3 + CONTEXT + CONTROLS, widths)
        self.head = zeroed(convolution(widths[0], CONTROLS, 1))

    def forward(
        self, normals: Normals, context: Maps, coarse: Sides, controls: Controls
    ) -> Controls:
        normals = functional.avg_pool2d(normals.detach(), 2) * coarse.mask
        wanted = 3 * (normals - coarse.normals)
        maps = [normals, wanted, coarse.mask, 3 * coarse.z, context, controls.detach()]
        return controls + 0.1 * self.head(self.unet(torch.cat(maps, dim=1))[0]).float()
