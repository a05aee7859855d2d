"""SAM 2.1 on one window of a photo: encoded once, then prompted as often as is needed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from jaxtyping import Bool, Float
from PIL import Image
from torch import Tensor
from transformers import Sam2Config, Sam2Model

from oahuman.networks import hub
from oahuman.perception import boxes
from oahuman.perception.boxes import Corners
from oahuman.photo import Photo

MODEL = "facebook/sam2.1-hiera-tiny"
SIZE = 512
GRID = SIZE // 4
MARGIN = 0.1

Logits = Float[np.ndarray, "grid grid"]
"""Positive on the prompted thing; the grid spans the encoded window."""
XY = Float[np.ndarray, "points 2"]

NO_POINTS = np.empty((0, 2))


def config_at(size: int) -> Sam2Config:
    """The checkpoint describes the video model at 1024 px; two of its sizes must follow ours."""
    stored = json.loads((hub.fetch(MODEL) / "config.json").read_text())
    sizes = [[size // step] * 2 for step in (4, 8, 16)]
    return Sam2Config(
        vision_config=stored["vision_config"] | {"backbone_feature_sizes": sizes},
        prompt_encoder_config=stored["prompt_encoder_config"] | {"image_size": size},
        mask_decoder_config=stored["mask_decoder_config"],
    )


class Segmenter:
    def __init__(self, device: torch.device) -> None:
        self._network = hub.load(Sam2Model, MODEL, config=config_at(SIZE)).to(device)
        self._device, self._dtype = device, hub.quick_dtype(device)
        self._network.vision_encoder.to(self._dtype)
        hub.release_file(self._network)

    @torch.inference_mode()
    def encode(self, photo: Photo, box: Corners) -> "Encoding":
        """The window about a box, which is in the photo's own pixels. SAM stretches it square."""
        frame = np.array([0, 0, photo.width, photo.height])
        window = boxes.intersection(boxes.grown(box, MARGIN) + [-1, -1, 1, 1], frame).round()
        picture = Image.fromarray(photo.pixels).resize(
            (SIZE, SIZE), Image.Resampling.BICUBIC, tuple(window.tolist())
        )
        batch = hub.imagenet_input(np.asarray(picture)).to(self._device, self._dtype)
        with hub.quickly(self._device):
            features = self._network.get_image_embeddings(batch)
        return Encoding(photo, window, [level.float() for level in features], self._network)


@dataclass(frozen=True, eq=False)
class Encoding:
    """Boxes and points are in the pixels of `photo`."""

    photo: Photo
    window: Corners
    features: list[Tensor]
    network: Sam2Model

    def each(self, prompts: Sequence[Corners]) -> Float[np.ndarray, "boxes grid grid"]:
        """The thing that each box holds."""
        corners = self._to_input(np.reshape(prompts, (-1, 2)))
        return self._decode(input_boxes=corners.reshape(1, -1, 4))[:, 0]

    def one(self, box: Corners, on: XY, off: XY, prior: Logits | None = None) -> Logits:
        """A better mask of the thing in a box, given points `on` it and `off` it."""
        labels = [2, 3] + [1] * len(on) + [0] * len(off)  # 2 and 3 are SAM's box corners
        prompts = self._points(np.concatenate([box.reshape(2, 2), on, off]), labels)
        if prior is not None:
            prompts["input_masks"] = torch.tensor(prior, device=self.network.device)[None, None]
        return self._decode(**prompts)[0, 0]

    def parts(self, point: Float[np.ndarray, "2"], off: XY) -> Float[np.ndarray, "3 grid grid"]:
        """Three things that a point may mean, the likeliest first."""
        prompts = self._points(np.concatenate([point[None], off]), [1] + [0] * len(off))
        return self._decode(several=True, **prompts)[0]

    def to_grid(self, xy: XY) -> XY:
        return (xy - self.window[:2]) / (self.window[2:] - self.window[:2]) * GRID

    def mask(self, logits: Logits) -> Bool[np.ndarray, "h w"]:
        """Where the logits are positive, over the whole of `photo`."""
        x0, y0, x1, y1 = self.window.astype(int)
        fine = Image.fromarray(logits).resize((x1 - x0, y1 - y0), Image.Resampling.BICUBIC)
        mask = np.zeros((self.photo.height, self.photo.width), bool)
        mask[y0:y1, x0:x1] = np.asarray(fine) > 0
        return mask

    def _to_input(self, xy: XY) -> Float[Tensor, "points 2"]:
        indices = np.clip(self.to_grid(xy) * (SIZE / GRID) - 0.5, 0, SIZE - 1)
        return torch.tensor(indices, dtype=torch.float32, device=self.network.device)

    def _points(self, xy: XY, labels: list[int]) -> dict[str, Any]:
        return {
            "input_points": self._to_input(xy)[None, None],
            "input_labels": torch.tensor([[labels]], device=self.network.device),
        }

    @torch.inference_mode()
    def _decode(
        self, several: bool = False, **prompts: Tensor
    ) -> Float[np.ndarray, "prompts answers grid grid"]:
        result = self.network(image_embeddings=self.features, multimask_output=several, **prompts)
        order = result.iou_scores[0].argsort(descending=True)[..., None, None]
        return result.pred_masks[0].take_along_dim(order, dim=1).cpu().numpy()
