"""Stock perception: DETR and SAM 2.1 tiny through transformers, used as its manual shows."""

from collections.abc import Callable
from typing import Any

import torch
from PIL import Image
from transformers import (
    DetrForObjectDetection,
    DetrImageProcessor,
    Sam2Config,
    Sam2ImageProcessor,
    Sam2Model,
)
from transformers.utils import logging

from oahuman.networks import hub
from oahuman.perception.detr import MODEL as DETR
from oahuman.perception.hiera import MODEL as SAM


def detr() -> Any:
    # The checkpoint keeps a few training counters that frozen batch norms have no use for.
    DetrForObjectDetection._keys_to_ignore_on_load_unexpected = ["num_batches_tracked"]
    return _pretrained(DetrForObjectDetection, DETR)


def sam(size: int = 1024) -> Any:
    """The checkpoint describes the video model at 1024 px; two of its sizes must follow `size`."""
    stored = hub.config(SAM)
    sizes = [[size // step] * 2 for step in (4, 8, 16)]
    config = Sam2Config(
        vision_config=stored["vision_config"] | {"backbone_feature_sizes": sizes},
        prompt_encoder_config=stored["prompt_encoder_config"] | {"image_size": size},
        mask_decoder_config=stored["mask_decoder_config"],
    )
    return _pretrained(Sam2Model, SAM, config=config)


def perception(device: str) -> Callable[[Image.Image], object]:
    """DETR, then SAM on its surest box: float32, at their processors' default sizes."""
    detector, segmenter = detr().to(device), sam().to(device)
    for_detr, for_sam = DetrImageProcessor(), Sam2ImageProcessor()

    @torch.inference_mode()
    def perceive(image: Image.Image) -> object:
        found = detector(**for_detr(image, return_tensors="pt").to(device))
        found = for_detr.post_process_object_detection(found, 0.0, [(1024, 1024)])[0]
        box = found["boxes"][found["scores"].argmax()]
        pixels = for_sam(image, return_tensors="pt")["pixel_values"].to(device)
        masks = segmenter(pixels, input_boxes=box[None, None], multimask_output=False).pred_masks
        return for_sam.post_process_masks(masks.cpu(), [(image.height, image.width)])

    return perceive


def _pretrained(architecture: Any, name: str, **options: Any) -> Any:
    logging.disable_progress_bar()
    return architecture.from_pretrained(hub.fetch(name), **options).requires_grad_(False)
