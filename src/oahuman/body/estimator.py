"""The learned first guess at a body, from a photo's visible pixels and landmarks."""

from pathlib import Path

import numpy as np
import torch
from jaxtyping import Bool, Float, UInt8

from oahuman.body.estimate import CERTAIN, OTHER_SIDE, Estimate
from oahuman.body.network import CROP, BodyInputs, BodyNetwork
from oahuman.camera import Camera
from oahuman.networks import SHIPPED, hub
from oahuman.networks.backbone import Backbone, on_grey
from oahuman.records import Box

FILL = 0.86


def _up(camera: Camera, upside_down: bool) -> Float[np.ndarray, "3"]:
    return camera.rotation[1] if upside_down else -camera.rotation[1]


def crop_camera(camera: Camera, box: Box, upside_down: bool = False) -> Camera:
    """Turned to look straight at the visible part of a person."""
    corners = np.array([[x, y, 1.0] for x in box[::2] for y in box[1::2]])
    up = _up(camera, upside_down)
    return Camera.framing(camera.unproject(corners), camera.eye, CROP, CROP, FILL, up)


def lens_of(
    camera: Camera, crop: Camera, focal_known: bool, upside_down: bool = False
) -> Float[np.ndarray, "5"]:
    up = crop.to_view(_up(camera, upside_down))
    return np.array([CROP / 2 / crop.focal, focal_known, *up], dtype=np.float32)


def _mirrored(seen: BodyInputs) -> BodyInputs:
    keypoints = seen.keypoints[:, OTHER_SIDE] * seen.keypoints.new_tensor([-1, 1, 1])
    lens = seen.lens * seen.lens.new_tensor([1, 1, -1, 1, 1])
    return BodyInputs(
        seen.picture.flip(3), seen.visible.flip(3), seen.in_frame.flip(3), keypoints, lens
    )


class Estimator:
    def __init__(self, weights: Path = SHIPPED, device: torch.device | str = "cpu") -> None:
        self.network = BodyNetwork.load(weights, device)
        self.backbone = Backbone.on(self.network.device)
        self.adapters = self.network.learned_adapters()

    @torch.inference_mode()
    def __call__(
        self,
        pixels: UInt8[np.ndarray, "h w 3"],
        mask: Bool[np.ndarray, "h w"],
        keypoints: Float[np.ndarray, "23 3"],
        camera: Camera,
        focal_known: bool,
        upside_down: bool = False,
    ) -> Estimate:
        """The network looks at the mirrored picture too, which steadies left and right."""
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        box = columns[0], rows[0], columns[-1] + 1, rows[-1] + 1
        crop = crop_camera(camera, box, upside_down)
        picture, visible, in_frame = (
            torch.from_numpy(np.atleast_3d(camera.warp(layer, crop))).permute(2, 0, 1) / 255
            for layer in (pixels, mask * np.uint8(255), np.full(mask.shape, 255, np.uint8))
        )
        visible = (visible > 0.5).float()
        rays = np.column_stack([keypoints[:, :2], np.ones(len(keypoints))])
        places = crop.project(camera.unproject(rays)) * 2 / CROP - 1
        # The network does better without the detector's keypoints than with them.
        places[:, 2] = keypoints[:, 2] >= CERTAIN
        lens = lens_of(camera, crop, focal_known, upside_down)
        parts = (on_grey(picture, visible), visible, in_frame.round(), np.nan_to_num(places), lens)
        device = self.network.device
        seen = BodyInputs(*(torch.as_tensor(part).float()[None].to(device) for part in parts))
        return self._look(seen, crop).pooled_with_mirrored(self._look(_mirrored(seen), crop))

    def _look(self, seen: BodyInputs, crop: Camera) -> Estimate:
        with hub.quickly(self.network.device):
            features = self.backbone.on_person(seen.picture, seen.visible, self.adapters)
            made = self.network(features, seen)

        def array(tensor: torch.Tensor) -> np.ndarray:
            return tensor[0].cpu().numpy().astype(np.float64)

        return Estimate(
            crop=crop,
            points=(array(made.points) + [1, 1, 0]) * [CROP / 2, CROP / 2, 1],
            point_sigmas=array(made.point_sigmas) * [CROP / 2, 1],
            rotations=crop.from_view(np.eye(3)).T @ array(made.rotations),
            axis_sigmas=array(made.axis_sigmas),
            chances=array(made.hypothesis_logits.softmax(dim=1)),
            shape=array(made.shape),
            up=crop.from_view(array(made.up)),
            silhouette=array(made.silhouette_logits.sigmoid())[0],
            labels=array(made.label_logits.softmax(dim=1)).transpose(1, 2, 0),
        )
