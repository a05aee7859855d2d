"""Third-party models, fetched by name on first use and read from the disk ever after."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import (
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.errors import LocalEntryNotFoundError, OfflineModeIsEnabled
from jaxtyping import Float, UInt8
from torch import Tensor
from transformers.utils import logging

from oahuman.errors import OAHumanError
from oahuman.networks.blocks import imagenet_standardised

MODEL_FILES = ("config.json", "model.safetensors")


def fetch(name: str) -> Path:
    """The folder that holds a hub model's files. Once they are cached, no request is made."""
    paths = [_cached(name, file) or _download(name, file) for file in MODEL_FILES]
    return Path(paths[0]).parent


def _cached(name: str, file: str) -> str | None:
    path = try_to_load_from_cache(name, file)
    return path if isinstance(path, str) else None


def _download(name: str, file: str) -> str:
    from huggingface_hub.utils import httpx  # slow to import, and needed on the first run alone

    try:
        # This fails at once without a network, where the download would retry aloud for a while.
        get_hf_file_metadata(hf_hub_url(name, file), timeout=30)
        return hf_hub_download(name, file)
    except (httpx.TransportError, LocalEntryNotFoundError, OfflineModeIsEnabled) as error:
        raise OAHumanError(
            f"cannot download {name}: the first run needs a connection to huggingface.co"
        ) from error
    except OSError as error:
        reason = str(error).strip().partition("\n")[0]
        raise OAHumanError(f"cannot download {name}: {reason}") from error


def load(architecture: Any, name: str, **options: Any) -> Any:
    """A frozen transformers model by name. Only a download shows a progress bar."""
    folder = fetch(name)
    had_bars = logging.is_progress_bar_enabled()
    if had_bars:
        logging.disable_progress_bar()
    try:
        return architecture.from_pretrained(folder, **options).requires_grad_(False)
    finally:
        if had_bars:
            logging.enable_progress_bar()


def release_file(network: torch.nn.Module) -> None:
    """Copies the weights that still view their mapped file, so that its pages can be freed."""
    for tensor in (*network.parameters(), *network.buffers()):
        if tensor.dtype == torch.float32 and tensor.is_cpu:
            tensor.data = tensor.data.clone()


def quick_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 on CPUs that compute in it, where it halves a trunk's time; else float32."""
    native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


def quickly(device: torch.device) -> torch.autocast:
    """Runs what is within it in `quick_dtype`."""
    return torch.autocast("cpu", enabled=quick_dtype(device) == torch.bfloat16)


def imagenet_input(pixels: UInt8[np.ndarray, "h w 3"]) -> Float[Tensor, "1 3 h w"]:
    """A picture as networks pretrained on ImageNet expect it, channels last in memory."""
    return imagenet_standardised(torch.tensor(pixels)[None].permute(0, 3, 1, 2) / 255)
