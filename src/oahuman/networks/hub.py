"""Third-party models, fetched by name on first use and read from the disk ever after."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from jaxtyping import Float, UInt8
from torch import Tensor
from transformers.utils.logging import set_tqdm_hook

from oahuman.errors import OAHumanError

MODEL_FILES = ("config.json", "model.safetensors")


def fetch(name: str, files: tuple[str, ...] = MODEL_FILES) -> Path:
    """The folder that holds a hub model's files. Once they are cached, no request is made."""
    paths = [_cached(name, file) or _download(name, file) for file in files]
    return Path(paths[0]).parents[files[0].count("/")]


def _cached(name: str, file: str) -> str | None:
    path = try_to_load_from_cache(name, file)
    return path if isinstance(path, str) else None


def _download(name: str, file: str) -> str:
    try:
        return hf_hub_download(name, file)
    except LocalEntryNotFoundError as error:
        raise OAHumanError(
            f"cannot download {name}: the first run needs a connection to huggingface.co"
        ) from error
    except (HfHubHTTPError, OSError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise OAHumanError(f"cannot download {name}: {reason}") from error


def load(architecture: Any, name: str, **options: Any) -> Any:
    """A frozen transformers model by name. Only a download shows a progress bar."""
    folder = fetch(name)
    hook = set_tqdm_hook(lambda bar, args, settings: bar(*args, **{**settings, "disable": True}))
    try:
        return architecture.from_pretrained(folder, **options).requires_grad_(False)
    finally:
        set_tqdm_hook(hook)


def quick_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 on CPUs that compute in it, where it halves a trunk's time; else float32."""
    native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


def imagenet_input(pixels: UInt8[np.ndarray, "h w 3"]) -> Float[Tensor, "1 3 h w"]:
    """A picture as networks pretrained on ImageNet expect it, channels last in memory."""
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    return ((torch.tensor(pixels) / 255 - mean) / deviation)[None].permute(0, 3, 1, 2)
