"""DETR finds the people in a photo, and the things that they may hold or stand behind."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights
from transformers import DetrForObjectDetection
from transformers.models.detr.modeling_detr import DetrFrozenBatchNorm2d

from oahuman.networks import hub
from oahuman.perception.boxes import Corners
from oahuman.photo import Photo

MODEL = "facebook/detr-resnet-50"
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


def stock_network() -> Any:
    # The checkpoint keeps a few training counters that frozen batch norms have no use for.
    DetrForObjectDetection._keys_to_ignore_on_load_unexpected = ["num_batches_tracked"]
    return hub.load(DetrForObjectDetection, MODEL)


class Detector:
    def __init__(self, device: torch.device) -> None:
        self._network = stock_network()
        self._device, self._dtype = device, hub.quick_dtype(device)
        _fold_batch_norms(self._network.model.backbone)
        self._network.to(device)
        self._network.model.to(self._dtype, memory_format=torch.channels_last)
        hub.release_file(self._network)

    @torch.inference_mode()
    def __call__(self, photo: Photo) -> list[Detection]:
        """Everything found, surest first."""
        aspect = max(photo.width, photo.height) / min(photo.width, photo.height)
        pixels = photo.thumbnail(min(round(np.sqrt(INPUT_PIXELS * aspect)), LONGEST_INPUT))
        batch = hub.imagenet_input(pixels).to(self._device, self._dtype)
        queries = self._network.model(batch).last_hidden_state[0].float()
        chances = self._network.class_labels_classifier(queries).softmax(-1)[:, :-1].cpu().numpy()
        middle, size = self._network.bbox_predictor(queries).sigmoid().cpu().chunk(2, -1)
        corners = torch.stack([middle - size / 2, middle + size / 2], 1).clamp(0, 1).numpy()
        boxes = photo.to_original(corners * [photo.width, photo.height]).reshape(-1, 4)
        names, scores = self._network.config.id2label, chances.max(axis=1)
        return [
            Detection(names[int(chances[query].argmax())], float(scores[query]), boxes[query])
            for query in np.argsort(-scores)
            if scores[query] >= LOWEST_SCORE
        ]


def _fold_batch_norms(backbone: nn.Module) -> None:
    """Moves each batch norm into the convolution before it, which saves passes over memory."""
    for parent in list(backbone.modules()):
        children = list(parent.named_children())
        for (_, convolution), (name, norm) in pairwise(children):
            if isinstance(norm, DetrFrozenBatchNorm2d) and isinstance(convolution, nn.Conv2d):
                statistics = norm.running_mean, norm.running_var, 1e-5, norm.weight, norm.bias
                convolution.weight, convolution.bias = fuse_conv_bn_weights(
                    convolution.weight, None, *statistics
                )
                setattr(parent, name, nn.Identity())
