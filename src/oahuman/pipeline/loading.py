"""Finds the weights and the device that the user means."""

import gc
import hashlib
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from os import PathLike
from pathlib import Path

from oahuman.errors import InputError
from oahuman.mannequin.model import BAKED
from oahuman.pipeline.options import check_device

SHIPPED = BAKED.parent
_NETWORKS = (
    *("parsing", "strays", "body", "poses", "outfit", "prints", "geometry", "texture"),
    "appearance",
)
"""Earlier releases saved the parser as `strays`."""
NETWORK_FILES = tuple(f"{name}.safetensors" for name in _NETWORKS)
Weights = str | PathLike[str] | None
HUB = "hf://"
"""Marks a hub id, so that the name of a mistyped folder is never sent anywhere."""

_log = logging.getLogger(__name__)


def find_weights(weights: Weights) -> Path:
    """The shipped folder, the given one, or the cached copy of a repository on the hub."""
    if weights is None:
        return SHIPPED
    on_hub = isinstance(weights, str) and weights.startswith(HUB)
    folder = _from_hub(str(weights).removeprefix(HUB)) if on_hub else Path(weights)
    if not folder.is_dir():
        raise InputError(f"the weights {weights} are not a folder; a hub id is {HUB}owner/name")
    if not any((folder / name).exists() for name in NETWORK_FILES):
        raise InputError(f"{weights} holds none of oahuman's weights: {', '.join(NETWORK_FILES)}")
    return folder


def weights_digest(folder: Path) -> str:
    """Of the files in use: the folder's own, and the shipped ones for stages that it lacks."""
    digest = hashlib.sha256()
    for name in NETWORK_FILES:
        in_use = next((one / name for one in (folder, SHIPPED) if (one / name).exists()), None)
        digest.update(in_use.read_bytes() if in_use else b"")
    return digest.hexdigest()


def find_device(device: object = None) -> str:
    """The best device that works, or the given one if it does."""
    if device is None:
        return best_device()
    kind, index = check_device(str(device))
    if index >= _device_count(kind):
        raise InputError(f"the device {device} is not available on this machine")
    if kind == "cuda" and (fault := _cuda_fault(index)):
        raise InputError(f"the device {device} cannot be used: {fault}")
    return str(device)


@cache
def best_device(process: int = 0) -> str:
    """Each process of a machine tries another GPU first. One that does not work is logged."""
    gpus = _device_count("cuda")
    for index in ((process + step) % gpus for step in range(gpus)):
        if not (fault := _cuda_fault(index)):
            return f"cuda:{index}" if index else "cuda"
    if gpus:
        _log.warning("using the CPU, as torch cannot use the NVIDIA GPU: %s", fault)
    return "mps" if _device_count("mps") else "cpu"


def _device_count(kind: str) -> int:
    import torch  # here, so that a folder that is already done need not wait for it

    if kind == "cuda":
        return torch.cuda.device_count()
    return int(kind == "cpu" or torch.backends.mps.is_available())


def _cuda_fault(index: int) -> str | None:
    """torch counts cards whose driver or architecture is too old; only running a kernel tells."""
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=f"cuda:{index}").add(1).item()
    except Exception as error:  # by build and driver, a RuntimeError, an AssertionError or another
        return str(error).strip().partition("\n")[0].partition(". ")[0] or type(error).__name__
    return None


@contextmanager
def here_to_stay() -> Iterator[None]:
    """For a command's imports and models: the garbage collector never searches them.

    They are half a million objects, and each search of them, also those at the exit, takes a tenth
    of a second. It acts on the whole process, so the library does not use it.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _from_hub(name: str) -> Path:
    from huggingface_hub import snapshot_download

    from oahuman.networks import hub

    with hub.downloading(f"the weights {name}"):
        return Path(snapshot_download(name, allow_patterns=list(NETWORK_FILES)))
