"""The geometry stage: a photo's visible pixels and a fitted body → the dressed person's field."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from jaxtyping import UInt8
from torch import Tensor
from torch.nn import functional

from oahuman.camera import FieldFrame
from oahuman.geometry import rays
from oahuman.geometry.inputs import SIZE, Window, body_input, mirrored, photo_input
from oahuman.geometry.network import GeometryNetwork
from oahuman.geometry.prints import PrintsNetwork
from oahuman.mannequin import Mannequin
from oahuman.networks import SHIPPED
from oahuman.networks.hub import quickly
from oahuman.records import CLOTHING, ClothedField, DressedBody, FittedBody

ROOM = 24
"""Pixels left for clothes on each side of the body."""
SOFTNESS = 2.0
"""Logits are divided by this, so that occupancy changes smoothly between neighbouring rays."""
BOLDNESS = 1.5
"""The network hedges: its folds are half as deep as true ones."""


class ShapePredictor:
    def __init__(self, weights: Path = SHIPPED, device: torch.device | str = "cpu") -> None:
        self.network = GeometryNetwork.load(weights, device)
        self.prints = PrintsNetwork.load(weights, device)

    @torch.inference_mode()
    def __call__(
        self, pixels: UInt8[np.ndarray, "h w 3"], fitted: FittedBody, mirrored_too: bool = False
    ) -> ClothedField:
        """`mirrored_too` averages in the result for the mirror image, at twice the cost."""
        body = Mannequin.load().pose(fitted.body).vertices
        window = _window(FieldFrame.around(body, fitted.camera.eye, SIZE), body)
        fine, coarse = window.camera(2), window.camera()
        mask = (fitted.labels > 0) * np.uint8(255)
        visible = fitted.camera.warp(mask, fine) > 127
        garments = fitted.camera.warp(fitted.labels, fine, smooth=False)
        outfit = fitted.outfit.labels if isinstance(fitted, DressedBody) else None
        arrays = window.describe(body, outfit) | {
            "picture": self.prints.remove(fitted.camera.warp(pixels, fine), visible, garments),
            "visible": visible,
            "in_frame": fitted.camera.warp(np.ones_like(mask), coarse, smooth=False),
            "labels": fitted.camera.warp(fitted.labels, coarse, smooth=False),
        }
        batch = {
            name: torch.tensor(part)[None].to(self.network.device) for name, part in arrays.items()
        }
        logits, normals = self._shape(batch, fitted.exact)
        if mirrored_too:
            other_logits, other_normals = self._shape(mirrored(batch), fitted.exact)
            other_normals[..., ::3] *= -1
            logits, normals = (logits + other_logits.flip(2)) / 2, normals + other_normals.flip(2)
        field = _spread(window, logits, _contrasted(normals, garments), garments)
        if isinstance(fitted, DressedBody):
            whole = window.frame.resized(2 * SIZE).camera
            field = replace(field, garments=fitted.camera.warp(fitted.garments, whole, False))
        return replace(field, exact=fitted.exact)

    def _shape(self, batch: dict[str, Tensor], exact: bool) -> tuple[rays.Volume, Tensor]:
        device = self.network.device
        photo = photo_input(batch["picture"], batch["visible"], batch["in_frame"], batch["labels"])
        body = body_input(batch, torch.full([1], float(exact), device=device))
        with quickly(device):
            shaped = self.network(photo, body)
        return shaped.logits, shaped.normals.permute(0, 2, 3, 1).clone()


def _window(frame: FieldFrame, body: np.ndarray) -> Window:
    reach = np.abs(frame.camera.project(body)[:, 0] - SIZE / 2).max() + ROOM
    half = min(SIZE // 2, 8 * int(np.ceil(reach / 8)))
    return Window(frame, slice(SIZE // 2 - half, SIZE // 2 + half))


def _contrasted(normals: Tensor, labels: UInt8[np.ndarray, "h w"]) -> Tensor:
    """Bolder folds where the photo shows clothes, and no fine ripples where it shows nothing."""
    front = np.select([np.isin(labels, CLOTHING), labels > 0], [BOLDNESS, 1], 0).astype(np.float32)
    gains = torch.tensor(np.dstack([front, 0 * front]).repeat(3, axis=2), device=normals.device)
    broad = normals.permute(0, 3, 1, 2)
    for _ in range(2):
        broad = functional.avg_pool2d(broad, 5, 1, 2, count_include_pad=False)
    fine = normals - broad.permute(0, 2, 3, 1)
    # Larger differences are the edges of limbs, which must stay as they are.
    return normals + (gains - 1) * fine * torch.exp(-(fine / 0.3).square())


def _spread(
    window: Window, logits: rays.Volume, normals: Tensor, labels: UInt8[np.ndarray, "h w"]
) -> ClothedField:
    """From the window to the whole frame."""
    field = np.zeros((rays.TERMS, SIZE, SIZE), np.float32)
    terms = rays.coefficients(torch.sigmoid(logits / SOFTNESS))[0]
    field[..., window.columns] = terms.permute(2, 0, 1).cpu()
    hit = (logits.amax(dim=3) > 0).repeat_interleave(2, 1).repeat_interleave(2, 2)
    units = functional.normalize(normals.unflatten(3, (2, 3)), dim=4) * hit[..., None, None]
    maps = np.zeros((2, 2 * SIZE, 2 * SIZE, 3), np.float32)
    left, right = 2 * window.columns.start, 2 * window.columns.stop
    maps[:, :, left:right] = units[0].permute(2, 0, 1, 3).cpu()
    labels = np.pad(labels, ((0, 0), (left, 2 * SIZE - right)))
    return ClothedField(window.frame, field, maps[0], maps[1], labels)
