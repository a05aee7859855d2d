"""DETR finds the people in a photo, and the things that they may hold or stand behind."""

from dataclasses import dataclass

import numpy as np
import torch

from oahuman.networks import hub
from oahuman.perception.boxes import Corners
from oahuman.perception.detr import MODEL, Detr
from oahuman.photo import Photo

INPUT_PIXELS = 480 * 640
LONGEST_INPUT = 1024
LOWEST_SCORE = 0.3


@dataclass(frozen=True, eq=False)
class Detection:
    name: str
    """One of COCO's categories, such as "person" or "umbrella"."""
    score: float
    box: Corners
    """x0, y0, x1, y1 in the pixels of the whole upright photo."""


class Detector:
    def __init__(self, device: torch.device) -> None:
        self._device, self._dtype = device, hub.quick_dtype(device)
        self._network = Detr(device, self._dtype)
        self._names = hub.config(MODEL)["id2label"]

    @torch.inference_mode()
    def __call__(self, photo: Photo) -> list[Detection]:
        """Everything found, surest first."""
        aspect = max(photo.width, photo.height) / min(photo.width, photo.height)
        pixels = photo.thumbnail(min(round(np.sqrt(INPUT_PIXELS * aspect)), LONGEST_INPUT))
        batch = hub.imagenet_input(pixels).to(self._device, self._dtype)
        logits, places = self._network(batch)
        chances = logits.softmax(-1)[:, :-1].cpu().numpy()
        middle, size = places.cpu().chunk(2, -1)
        corners = torch.stack([middle - size / 2, middle + size / 2], 1).clamp(0, 1).numpy()
        boxes = photo.to_original(corners * [photo.width, photo.height]).reshape(-1, 4)
        names, scores = self._names, chances.max(axis=1)
        return [
            Detection(names[str(chances[query].argmax())], float(scores[query]), boxes[query])
            for query in np.argsort(-scores)
            if scores[query] >= LOWEST_SCORE
        ]
