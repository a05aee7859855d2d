"""Fields in torch: occupancy sampled along each pixel's ray, and the surfaces that it bounds."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from oahuman import fof

STEPS = 96
TERMS = 64
DEPTHS = (2 * np.arange(STEPS) + 1) / STEPS - 1
"""The z of each sample along a ray."""

Volume = Float[Tensor, "batch h w steps"]
Lens = Float[Tensor, "batch 4"]
"""The focal length and the column of the optical axis, in picture heights; near and far."""


class Sides(NamedTuple):
    """The front and the back of a volume; 0 where a ray misses it."""

    mask: Float[Tensor, "batch 1 h w"]
    z: Float[Tensor, "batch 2 h w"]
    normals: Float[Tensor, "batch 6 h w"]


def occupancy(intervals: Float[Tensor, "batch h w most 2"]) -> Volume:
    """The share of each step that lies inside `fof.intervals`."""
    ends = ((intervals + 1) * (STEPS / 2)).clamp(0, STEPS)
    step = ends.floor()
    signs = 1 - 2 * torch.arange(2, device=ends.device)
    changes = ends.new_zeros(*ends.shape[:3], STEPS + 2)
    for shift, share in enumerate((1 - (ends - step), ends - step)):
        changes.scatter_add_(3, step.long().flatten(3) + shift, (signs * share).flatten(3))
    return changes[..., :STEPS] @ _running_sum(ends.device)


def coefficients(volume: Volume) -> Float[Tensor, "batch h w terms"]:
    """The Fourier occupancy field of Eq. 1."""
    return volume @ _analysis(volume.device)


@cache
@torch.inference_mode(False)
def _running_sum(device: torch.device) -> Float[Tensor, "steps steps"]:
    return torch.ones(STEPS, STEPS, device=device).triu()


@cache
@torch.inference_mode(False)
def _analysis(device: torch.device) -> Float[Tensor, "steps terms"]:
    waves = fof.basis(DEPTHS, TERMS)
    waves[:, 0] = 1
    return torch.from_numpy(waves * np.float32(2 / STEPS)).to(device)


def sides(logits: Volume, lens: Lens) -> Sides:
    """Where each ray first and last crosses zero. Depths and normals carry gradients."""
    inside = (logits > 0).view(torch.uint8)
    hit, back = inside.max(dim=3, keepdim=True)
    front = STEPS - 1 - inside.flip(3).argmax(dim=3, keepdim=True)
    steps = torch.cat([front, back, front + 1, back - 1], dim=3).clamp(0, STEPS - 1)
    inner, outer = logits.gather(3, steps).chunk(2, dim=3)
    beyond = (inner / (inner - outer).clamp(min=0.2)).clamp(0, 1)
    places = torch.cat([front + beyond[..., :1], back - beyond[..., 1:]], dim=3)
    mask = hit.permute(0, 3, 1, 2).float()
    z = ((2 * places + 1) / STEPS - 1).permute(0, 3, 1, 2) * mask
    return Sides(mask, z, _normals(z, mask, lens))


def outer_sides(intervals: Float[Tensor, "batch h w most 2"], lens: Lens) -> Sides:
    mask = (intervals[..., 0, 1] > -1)[:, None].float()
    z = torch.stack([intervals[..., 1].amax(dim=3), intervals[..., 0, 0]], dim=1) * mask
    return Sides(mask, z, _normals(z, mask, lens))


def _normals(z: Tensor, mask: Tensor, lens: Lens) -> Float[Tensor, "batch 6 h w"]:
    height, width = z.shape[2:]
    focal, axis, near, far = lens.T[..., None, None, None]
    # Nearness in units of a pixel's width at that depth, whose slopes are the surface's own.
    per_pixel = -torch.log1p(-z * (far - near) / (far + near)) * focal * height
    right, up = _slope(per_pixel, mask, 3), -_slope(per_pixel, mask, 2)
    x = ((torch.arange(width, device=z.device) + 0.5) / height - axis) / focal
    y = (0.5 - (torch.arange(height, device=z.device)[:, None] + 0.5) / height) / focal
    normals = torch.stack([-right, -up, 1 - right * x - up * y], dim=2)
    normals = functional.normalize(normals, dim=2) * mask[:, None]
    return torch.cat([normals[:, 0], -normals[:, 1]], dim=1)


def _slope(values: Tensor, mask: Tensor, axis: int) -> Tensor:
    """The mean of the steps to both neighbours, in which a jump to another limb counts little."""
    pair = mask.narrow(axis, 1, mask.shape[axis] - 1) * mask.narrow(axis, 0, mask.shape[axis] - 1)
    steps = values.diff(dim=axis)
    trust = pair / (2 + steps.detach().square())
    before, after = ((1, 0), (0, 1)) if axis == 3 else ((0, 0, 1, 0), (0, 0, 0, 1))
    total = functional.pad(steps * trust, before) + functional.pad(steps * trust, after)
    return total / (functional.pad(trust, before) + functional.pad(trust, after) + 1e-6)
