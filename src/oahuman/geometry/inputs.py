"""What the geometry networks are shown, made alike for training and for real photos."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int, UInt8
from torch import Tensor
from torch.nn import functional

from oahuman import fof, mesh
from oahuman.camera import Camera, FieldFrame, Points
from oahuman.geometry import rays
from oahuman.geometry.moulding import Mould
from oahuman.mannequin import Mannequin
from oahuman.records import Covering

SIZE = 256
"""The field's side. The photo and the refined normals have twice that."""
LAYERS = 3
"""Inside intervals kept for each ray."""
PHOTO_CHANNELS = 4 * 5 + 1 + len(Covering) - 1
BODY_TERMS = 8
BODY_CHANNELS = 1 + 2 + 6 + 3 + 2 + BODY_TERMS


@dataclass(frozen=True)
class Window:
    """Some columns of a field's frame: people are narrow, and the rest would be wasted work."""

    frame: FieldFrame
    columns: slice

    def camera(self, scale: int = 1) -> Camera:
        whole, start, stop = self.frame.camera, self.columns.start, self.columns.stop
        intrinsics = whole.intrinsics - [[0, 0, start], [0, 0, 0], [0, 0, 0]]
        camera = Camera(intrinsics, whole.world_to_camera, stop - start, whole.height)
        return camera.resized(scale * camera.width, scale * camera.height)

    def intervals(self, vertices: Points, faces: mesh.Faces) -> Int[np.ndarray, "h w layers 2"]:
        cube, size = self.frame.to_cube(vertices), self.frame.camera.height
        inside = fof.intervals(cube, faces, size, LAYERS, closed=True)[:, self.columns]
        return np.rint(inside * 32767).astype(np.int16)

    def describe(self, body: Points) -> dict[str, np.ndarray]:
        """The posed mannequin's vertices as compact maps, for `body_input`."""
        mannequin, camera = Mannequin.load(), self.camera()
        seen = mesh.rasterize(camera.project(body), mannequin.faces, camera.width, camera.height)
        canonical = seen.interpolate(127 * (mannequin.canonical - [0, 1, 0]), mannequin.faces)
        optics = np.array([camera.focal, camera.intrinsics[0, 2]]) / camera.height
        return {
            "body": self.intervals(body, mannequin.faces),
            "canonical": np.rint(canonical).astype(np.int8),
            "lens": np.array([*optics, self.frame.near, self.frame.far], dtype=np.float32),
        }


def mirrored(arrays: dict[str, Tensor]) -> dict[str, Tensor]:
    """A batch of maps (batch, h, w, ...) as seen in a mirror."""
    flipped = {
        name: part.flip(2) if part.ndim > 2 else part.clone() for name, part in arrays.items()
    }
    height, width = arrays["body"].shape[1:3]
    flipped["lens"][:, 1] = width / height - arrays["lens"][:, 1]
    for name in {"canonical", "normals"} & flipped.keys():
        flipped[name][..., ::3] *= -1
    return flipped


class BodyInput(NamedTuple):
    maps: Float[Tensor, "batch body_channels h w"]
    """With the first terms of the body's field: f(S) in Eq. 2."""
    mould: Mould
    lens: rays.Lens


def body_input(described: dict[str, Tensor], exact: Float[Tensor, " batch"]) -> BodyInput:
    """`exact` is 1 for a body that was given, and 0 for one estimated from the photo."""
    intervals, lens = described["body"] / 32767, described["lens"]
    field = rays.coefficients(rays.occupancy(intervals))
    sides = rays.outer_sides(intervals, lens)
    canonical = described["canonical"].permute(0, 3, 1, 2) / 64
    constants = torch.stack([exact, lens[:, 3] - lens[:, 2] - 1], dim=1)[..., None, None]
    terms = 3 * field[..., :BODY_TERMS].permute(0, 3, 1, 2)
    maps = [sides.mask, 3 * sides.z, sides.normals, canonical, constants * sides.mask, terms]
    return BodyInput(torch.cat(maps, dim=1), Mould(field), lens)


def photo_input(
    picture: UInt8[Tensor, "batch 2h 2w 3"],
    visible: UInt8[Tensor, "batch 2h 2w"],
    in_frame: UInt8[Tensor, "batch h w"],
    labels: UInt8[Tensor, "batch h w"],
) -> Float[Tensor, "batch photo_channels h w"]:
    """Nothing outside the visible mask gets through."""
    mask = visible[:, None].float()
    colours = picture.permute(0, 3, 1, 2) / 255 * mask
    # Shading multiplies, so in logarithms a fold looks the same in black cloth as in white.
    brightness = torch.log(colours.mean(dim=1, keepdim=True) + 0.04) * mask
    around = functional.avg_pool2d(torch.cat([brightness, mask], dim=1), 4)
    around = functional.avg_pool2d(around, 5, stride=1, padding=2)
    around = functional.interpolate(around, scale_factor=4, mode="bilinear")
    contrast = torch.asinh(6 * (brightness - around[:, :1] / (around[:, 1:] + 1e-4))) * mask
    fine = functional.pixel_unshuffle(torch.cat([3 * colours - mask, contrast, mask], dim=1), 2)
    classes = labels[:, None] == torch.arange(1, len(Covering), device=labels.device)[:, None, None]
    return torch.cat([fine, 1 - in_frame[:, None].float(), classes * fine[:, -1:]], dim=1)
