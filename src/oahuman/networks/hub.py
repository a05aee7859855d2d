"""Third-party models, fetched by name on first use and read from the disk ever after."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.errors import OfflineModeIsEnabled
from jaxtyping import Float, UInt8
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor

from oahuman.errors import OAHumanError
from oahuman.networks.blocks import imagenet_standardised

MODEL_FILES = ("config.json", "model.safetensors")
REVISIONS = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "timm/vgg16.tv_in1k": "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
}
"""Every model that we use, and its commit: our weights were trained on these models' features."""


def fetch(name: str) -> Path:
    """The folder that holds a hub model's files. Once they are cached whole, no request is made."""
    paths = [_file(name, file) for file in MODEL_FILES]
    return paths[0].parent


@contextmanager
def downloading(what: str) -> Iterator[None]:
    """Turns the failure of a download from the hub into one line."""
    from huggingface_hub.utils import httpx  # slow to import, and needed on the first run alone

    try:
        yield
    except Exception as error:  # A proxy's address alone can fail as four unrelated kinds.
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        if isinstance(error, OfflineModeIsEnabled):
            reason = "it needs a connection, and HF_HUB_OFFLINE is set"
        elif isinstance(error, httpx.ProxyError):
            reason = f"the proxy answered {reason}"
        elif isinstance(error, httpx.TransportError):
            reason = f"no connection to {httpx.URL(constants.ENDPOINT).host} ({reason})"
        elif isinstance(error, OSError) and error.filename:
            reason = f"{error.filename}: {error.strerror}; HF_HOME chooses another folder"
        raise OAHumanError(f"cannot download {what}: {reason}") from error


def _file(name: str, file: str) -> Path:
    revision = REVISIONS[name]
    cached = try_to_load_from_cache(name, file, revision=revision)
    if isinstance(cached, str) and _is_whole(Path(cached)):
        return Path(cached)
    with downloading(f"{name}, whose cached copy is damaged" if isinstance(cached, str) else name):
        # This fails at once without a network, where the download would retry aloud for a while.
        get_hf_file_metadata(hf_hub_url(name, file, revision=revision), timeout=30)
        path = Path(hf_hub_download(name, file, revision=revision, force_download=bool(cached)))
    if not _is_whole(path):
        raise OAHumanError(f"cannot download {name}: its {file} arrived damaged")
    return path


def _is_whole(path: Path) -> bool:
    """A safetensors file's header gives its length, so the weights need not be read."""
    try:
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        else:
            safe_open(path, "numpy")
    except (ValueError, SafetensorError):
        return False
    return True


def checkpoint(name: str) -> dict[str, Tensor]:
    """A hub model's weights. They view their mapped file, which stays while any of them does."""
    return load_file(fetch(name) / "model.safetensors")


def config(name: str) -> dict[str, Any]:
    return json.loads((fetch(name) / "config.json").read_bytes())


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
