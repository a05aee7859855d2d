"""Finds the weights and the device that the user means."""

import atexit
import gc
import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from oahuman.errors import InputError, OAHumanError
from oahuman.mannequin.model import BAKED
from oahuman.options import check_device

SHIPPED = BAKED.parent
NETWORK_FILES = tuple(
    f"{name}.safetensors" for name in ("strays", "body", "prints", "geometry", "texture")
)
Weights = str | PathLike[str] | None


def find_weights(weights: Weights) -> Path:
    """The shipped folder, the given one, or the cached copy of a repository on the hub."""
    if weights is None:
        return SHIPPED
    folder = Path(weights)
    if not folder.exists() and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", str(weights)):
        folder = _from_hub(str(weights))
    if not folder.is_dir():
        raise InputError(f"the weights {weights} are not a folder, nor a hub id such as owner/name")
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
    """The best device that is present, or the given one if it is."""
    import torch  # here, so that a folder that is already done need not wait for it

    present = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    present |= {"cpu": 1}
    if device is None:
        return next(kind for kind, count in present.items() if count)
    kind, index = check_device(str(device))
    if index >= present[kind]:
        raise InputError(f"the device {device} is not available on this machine")
    return str(device)


@contextmanager
def here_to_stay() -> Iterator[None]:
    """For a command's imports and models: the garbage collector never searches them.

    They are a million objects, and searching them again and again takes
    half as long as a photo. It acts on the whole process, so the library does not use it.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.unfreeze)  # or some extensions print their objects as leaks


def _from_hub(name: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError

    try:
        return Path(snapshot_download(name, allow_patterns=list(NETWORK_FILES)))
    except (HfHubHTTPError, HFValidationError, OSError) as error:
        raise OAHumanError(
            f"the weights {name} are not a folder here, and could not be fetched from the hub"
        ) from error
