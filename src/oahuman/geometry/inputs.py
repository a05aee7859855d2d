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
from oahuman.records import CLOTH, Covering, Label
from oahuman.wear import bodymap
from oahuman.wear.bodymap import LabelMap

SIZE = 256
"""The field's side. The photo and the refined normals have twice that."""
LAYERS = 3
"""Inside intervals kept for each ray."""
PHOTO_CHANNELS = 4 * 5 + 1 + len(Covering) - 1
BODY_TERMS = 8
BODY_CHANNELS = 1 + 2 + 6 + 3 + 2 + BODY_TERMS
OUTFIT_CHANNELS = 2 * 4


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

    def describe(self, body: Points, outfit: LabelMap | None = None) -> dict[str, np.ndarray]:
        """The posed mannequin's vertices and what it wears as compact maps, for `body_input`."""
        mannequin, camera = Mannequin.load(), self.camera()
        screen, size = camera.project(body), (camera.width, camera.height)
        seen, behind = (mesh.rasterize(screen, mannequin.faces, *size, it) for it in (False, True))
        worn = np.zeros((len(body), 4), np.float32) if outfit is None else 255 * _worn(outfit)
        sides = [side.interpolate(worn, mannequin.faces) for side in (seen, behind)]
        canonical = seen.interpolate(127 * (mannequin.canonical - [0, 1, 0]), mannequin.faces)
        optics = np.array([camera.focal, camera.intrinsics[0, 2]]) / camera.height
        return {
            "body": self.intervals(body, mannequin.faces),
            "canonical": np.rint(canonical).astype(np.int8),
            "outfit": np.dstack(sides).clip(0, 255).astype(np.uint8),
            "lens": np.array([*optics, self.frame.near, self.frame.far], dtype=np.float32),
        }


def _worn(outfit: LabelMap) -> Float[np.ndarray, "v 4"]:
    """The shares on each vertex of cloth that spans the legs, other clothes, bare skin and hair."""
    places = bodymap.locate(Mannequin.load().canonical)
    shares = mesh.sample(outfit, places)

    def total(*labels: Label) -> Float[np.ndarray, " v"]:
        return shares[:, labels].sum(axis=1)

    spanning = total(Label.SKIRT, Label.DRESS, Label.OUTER) * (places[:, 1] < bodymap.CROTCH + 5)
    clothes = total(*CLOTH, Label.SHOES) - total(Label.TIGHTS) - spanning
    kinds = [spanning, clothes, total(Label.SKIN, Label.TIGHTS), total(Label.HAIR, Label.HAT)]
    return np.column_stack(kinds).astype(np.float32)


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
    outfit: Float[Tensor, "batch outfit_channels h w"]
    """On the body's front, then on its back; 0 if it is not known."""


def body_input(described: dict[str, Tensor], exact: Float[Tensor, " batch"]) -> BodyInput:
    """`exact` is 1 for a body that was given, and 0 for one estimated from the photo."""
    intervals, lens = described["body"] / 32767, described["lens"]
    field = rays.coefficients(rays.occupancy(intervals))
    sides = rays.outer_sides(intervals, lens)
    canonical = described["canonical"].permute(0, 3, 1, 2) / 64
    constants = torch.stack([exact, lens[:, 3] - lens[:, 2] - 1], dim=1)[..., None, None]
    terms = 3 * field[..., :BODY_TERMS].permute(0, 3, 1, 2)
    maps = [sides.mask, 3 * sides.z, sides.normals, canonical, constants * sides.mask, terms]
    outfit = described["outfit"].permute(0, 3, 1, 2) / 128
    return BodyInput(torch.cat(maps, dim=1), Mould(field), lens, outfit)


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
